"""Folds `schedule.inputs` into the horizon, and says what came of each input."""

from collections.abc import Sequence

from slotwise.booking import replanning, shadowing, upgrades
from slotwise.booking.desk import Desk
from slotwise.booking.tallying import Tallier
from slotwise.domain.values import Record
from slotwise.messages import hospital, inputs
from slotwise.messages.access import ActionNoted
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.events import EventSettled, EventStatus, OfferMade
from slotwise.messages.lengths import LengthsLearnt
from slotwise.messages.shadow import ComparisonMade
from slotwise.runtime.handlers import Emit, Fold, ListState
from slotwise.runtime.horizon import HORIZON_FOLD, Horizon, Receipt

RECEIPTS_KEPT = 20_000


class ConsentState(Horizon, ListState):
    def __init__(self) -> None:
        super().__init__()
        self._receipts = self.recent("receipt", Receipt, RECEIPTS_KEPT)
        self._tallier = Tallier(self)

    def handle(self, message: Message) -> Sequence[Emit]:
        desk, data = Desk(self, message), message.data
        upgrades.adopt(desk, self.edition)
        status: EventStatus
        reason: str | None
        if isinstance(data, inputs.EventDropped):
            status, reason = data.status, data.reason
        else:
            with self._tallier.watching(desk):
                remark, refusal = desk.apply()
            status, reason = ("rejected", str(refusal)) if refusal else ("applied", remark)
        if isinstance(data, inputs.CaseAmended):
            return desk.emitted
        from_ticker = isinstance(data, hospital.ClockTicked) and not message.actor
        if not from_ticker and not isinstance(
            data, inputs.DraftProposed | ComparisonMade | LengthsLearnt
        ):
            self._settle(desk, status, reason)
            replanning.note_batch(desk)
        shadowing.request_if_due(desk)
        replanning.request_if_due(desk)
        return desk.emitted

    def restored(self, message: Message) -> Sequence[Emit]:
        """A request that was outstanding when the backup was taken will never be answered."""
        desk, state = Desk(self, message), self.replanning.value
        if self.shadowing.value.request:
            self.shadowing.update(request="", is_asked_for=True)
        if state.settled < state.wanted:
            self.replanning.update(
                outstanding_since=None, batch_open_at=None, wanted=state.wanted + 1
            )
            replanning.request_if_due(desk)
        return desk.emitted

    def _settle(self, desk: Desk, status: EventStatus, reason: str | None) -> None:
        message = desk.message
        settled = EventSettled(
            event_id=message.causation_id,
            event_type=inputs.event_type_of(message.data),
            status=status,
            reason=reason,
            case_id=desk.subject or _case_id(message.data),
            detail="; ".join(filter(None, (desk.detail, *_other_changes(desk)))) or None,
        )
        if self.edition >= 2:
            _note_on_case(desk, settled)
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
                offers=_offers_made(desk) if status == "applied" else None,
            )


def _other_changes(desk: Desk) -> list[str]:
    """The settings or the one block that the input changed. A case's are in its own record."""
    schedule, data = desk.schedule, desk.message.data
    pair: tuple[Record, Record]
    if type(data) is inputs.ListRecorded and desk.needs_replan:
        pair = desk.old_settings, schedule.settings
    elif type(data) is hospital.BlockSet and data.block_id in desk.old_blocks:
        pair = desk.old_blocks[data.block_id], schedule.blocks[data.block_id]
    else:
        return []
    old, new = (
        {name: "none" if value is None else str(value) for name, value in fields.items()}
        for fields in (each.model_dump(mode="json") for each in pair)
    )
    changed = [name for name in new if old[name] != new[name] and schedule.edition >= 2]
    return [f"{name}: {old[name]:.80} → {new[name]:.80}" for name in changed]


def _note_on_case(desk: Desk, settled: EventSettled) -> None:
    """A case's record is made of the events about it, so it would miss an action that has none."""
    case_id, is_rejected = settled.case_id, settled.status == "rejected"
    if case_id in desk.horizon.entries or case_id in desk.horizon.closed:
        is_repeat = settled.status == "duplicate" or type(desk.message.data) is inputs.CaseRecorded
        if case_id and (is_rejected or not (is_repeat or case_id in desk.announced)):
            detail = "; ".join(filter(None, (settled.detail, settled.reason))) or None
            action = settled.event_type
            desk.emit(
                ActionNoted(case_id=case_id, action=action, is_rejected=is_rejected, detail=detail)
            )


def _offers_made(desk: Desk) -> int | None:
    if not isinstance(desk.message.data, hospital.DraftApproved):
        return None
    return sum(isinstance(emit.data, OfferMade) for emit in desk.emitted)


def _case_id(data: Payload) -> str | None:
    # What is said of an erasure must not bring the id back.
    if inputs.event_type_of(data) == hospital.CaseErased.TYPE:
        return None
    if isinstance(data, inputs.CaseRecorded):
        return data.case.case_id
    return data.case_id if isinstance(data, hospital.AboutCase | inputs.EventDropped) else None


CONSENT = Fold(HORIZON_FOLD, Topic.INPUTS, ConsentState)
