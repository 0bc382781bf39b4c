"""The three levels of explanation, by audience."""

from collections.abc import Callable
from typing import Any, NamedTuple

from slotwise.explaining import coordinator, engineer, patient
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Facts
from slotwise.messages.explanations import Audience


class Level(NamedTuple):
    script: Callable[[Facts], Script]
    # The facts that this audience may see.
    shown: Callable[[Facts], dict[str, Any]]


LEVELS: dict[Audience, Level] = {
    "patient": Level(patient.script, patient.shown),
    "operator": Level(coordinator.script, coordinator.shown),
    "engineer": Level(engineer.script, engineer.shown),
}
