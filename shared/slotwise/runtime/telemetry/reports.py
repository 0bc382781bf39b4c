"""The headline figures of each list's reports, over its last four weeks."""

from collections.abc import Callable, Iterable, Iterator
from math import nan

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from slotwise.domain.reporting.measures import MEASURES
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tally import RECENT_DAYS, TallyByDate

_SUFFIXES = {"share": "_ratio", "days": "_days"}
# By measure, the metric's name after `slotwise_`.
HEADLINES = {
    name: f"report_{name}{_SUFFIXES.get(MEASURES[name].unit, '')}"
    for name in (
        *("operations", "assumed", "untimed", "awaiting"),
        *("time_used", "places_used", "late_finishes"),
        *("hospital_cancellations", "on_the_day", "no_shows", "guarantee_kept"),
        *("median_notice", "median_wait", "median_wait_urgent", "in_turn"),
    )
}


class ReportGauges(Collector):
    def __init__(self, tallies: Replicas[TallyByDate], owned: Callable[[], Iterable[str]]) -> None:
        self._tallies = tallies
        self._owned = owned

    def describe(self) -> list[Metric]:
        """Without this, registering would read the store, which may not be there yet."""
        return []

    def collect(self) -> Iterator[Metric]:
        by_list = {}
        try:
            owned = list(self._owned())
            self._tallies.retain(owned)
            for list_id in owned:
                with self._tallies.open(list_id) as tally:
                    if tally.exists:
                        by_list[list_id] = tally.headlines()
        except Unavailable:
            return
        for name, metric in HEADLINES.items():
            text = f"In the last {RECENT_DAYS} days. {MEASURES[name].definition}"
            family = GaugeMetricFamily(f"slotwise_{metric}", text, labels=["list"])
            for list_id, figures in by_list.items():
                value = figures[name].value
                family.add_metric([list_id], nan if value is None else value)
            yield family
