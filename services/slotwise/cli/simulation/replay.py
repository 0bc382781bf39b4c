"""Streams a waiting list through the services day by day, and sums up how its patients fared."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from slotwise.cli.simulation.hospital import Hospital
from slotwise.domain.entry import Entry
from slotwise.domain.errors import InputError
from slotwise.domain.metrics import Metrics, measure
from slotwise.domain.records import Case
from slotwise.domain.values import DAY
from slotwise.formats.tables.reader import WaitingList
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import BlockSet, CaseListed, SurgeonSet

ANSWER_ROUNDS = 4


@dataclass(frozen=True)
class Outcome:
    """Waits run from the first day on which the case could have been done."""

    cases: int
    operated: int
    still_waiting: int
    wait_severe_days: float | None
    wait_other_days: float | None
    past_due: int
    offers_per_case: float | None
    postponed: int
    theatre_used: float | None
    mean_kl_bits: float | None
    mean_v_p: float | None
    mean_awt_severe_days: float | None
    mean_awt_other_days: float | None


def days_of(waiting_list: WaitingList, first: dt.date | None) -> list[dt.date]:
    """From the first arrival, but not long before the first block, to the last block."""
    if not waiting_list.blocks:
        raise InputError("there are no blocks, so there is nothing to replay")
    dates = [block.date for block in waiting_list.blocks]
    if first is None:
        listed = [case.listed for case in waiting_list.cases if case.listed]
        first = max(min([*listed, min(dates) - DAY]), min(dates) - 28 * DAY)
    if first >= max(dates):
        raise InputError(f"every block is on or before {first}, so there is nothing to replay")
    return [first + offset * DAY for offset in range((max(dates) - first).days + 1)]


async def replay(
    hospital: Hospital, waiting_list: WaitingList, days: list[dt.date], day_done: Callable[[], None]
) -> Outcome:
    arrivals: dict[dt.date, list[Payload]] = defaultdict(list)
    for case in _leaders_first(waiting_list.cases):
        # An existing booking has its place from the start, whenever the case was listed.
        date = days[0] if case.booked_block else case.listed or days[0]
        arrivals[min(max(date, days[0]), days[-1])].append(CaseListed(**dict(case)))

    await hospital.open()
    await hospital.report(
        [BlockSet(**dict(block)) for block in waiting_list.blocks]
        + [SurgeonSet(**dict(day)) for day in waiting_list.surgeon_days]
    )
    last_seen: dict[str, Entry] = {}
    daily: list[Metrics] = []
    for today in days:
        await hospital.report(
            [hospital.tick(today), *hospital.health_changes(today), *arrivals[today]]
        )
        for _ in range(ANSWER_ROUNDS):
            await hospital.report(hospital.answers(hospital.entries()))
        with hospital.gateway.horizon(hospital.list_id) as horizon:
            last_seen.update(horizon.entries)
            if horizon.schedule.horizon_blocks():
                daily.append(measure(horizon.schedule))
        day_done()
    return _sum_up(hospital, waiting_list, days, list(last_seen.values()), daily)


def _leaders_first(cases: list[Case]) -> list[Case]:
    leaders = {case.case_id: case.after for case in cases}

    def depth(case_id: str | None) -> int:
        return 1 + depth(leaders.get(case_id)) if case_id else 0

    return sorted(cases, key=lambda case: depth(case.after))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _sum_up(
    hospital: Hospital,
    waiting_list: WaitingList,
    days: list[dt.date],
    entries: list[Entry],
    daily: list[Metrics],
) -> Outcome:
    blocks = {block.block_id: block for block in waiting_list.blocks if block.date > days[0]}
    loads = dict.fromkeys(blocks, 0)
    waits: dict[bool, list[int]] = {True: [], False: []}
    past_due = 0
    for entry in entries:
        case = entry.case
        # Leaving a case out must not look like a short wait: it counts as done after the end.
        date = entry.booking.place.date if entry.booking else days[-1] + DAY
        ready = max(case.listed, case.earliest or case.listed)
        waits[hospital.settings.is_severe(case)].append(max(0, (date - ready).days))
        past_due += date > entry.due
        if entry.booking and (block := blocks.get(entry.booking.place.block_id)):
            loads[block.block_id] += block.size_of(case)
    still_waiting = sum(entry.booking is None for entry in entries)
    return Outcome(
        cases=len(entries),
        operated=len(entries) - still_waiting,
        still_waiting=still_waiting,
        wait_severe_days=_mean(waits[True]),
        wait_other_days=_mean(waits[False]),
        past_due=past_due,
        offers_per_case=_mean(entry.offers for entry in entries),
        postponed=sum(entry.postponements for entry in entries),
        theatre_used=_mean(
            loads[key] / block.limit for key, block in blocks.items() if block.limit
        ),
        mean_kl_bits=_mean(metrics.kl for metrics in daily),
        mean_v_p=_mean(metrics.v_p for metrics in daily),
        mean_awt_severe_days=_mean(metrics.awt_severe for metrics in daily),
        mean_awt_other_days=_mean(metrics.awt_other for metrics in daily),
    )
