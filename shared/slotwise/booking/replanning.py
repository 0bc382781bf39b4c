"""Asks for plans, one at a time, and takes in the drafts that answer."""

import datetime as dt

from slotwise.booking import approval, keeping, offers
from slotwise.booking.desk import Desk, handles
from slotwise.domain.decision import Unplaced
from slotwise.domain.editions import EDITION
from slotwise.messages import events, hospital
from slotwise.messages.inputs import DraftProposed
from slotwise.planning.grouping import may_be_offered
from slotwise.runtime.horizon import Horizon, draft_id

REPLAN_TIMEOUT = dt.timedelta(seconds=60)
BATCH_TIMEOUT = dt.timedelta(seconds=20)
# Under a steady stream every draft may have a stale move. Callers wait for this many at most.
_STALE_DRAFTS_AWAITED = 3


@handles(hospital.PlanRequested, hospital.PatientMerged)
def replan(desk: Desk, _: hospital.HospitalEvent) -> None:
    desk.needs_replan = True


def note_batch(desk: Desk) -> None:
    open_at = desk.now if desk.message.more else None
    if open_at != desk.horizon.replanning.value.batch_open_at:
        desk.horizon.replanning.update(batch_open_at=open_at)


def request_if_due(desk: Desk) -> None:
    """Changes made while a request is outstanding are coalesced into the next one."""
    state = desk.horizon.replanning.value
    # A batch is planned as a whole, or its first cases would take the best places.
    if state.batch_open_at and desk.now - state.batch_open_at < BATCH_TIMEOUT:
        return
    since = state.outstanding_since
    if desk.now - since >= REPLAN_TIMEOUT if since else state.wanted != state.requested:
        desk.emit(events.ReplanRequested(number=request(desk.horizon, again=since is not None)))


def request(horizon: Horizon, *, again: bool) -> int:
    """The number of a new request. With `again`, it also covers what the last one was for."""
    state = horizon.replanning.value
    number = state.wanted + again
    horizon.replanning.update(
        wanted=number,
        requested=number,
        outstanding_since=horizon.clock.value.now,
        triggers=(),
        parts_taken=0,
        requested_for=tuple(sorted({*state.triggers, *(state.requested_for if again else ())})),
    )
    return number


@handles(DraftProposed)
def receive(desk: Desk, proposed: DraftProposed) -> None:
    """Each move is checked by itself, so a draft that comes late is still of use."""
    horizon, draft = desk.horizon, proposed.draft
    state = horizon.replanning.value
    continues = (proposed.run, proposed.part) == (state.run, state.next_part)
    begins = proposed.part == 0 and proposed.run != state.run
    if not state.answered < proposed.number <= state.requested or not (begins or continues):
        return

    stale = continues and state.stale
    dropped = draft.dropped
    # Neither an event nor another draft has changed the list since it was planned.
    is_fresh = (state.wanted, state.parts_taken) == (proposed.number, proposed.part)
    is_fresh &= desk.message.edition == EDITION
    for index, moves in enumerate(draft.groups):
        group = {move.case_id: move.to for move in moves}
        if desk.schedule.edition >= 2 and not may_be_offered(desk.schedule, group):
            stale = True
        elif desk.schedule.settings.approval == "manual":
            stale |= not approval.hold(desk, moves, proposed.number, (proposed.part, index))
        elif horizon.kept and keeping.defers(desk, moves):
            is_fresh = False
        elif not offers.make_offers(desk, moves, draft_id(proposed.number)):
            stale = True
            is_fresh &= all(offers.is_current(desk, move) for move in moves)
            dropped += len(moves) * is_fresh
    horizon.replanning.update(
        dropped_moves=state.dropped_moves + dropped, parts_taken=state.parts_taken + 1
    )
    # A planner of an earlier edition did not know every rule, and no change will ask again.
    desk.needs_replan |= stale and desk.message.edition < desk.schedule.edition
    if proposed.is_last:
        approval.drop_superseded(desk, proposed.number)
    for unplaced in draft.unplaced:
        _leave_unplaced(desk, unplaced)
    before = horizon.held.value
    held = draft.held if begins else before.by_block | draft.held
    unopened = draft.unopened if begins else before.unopened + draft.unopened
    if (held, unopened) != (before.by_block, before.unopened):
        horizon.held.update(by_block=held, unopened=unopened)

    horizon.replanning.update(run=proposed.run, next_part=proposed.part + 1, stale=stale)
    if proposed.is_last:
        _finish(desk, proposed.number)


def _leave_unplaced(desk: Desk, unplaced: Unplaced) -> None:
    entry = desk.schedule.entries.get(unplaced.case_id)
    if entry and entry.status == "waiting" and entry.case.revision == unplaced.revision:
        entry = desk.update(entry.case_id, unplaced=unplaced.reason)
        desk.announce(events.CaseUnplaced, entry, decision=unplaced.decision)


def _finish(desk: Desk, number: int) -> None:
    replanning = desk.horizon.replanning
    state = replanning.value
    # Whatever made a move stale has itself asked for another plan.
    again = state.stale and state.wanted > number and state.stale_drafts < _STALE_DRAFTS_AWAITED
    replanning.update(
        answered=number,
        settled=state.settled if again else number,
        stale_drafts=state.stale_drafts + 1 if again else 0,
        outstanding_since=None if number == state.requested else state.outstanding_since,
    )
