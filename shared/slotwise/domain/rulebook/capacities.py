"""The rules that say what a placed case takes, against a limit."""

import datetime as dt
from collections.abc import Sequence

from slotwise.domain.closures import deciding_dates
from slotwise.domain.overruns import Finish
from slotwise.domain.records import Block
from slotwise.domain.rulebook.shapes import Ending, Limits, PlaceGate, Pool, Quota, Timeline, Values
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Wording

# These two come first, so that a full block counts as a nearer miss than a closed one.
PlaceGate(
    "closed",
    Wording(
        "the theatre is closed or the surgeon is on leave",
        "removing the leave or the closure",
        "the theatre was closed or your surgeon was away",
    ),
    reads=("surgeon",),
    pools=lambda block, date, surgeon: [
        ("", (surgeon or block.surgeon, block.room, on)) for on in deciding_dates(block, date)
    ],
    limit=lambda schedule, pool: PlaceGate.SHUT if schedule.closures.bar(*pool[1]) else None,
    since=2,
)
PlaceGate(
    "locked",
    Wording(
        "the theatre list is locked",
        "unlocking the theatre list",
        "the plan for the day was already final",
    ),
    pools=lambda block, _: ((block.block_id, None),),
    limit=lambda schedule, pool: PlaceGate.SHUT if pool[0] in schedule.locked else None,
    binds_override=False,
    since=2,
)

BLOCK_CASES = Quota(
    "full",
    Wording(
        "the theatre time is full",
        "more room in a full block",
        "{we were fully booked|there was no room in the theatre}",
    ),
    pools=lambda block, _: () if block.cases is None else ((block.block_id, None),),
    limit=lambda schedule, pool: schedule.blocks[pool[0]].cases,
)
# Turnover falls between cases: each takes one, and the block has one to spare.
BLOCK_MINUTES = Quota(
    "full",
    pools=lambda block, _: () if block.minutes is None else ((block.block_id, None),),
    limit=lambda schedule, pool: (
        schedule.blocks[pool[0]].minutes + schedule.settings.turnover_minutes
    ),
    amount=lambda settings, minutes: (minutes or 0) + settings.turnover_minutes,
    amount_reads=("minutes",),
)


def _spare(
    schedule: Limits, block: Block, seats: Sequence[tuple[int | None, Values]]
) -> float | None:
    settings = schedule.settings
    if block.minutes is None or settings.overrun_risk is None or schedule.is_rechecking:
        return None
    finish = Finish([(at, length) for at, (length,) in seats], settings.turnover_minutes)
    return block.minutes - finish.latest(settings.overrun_risk)


# A list that is expected to overrun is too likely to. Of the others, the `Ending` decides.
_EXPECTED_MINUTES = Quota(
    "overrun",
    Wording(
        "the theatre time would be too likely to overrun",
        "a longer block, or an override, which may take more risk",
        "the theatre might have run out of time before your operation",
    ),
    pools=BLOCK_MINUTES.pools,
    limit=lambda schedule, pool: (
        None if schedule.is_rechecking else BLOCK_MINUTES.limit(schedule, pool)
    ),
    amount=lambda settings, length: length.mean + settings.turnover_minutes,
    amount_reads=("length",),
    binds_override=False,
    setting="overrun_risk",
    since=2,
)
Ending(
    "overrun",
    quota=_EXPECTED_MINUTES,
    reads=("length",),
    spare=_spare,
    setting="overrun_risk",
    since=2,
)


def _surgeons_limit(schedule: Limits, pool: Pool) -> int | None:
    """No minutes at all is a day off, also for a case of unknown length."""
    minutes: int | None = schedule.surgeon_minutes.get(pool)
    return -1 if minutes == 0 else minutes


SURGEON_DAY = Quota(
    "surgeon_minutes",
    Wording(
        "the surgeon has too few minutes left",
        "more minutes for the surgeon",
        "your surgeon was fully booked",
    ),
    reads=("surgeon",),
    pools=lambda block, date, surgeon: (
        ((name, date),) if (name := surgeon or block.surgeon) else ()
    ),
    limit=_surgeons_limit,
    amount=lambda _, minutes: minutes or 0,
    amount_reads=("minutes",),
)


def _resource_limit(schedule: Limits, pool: tuple[str, dt.date]) -> int:
    return schedule.capacity(*pool)


BEDS = Quota(
    "no_bed",
    Wording(
        "there is no {bed} on {date}", "another {bed} on {date}", "we had no bed free for your stay"
    ),
    reads=("needs",),
    pools=lambda _, date, needs: [
        (need.resource, date + day * DAY)
        for need in needs
        for day in range(need.offset, need.offset + need.days)
    ],
    limit=_resource_limit,
    outlives_case=True,
)

Timeline(
    "overlap",
    Wording(
        "the room and the surgeon are not both free for long enough",
        "a long enough gap for both room and surgeon",
        "your surgeon and a theatre were not free at the same time",
    ),
    lines=lambda block: (f"room {block.room}" if block.room else f"block {block.block_id}",),
    with_turnover=True,
)
Timeline(
    "overlap",
    reads=("surgeon",),
    lines=lambda block, surgeon: (name,) if (name := surgeon or block.surgeon) else (),
)
Timeline(
    "no_equipment",
    Wording(
        "there is no {resource} free on {date}",
        "one more {resource} on {date}",
        "we did not have the equipment or staff that you need",
    ),
    reads=("needs",),
    lines=lambda _, needs: [need.resource for need in needs if not (need.days or need.is_none)],
    limit=lambda schedule, resource, date: schedule.capacity(resource, date),
    or_whole_block=True,
)
Timeline(
    "patient_busy",
    Wording(
        "the patient has another operation at that time",
        "moving the patient's other operation",
        "you had another operation at that time",
    ),
    reads=("patient",),
    lines=lambda _, patient: (patient,) if patient else (),
    with_turnover=True,
    or_whole_block=True,
    is_personal=True,
    since=2,
)
