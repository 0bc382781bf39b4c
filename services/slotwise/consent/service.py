"""Folds `schedule.inputs` into the horizon, and says what came of each input."""

from collections.abc import Callable, Sequence
from typing import Any

from slotwise.consent import approval, cases, clock, offers, replanning, theatres
from slotwise.consent.desk import Desk
from slotwise.domain.errors import Rejected
from slotwise.messages import hospital, inputs
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.events import EventSettled, EventStatus
from slotwise.runtime.handlers import Emit, Fold, ListState
from slotwise.runtime.horizon import HORIZON_FOLD, Horizon, Receipt

RECEIPTS_KEPT = 20_000


def _replan(desk: Desk, _: Payload) -> None:
    desk.needs_replan = True


# A handler may return a remark for the sender. It raises `Rejected` to refuse the event.
_HANDLERS: dict[type[Payload], Callable[[Desk, Any], str | None]] = {
    inputs.ListRecorded: theatres.configure,
    inputs.CaseRecorded: cases.record,
    inputs.CaseAmended: cases.amend,
    inputs.DraftProposed: replanning.receive,
    hospital.CaseWithdrawn: lambda desk, event: cases.close(desk, event.case_id, "withdrawn"),
    hospital.CaseCompleted: lambda desk, event: cases.close(desk, event.case_id, "completed"),
    hospital.CaseErased: cases.erase,
    hospital.CaseReviewed: cases.review,
    hospital.PatientMerged: _replan,
    hospital.BlockSet: theatres.set_block,
    hospital.BlockCancelled: theatres.cancel_block,
    hospital.SurgeonSet: theatres.set_surgeon_day,
    hospital.OfferAccepted: offers.accept,
    hospital.OfferDeclined: offers.decline,
    hospital.BookingOverridden: cases.override,
    hospital.BookingCancelled: cases.cancel_booking,
    hospital.DraftApproved: approval.approve,
    hospital.DraftRejected: approval.reject,
    hospital.PlanRequested: _replan,
    hospital.ClockTicked: lambda desk, event: clock.advance(desk, event.now),
}


class ConsentState(Horizon, ListState):
    def __init__(self) -> None:
        super().__init__()
        self._receipts = self.recent("receipt", Receipt, RECEIPTS_KEPT)

    def handle(self, message: Message) -> Sequence[Emit]:
        desk, data = Desk(self, message), message.data
        status, reason = self._apply(desk, data)
        if isinstance(data, inputs.CaseAmended):
            return desk.emitted
        if desk.needs_replan:
            replanning.note_change(desk, _event_type(data))
        from_ticker = isinstance(data, hospital.ClockTicked) and not message.actor
        if not from_ticker and not isinstance(data, inputs.DraftProposed):
            self._settle(desk, status, reason)
            replanning.note_batch(desk)
        replanning.request_if_due(desk)
        return desk.emitted

    def restored(self, message: Message) -> Sequence[Emit]:
        """A request that was outstanding when the backup was taken will never be answered."""
        desk, state = Desk(self, message), self.replanning.value
        if state.settled < state.wanted:
            self.replanning.update(
                outstanding_since=None, batch_open_at=None, wanted=state.wanted + 1
            )
            replanning.request_if_due(desk)
        return desk.emitted

    def _apply(self, desk: Desk, data: Payload) -> tuple[EventStatus, str | None]:
        if isinstance(data, inputs.EventDropped):
            return data.status, data.reason
        if type(data) not in _HANDLERS:
            return "rejected", "this type of event does not belong in this topic"
        try:
            return "applied", _HANDLERS[type(data)](desk, data)
        except Rejected as refusal:
            return "rejected", str(refusal)

    def _settle(self, desk: Desk, status: EventStatus, reason: str | None) -> None:
        message = desk.message
        settled = EventSettled(
            event_id=message.causation_id,
            event_type=_event_type(message.data),
            status=status,
            reason=reason,
            case_id=_case_id(message.data),
            detail=_detail(message.data),
        )
        desk.emit(settled)
        if status == "rejected":
            id_clash = isinstance(message.data, inputs.EventDropped) and message.data.id_clash
            self.rejections[message.id if id_clash else settled.event_id] = settled
        elif status == "applied":
            self.rejections.pop(settled.event_id, None)
        if message.receipt:
            first = self.rejections.get(settled.event_id) if status == "duplicate" else None
            self._receipts[message.receipt] = Receipt(
                status=status,
                reason=f"{reason}, and rejected: {first.reason}" if first else reason,
                replan=self.replanning.value.wanted,
                first_refusal=first.reason if first else None,
            )


def _event_type(data: Payload) -> str:
    if isinstance(data, inputs.CaseRecorded | inputs.EventDropped):
        return data.event_type
    return hospital.ListConfigured.TYPE if isinstance(data, inputs.ListRecorded) else data.TYPE


def _case_id(data: Payload) -> str | None:
    # What is said of an erasure must not bring the id back.
    if _event_type(data) == hospital.CaseErased.TYPE:
        return None
    if isinstance(data, inputs.CaseRecorded):
        return data.case.case_id
    return data.case_id if isinstance(data, hospital.AboutCase | inputs.EventDropped) else None


def _detail(data: Payload) -> str | None:
    match data:
        case hospital.BlockSet() | hospital.BlockCancelled():
            return f"block {data.block_id}"
        case hospital.BookingOverridden():
            return f"block {data.block_id}, reason {data.reason}"
        case hospital.BookingCancelled():
            return f"by the {data.by}"
        case hospital.DraftApproved() | hospital.DraftRejected():
            return data.draft_id
    return None


CONSENT = Fold(HORIZON_FOLD, Topic.INPUTS, ConsentState)
