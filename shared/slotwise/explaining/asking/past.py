"""Answers about what has happened: why a case stands where it does, and its history."""

from collections import Counter
from collections.abc import Sequence

from slotwise.domain.vocabulary import HOSPITAL_CAUSES, Cause
from slotwise.explaining import engineer
from slotwise.explaining.asking.reply import Reply
from slotwise.explaining.briefs import Script
from slotwise.explaining.files import Moment
from slotwise.explaining.history import describe
from slotwise.explaining.words import counted, series

_LINES = 12
_ANSWERS = ("accepted", "declined", "expired")
# For staff, and for the patient.
_CANCELLED = {
    "cancelled_by_hospital": ("The hospital has cancelled it", "We have had to cancel it"),
    "cancelled_otherwise": ("It has lost a booking for other reasons", "It has not gone ahead"),
}
_WAYS = {"earlier": "an earlier day", "later": "a later day"}
# The rest are the planner's own business, and stay on the case's page.
_TOLD = frozenset(
    {"changed", "offered", "offer_closed", "booked", "overridden", "released", "missed", "restored"}
    | {"told", "called", "referred", "completed", "withdrawn", "reopened"}
)


def why(reply: Reply) -> None:
    reply.quote("state", "cause", "decider", "earlier")
    if reply.question.is_about_agent and reply.facts.latest and not reply.is_for_patient:
        engineer.say_agent(agent := Script("engineer"), reply.facts.latest)
        reply.quote("agent", source=agent)


def history(reply: Reply) -> None:
    counts = _count(reply.moments)
    reply.show(counts=counts)
    moves = counts["earlier"] + counts["later"]
    if not moves:
        patient = "We have not moved a booking of yours."
        reply.say("state", "No booking has been moved to another day.", patient=patient)
    else:
        ways = [f"{_times(counts[way])} to {day}" for way, day in _WAYS.items() if counts[way]]
        how = f"{_times(moves)}: {series(ways)}" if len(ways) > 1 else ways[0]
        reply.say("state", "It has been moved <0>.", how, patient="You have been moved <0>.")
    for name, (staff, patient) in _CANCELLED.items():
        if counts[name]:
            reply.say("state", f"{staff} <0>.", _times(counts[name]), patient=f"{patient} <0>.")
    answers = [f"{counts[how]:,} {how}" for how in _ANSWERS if counts[how]]
    offers = counted(counts["offers"], "offer") if counts["offers"] else "no offer"
    offers += f" ({series(answers)})" if answers else ""
    reply.say("state", "It has had <0>.", offers, patient="You have had <0>.")
    listed = reply.listed
    waited = counted(max(0, (reply.facts.today - listed).days), "day")
    patient = "You joined the list on <0>, <1> ago."
    reply.say("state", "It was listed on <0>, <1> ago.", listed, waited, patient=patient)
    reply.quote("state")

    told = [moment for moment in reply.moments if moment.kind in _TOLD]
    if not reply.is_for_patient:
        lines = [f"{moment.on}: {describe(moment)}" for moment in told[-_LINES:]]
        if len(told) > _LINES:
            lines.insert(0, f"The last {_LINES} of {len(told):,} entries:")
        reply.script.appendix = "\n".join(lines)
    elif dates := [each.date for each in told if each.kind == "offered" and each.date]:
        pattern = "The latest dates that we offered were <0>."
        reply.say("cause", pattern, series(map(reply.worded, dates[-_LINES:])))


def _count(moments: Sequence[Moment]) -> dict[str, int]:
    """A booking that is cancelled and made again for another day has been moved too."""
    counts = Counter[str]()
    for moment in _not_undone(moments):
        match moment.kind:
            case "offered":
                counts["offers"] += 1
            case "offer_closed" if moment.cause in (Cause.DECLINED, Cause.EXPIRED):
                counts[str(moment.cause)] += 1
            case "released" | "missed":
                is_ours = moment.cause in HOSPITAL_CAUSES
                counts["cancelled_by_hospital" if is_ours else "cancelled_otherwise"] += 1
            case "booked" | "overridden":
                counts["accepted"] += moment.kind == "booked"
                if moment.date and moment.previous_date and moment.date != moment.previous_date:
                    counts["earlier" if moment.date < moment.previous_date else "later"] += 1
    return {name: counts[name] for name in (*_WAYS, *_CANCELLED, "offers", *_ANSWERS)}


def _not_undone(moments: Sequence[Moment]) -> list[Moment]:
    """An undo takes back the latest event from outside that changed the case's dates."""
    kept: list[Moment] = []
    for moment in moments:
        if moment.kind != "restored":
            kept.append(moment)
        elif undone := next((m.event_id for m in reversed(kept) if _is_deed(m)), None):
            kept = [each for each in kept if each.event_id != undone]
    return kept


def _is_deed(moment: Moment) -> bool:
    return bool(moment.event_id) and moment.kind in _TOLD - {"told", "called", "offered"}


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"
