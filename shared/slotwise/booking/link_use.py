"""Replacing a patient's link, and the limit on how many places one link can go through."""

from slotwise.booking import offers
from slotwise.booking.desk import Desk, afterwards, handles
from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule
from slotwise.messages import events, hospital
from slotwise.messages.inputs import CaseRecorded
from slotwise.messages.patients import LINK_ACTOR, LinkRenewed

# Each refusal brings another date, so without this a link could walk through the whole horizon.
MOST_GIVEN_UP = 5


@handles(LinkRenewed)
def renew(desk: Desk, event: LinkRenewed) -> None:
    renewals = desk.open_case(event.case_id).link_renewals + 1
    desk.announce(events.CaseUpdated, desk.update(event.case_id, link_renewals=renewals))


def is_last_place(entry: Entry) -> bool:
    """Whether letting go of what it holds, through the link, would send the case to review."""
    return bool(entry.booking) != bool(entry.offer) and entry.given_up + 1 >= MOST_GIVEN_UP


def is_last_decline(schedule: Schedule, entry: Entry) -> bool:
    limit = schedule.settings.max_declines
    counts = entry.offer and offers.decline_counts(schedule, entry, entry.offer)
    return bool(counts and limit is not None and entry.declines + 1 >= limit) or (
        not entry.booking and is_last_place(entry)
    )


@afterwards
def count_given_up(desk: Desk, _: bool) -> None:
    data = desk.message.data
    is_acceptance = isinstance(data, hospital.OfferAccepted)
    if desk.message.actor != LINK_ACTOR or desk.schedule.edition < 2 or is_acceptance:
        return
    case_id = data.case.case_id if isinstance(data, CaseRecorded) else vars(data).get("case_id", "")
    old = desk.before[case_id].entry if case_id in desk.before else None
    if not (old and (new := desk.schedule.entries.get(case_id))):
        return
    had, has = (entry.booked or entry.place for entry in (old, new))
    if had is None or (has and has.date == had.date):
        return
    new = desk.update(case_id, given_up=new.given_up + 1)
    if new.given_up >= MOST_GIVEN_UP and new.status == "waiting":
        desk.announce(events.CaseReferred, desk.update(case_id, review="declines"))
    else:
        desk.announce(events.CaseUpdated, new)
