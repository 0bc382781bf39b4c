"""Keeps every case's estimate up to date. One that has a date keeps the minutes that it has.

Estimates are consent's own: the register holds, and is sent, only what the hospital gave.
"""

from collections import Counter
from collections.abc import Iterable

from slotwise.booking.desk import Desk, afterwards, handles
from slotwise.domain.entry import ClosedCase, Entry
from slotwise.domain.estimates import LEAST_HISTORY, PastCase
from slotwise.domain.lengths import estimated, token
from slotwise.domain.records import ListedCase
from slotwise.messages import hospital
from slotwise.messages.lengths import HistoryAdded, HistoryCleared, LengthsLearnt
from slotwise.runtime.horizon import Horizon

# Within a day, lengths are learnt again once the history has changed by this share.
_MUCH = 0.05
# Each may take a recorded length away, or give a procedure another name.
_MAY_CHANGE_HISTORY = (
    hospital.CaseErased,
    hospital.CaseReinstated,
    hospital.EventUndone,
    hospital.ProcedureSet,
)


def is_due(horizon: Horizon) -> bool:
    state, known = horizon.learning.value, horizon.lengths
    fresh = state.changes - state.learnt
    if not fresh or (known is None and state.changes < LEAST_HISTORY):
        return False
    return known is None or state.on != horizon.schedule.today or fresh >= _MUCH * known.operations


def _outcome(closed: ClosedCase) -> PastCase | None:
    if closed.actual_minutes is None:
        return None
    case = closed.case.as_given()
    return PastCase(
        procedure=case.procedure,
        surgeon=case.surgeon,
        specialty=case.specialty,
        date=min(closed.on, closed.booking.place.date if closed.booking else closed.on),
        minutes=case.minutes,
        actual_minutes=closed.actual_minutes,
    )


def recorded(horizon: Horizon) -> list[PastCase]:
    """From the closed cases themselves, so that an undo or an erasure takes an outcome away."""
    timed = horizon.closed.holding("actual_minutes", whole=True)
    return [outcome for key in timed if (outcome := _outcome(horizon.closed[key]))]


def history_of(horizon: Horizon) -> list[PastCase]:
    """An operation that was both recorded and imported counts once."""
    found = recorded(horizon)
    twins = Counter((each.date, token(each.procedure), each.actual_minutes) for each in found)
    for each in horizon.operations.values():
        keys = ((each.date, token(n), each.actual_minutes) for n in (each.procedure, each.name))
        if twin := next((key for key in keys if twins[key]), None):
            twins[twin] -= 1
        else:
            found.append(each)
    return found


def learn(horizon: Horizon, number: int) -> LengthsLearnt:
    """For a worker, and never for the fold."""
    # Imported here, as SciPy is slow to load.
    from slotwise.planning.lengths import learning, sifting

    history = history_of(horizon)
    unbelieved = sifting.absurd(history)
    sound = [each for at, each in enumerate(history) if at not in unbelieved]
    lengths = learning.learn(sound, horizon.procedures.values())
    return LengthsLearnt(number=number, changes=horizon.learning.value.changes, lengths=lengths)


def _note_change(desk: Desk, *, at_once: bool = False, count: int = 1) -> None:
    learning = desk.horizon.learning
    learning.update(changes=learning.value.changes + count)
    if at_once:
        learning.update(on=None)
        desk.needs_replan = True


@handles(HistoryAdded)
def add_history(desk: Desk, event: HistoryAdded) -> None:
    known = desk.horizon.operations
    new = {key: each for key, each in event.operations.items() if known.get(key) != each}
    known.update(new)
    if new:
        _note_change(desk, at_once=True, count=len(new))


@handles(HistoryCleared)
def clear_history(desk: Desk, _: HistoryCleared) -> None:
    for key in [*desk.horizon.operations]:
        del desk.horizon.operations[key]
    _note_change(desk, at_once=True)


@handles(LengthsLearnt)
def take_in(desk: Desk, learnt: LengthsLearnt) -> None:
    horizon = desk.horizon
    if learnt.changes > horizon.learning.value.learnt:
        is_latest = learnt.changes == horizon.learning.value.changes
        horizon.learning.update(
            learnt=learnt.changes, on=desk.schedule.today if is_latest else None
        )
        if learnt.lengths:
            horizon.learnt[""] = learnt.lengths
        else:
            horizon.learnt.pop("", None)
        _estimate(desk, desk.schedule.entries)
    # The request has yet to be answered with a plan.
    state = horizon.replanning.value
    if state.outstanding_since and learnt.number == state.requested:
        triggers = tuple(sorted({*state.triggers, *state.requested_for}))
        horizon.replanning.update(outstanding_since=None, triggers=triggers)
        desk.needs_replan = True


def _has_date(entry: Entry) -> bool:
    """A patient whose block has moved is about to be offered their place in it."""
    return bool(entry.place or entry.follows)


def admitted(desk: Desk, case: ListedCase) -> ListedCase:
    """A booking that comes with a case was made for the case's own minutes."""
    keeps = bool(case.booked_block and case.minutes)
    return estimated(
        case, desk.horizon.lengths, desk.schedule.settings.lengths, keeps_minutes=keeps
    )


def revised(desk: Desk, entry: Entry, case: ListedCase) -> ListedCase:
    """With a date, the minutes change only with its own, the choice or the procedure."""
    old = entry.case
    keeps = _has_date(entry) and case.lengths == old.lengths
    keeps &= case.procedure == old.procedure or not old.is_learnt
    case = case.with_length_of(old) if keeps else case
    return estimated(
        case, desk.horizon.lengths, desk.schedule.settings.lengths, keeps_minutes=keeps
    )


def as_booked_elsewhere(entry: Entry, block_id: str) -> Entry:
    """Another system goes by the case's own minutes, unless it only repeats a place of ours."""
    case, place = entry.case, entry.place
    if not (case.estimate and case.estimate.given) or (place and place.block_id == block_id):
        return entry
    case = case.model_copy(update={"minutes": case.estimate.given})
    return entry.model_copy(update={"case": case})


def _estimate(desk: Desk, case_ids: Iterable[str]) -> None:
    lengths, schedule = desk.horizon.lengths, desk.schedule
    for case_id in sorted(case_ids):
        if (entry := schedule.entries.get(case_id)) and (lengths or entry.case.estimate):
            keeps = _has_date(entry)
            case = estimated(entry.case, lengths, schedule.settings.lengths, keeps_minutes=keeps)
            if case is not entry.case:
                desk.put(entry.model_copy(update={"case": case}))
                desk.needs_replan = True


@afterwards
def follow(desk: Desk, applied: bool) -> None:
    """Only now, as a handler may take a place away and then give one that it had found before."""
    data, has_learnt = desk.message.data, desk.horizon.lengths is not None
    is_outcome = isinstance(data, hospital.CaseCompleted) and data.actual_minutes
    if applied and (is_outcome or (has_learnt and isinstance(data, _MAY_CHANGE_HISTORY))):
        _note_change(desk, at_once=has_learnt and isinstance(data, hospital.CaseErased))
    is_switched = desk.old_settings.lengths != desk.schedule.settings.lengths
    _estimate(desk, desk.schedule.entries if is_switched else desk.before)
