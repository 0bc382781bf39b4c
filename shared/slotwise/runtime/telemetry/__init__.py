"""Prometheus metrics. No label holds a case, and none grows with the traffic."""

from slotwise.runtime.telemetry.activity import SECONDS_BUCKETS, watch
from slotwise.runtime.telemetry.gauges import ListGauges

__all__ = ["SECONDS_BUCKETS", "ListGauges", "watch"]
