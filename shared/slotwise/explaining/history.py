"""A case's history in the coordinator's words."""

from slotwise.domain.vocabulary import Cause
from slotwise.explaining.coordinator import CAUSES, offer_ended
from slotwise.explaining.files import Moment
from slotwise.explaining.words import series


def describe(moment: Moment) -> str:
    date, cause = moment.date, moment.cause or Cause.REPLANNED
    instead = f", instead of {moment.previous_date}" if moment.previous_date else ""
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
            return f"The case left the list as {moment.kind}."


def _changes(moment: Moment) -> str:
    if not moment.changed:
        return "The case was reviewed."
    details = {}
    if moment.urgency:
        details["urgency"] = "urgency (from {} to {})".format(*moment.urgency)
    if moment.pinned is not None:
        details["pinned"] = f"the pin ({'set' if moment.pinned else 'removed'})"
    return f"Changed: {series(details.get(name, name) for name in moment.changed)}."
