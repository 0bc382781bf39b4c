"""Keeps the last few versions of a list's own weights, and knows which is in force."""

from slotwise.booking.desk import Desk, handles
from slotwise.domain.errors import Rejected
from slotwise.domain.list_weights import VERSIONS_KEPT, ListWeights
from slotwise.domain.revisions import STALE
from slotwise.messages.weights import WeightsChosen, WeightsPromoted


@handles(WeightsPromoted)
def promote(desk: Desk, event: WeightsPromoted) -> None:
    horizon, present = desk.horizon, desk.schedule.weights
    if present and present.file_base64 == event.file_base64:
        return
    if event.replaces not in (None, present.label if present else "none"):
        raise Rejected(f"the list's weights were {STALE}")
    version = horizon.weights_choice.value.latest + 1
    horizon.weights_choice.update(latest=version)
    horizon.weights[str(version)] = ListWeights(
        label=event.label,
        file_base64=event.file_base64,
        version=version,
        promoted_at=desk.now,
        promoted_by=desk.message.actor,
    )
    # The way back is to the weights that were just replaced, however old they are.
    oldest_first = sorted(horizon.weights.values(), key=lambda w: (w == present, w.version))
    for old in oldest_first[:-VERSIONS_KEPT]:
        del horizon.weights[str(old.version)]
    _put_in_force(desk, version)


@handles(WeightsChosen)
def choose(desk: Desk, event: WeightsChosen) -> None:
    if event.version and str(event.version) not in desk.horizon.weights:
        raise Rejected(f"this list keeps no version {event.version} of its weights")
    _put_in_force(desk, event.version)


def _put_in_force(desk: Desk, version: int) -> None:
    if version != desk.horizon.weights_choice.value.in_force:
        desk.horizon.weights_choice.update(in_force=version)
        desk.schedule.weights = desk.horizon.weights.get(str(version))
        desk.needs_replan |= desk.schedule.settings.planner == "mappo"
