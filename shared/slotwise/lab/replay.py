"""A waiting list as it stands, bookings and all, as a world, and how its patients fared in it."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from slotwise.domain.entry import Entry
from slotwise.domain.errors import InputError
from slotwise.domain.metrics import Metrics
from slotwise.domain.records import Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.formats.tables.reader import WaitingList
from slotwise.lab.world import Behaviour, World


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


def world_of(
    given: WaitingList,
    first: dt.date | None,
    seed: int,
    behaviour: Behaviour,
    settings: ListSettings,
) -> World:
    """From the first arrival, but not long before the first block, to the last block."""
    if not given.blocks:
        raise InputError("there are no blocks, so there is nothing to replay")
    dates = sorted(block.date for block in given.blocks)
    if first is None:
        listed = [case.listed for case in given.cases if case.listed]
        first = max(min([*listed, dates[0] - DAY]), dates[0] - 28 * DAY)
    if first >= dates[-1]:
        raise InputError(f"every block is on or before {first}, so there is nothing to replay")
    world = World(
        seed,
        settings,
        behaviour,
        first,
        dates[-1],
        given.blocks,
        given.surgeon_days,
        given.resources,
        given.procedures,
    )
    for case in _leaders_first(given.cases):
        # An existing booking has its place from the start, whenever the case was listed.
        date = first if case.booked_block else case.listed or first
        world.add(case, min(max(date, first), dates[-1]))
    return world


def _leaders_first(cases: list[Case]) -> list[Case]:
    leaders = {case.case_id: case.after for case in cases}

    def depth(case_id: str | None) -> int:
        return 1 + depth(leaders.get(case_id)) if case_id else 0

    return sorted(cases, key=lambda case: depth(case.after))


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def sum_up(world: World, entries: Sequence[Entry], daily: Sequence[Metrics]) -> Outcome:
    blocks = {block.block_id: block for block in world.blocks if block.date > world.start}
    loads = dict.fromkeys(blocks, 0)
    waits: dict[bool, list[int]] = {True: [], False: []}
    past_due = 0
    for entry in entries:
        case = entry.case
        # Leaving a case out must not look like a short wait: it counts as done after the end.
        date = entry.booking.place.date if entry.booking else world.end
        ready = max(case.listed, case.earliest or case.listed)
        waits[world.settings.is_severe(case)].append(max(0, (date - ready).days))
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
