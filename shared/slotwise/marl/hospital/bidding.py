"""Who may bid for a block, what each bidder sees, and when the guard steps in.

The game runs this compiled, on structured arrays, and the planner runs it as it is, on these
dataclasses. So agents see a real list through the code that they were trained with. Amounts are in
minutes with a turnover to each case, and days are counted from any one origin.
"""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass, field
from math import exp, log, log1p, tanh
from typing import Annotated

MOST_BIDDERS = 16
MOST_PIECES = 25
NOBODY = NO_DAY = -1
# Lengths are told apart to this many minutes, for this many steps.
_GRAIN, _GRAINS = 5, 62
_KINDS = 4 * _GRAINS
# The guard lets nobody shorter overtake a case that falls due this much sooner.
_MOST_OVERTAKEN_DAYS, _MOST_OVERTAKEN_IF_OVERDUE = 182, 28
_GOOD_NOTICE_DAYS, _GOOD_NOTICE_IF_SOONER = 21, 14

OF_TEAM = (
    "severe_share", "case_to_week", "queue", "volunteers_waiting", "heavier_waiting", "due_soon",
    "overdue", "volunteers_booked", "crowding", "days_to_answer", "acceptance", "volunteer_share",
    "severe_notice", "usual_notice", "longest_notice",
)  # fmt: skip
OF_BLOCK = (
    "day", "nearness", "past_severe_notice", "past_usual_notice", "past_longest_notice", "size",
    "free_share", "free", "fits_longest_gap", "scrap", "unanswered", "free_earlier",
    "free_week_before", "free_week_after", "fits_week_before", "fits_week_after",
    "days_since_room", "days_until_room",
)  # fmt: skip
OF_BIDDER = (
    "length", "weight", "severe", "volunteer", "booked", "days_gained", "days_to_due", "in_time",
    "days_out_of_turn", "waited", "past_own_notice", "short_of_good_notice", "gap_left",
    "scrap_left", "fits_gap_left", "free_share_left", "free_left", "fits_longest_left",
)  # fmt: skip
FEATURES = (*OF_TEAM, *OF_BLOCK, *OF_BIDDER)
# The critic sees this much of each of the team's next blocks.
CRITIC_FEATURES, CRITIC_BLOCKS = len(OF_TEAM) + len(OF_BLOCK), 10

Features = tuple[float, ...]


@dataclass(slots=True, eq=False)
class Patient:
    slot: int
    weight: int
    category: int
    is_severe: bool
    is_volunteer: bool
    listed: int
    due: int
    notice: int
    # The day of its offer, or else of its booking.
    placed: int


@dataclass(slots=True, eq=False)
class Session:
    """A block. `measure` derives the last three fields from the first `gaps` of its `pieces`."""

    day: int
    size: int
    unanswered: int = 0
    gaps: int = 0
    pieces: Annotated[list[int], MOST_PIECES] = field(default_factory=list)
    free: int = 0
    longest: int = 0
    scrap: int = 0


@dataclass(slots=True, eq=False)
class Outlook:
    """What is known of a team. `survey` fills in the fields that have defaults."""

    today: int
    # Its sessions inside the horizon are those from `first` until `last`.
    first: int
    last: int
    weekly: float
    severe_weekly: float
    volunteer_share: float
    days_to_answer: float
    acceptance: float
    least_notice: int
    severe_notice: int
    usual_notice: int
    longest_notice: int
    typical: float = 0
    # Minutes of the cases that have no date.
    waiting: int = 0
    volunteers: int = 0
    heavier: int = 0
    due_soon: int = 0
    # By weight.
    overdue: int = 0
    volunteers_booked: int = 0
    # Those who wait, as a share of the room that anyone could be offered.
    crowding: float = 0
    # By the length of a gap in grains: the share of cases that fit, and what none could fill.
    fitting: Annotated[list[float], _GRAINS] = field(default_factory=lambda: [0.0] * _GRAINS)
    unfilled: Annotated[list[int], _GRAINS] = field(default_factory=lambda: [0] * _GRAINS)
    # The number of the present call, and of the last in which each kind of case was a bidder.
    call: int = 0
    called: Annotated[list[int], _KINDS] = field(default_factory=lambda: [0] * _KINDS)
    bidding_volunteers: int = 0


