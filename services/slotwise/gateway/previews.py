"""What a batch of events would do, with nothing stored."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from slotwise.booking.preview import Affected, Preview
from slotwise.booking.rehearsal import Result as Rehearsed
from slotwise.domain.outcomes import Held
from slotwise.gateway.core import Event, Gateway
from slotwise.gateway.views import PlaceView, spot_view
from slotwise.messages.events import EventStatus, OfferMade
from slotwise.messages.hospital import ClockTicked, DraftApproved

_PATIENT_FOLD = "patient"


class Result(BaseModel):
    id: str
    status: EventStatus
    reason: str | None
    warnings: list[str] = Field(
        [], exclude_if=lambda texts: not texts, description="What is probably wrong, if anything."
    )


class ApprovalResult(Result):
    offers: int = Field(description="How many offers went out.")


def result_of(
    event: Event, status: EventStatus, reason: str | None, offers: int | None = None
) -> Result:
    if offers is None:
        return Result(id=event.id, status=status, reason=reason)
    return ApprovalResult(id=event.id, status=status, reason=reason, offers=offers)


class AffectedView(BaseModel):
    case_id: str
    held: Held
    before: PlaceView | None
    after: PlaceView | None


class Previewed(BaseModel):
    results: list[ApprovalResult | Result]
    affected: list[AffectedView] = Field(description="Who would lose or change a booking or offer.")
    offered: list[AffectedView] = Field(description="Offers, each against the present booking.")


def affected_views(changes: Sequence[Affected]) -> list[AffectedView]:
    return [
        AffectedView(case_id=case_id, held=held, before=spot_view(before), after=spot_view(after))
        for case_id, held, before, after in changes
    ]


def preview(gateway: Gateway, list_id: str, events: Sequence[Event]) -> Previewed:
    """It blocks, but holds the list only while it is copied."""
    with gateway.horizon(list_id) as horizon:
        trial = Preview(horizon)
    keys = [f"seen/{event.id}" for event in events]
    rows = gateway.backend.get(_PATIENT_FOLD, list_id, keys) if keys else []
    seen = {event.id for event, row in zip(events, rows, strict=True) if row}
    results = []
    for event in events:
        if event.id in seen:
            result = Result(id=event.id, status="duplicate", reason="this id was received before")
        elif isinstance(event.data, ClockTicked) and not gateway.manual_clock:
            reason = "time is set from outside only under a manual clock"
            result = Result(id=event.id, status="rejected", reason=reason)
        else:
            result = _result(event, trial.apply(event.data, event.id))
        results.append(result)
        seen.add(event.id)
    return Previewed(
        results=results,
        affected=affected_views(trial.affected()),
        offered=affected_views(trial.offered()),
    )


def _result(event: Event, rehearsed: Rehearsed) -> Result:
    if rehearsed.refusal:
        return Result(id=event.id, status="rejected", reason=str(rehearsed.refusal))
    made = sum(isinstance(each, OfferMade) for each in rehearsed.events)
    offers = made if isinstance(event.data, DraftApproved) else None
    return result_of(event, "applied", rehearsed.remark, offers)
