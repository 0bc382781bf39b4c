"""Comparing a list's planner with its shadow: the request, and the answer."""

from slotwise.domain.shadow import Comparison, Difference
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import HospitalEvent


class ComparisonRequested(HospitalEvent):
    """Compares the list's planner with its `shadow_planner` now, without the usual pause."""

    TYPE = "comparison.requested"
    WORDING = "a request to compare planners"


class ComparisonDue(Payload):
    """From consent to the policy service, on `schedule.events`."""

    TYPE = "comparison.due"

    request: str


class ComparisonMade(Payload):
    """The answer, on `schedule.inputs`. It has a comparison or a failure."""

    TYPE = "comparison.made"

    request: str = ""
    cpu_seconds: float
    comparison: Comparison | None = None
    differences: tuple[Difference, ...] = ()
    failure: str | None = None
