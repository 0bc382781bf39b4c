"""A list's own weights: promoting a set, and going back to another."""

from pydantic import Field

from slotwise.domain.list_weights import WeightsFile
from slotwise.domain.values import Count
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import HospitalEvent


class WeightsPromoted(WeightsFile, Payload):
    """The gateway checks the file and writes this to `schedule.inputs`. No sender can post it."""

    TYPE = "weights.promoted"
    WORDING = "new weights for the agents"
    DETAIL = "{label}"

    # The label of the list's own weights that these were judged against, or "none".
    replaces: str | None = None


class WeightsChosen(HospitalEvent):
    """Puts a version of the list's own weights in force."""

    TYPE = "weights.chosen"
    WORDING = "a change of the agents' weights"
    DETAIL = "version {version}"

    version: Count = Field(description="0 for the weights that the installation has.")
