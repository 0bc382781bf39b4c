"""Asks for comparisons with the shadow planner, and keeps them. Nothing here touches a case."""

import datetime as dt

from slotwise.booking.desk import Desk, afterwards, handles
from slotwise.domain.errors import Rejected
from slotwise.domain.shadow import DAYS_KEPT, RECENT, Acceptance, Shadowing
from slotwise.messages.hospital import CaseErased, OfferAccepted
from slotwise.messages.inputs import DraftProposed
from slotwise.messages.shadow import ComparisonDue, ComparisonMade, ComparisonRequested

# The pause after a comparison, as a multiple of its processor time: a list gets 1% of a core.
_PAUSE = 100
_LEAST_PAUSE = dt.timedelta(minutes=1)
_GIVEN_UP_AFTER = dt.timedelta(hours=2)


@handles(ComparisonRequested)
def ask(desk: Desk, _: ComparisonRequested) -> None:
    if desk.schedule.settings.shadow_planner is None:
        raise Rejected("this list has no shadow_planner")
    desk.horizon.shadowing.update(is_asked_for=True)


def request_if_due(desk: Desk) -> None:
    horizon, settings, now = desk.horizon, desk.schedule.settings, desk.now
    state, plans = horizon.shadowing.value, horizon.replanning.value
    if settings.shadow_planner is None:
        if state.subject:
            horizon.shadowing.update(**dict(Shadowing()))
            horizon.differences.update(cases=())
            horizon.acceptances.clear()
        return
    planners = settings.planner, settings.shadow_planner
    version = horizon.weights_choice.value.in_force if "mappo" in planners else 0
    if (subject := " ".join((*planners, str(version)))) != state.subject:
        horizon.shadowing.update(**dict(Shadowing(subject=subject, is_asked_for=True)))
        horizon.differences.update(cases=())
        state = horizon.shadowing.value
    # The real plan comes first. Under a steady stream, the only rest is as a draft arrives.
    is_resting = plans.answered == plans.wanted or isinstance(desk.message.data, DraftProposed)
    if plans.outstanding_since or not is_resting:
        return
    if state.request:
        is_due = now - state.requested_at >= _GIVEN_UP_AFTER
    else:
        is_due = state.is_asked_for or (state.covers != plans.wanted and now >= state.not_before)
    if is_due:
        for offer_id in [o for o, each in horizon.acceptances.items() if now - each.at > RECENT]:
            del horizon.acceptances[offer_id]
        request = desk.message.id
        horizon.shadowing.update(
            request=request, requested_at=now, covers=plans.wanted, is_asked_for=False
        )
        desk.emit(ComparisonDue(request=request))


@handles(ComparisonMade)
def keep(desk: Desk, made: ComparisonMade) -> None:
    """A day keeps its last comparison of each pair of planners."""
    horizon = desk.horizon
    if made.request != horizon.shadowing.value.request:
        return
    pause = max(_LEAST_PAUSE, dt.timedelta(seconds=made.cpu_seconds * _PAUSE))
    horizon.shadowing.update(request="", not_before=desk.now + pause, failure=made.failure)
    if (new := made.comparison) is None:
        return
    horizon.comparisons[f"{new.date} {new.live.planner} {new.shadow.planner}"] = new
    for key in [k for k, c in horizon.comparisons.items() if (new.date - c.date).days >= DAYS_KEPT]:
        del horizon.comparisons[key]
    # A case may have been erased while the planners worked.
    still_open = (each for each in made.differences if each.case_id in horizon.entries)
    horizon.differences.update(cases=tuple(still_open))


@afterwards
def _take_note(desk: Desk, _: bool) -> None:
    horizon, data = desk.horizon, desk.message.data
    if isinstance(data, CaseErased) and (cases := horizon.differences.value.cases):
        horizon.differences.update(cases=tuple(c for c in cases if c.case_id != data.case_id))
    elif isinstance(data, OfferAccepted) and desk.schedule.settings.shadow_planner:
        for entry, *_others in desk.before.values():
            if entry and entry.offer and not entry.booking:
                horizon.acceptances[entry.offer.offer_id] = Acceptance(at=desk.now)
