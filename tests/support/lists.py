"""Waiting lists for testing planners, made by hand or at random."""

import datetime as dt

from slotwise.domain import rules
from slotwise.domain.entry import Booking, Entry, Offer
from slotwise.domain.health import admit
from slotwise.domain.history import DayHistory
from slotwise.domain.records import CATEGORIES, Block, Case, Resource, SurgeonDay
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import WEEKDAYS
from slotwise.planning.offline import build_schedule

# A Sunday, so that day 1 is a Monday.
TODAY = dt.date(2027, 1, 3)


def day(number):
    return TODAY + dt.timedelta(days=number)


def case(case_id, urgency=1, **fields):
    return Case(case_id=case_id, urgency=urgency, **fields)


def daily_blocks(days, **fields):
    return [Block(block_id=f"d{n}", date=day(n), **fields) for n in range(1, days + 1)]


def resource(name, capacity, first=None, last=None):
    days = {"from": first and day(first), "to": last and day(last)}
    return Resource(resource=name, capacity=capacity, **days)


def schedule_of(cases, blocks, surgeon_days=(), resources=(), **settings):
    settings.setdefault("horizon_days", max([(b.date - TODAY).days for b in blocks], default=1))
    return build_schedule(ListSettings(**settings), TODAY, cases, blocks, surgeon_days, resources)[
        0
    ]


def add_case(schedule, new):
    serial = max((entry.case.serial for entry in schedule.entries.values()), default=0) + 1
    listed = admit(new, schedule.settings, schedule.today, serial)
    schedule.put_entry(Entry(case=listed, leader=new.after))


def change(schedule, case_id, **fields):
    schedule.put_entry(schedule.entries[case_id].model_copy(update=fields))


def escalate(schedule, case_id, urgency=3):
    old = schedule.entries[case_id].case
    new = old.model_copy(update={"urgency": urgency, "revision": old.revision + 1})
    change(schedule, case_id, case=new, escalated_at=new.revision)


def book(schedule, places):
    """As if every patient had accepted."""
    for case_id, place in places.items():
        revision = schedule.entries[case_id].case.revision
        booking = Booking(place=place, revision=revision, offer_id="offer")
        change(schedule, case_id, booking=booking, offer=None)


def offer(schedule, group):
    now = schedule.settings.instant(schedule.today)
    for move in group:
        partners = tuple(other.case_id for other in group if other is not move)
        made = Offer(
            place=move.to,
            revision=move.revision,
            offer_id="offer",
            made_at=now,
            expires_at=now,
            partners=partners,
        )
        change(schedule, move.case_id, offer=made)


def give_history(schedule, daily, days=28, minutes=0, declines=0, accepts=10):
    """`daily` is the arrivals of each urgency on every past day and, so far, today."""
    arrivals = [0] * CATEGORIES
    for urgency, count in daily.items():
        arrivals[case("example", urgency).category] = count
    schedule.created_on = day(-days - 1)
    for number in range(-days, 1):
        schedule.history[day(number)] = DayHistory(
            date=day(number),
            arrivals=tuple(arrivals),
            arrival_minutes=tuple(count * minutes for count in arrivals),
            declines=declines,
            accepts=accepts,
        )


def days_of(places):
    return {case_id: (place.date - TODAY).days for case_id, place in places.items()}


def breach(schedule, places):
    return rules.check_offers(schedule, schedule.ledger, places)


def random_case(random, case_id, days, *, timed):
    def sometimes(chance, value):
        return value if random.random() < chance else None

    return case(
        case_id,
        random.randint(1, 3),
        listed=day(-random.randint(0, 20)),
        earliest=sometimes(0.3, day(random.randint(1, days))),
        due=sometimes(0.4, day(random.randint(-2, days))),
        unavailable=sometimes(0.2, [day(random.randint(1, days)).isoformat()]),
        preferred=sometimes(0.2, [random.choice(WEEKDAYS)]),
        specialty=sometimes(0.3, random.choice("xy")),
        surgeon=sometimes(0.7, random.choice("st")),
        minutes=random.choice([45, 60, 90, 120, 200]) if timed else None,
    )


def random_needs(random):
    needs = [[], [], ["robot"], ["ward:2d"], ["icu:1d", "ward:2d+1"], ["robot", "ward:1d"]]
    return {
        "needs": random.choice(needs),
        "patient": random.choice([None, None, "p", "q", "r"]),
        "ready": random.random() < 0.9,
        "short_notice": random.random() < 0.3,
    }


def random_list(
    random, cases, blocks, days, *, timed, booked=0.0, linked=0.0, overnight=False, needs=False
):
    made = []
    for number in range(blocks):
        fields = {"cases": random.randint(1, 1 + cases // blocks)}
        if timed:
            starts = ["08:00", "08:00", "10:00", None, *["23:00", "00:30"] * overnight]
            fields = {
                "minutes": random.choice([120, 180, 240, 300]),
                "start": random.choice(starts),
            }
            fields["room"] = random.choice("AB") if overnight else f"room{number}"
            fields["cases"] = random.choice([None, None, 2])
        if random.random() < 0.2:
            fields["target"] = (fields["cases"] or fields["minutes"]) // 2
        specialty = random.choice([None, None, None, "x", "y"])
        date = day(random.randint(1, days))
        made.append(Block(block_id=f"b{number}", date=date, specialty=specialty, **fields))
    listed = []
    for number in range(cases):
        new = random_case(random, f"c{number}", days, timed=timed)
        if number and random.random() < linked:
            new = new.model_copy(update={"after": f"c{number - 1}"})
        if random.random() < booked:
            update = {"booked_block": random.choice(made).block_id, "pinned": random.random() < 0.2}
            new = new.model_copy(update=update)
        if needs:
            new = Case(**dict(new) | random_needs(random))
        listed.append(new)
    surgeon_days = [
        SurgeonDay(surgeon="s", date=day(n), minutes=random.choice([0, 120, 240]))
        for n in range(1, days + 1)
        if random.random() < 0.5
    ]
    turnover = random.choice([0, 15]) if timed else 0
    resources, settings = [], {"horizon_days": days, "turnover_minutes": turnover}
    if needs:
        settings["notice_days"] = {"1": random.randint(0, 2)}
        resources = [
            resource("robot", random.randint(1, 2)),
            resource("ward", random.randint(1, 3)),
        ]
        resources += [resource("icu", 1, 1, days), resource("ward", 0, 3, random.randint(3, 4))][
            : random.randint(0, 2)
        ]
    return schedule_of(listed, made, surgeon_days, resources, **settings)
