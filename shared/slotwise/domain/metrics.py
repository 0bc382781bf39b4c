"""The paper's measures of a schedule: KL divergence, V_P and AWT (equations 11 to 13)."""

import datetime as dt
from collections import Counter
from collections.abc import Mapping, Sequence
from math import log2
from statistics import fmean

from slotwise.domain.entry import Placement
from slotwise.domain.overlaps import doubled_minutes, real_limit
from slotwise.domain.records import NOMINAL_MINUTES
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import Record


class Metrics(Record):
    """Of bookings and open offers in the horizon. A case with both counts once, at its offer."""

    kl: float
    v_p: float
    awt_severe: float | None
    awt_other: float | None


def _targeted(loads: Sequence[float], targets: Sequence[float]) -> list[tuple[float, float]]:
    # Both measures divide by the target, so a day without one is left out.
    return [(load, target) for load, target in zip(loads, targets, strict=True) if target > 0]


def kl_divergence_bits(loads: Sequence[float], targets: Sequence[float]) -> float:
    days = _targeted(loads, targets)
    all_load, all_target = sum(load for load, _ in days), sum(target for _, target in days)
    terms = (
        load / all_load * log2(load / all_load / (target / all_target))
        for load, target in days
        if load > 0
    )
    return max(0.0, float(sum(terms)))


def target_violation(loads: Sequence[float], targets: Sequence[float]) -> float:
    days = _targeted(loads, targets)
    return fmean(abs(load - target) / target for load, target in days) if days else 0.0


def measure(schedule: Schedule, drafted: Mapping[str, Placement] | None = None) -> Metrics:
    """With `drafted`, as if those cases had been offered those places."""
    drafted = drafted or {}
    blocks = {block.block_id: block for block in schedule.horizon_blocks()}
    placed = [
        (entry.case, blocks[place.block_id])
        for case_id, entry in schedule.entries.items()
        if (place := drafted.get(case_id) or entry.place) and place.block_id in blocks
    ]
    scale = {"cases": 1.0, "minutes": 1.0}
    if len({block.unit for block in blocks.values()}) > 1:
        lengths = [case.minutes for case, _ in placed if case.minutes]
        scale["cases"] = fmean(lengths or [NOMINAL_MINUTES])

    targets: Counter[tuple[dt.date, str]] = Counter()
    loads: Counter[tuple[dt.date, str]] = Counter()
    waits: dict[bool, list[int]] = {True: [], False: []}
    doubled = doubled_minutes(blocks.values(), schedule.settings.timezone)
    for block_id, block in blocks.items():
        limit = real_limit(block, doubled.get(block_id, 0))
        targets[block.date, block.unit] += min(block.aim, limit)
    for case, block in placed:
        loads[block.date, block.unit] += block.size_of(case)
        waits[schedule.settings.is_severe(case)].append((block.date - schedule.today).days)

    dates = sorted({date for date, _ in targets})
    daily_loads, daily_targets = (
        [sum(counts[date, unit] * factor for unit, factor in scale.items()) for date in dates]
        for counts in (loads, targets)
    )
    return Metrics(
        kl=kl_divergence_bits(daily_loads, daily_targets),
        v_p=target_violation(daily_loads, daily_targets),
        awt_severe=fmean(waits[True]) if waits[True] else None,
        awt_other=fmean(waits[False]) if waits[False] else None,
    )
