"""Prometheus metrics. No label holds a case, and none grows with the traffic."""

from slotwise.runtime.telemetry.activity import SECONDS_BUCKETS, watch
from slotwise.runtime.telemetry.gauges import ListGauges
from slotwise.runtime.telemetry.reports import ReportGauges

__all__ = ["SECONDS_BUCKETS", "ListGauges", "ReportGauges", "watch"]
