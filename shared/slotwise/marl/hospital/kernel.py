"""One team's days: news in the morning, answers twice a day, and a round of calls after each.

Patients behave as in `slotwise.lab.hospital.world`. Their luck depends on the seed, the case and
the date alone, so all policies meet the same patients. `compiled` runs this under numba.
"""

from math import exp
from typing import Any, TypeAlias

import numpy as np

from slotwise.marl.hospital import bidding, state
from slotwise.marl.hospital.bidding import CRITIC_BLOCKS, MOST_PIECES, NO_DAY, NOBODY
from slotwise.marl.hospital.state import ANSWER_DAYS, NEVER, REFUSALS_KEPT, Block, Case, Ledger, Run

# The theatres start empty, and these first days say little about a policy.
WARM_UP_DAYS = 28
# Booked patients are asked to come earlier only for a gain of this many days.
_EAGER_GAIN, _OVERDUE_GAIN, _GAIN = 4, 7, 14
_STAYS_AWAY, _CANCELS_EACH_DAY = 0.03, 0.003
_BLOCK_CLOSES, _CLOSURE_WARNING_DAYS = 0.03, 7
_REFUSES_EARLIER = 0.7
# Until it has a date, a case is expected to get one this long after its notice.
_EXPECTED_DELAY_DAYS = 7
_CANCELS, _WORSENS, _CLOSES, _ANSWERS, _AGREES = range(5)

# Rows of the game's arrays.
Cases: TypeAlias = Any
Blocks: TypeAlias = Any
Numbers: TypeAlias = Any


def _luck(run: Run, purpose: int, subject: int, day: int) -> float:
    """From 0 to 1, by the finaliser of SplitMix64."""
    bits = np.uint64(((run.seed * 8 + purpose) << 28) + (subject << 12) + day)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) / 2**53


def _find_pieces(block: Block, cases: Cases) -> None:
    block.gaps = at = 0
    for hold in range(block.holds + 1 if block.holds < MOST_PIECES - 1 else 0):
        begins = block.start[hold] if hold < block.holds else block.size
        if begins > at:
            block.pieces[block.gaps], block.piece_start[block.gaps] = begins - at, at
            block.gaps += 1
        if hold < block.holds:
            at = begins + cases[block.holder[hold]].slot


def _take(block: Block, cases: Cases, index: int) -> None:
    start, hold = block.piece_start[bidding.tightest_gap(block, cases[index].slot)], block.holds
    while hold and block.start[hold - 1] > start:
        block.start[hold], block.holder[hold] = block.start[hold - 1], block.holder[hold - 1]
        hold -= 1
    block.start[hold], block.holder[hold] = start, index
    block.holds += 1
    block.beds += cases[index].needs_bed
    _find_pieces(block, cases)


def _leave(run: Run, block: Block, cases: Cases, index: int) -> None:
    kept = 0
    for hold in range(block.holds):
        if block.holder[hold] != index:
            block.start[kept], block.holder[kept] = block.start[hold], block.holder[hold]
            kept += 1
    block.holds, run.has_freed_room = kept, True
    block.beds -= cases[index].needs_bed
    _find_pieces(block, cases)


def _end_offer(run: Run, cases: Cases, blocks: Blocks, index: int, is_taken: bool) -> None:
    case = cases[index]
    blocks[case.offer].unanswered -= case.slot
    given_up = case.booking if is_taken else case.offer
    if given_up != NOBODY:
        _leave(run, blocks[given_up], cases, index)
    case.booking, case.offer = case.offer if is_taken else case.booking, NOBODY
    case.placed = NO_DAY if case.booking == NOBODY else blocks[case.booking].day


def _unbook(run: Run, cases: Cases, blocks: Blocks, index: int) -> None:
    case = cases[index]
    if case.offer != NOBODY:
        _end_offer(run, cases, blocks, index, False)
    if case.booking != NOBODY:
        _leave(run, blocks[case.booking], cases, index)
    case.booking, case.placed = NOBODY, NO_DAY


