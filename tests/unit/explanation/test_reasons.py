"""Each reason against an earlier date is confirmed by trying that date."""

import datetime as dt
import random
from collections import Counter

import pytest

from slotwise.domain import rules
from slotwise.domain.entry import Booking, Entry, Offer
from slotwise.domain.health import admit
from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule
from slotwise.planning.drafting import make_draft
from slotwise.planning.planner import Problem, create_planner
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from tests.support.ward import START, day

DAYS = 9


def listed(schedule, case_id, urgency=1, declined=(), **fields):
    case = Case(case_id=case_id, urgency=urgency, **fields)
    case = admit(case, schedule.settings, schedule.today, len(schedule.entries))
    schedule.put_entry(Entry(case=case, declined=declined))
    return schedule.entries[case_id]


def random_list(rng, planner):
    choose = rng.choice
    settings = ListSettings(
        planner=planner,
        horizon_days=DAYS,
        min_notice_days=choose([1, 2]),
        turnover_minutes=choose([0, 20]),
    )
    schedule = Schedule(settings, day(0))
    for number in range(rng.randint(5, 14)):
        minutes = choose([120, 240, 360])
        block = Block(
            block_id=f"b{number}",
            date=day(rng.randint(1, DAYS)),
            minutes=minutes,
            target=choose([None, minutes // 2]),
            start=choose([None, "00:30", "08:00", "22:00"]),
            room=choose(["r1", "r2"]),
            surgeon=choose([None, None, "s1"]),
            specialty=choose([None, None, "eye"]),
        )
        schedule.put_block(block)
    for offset in rng.sample(range(1, DAYS), 3):
        schedule.put_surgeon_day(
            SurgeonDay(surgeon="s1", date=day(offset), minutes=choose([0, 90]))
        )
    for number in range(rng.randint(8, 24)):
        date = day(rng.randint(1, 5))
        extra = choose(
            [
                {},
                {"earliest": date},
                {"unavailable": [date]},
                {"declined": (date,)},
                {"preferred": ["fri"]},
            ]
        )
        entry = listed(
            schedule,
            f"c{number}",
            urgency=rng.randint(1, 3),
            minutes=choose([30, 60, 150, 300]),
            surgeon=choose([None, "s1", "s2"]),
            specialty=choose([None, "eye", "hip"]),
            **extra,
        )
        place = rules.seat(schedule.ledger, entry.case, choose(schedule.horizon_blocks()))
        if rng.random() < 0.4 and not isinstance(place, Rule):
            booking = Booking(place=place, revision=1, offer_id="o")
            schedule.put_entry(entry.model_copy(update={"booking": booking, "escalated_at": 2}))
    return schedule


def try_date(schedule, ledger, entry, date):
    """What each block of the date answers, by the rules that consent enforces. None is a yes."""
    answers = []
    with ledger.without([entry.case_id]):
        last_night = schedule.blocks_on(date - dt.timedelta(days=1))
        for block in [*schedule.blocks_on(date), *last_night]:
            if rule := rules.mismatch(entry.case, block):
                answers += [rule] * (block.date == date)
                continue

            def bars(_, own):
                return rules.cannot_offer(schedule, entry, own) if own == date else Rule.NO_BLOCK

            fit = ledger.fit([entry.case], block, bars=bars)
            answers.append(fit if isinstance(fit, Rule) else None)
    return answers or [Rule.NO_BLOCK]


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_trying_an_earlier_date_meets_the_rule_that_was_named(planner):
    seen = Counter()
    for seed in range(12):
        schedule = random_list(random.Random(seed), planner)
        draft = make_draft(create_planner(planner), Problem(schedule))
        before = dict(schedule.entries)
        moves = [move for group in draft.groups for move in group]
        for move in moves:
            offer = Offer(place=move.to, revision=1, offer_id="o", made_at=START, expires_at=START)
            schedule.put_entry(before[move.case_id].model_copy(update={"offer": offer}))

        ends = [(move, move.to.date) for move in moves]
        for told, end in ends + [(each, day(DAYS + 1)) for each in draft.unplaced]:
            entry = before[told.case_id]
            reasons = {
                each.first + dt.timedelta(days=offset): each.rule
                for each in told.decision.obstacles
                for offset in range((each.last - each.first).days + 1)
            }
            assert list(reasons) == [day(n) for n in range(1, (end - day(0)).days)]
            for date, rule in reasons.items():
                if entry.booking and date == entry.booking.place.date:
                    continue
                answers = try_date(schedule, schedule.ledger, entry, date)
                assert rule.is_hard == (None not in answers), (seed, told.case_id, date, rule)
                assert not rule.is_hard or rule is max(answers, key=lambda r: r.nearness)
                seen[rule] += 1
    assert {Rule.FULL, Rule.OVERLAP, Rule.SURGEON_MINUTES, Rule.NOTICE, Rule.DECLINED} <= set(seen)


def one_block(planner="lookahead", **fields):
    schedule = Schedule(ListSettings(planner=planner, horizon_days=1), day(0))
    schedule.put_block(Block(block_id="b", date=day(1), **fields))
    return schedule


@pytest.mark.parametrize(
    ("block", "held", "rule"),
    [
        ({"cases": 2}, 2, Rule.HELD),
        ({"cases": 2}, 1, Rule.PLANNER),
        ({"cases": 3, "target": 1}, 1, Rule.HELD),
        ({"cases": 2, "target": 0}, 0, Rule.TARGET),
    ],
)
def test_room_is_called_held_only_where_the_case_would_need_it(block, held, rule):
    schedule = one_block(**block)
    assert Reasons(Sketch(schedule), {"b": held}).unplaced(listed(schedule, "a")) is rule


@pytest.mark.parametrize(
    ("planner", "rule"), [("lookahead", Rule.PREFERENCE), ("mappo", Rule.PLANNER)]
)
def test_a_preference_is_blamed_only_under_a_planner_that_weighs_it(planner, rule):
    schedule = one_block(planner, cases=1)
    assert Reasons(Sketch(schedule), {}).unplaced(listed(schedule, "a", preferred=["fri"])) is rule


def test_a_place_is_not_free_until_its_patient_has_accepted_the_move():
    schedule = one_block(cases=1)
    schedule.configure(ListSettings(horizon_days=2))
    schedule.put_block(Block(block_id="later", date=day(2), cases=1))
    mover = listed(schedule, "mover")
    place = rules.seat(schedule.ledger, mover.case, schedule.blocks["b"])
    mover = mover.model_copy(update={"booking": Booking(place=place, revision=1, offer_id="o")})
    schedule.put_entry(mover)
    waiting, sketch = listed(schedule, "waiting"), Sketch(schedule)
    assert sketch.place_first((mover,), [schedule.blocks["later"]])
    assert Reasons(sketch, {}).unplaced(waiting) is Rule.FULL