def survey(
    outlook: Outlook,
    sessions: Sequence[Session],
    patients: Sequence[Patient],
    queue: Sequence[int],
    count: int,
) -> None:
    """Take stock before a round of calls. The first `count` of `queue` are the team's cases."""
    outlook.waiting = outlook.volunteers = outlook.heavier = outlook.due_soon = 0
    outlook.overdue = outlook.volunteers_booked = 0
    fitting, unfilled, minutes = outlook.fitting, outlook.unfilled, 0
    for grains in range(_GRAINS):
        fitting[grains] = 0
    for turn in range(count):
        patient = patients[queue[turn]]
        tally(outlook, patient, 1)
        minutes += patient.slot
        fitting[min((patient.slot + _GRAIN - 1) // _GRAIN, _GRAINS - 1)] += 1
    outlook.typical = max(1, minutes) / max(1, count)

    # Bit n is set if some cases add up to n grains.
    sums, fit, filled = 1, 0.0, 0
    for grains in range(1, _GRAINS):
        if fitting[grains]:
            for _ in range((_GRAINS - 1) // grains):
                sums |= (sums & ((1 << (_GRAINS - grains)) - 1)) << grains
        fit += fitting[grains]
        fitting[grains] = fit / max(1, count)
        filled = grains if (sums >> grains) & 1 else filled
        unfilled[grains] = (grains - filled) * _GRAIN

    room = 1
    for at in range(outlook.first, outlook.last):
        session = sessions[at]
        measure(outlook, session)
        room += session.free * (session.day - outlook.today >= outlook.longest_notice)
    outlook.crowding = outlook.waiting / room


def tally(outlook: Outlook, patient: Patient, times: int) -> None:
    """Count a case in, or with -1 out."""
    minutes = times * patient.slot
    outlook.overdue += times * patient.weight * (patient.due < outlook.today)
    if patient.placed == NO_DAY:
        outlook.waiting += minutes
        outlook.volunteers += minutes * patient.is_volunteer
        outlook.heavier += minutes * (patient.weight > 1 and not patient.is_volunteer)
        outlook.due_soon += minutes * (patient.due - outlook.today <= 35)
    elif patient.is_volunteer and patient.placed - outlook.today > 7:
        outlook.volunteers_booked += minutes


def measure(outlook: Outlook, session: Session) -> None:
    session.free = session.longest = session.scrap = 0
    for gap in range(session.gaps):
        piece = session.pieces[gap]
        scrap = _scrap(outlook, piece)
        session.free += piece - scrap
        session.scrap += scrap
        session.longest = max(session.longest, piece)


def _scrap(outlook: Outlook, minutes: int) -> int:
    grains = minutes // _GRAIN
    return outlook.unfilled[grains] + minutes % _GRAIN if grains < _GRAINS - 1 else 0


def _fitting(outlook: Outlook, minutes: int) -> float:
    return outlook.fitting[min(minutes // _GRAIN, _GRAINS - 1)]


def open_call(outlook: Outlook) -> None:
    outlook.call += 1
    outlook.bidding_volunteers = 0


def admit(
    outlook: Outlook, patient: Patient, index: int, bidders: MutableSequence[int], count: int
) -> tuple[int, bool]:
    """Add a case that fits the block to the `count` bidders. Also says whether that is all.

    Cases come in turn: the severe, then by due date. A severe case bids alone, and of cases that
    are alike only the first does.
    """
    if patient.is_severe:
        bidders[0] = index
        return 1, True
    sort = 3 if patient.placed != NO_DAY else 2 if patient.is_volunteer else int(patient.weight > 1)
    kind = sort * _GRAINS + min(patient.slot // (2 * _GRAIN), _GRAINS - 1)
    is_crowded_out = patient.is_volunteer and 2 * outlook.bidding_volunteers == MOST_BIDDERS
    if outlook.called[kind] == outlook.call or is_crowded_out:
        return count, False
    outlook.called[kind] = outlook.call
    outlook.bidding_volunteers += patient.is_volunteer
    bidders[count] = index
    return count + 1, count + 1 == MOST_BIDDERS


def guard(
    outlook: Outlook,
    day: int,
    patients: Sequence[Patient],
    bidders: Sequence[int],
    count: int,
    winner: int,
) -> int:
    """The bidder who gets the block, which is nearly always the agents' `winner`, or `NOBODY`."""
    if patients[bidders[0]].is_severe:
        return 0
    for seat in range(count if winner == NOBODY else winner):
        patient = patients[bidders[seat]]
        if patient.placed != NO_DAY:
            continue
        if winner == NOBODY:
            # No room is held that would be lost tomorrow, nor where everyone fits twice over.
            is_last_chance = day - outlook.today <= outlook.least_notice
            return seat if is_last_chance or outlook.crowding <= 0.5 else NOBODY
        rival = patients[bidders[winner]]
        most = _MOST_OVERTAKEN_IF_OVERDUE if patient.due < outlook.today else _MOST_OVERTAKEN_DAYS
        if patient.due < rival.due - most and patient.slot >= rival.slot:
            return seat
    return winner


def front_due(patients: Sequence[Patient], bidders: Sequence[int], count: int) -> int:
    """Whoever falls due later goes out of turn. Volunteers have gaps of their own to wait for."""
    for seat in range(count):
        if not patients[bidders[seat]].is_volunteer:
            return patients[bidders[seat]].due
    return patients[bidders[0]].due


def days_out_of_turn(patient: Patient, front: int) -> int:
    return max(0, patient.due - front)


def days_short_of_notice(patient: Patient, days_ahead: int) -> int:
    """Whatever the list's settings allow, people need time to arrange their lives."""
    if patient.is_severe or patient.is_volunteer:
        return 0
    wanted = _GOOD_NOTICE_IF_SOONER if patient.weight > 1 else _GOOD_NOTICE_DAYS
    return max(0, wanted - days_ahead)


def _within(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def see_team(outlook: Outlook) -> Features:
    week = outlook.weekly
    return (
        min(4 * outlook.severe_weekly / week, 3.0),
        min(5 * outlook.typical / week, 3.0),
        log1p(outlook.waiting / week) / 2,
        log1p(outlook.volunteers / week),
        log1p(outlook.heavier / week),
        log1p(outlook.due_soon / week),
        log1p(outlook.overdue * outlook.typical / week) / 2,
        log1p(2 * outlook.volunteers_booked / week),
        min(outlook.crowding, 2.0) - 1,
        _within(outlook.days_to_answer, 0.5, 4) - 1.4,
        4 * (_within(outlook.acceptance, 0.4, 0.92) - 0.75),
        min(4 * outlook.volunteer_share, 2.5),
        min(outlook.severe_notice / 4, 2.0),
        min(outlook.usual_notice / 14, 2.0),
        min(outlook.longest_notice / 21, 2.0),
    )


def see_block(outlook: Outlook, sessions: Sequence[Session], at: int) -> Features:
    """The block, and the room that a severe case would find around it."""
    session, week = sessions[at], outlook.weekly
    earlier = week_before = week_after = longest_before = longest_after = 0
    since = until = 8
    for number in range(outlook.first, outlook.last):
        other = sessions[number]
        apart = other.day - session.day
        if apart > 7:
            break
        if number == at or not other.free or other.day - outlook.today < outlook.severe_notice:
            continue
        is_roomy = other.longest >= outlook.typical
        if number > at:
            week_after += other.free
            longest_after = max(longest_after, other.longest)
            until = min(until, apart) if is_roomy else until
            continue
        earlier += other.free
        if apart > -7:
            week_before += other.free
            longest_before = max(longest_before, other.longest)
            since = min(since, -apart) if is_roomy else since
    day = session.day - outlook.today
    return (
        min(day / 21, 2.0),
        2 * exp(-day / 5),
        _within((day - outlook.severe_notice) / 3, -1, 3),
        _within((day - outlook.usual_notice) / 5, -1, 2),
        _within((day - outlook.longest_notice) / 4, -1, 3),
        min(session.size / 480, 2.0),
        session.free / max(1, session.size),
        min(3 * session.free / week, 3.0),
        _fitting(outlook, session.longest),
        min(session.scrap / 60, 3.0),
        session.unanswered / max(1, session.size),
        min(earlier / week, 3.0),
        min(3 * week_before / week, 3.0),
        min(3 * week_after / week, 3.0),
        _fitting(outlook, longest_before),
        _fitting(outlook, longest_after),
        since / 4 - 1,
        until / 4 - 1,
    )


def tightest_gap(session: Session, slot: int) -> int:
    """Which piece a case goes in: the shortest that will do, which keeps long ones whole."""
    best = 0
    for gap in range(1, session.gaps):
        piece, so_far = session.pieces[gap], session.pieces[best]
        if slot <= piece < so_far or so_far < min(slot, piece):
            best = gap
    return best


def see_bidder(outlook: Outlook, session: Session, patient: Patient, front: int) -> Features:
    """The case, and what it would leave of the block."""
    taken = tightest_gap(session, patient.slot)
    left = longest = max(0, session.pieces[taken] - patient.slot)
    for gap in range(session.gaps):
        longest = longest if gap == taken else max(longest, session.pieces[gap])
    scrap = _scrap(outlook, left) - _scrap(outlook, session.pieces[taken])
    free = max(0, session.free - patient.slot - scrap)
    day, slack = session.day - outlook.today, patient.due - session.day
    is_booked = patient.placed != NO_DAY
    return (
        min(patient.slot / outlook.typical, 4.0) - 1,
        log(patient.weight) / 2,
        1.0 * patient.is_severe,
        1.0 * patient.is_volunteer,
        1.0 * is_booked,
        min((patient.placed - session.day) / 14, 3.0) if is_booked else 0.0,
        _within(slack / 42, -2, 3),
        tanh((slack - 3) / 7),
        min(days_out_of_turn(patient, front) / 28, 4.0),
        min((outlook.today - patient.listed) / 100, 3.0),
        min((day - patient.notice) / 4, 2.0),
        days_short_of_notice(patient, day) / 10,
        min(left / outlook.typical / 2, 3.0),
        _within(scrap / 30, -3, 4),
        _fitting(outlook, left),
        free / max(1, session.size),
        min(3 * free / outlook.weekly, 3.0),
        _fitting(outlook, longest),
    )