def _refuse(case: Case) -> None:
    case.refused[case.refusals % REFUSALS_KEPT] = case.placed
    case.refusals += 1


def _offer(run: Run, cases: Cases, block: Block, index: int, ledger: Ledger) -> None:
    case, ahead, now = cases[index], block.day - run.today, 2 * run.today + run.is_afternoon
    is_keen = case.category >= 8 or case.is_volunteer
    put_off = 0.25 * exp((1 - ahead) / 3) if is_keen else 0.75 * exp((1 - ahead) / 6)
    refusal = run.declines + put_off
    if case.booking != NOBODY and not is_keen:
        refusal = max(refusal, _REFUSES_EARLIER)
    promptness, delay = _luck(run, _ANSWERS, index, (block.day + 61 * run.today) % 4096), 0
    while delay < ANSWER_DAYS and promptness >= run.answered_by[delay]:
        delay += 1
    answered = max(now + 1, 2 * (run.today + delay)) if delay < ANSWER_DAYS else NEVER
    expires = min(now + run.offer_halves, 2 * block.day)
    case.offered_at, case.ends_at = now, min(answered, expires)
    case.answers = answered < expires
    case.accepts = case.answers and _luck(run, _AGREES, index, block.day) >= refusal
    last_day = min((expires - 1) // 2 - run.today, ANSWER_DAYS - 1)
    case.chance_of_yes = (now + 1 < expires) * run.answered_by[last_day] * max(0, 1 - refusal)

    bidding.tally(run, case, -1)
    case.offer, case.placed, case.has_worsened = run.at, block.day, False
    bidding.tally(run, case, 1)
    _take(block, cases, index)
    block.unanswered += case.slot
    bidding.measure(run, block)
    run.offers += 1
    run.late_offers += run.today >= WARM_UP_DAYS
    ledger.offers += 1
    ledger.days_short_of_notice += bidding.days_short_of_notice(case, ahead)


def _hear_answers(run: Run, cases: Cases, blocks: Blocks, queue: Numbers, ledger: Ledger) -> None:
    now = 2 * run.today + run.is_afternoon
    for index in queue[: run.open_cases]:
        case = cases[index]
        if case.offer == NOBODY or case.ends_at > now:
            continue
        if case.booking == NOBODY:
            run.offers_ended += 1
            run.offers_taken += case.accepts
            run.days_open += (now - case.offered_at) / 2
        surprise = case.chance_of_yes - case.accepts
        ledger.luck[state.SEVERE_LOST] += surprise * case.is_severe
        ledger.luck[state.HOURS_LOST] += surprise * case.slot / 60 / (1 + case.placed - run.today)
        if case.answers and not case.accepts:
            _refuse(case)
        _end_offer(run, cases, blocks, index, case.accepts)
    run.days_to_answer = run.days_open / run.offers_ended
    run.acceptance = run.offers_taken / run.offers_ended


def _set_health(run: Run, case: Case, since: int) -> None:
    urgency = case.category // 4
    case.weight, case.is_severe = run.weights[case.category], run.severities[case.category] > 0
    case.notice = run.least_notice if case.is_volunteer else run.notices[urgency]
    case.due = min(case.due, since + run.targets[urgency])
    if case.is_severe:
        case.severe_since = min(case.severe_since, since)


def _hold_blocks(run: Run, cases: Cases, blocks: Blocks, ledger: Ledger) -> None:
    """Today's. Those who stay away have used their time as far as the ledger goes."""
    is_scored = run.today >= WARM_UP_DAYS
    while run.first < run.blocks and blocks[run.first].day <= run.today:
        block = blocks[run.first]
        run.first += 1
        run.theatre_minutes += is_scored * max(0, block.size - run.turnover)
        ledger.idle_hours += block.size / 60
        while block.holds:
            index = block.holder[0]
            case = cases[index]
            ledger.idle_hours -= case.slot / 60
            ledger.turnover_hours += run.turnover / 60
            stays_away = _luck(run, _CANCELS, index, run.today) < _STAYS_AWAY
            ledger.luck[state.SEVERE_LOST] += case.is_severe * (stays_away - _STAYS_AWAY)
            if not stays_away:
                case.treated = run.today
                run.operations += is_scored
                run.operating_minutes += is_scored * (case.slot - run.turnover)
            _unbook(run, cases, blocks, index)


def _close_blocks(run: Run, cases: Cases, blocks: Blocks, ledger: Ledger) -> None:
    for at in range(run.first, run.last):
        block = blocks[at]
        is_warned = block.day == run.today + _CLOSURE_WARNING_DAYS
        if is_warned and _luck(run, _CLOSES, at, 0) < _BLOCK_CLOSES:
            ledger.luck[state.CLOSED] += block.size / 60
            block.size = block.gaps = 0
            while block.holds:
                index = block.holder[0]
                if cases[index].offer == at:
                    _end_offer(run, cases, blocks, index, False)
                else:
                    _unbook(run, cases, blocks, index)


def _goes_before(cases: Cases, one: int, other: int) -> bool:
    first, second = cases[one], cases[other]
    if first.is_severe != second.is_severe:
        return bool(first.is_severe)
    return bool(first.due < second.due or (first.due == second.due and one < other))


def _hear_news(run: Run, cases: Cases, blocks: Blocks, queue: Numbers, ledger: Ledger) -> None:
    while run.arrived < run.cases and cases[run.arrived].listed <= run.today:
        case = cases[run.arrived]
        _set_health(run, case, case.listed)
        if case.is_severe and run.today:
            ledger.luck[state.SEVERE_LISTED] += 1
            ledger.luck[state.SEVERE_HOURS] += case.slot / 60
        queue[run.open_cases] = run.arrived
        run.arrived, run.open_cases = run.arrived + 1, run.open_cases + 1
    count = 0
    for index in queue[: run.open_cases]:
        case = cases[index]
        if case.treated != NEVER:
            continue
        if case.booking != NOBODY and _luck(run, _CANCELS, index, run.today) < _CANCELS_EACH_DAY:
            case.placed = blocks[case.booking].day
            _refuse(case)
            _unbook(run, cases, blocks, index)
        if case.category < 8 and _luck(run, _WORSENS, index, run.today) < run.deterioration:
            case.category += 4
            case.has_worsened = True
            _set_health(run, case, run.today)
            ledger.luck[state.TURNED_SEVERE] += case.severe_since == run.today
        turn = count
        while turn and _goes_before(cases, index, queue[turn - 1]):
            queue[turn] = queue[turn - 1]
            turn -= 1
        queue[turn] = index
        count += 1
    run.open_cases = count


def _end_day(run: Run, cases: Cases, blocks: Blocks, queue: Numbers, ledger: Ledger) -> None:
    severe_ahead, overdue_ahead, scrap_ahead = 0, 0.0, 0
    for at in range(run.first, run.last):
        scrap_ahead += blocks[at].scrap
    for index in queue[: run.open_cases]:
        case = cases[index]
        day = case.placed
        if day == NO_DAY:
            day = run.today + case.notice + _EXPECTED_DELAY_DAYS
        severe_ahead += case.is_severe * (day - run.today - 1)
        # By the head alone, it would pay to treat short cases first.
        claim = case.weight * (1 if case.is_severe else case.slot / run.mean_slot)
        overdue_ahead += claim * max(0, day - 1 - max(case.due, run.today))
        ledger.severe_days += case.is_severe
        ledger.waiting_days += claim
        ledger.overdue_days += claim * (case.due < run.today)
        run.overdue_days += case.weight * (case.due < run.today)
    ledger.severe_days += severe_ahead - run.severe_ahead
    ledger.overdue_days += overdue_ahead - run.overdue_ahead
    ledger.idle_hours += (scrap_ahead - run.scrap_ahead) / 60
    run.severe_ahead, run.overdue_ahead, run.scrap_ahead = severe_ahead, overdue_ahead, scrap_ahead


def _show_critic(run: Run, blocks: Blocks, seen: Numbers) -> None:
    of_team = bidding.see_team(run)
    for row in range(min(CRITIC_BLOCKS, run.last - run.first)):
        features = of_team + bidding.see_block(run, blocks, run.first + row)
        for number in range(len(features)):
            seen[row, number] = features[number]


def _may_bid(run: Run, case: Case, block: Block) -> bool:
    """The hard rules, and then whether a booked patient is worth asking."""
    if case.offer != NOBODY or case.slot > block.longest or case.notice > block.day - run.today:
        return False
    if case.placed != NO_DAY:
        gain = (_OVERDUE_GAIN if case.due < case.placed else _GAIN) * (1 + case.refusals)
        if case.has_worsened or case.is_volunteer or case.is_severe:
            gain = _EAGER_GAIN
        if block.day > case.placed - gain and not block.day <= case.due < case.placed:
            return False
    for refusal in range(min(case.refusals, REFUSALS_KEPT)):
        if case.refused[refusal] == block.day:
            return False
    return not case.needs_bed or block.beds < run.beds


def _call(run: Run, cases: Cases, block: Block, queue: Numbers, bidders: Numbers) -> None:
    run.bidders = 0
    bidding.open_call(run)
    for index in queue[: run.open_cases if block.free else 0]:
        if _may_bid(run, cases[index], block):
            run.bidders, is_all = bidding.admit(run, cases[index], index, bidders, run.bidders)
            if is_all:
                return


def advance(
    run: Run,
    cases: Cases,
    blocks: Blocks,
    queue: Numbers,
    bidders: Numbers,
    ledgers: Numbers,
    evenings: Numbers,
    winner: int,
) -> None:
    """Settle the present call, and go on to the next that has a bidder."""
    if run.bidders:
        seat = bidding.guard(run, blocks[run.at].day, cases, bidders, run.bidders, winner)
        run.is_overruled, run.out_of_turn = seat != winner, 0
        run.overruled += run.is_overruled
        if seat == NOBODY:
            run.at += 1
        else:
            front = bidding.front_due(cases, bidders, run.bidders)
            run.out_of_turn = bidding.days_out_of_turn(cases[bidders[seat]], front)
            _offer(run, cases, blocks[run.at], bidders[seat], ledgers[run.today])
        run.bidders = 0
    while run.today < run.days:
        while run.at < run.last:
            _call(run, cases, blocks[run.at], queue, bidders)
            if run.bidders:
                return
            run.at += 1
        if run.is_afternoon:
            if run.today >= 0:
                _end_day(run, cases, blocks, queue, ledgers[run.today])
                _show_critic(run, blocks, evenings[run.today])
            run.today += 1
        run.is_afternoon, run.has_freed_room = not run.is_afternoon, False
        if run.today == run.days:
            return
        ledger = ledgers[run.today]
        _hear_answers(run, cases, blocks, queue, ledger)
        if not run.is_afternoon:
            _hold_blocks(run, cases, blocks, ledger)
            while run.last < run.blocks and blocks[run.last].day <= run.today + run.horizon:
                run.last += 1
            _close_blocks(run, cases, blocks, ledger)
            _hear_news(run, cases, blocks, queue, ledger)
        run.at = run.last
        if run.has_freed_room or not run.is_afternoon:
            bidding.survey(run, blocks, cases, queue, run.open_cases)
            run.at = run.first


def show_bidders(
    run: Run, cases: Cases, blocks: Blocks, bidders: Numbers, seen: Numbers, categories: Numbers
) -> None:
    shared = bidding.see_team(run) + bidding.see_block(run, blocks, run.at)
    front = bidding.front_due(cases, bidders, run.bidders)
    for seat in range(run.bidders):
        case = cases[bidders[seat]]
        features = shared + bidding.see_bidder(run, blocks[run.at], case, front)
        for number in range(len(features)):
            seen[seat, number] = features[number]
        categories[seat] = case.category
