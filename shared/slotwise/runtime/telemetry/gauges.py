"""Each list's metrics, computed from its horizon when they are scraped."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from math import nan
from statistics import fmean
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from slotwise.domain.entry import Entry, Status
from slotwise.domain.metrics import measure
from slotwise.domain.schedule import Schedule
from slotwise.domain.shadow import MEASURES
from slotwise.runtime.horizon import Horizon
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.telemetry.outcomes import OUTCOMES

# By name, the labels that follow `list`, and the help text.
_GAUGES: dict[str, tuple[tuple[str, ...], str]] = {
    "kl_divergence_bits": ((), "KL divergence of load from target."),
    "target_violation_ratio": ((), "V_P: the mean over days of |load - target| / target."),
    "average_wait_days": (
        ("severity",),
        "AWT: mean days from today to the booked or offered date. NaN with no such case.",
    ),
    "cases": (("severity", "status"), "Open cases."),
    "mean_days_since_listing": (("severity",), "Of open cases. NaN with no such case."),
    "max_days_since_listing": (("severity",), "Of open cases. NaN with no such case."),
    "cases_past_due": (("severity",), "Open cases whose due date is before today."),
    "cases_placed_late": (("severity",), "Cases booked or offered after their due date."),
    "theatre_use_ratio": (("unit",), "Booked or offered, as a share of the horizon's limits."),
    "moves_awaiting_approval": ((), "Drafted moves that a coordinator has yet to decide."),
    "dropped_moves": ((), "Moves of fresh drafts that broke a hard rule: a planner's fault."),
    "replan_pending": ((), "1 while a request for a plan is unanswered."),
    "clock_timestamp_seconds": ((), "The list's own time: the latest tick that it has applied."),
    "shadow_cases": ((), "Cases that both planners decided on, in the latest comparison."),
    "shadow_differing_cases": ((), "Of those, the cases that would get different dates."),
    "shadow_timestamp_seconds": ((), "When that comparison was made, by the list's clock."),
    "shadow_failing": ((), "1 if the last attempt gave no comparison."),
} | {
    f"shadow_{name}": (("role", "planner"), f"{measure.label}. {measure.hint}".strip())
    for name, measure in MEASURES.items()
}

_Reading = tuple[str, tuple[str, ...], float]


class ListGauges(Collector):
    """No value outlives a scrape, so a list that `owned` stops naming leaves nothing stale."""

    def __init__(self, horizons: Replicas[Horizon], owned: Callable[[], Iterable[str]]) -> None:
        self._horizons = horizons
        self._owned = owned

    def describe(self) -> list[Metric]:
        """Without this, registering would read the store, which may not be there yet."""
        return []

    def collect(self) -> Iterator[Metric]:
        families = {
            name: GaugeMetricFamily(f"slotwise_{name}", text, labels=["list", *labels])
            for name, (labels, text) in _GAUGES.items()
        }
        list_ids = []
        try:
            owned = list(self._owned())
            self._horizons.retain(set(owned))
            for list_id in owned:
                with self._horizons.open(list_id) as horizon:
                    if horizon.exists:
                        list_ids.append(list_id)
                        for name, labels, value in _readings(horizon):
                            families[name].add_metric([list_id, *labels], value)
        except Unavailable:
            # The process's other metrics matter most just when the store is down.
            return
        yield from families.values()
        yield from OUTCOMES.families(list_ids)


def _readings(horizon: Horizon) -> Iterator[_Reading]:
    schedule = horizon.schedule
    metrics = measure(schedule)
    yield "kl_divergence_bits", (), metrics.kl
    yield "target_violation_ratio", (), metrics.v_p

    by_severity: dict[bool, list[Entry]] = {True: [], False: []}
    for entry in schedule.entries.values():
        by_severity[schedule.settings.is_severe(entry.case)].append(entry)
    for severity, entries, wait in (
        ("severe", by_severity[True], metrics.awt_severe),
        ("other", by_severity[False], metrics.awt_other),
    ):
        yield "average_wait_days", (severity,), nan if wait is None else wait
        yield from _waits(schedule, severity, entries)

    yield from _theatre_use(schedule)
    yield "moves_awaiting_approval", (), sum(len(g.moves) for g in horizon.pending.values())
    yield "dropped_moves", (), horizon.replanning.value.dropped_moves
    yield "replan_pending", (), horizon.replanning.value.outstanding_since is not None
    yield "clock_timestamp_seconds", (), horizon.clock.value.now.timestamp()
    if schedule.settings.shadow_planner:
        yield from _comparison(horizon)


def _comparison(horizon: Horizon) -> Iterator[_Reading]:
    yield "shadow_failing", (), horizon.shadowing.value.failure is not None
    for latest in horizon.comparisons_in_force()[:1]:
        yield "shadow_cases", (), latest.cases
        yield "shadow_differing_cases", (), latest.differing
        yield "shadow_timestamp_seconds", (), latest.at.timestamp()
        for role, side in (("live", latest.live), ("shadow", latest.shadow)):
            for name in MEASURES:
                value = side.measures.get(name)
                yield f"shadow_{name}", (role, side.planner), nan if value is None else value


def _waits(schedule: Schedule, severity: str, entries: list[Entry]) -> Iterator[_Reading]:
    today, past_due, placed_late, waited = schedule.today, 0, 0, []
    statuses: Counter[Status] = Counter()
    for entry in entries:
        due, place = entry.due, entry.place
        statuses[entry.status] += 1
        past_due += due < today
        placed_late += place is not None and place.date > due
        waited.append(max(0, (today - entry.case.listed).days))
    for status in get_args(Status):
        yield "cases", (severity, status), statuses[status]
    yield "mean_days_since_listing", (severity,), fmean(waited) if waited else nan
    yield "max_days_since_listing", (severity,), max(waited, default=nan)
    yield "cases_past_due", (severity,), past_due
    yield "cases_placed_late", (severity,), placed_late


def _theatre_use(schedule: Schedule) -> Iterator[_Reading]:
    blocks = {block.block_id: block for block in schedule.horizon_blocks()}
    limits: Counter[str] = Counter()
    loads: Counter[str] = Counter()
    for block in blocks.values():
        limits[block.unit] += block.limit
    for entry in schedule.entries.values():
        if (place := entry.place) and (held := blocks.get(place.block_id)):
            loads[held.unit] += held.size_of(entry.case)
    for unit, limit in sorted(limits.items()):
        if limit:
            yield "theatre_use_ratio", (unit,), loads[unit] / limit
