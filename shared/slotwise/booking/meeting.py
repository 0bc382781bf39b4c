"""What a planning meeting decides about one block: whose it is, its order, and that it stands."""

from collections import Counter
from collections.abc import Mapping, Sequence

from slotwise.booking import approval, offers, theatres, visits
from slotwise.booking.desk import Desk, handles
from slotwise.booking.naming import known_names, spelling_of
from slotwise.domain import rules
from slotwise.domain.clockwork import window
from slotwise.domain.decision import Move
from slotwise.domain.entry import Placement
from slotwise.domain.errors import Rejected
from slotwise.domain.records import Block
from slotwise.domain.revisions import check_revision, revision_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause, Rule, Stage
from slotwise.messages import events
from slotwise.messages.hospital import DraftApproved
from slotwise.messages.theatre_time import BlockHandedOver, BlockLocked, BlockOrdered, BlockUnlocked
from slotwise.runtime.horizon import PendingGroup, draft_id

_STEP_MINUTES = 5


def _coming(desk: Desk, block_id: str) -> Block:
    if (block := desk.schedule.blocks.get(block_id)) is None:
        raise Rejected("there is no such block")
    if block.date < desk.schedule.today:
        raise Rejected("the block's date has passed")
    return block


@handles(BlockLocked, BlockUnlocked)
def lock(desk: Desk, event: BlockLocked | BlockUnlocked) -> None:
    desk.lock(_coming(desk, event.block_id).block_id, isinstance(event, BlockLocked))
    desk.needs_replan = True


@handles(BlockHandedOver)
def hand_over(desk: Desk, event: BlockHandedOver) -> str | None:
    schedule, block = desk.schedule, _coming(desk, event.block_id)
    check_revision("the block", event.expected_revision, revision_of(block))
    if block.block_id in schedule.locked:
        raise Rejected("this list is locked; unlock it first")
    if (surgeon := spelling_of(event.surgeon, known_names(schedule, "surgeon"))) is None:
        raise Rejected(f"no case or block is for surgeon {event.surgeon}")
    if schedule.closures.bar(surgeon, block.room, block.date):
        raise Rejected(f"leave or a closure keeps {surgeon} from this block")
    specialty = block.specialty
    cases = (entry.case for entry in schedule.entries.values())
    theirs = Counter(case.specialty for case in cases if case.surgeon == surgeon and case.specialty)
    if specialty and theirs and specialty not in theirs:
        specialty = max(sorted(theirs), key=theirs.__getitem__)
    changes = {"surgeon": surgeon, "specialty": specialty}
    return theatres.put_block(desk, block.model_copy(update=changes))


@handles(BlockOrdered)
def put_in_order(desk: Desk, event: BlockOrdered) -> str | None:
    schedule, block = desk.schedule, _coming(desk, event.block_id)
    if block.start is None:
        raise Rejected("an order is kept as start times, so the block needs a start")
    if window(block, schedule.settings.timezone).opens <= visits.minute_now(desk):
        raise Rejected("the list has begun")
    order = list(event.case_ids)
    if event.positions:
        if len(event.positions) != len(order) or len({*event.positions}) < len(order):
            raise Rejected("each case needs a position of its own")
        order = [case_id for _, case_id in sorted(zip(event.positions, order, strict=True))]
    groups = _drafted_into(desk, block) if event.approve else []
    drafted = {move.case_id: move.to for group in groups for move in group.moves}
    holds = schedule.ledger.load(block.block_id).holds
    present = {hold.case_id: hold.place for hold in holds} | drafted
    if sorted(order) != sorted(present) or len(present) < len(holds) + len(drafted):
        raise Rejected("the order must name each case in the block once; it may have changed")
    places = _seat_in_order(schedule, block, order, present)
    moved = {c: place for c, place in places.items() if place != present[c] and c not in drafted}
    with schedule.locks_lifted():
        _retime(desk, block, moved)
    desk.needs_replan = True
    for group in groups:
        moves = tuple(move.model_copy(update={"to": places[move.case_id]}) for move in group.moves)
        desk.horizon.pending[moves[0].case_id] = group.model_copy(update={"moves": moves})
    if not drafted:
        return None
    latest = draft_id(desk.horizon.replanning.value.answered)
    return approval.approve(desk, DraftApproved(draft_id=latest, only=tuple(drafted)))


def _drafted_into(desk: Desk, block: Block) -> list[PendingGroup]:
    groups = desk.horizon.drafted_into(block.block_id)
    for move in (move for group in groups for move in group.moves):
        if move.to.block_id != block.block_id:
            raise Rejected("a proposed move goes with one into another block; decide those first")
        if not offers.is_current(desk, move):
            raise Rejected("a case has changed since its move was proposed")
    return groups


def _seat_in_order(
    schedule: Schedule, block: Block, order: Sequence[str], present: Mapping[str, Placement]
) -> dict[str, Placement]:
    ledger, places = schedule.ledger.copy(), dict[str, Placement]()
    for hold in ledger.load(block.block_id).holds:
        ledger.remove(hold)
    free_from, closes, _ = window(block, schedule.settings.timezone)
    for case_id in order:
        entry = schedule.entries[case_id]
        if not entry.case.minutes:
            raise Rejected("an order is kept as start times, so every case needs its minutes")
        seated: Placement | Rule = Rule.OVERLAP
        for start in range(free_from, closes, _STEP_MINUTES):
            seated = rules.seat(ledger, entry.case, block, start)
            if not (isinstance(seated, Rule) and seated.stage is Stage.CLOCK):
                break
        if isinstance(seated, Rule):
            raise Rejected(f"the cases do not fit in this order: {seated.text}")
        if seated.date != present[case_id].date:
            raise Rejected("this order would move an operation across midnight, to another date")
        leader = schedule.entries.get(entry.leader or "")
        if leader and not rules.follows(schedule, leader.case, places.get(leader.case_id), seated):
            raise Rejected("a linked case must come directly after the one that it follows")
        ledger.take(entry.case, seated, is_offer=False)
        places[case_id] = seated
        free_from = rules.start_behind(schedule, entry.case, seated) or free_from
    return places


def _retime(desk: Desk, block: Block, places: Mapping[str, Placement]) -> None:
    """An offer names a time, so it is taken back and made again."""
    schedule, again = desk.schedule, []
    for case_id, place in places.items():
        entry = schedule.entries[case_id]
        if entry.offer and entry.offer.place.block_id == block.block_id:
            free = entry.model_copy(update={"offer": None})
            if (
                entry.offer.partners
                or rules.cannot_move(schedule, free)
                or rules.cannot_offer(schedule, free, place.date)
            ):
                raise Rejected("an open offer could not be made again; wait for its answer")
            revision, decision = entry.case.revision, approval.BY_HAND
            again.append(
                Move(
                    case_id=case_id,
                    revision=revision,
                    booked=entry.booked,
                    to=place,
                    decision=decision,
                )
            )
    for move in again:
        offers.close_offer(desk, move.case_id, Cause.BLOCK_CHANGED)
    for case_id, place in places.items():
        if (old := schedule.entries[case_id].booking) and old.place.block_id == block.block_id:
            booking = old.model_copy(update={"place": place})
            desk.announce(
                events.BookingRetimed,
                desk.update(case_id, booking=booking),
                booking=booking,
                block=block,
                previous=old.place,
                cause=Cause.BLOCK_CHANGED,
            )
    for move in again:
        offers.make_offers(desk, [move], draft_id(desk.horizon.replanning.value.answered))
