"""A case's history in the coordinator's words."""

from slotwise.domain.vocabulary import Cause
from slotwise.explaining.coordinator import CAUSES, offer_ended
from slotwise.explaining.files import Moment
from slotwise.explaining.words import series

REASONS = {
    "did_not_attend": "the patient did not attend",
    "unfit": "the patient was not fit",
    "no_time": "theatre time ran out",
    "no_bed": "there was no bed",
    "no_staff": "staff were not available",
    "no_equipment": "equipment was not available",
    "patient_choice": "the patient chose not to go ahead",
    "clinical": "a clinician decided against it",
    "treated_elsewhere": "the patient was treated elsewhere",
    "no_contact": "the patient could not be reached",
    "died": "the patient died",
    "listed_in_error": "it was listed in error",
    "other": "for another reason",
}


def describe(moment: Moment) -> str:
    date, cause = moment.date, moment.cause or Cause.REPLANNED
    instead = f", instead of {moment.previous_date}" if moment.previous_date else ""
    why = f": {REASONS[moment.reason]}" if moment.reason else ""
    match moment.kind:
        case "listed":
            return "The case was listed."
        case "changed":
            return _changes(moment)
        case "unplaced":
            return (
                f"No date was found: {moment.rule.text}." if moment.rule else "No date was found."
            )
        case "referred":
            return "The case was sent for review."
        case "drafted":
            return f"A move to {date} was drafted{instead}."
        case "dropped":
            return "The drafted move was dropped."
        case "offered":
            return f"{date} was offered{instead}, after {CAUSES[cause]}."
        case "agreed":
            return f"The patient accepted {date}; the move waits for other patients' answers."
        case "offer_closed":
            return offer_ended(str(date), cause)
        case "booked":
            return f"The offer was accepted, and {date} was booked{instead}."
        case "overridden":
            return f"A person booked {date}{instead}."
        case "retimed":
            return f"The time, room or length on {date} changed because {CAUSES[cause]}."
        case "released":
            return f"The booking for {date} was lost because {CAUSES[cause]}."
        case "completed" | "withdrawn":
            return f"The case left the list as {moment.kind}{why}."
        case "assumed":
            return "The booked date passed, so the operation is assumed to have been done."
        case "awaiting":
            return f"The booking for {date} awaits its outcome."
        case "missed":
            return f"The operation on {date} did not happen{why}."
        case "reopened":
            return "The case came back to the list, with its wait."
        case "restored":
            return "An earlier entry was undone."
        case "told":
            return "The patient was told of the change."
        case "called":
            return "A call to the patient got no answer."
        case "date_released":
            return f"{date} was released, and may be offered again."
        case "refused":
            return "This was refused."
        case "noted":
            return "Its details and dates stayed as they were."


def _changes(moment: Moment) -> str:
    if not moment.changed:
        return "The case was reviewed."
    details = {}
    if moment.urgency:
        details["urgency"] = "urgency (from {} to {})".format(*moment.urgency)
    if moment.pinned is not None:
        details["pinned"] = f"the pin ({'set' if moment.pinned else 'removed'})"
    return f"Changed: {series(details.get(name, name) for name in moment.changed)}."
