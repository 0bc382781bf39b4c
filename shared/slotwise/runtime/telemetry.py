"""Prometheus gauges for each list, computed from its horizon when they are scraped."""

from collections.abc import Callable, Iterable, Iterator
from math import nan

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from slotwise.domain.metrics import measure
from slotwise.runtime.horizon import Horizon
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.replicas import Replicas


class ListGauges(Collector):
    """No value outlives a scrape, so a list that `owned` stops naming leaves nothing stale."""

    def __init__(self, horizons: Replicas[Horizon], owned: Callable[[], Iterable[str]]) -> None:
        self._horizons = horizons
        self._owned = owned

    def collect(self) -> Iterator[Metric]:
        kl = GaugeMetricFamily(
            "slotwise_kl_divergence_bits", "KL divergence of load from target.", labels=["list"]
        )
        violation = GaugeMetricFamily(
            "slotwise_target_violation_ratio",
            "V_P: the mean over days of |load - target| / target.",
            labels=["list"],
        )
        wait = GaugeMetricFamily(
            "slotwise_average_wait_days",
            "AWT: mean days from today to the booked or offered date. NaN with no such case.",
            labels=["list", "severity"],
        )
        try:
            for list_id in self._owned():
                with self._horizons.open(list_id) as horizon:
                    if not horizon.exists:
                        continue
                    metrics = measure(horizon.schedule)
                kl.add_metric([list_id], metrics.kl)
                violation.add_metric([list_id], metrics.v_p)
                for severity, days in (
                    ("severe", metrics.awt_severe),
                    ("other", metrics.awt_other),
                ):
                    wait.add_metric([list_id, severity], nan if days is None else days)
        except Unavailable:
            # The process's other metrics matter most just when the store is down.
            return
        yield from (kl, violation, wait)
