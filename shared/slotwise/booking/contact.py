"""What comes of ringing a patient: they are told, do not answer, or would take a date after all."""

from slotwise.booking.desk import Desk, handles
from slotwise.domain.errors import Rejected
from slotwise.messages import events, hospital


@handles(hospital.CaseTold)
def tell(desk: Desk, event: hospital.CaseTold) -> str | None:
    horizon, case_id = desk.horizon, event.case_id
    if (task := horizon.tasks.get(case_id)) is None:
        if case_id not in horizon.closed:
            desk.open_case(case_id)
        return "there was nothing left to tell this patient"
    if event.change_id not in (None, task.change_id):
        raise Rejected("the booking has changed again since, and the patient has yet to hear that")
    del horizon.tasks[case_id]
    if case_id in desk.schedule.entries:
        entry = desk.update(case_id, unanswered_calls=0, last_called_at=None)
        desk.announce(events.CaseUpdated, entry, note="told")
    return None


@handles(hospital.CallUnanswered)
def note_call(desk: Desk, event: hospital.CallUnanswered) -> None:
    calls = desk.open_case(event.case_id).unanswered_calls + 1
    entry = desk.update(event.case_id, unanswered_calls=calls, last_called_at=desk.now)
    desk.announce(events.CaseUpdated, entry, note="called")


@handles(hospital.DateReleased)
def release_date(desk: Desk, event: hospital.DateReleased) -> None:
    entry = desk.open_case(event.case_id)
    if event.date not in (*entry.declined, *entry.vetoed):
        raise Rejected("this date was neither declined nor ruled out for this case")
    entry = desk.update(
        event.case_id,
        declined=tuple(date for date in entry.declined if date != event.date),
        vetoed=tuple(date for date in entry.vetoed if date != event.date),
    )
    desk.announce(events.CaseUpdated, entry, note="date_released", date=event.date)
    desk.needs_replan = True
