"""A list to try theatre time on, with no server."""

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from slotwise.messages.theatre_time import ClosureSet
from tests.support.ward import START, day

PATEL = "Mr A Patel"


def closure(first, last=None, closure_id="c", **fields):
    return ClosureSet(
        closure_id=closure_id, **{"from": day(first), "to": day(last or first)}, **fields
    )


def given(run, *events):
    """Apply and plan. Gives the last event's remark."""
    for event in events:
        result = run.apply(event)
        assert result.refusal is None, result.refusal
    run.plan()
    assert run.horizon.replanning.value.dropped_moves == 0
    return result.remark


def start(*events, **settings):
    run = Rehearsal.start(ListSettings(**{"planner": "fifo"} | settings), START)
    if events:
        given(run, *events)
    return run


def accept(run, *case_ids):
    offers = {case_id: run.schedule.entries[case_id].offer.offer_id for case_id in case_ids}
    given(run, *(hospital.OfferAccepted(case_id=c, offer_id=o) for c, o in offers.items()))


def places(run):
    return {c: entry.place and entry.place.block_id for c, entry in run.schedule.entries.items()}
