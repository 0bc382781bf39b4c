"""The patient's level: the date, the reason in plain words and what to do next.

It says nothing of other patients, of blocks or staff, or of a move that is not yet approved.
"""

import datetime as dt
from typing import Any

from slotwise.domain.vocabulary import Cause
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Facts, Slot
from slotwise.explaining.words import end_of_day_before, long_day

_WHY_ENDED = {
    Cause.BLOCK_CANCELLED: "the theatre session was cancelled",
    Cause.BLOCK_CHANGED: "the theatre session was changed",
    Cause.SURGEON_CHANGED: "the surgeon's hours changed",
    Cause.CLOSED: "the theatre or the surgeon was no longer available that day",
    Cause.RESOURCE_CHANGED: "a bed, equipment or staff that you need were no longer available",
    Cause.SETTINGS_CHANGED: "our booking rules changed",
    Cause.CASE_CHANGED: "the details of your operation changed",
    Cause.HEALTH_CHANGED: "your medical details changed",
    Cause.PATIENT_CANCELLED: "you asked us to cancel it",
    Cause.HOSPITAL_CANCELLED: "the hospital had to cancel it",
    Cause.OVERRIDDEN: "the booking team booked your date directly",
    Cause.MISSED: "your operation did not go ahead on the day",
    Cause.CANCELLED_ON_THE_DAY: "the hospital could not go ahead on the day",
    Cause.UNDONE: "the booking team corrected an entry",
}
_OTHER_CAUSE = "the theatre schedule changed"
_WHY_NEW_DATE = {
    Cause.HEALTH_CHANGED: "your medical details changed",
    Cause.CASE_CHANGED: "the details of your operation changed",
    Cause.REPLANNED: "the theatre schedule was planned again",
    Cause.REVIEWED: "the booking team reviewed your case",
}
_WHY_REVIEW = {
    "declines": "the dates that we offered did not suit you",
    "silence": "we had no answer to our offers",
}
_COMPARED = {"earlier": "earlier than", "later": "later than", "same_day": "on the same day as"}
_OFFERING = "{We can offer you|We are offering you|We offer you|You have been offered}"
_BOOKED = "{Your operation is booked|Your operation has been booked|We have booked your operation}"
_CONTACT = "please {contact|call|tell|get in touch with} the booking team."


def script(facts: Facts) -> Script:
    text = Script("patient")
    if facts.booking and (facts.assumed or facts.status == "awaiting_outcome"):
        _unconfirmed(text, facts.booking)
        return text
    if not facts.is_open:
        _closed(text, facts)
        return text
    _state(text, facts)
    _cause(text, facts)
    if facts.date:
        _why_not_earlier(text, facts, facts.date)
    else:
        _why_no_date(text, facts)
    if facts.is_settled:
        _closed_offer(text, facts)
    _next(text, facts)
    return text


def shown(facts: Facts) -> dict[str, Any]:
    """The facts that are the patient's to see."""
    slot = {"date", "starts_at"}
    plain = ("status", "date", "previous_date", "direction", "answer_by", "accepted", "assumed")
    return facts.model_dump(
        mode="json", include={"booking": slot, "offer": slot, **dict.fromkeys(plain, True)}
    )


def _moment(instant: dt.datetime) -> str:
    return f"{long_day(instant.date())} at {instant:%H:%M}"


def _when(slot: Slot) -> str:
    return _moment(slot.starts_at) if slot.starts_at else long_day(slot.date)


def _deadline(instant: dt.datetime) -> str:
    return end_of_day_before(instant) or _moment(instant)


def _unconfirmed(text: Script, booking: Slot) -> None:
    text.say("state", "Your operation was booked for [DATE].", date=_when(booking))
    text.say("state", "We have no record yet of whether it went ahead.")
    text.say("next", f"If it did not, {_CONTACT}")


def _closed(text: Script, facts: Facts) -> None:
    if facts.status == "completed":
        text.say("state", "Your operation is recorded as {done|completed}.")
    text.say("state", "You are no longer on {the|our} waiting list.")
    text.say("next", f"If this is not right, {_CONTACT}")


def _state(text: Script, facts: Facts) -> None:
    if facts.offer:
        pattern = f"{_OFFERING} {{[DATE] for your operation|your operation on [DATE]}}."
        text.say("state", pattern, date=_when(facts.offer))
    elif facts.booking:
        text.say("state", f"{_BOOKED} {{for|on}} [DATE].", date=_when(facts.booking))
    else:
        text.say("state", "{We do not have a|We have no|There is no} date for your operation yet.")
        text.say("state", "You {are still|remain|stay} on {the|our} waiting list.")

    if facts.direction and facts.previous_date:
        which = "present" if facts.offer and facts.booking else "previous"
        compared = f"{_COMPARED[facts.direction]} your {which} date"
        pattern = f"{{This|This date|The new date}} is {compared}{{,| of}} [OLD_DATE]."
        text.say("state", pattern, old_date=long_day(facts.previous_date))
    if facts.retimed and not facts.offer:
        text.say("state", f"The time, room or length was updated because {_ended(facts.retimed)}.")


def _ended(cause: Cause) -> str:
    return _WHY_ENDED.get(cause, _OTHER_CAUSE)


def _cause(text: Script, facts: Facts) -> None:
    if lost := facts.lost_booking:
        pattern = f"Your booking for [LOST_DATE] was cancelled because {_ended(lost.cause)}."
        text.say("cause", pattern, lost_date=long_day(lost.date))
    if not facts.is_settled:
        _closed_offer(text, facts)
    reasoning = facts.reasoning
    told = {ended.cause for ended in (lost, facts.closed_offer) if ended}
    if facts.date and reasoning and reasoning.cause in _WHY_NEW_DATE.keys() - told:
        text.say("cause", f"We chose {_the_date(facts)} after {_WHY_NEW_DATE[reasoning.cause]}.")


def _the_date(facts: Facts) -> str:
    return "the date on offer" if facts.offer else "your date"


def _closed_offer(text: Script, facts: Facts) -> None:
    if closed := facts.closed_offer:
        if closed.cause is Cause.DECLINED:
            pattern = "You {turned down|declined} our offer of [CLOSED_DATE]."
        elif closed.cause is Cause.EXPIRED:
            pattern = "Our offer of [CLOSED_DATE] {ran out|expired} without an answer."
        else:
            pattern = f"Our offer of [CLOSED_DATE] was withdrawn because {_ended(closed.cause)}."
        text.say("cause", pattern, closed_date=long_day(closed.date))


def _why_no_date(text: Script, facts: Facts) -> None:
    if facts.review:
        why = _WHY_REVIEW[facts.review]
        text.say("earlier", f"The booking team will review your case because {why}.")
    elif facts.unplaced:
        why = facts.unplaced.wording.patient
        text.say("earlier", f"When we last looked for a date, {why}.")
    else:
        text.say("earlier", "We are looking for a date.")


def _why_not_earlier(text: Script, facts: Facts, date: dt.date) -> None:
    reasoning, override = facts.reasoning, None if facts.offer else facts.override
    if override == "imported":
        text.say("earlier", "Your date comes from the hospital's own records.")
    elif override or (reasoning and reasoning.decided_by == "person"):
        text.say("earlier", f"The booking team chose {_the_date(facts)}.")
    elif reasoning and (obstacles := reasoning.why_not_earlier):
        nearest = sorted({each.rule for each in obstacles}, key=lambda rule: -rule.nearness)
        first, *others = dict.fromkeys(rule.wording.patient for rule in nearest)
        # A booking may be months old, and earlier dates may have come free since.
        opening = "On" if facts.offer else "When we chose your date, on"
        text.say("earlier", f"{opening} {'some' if others else 'all'} earlier dates, {first}.")
        for why in others:
            text.say("earlier", f"On other earlier dates, {why}.")
    elif reasoning and (date - reasoning.on).days == 1:
        text.say("earlier", f"When we chose {_the_date(facts)}, no earlier date was possible.")


def _next(text: Script, facts: Facts) -> None:
    if facts.offer and facts.answer_by:
        if facts.accepted:
            text.say("next", "You have accepted the offer.")
        else:
            pattern = "Please accept or decline {the offer|this offer|it} by [DEADLINE]."
            text.say("next", pattern, deadline=_deadline(facts.answer_by))
        if facts.partners:
            text.say("next", "We can confirm it only when the rest of the schedule is settled.")
        if facts.booking:
            text.say("next", "You keep your present date until the new one is confirmed.")
        else:
            text.say("next", "{It|This date|Your operation} is not booked yet.")
    elif facts.booking:
        text.say("next", f"If you cannot {{come|attend}}, {_CONTACT}")
    elif facts.review:
        text.say("next", f"To arrange a date, {_CONTACT}")
    else:
        text.say("next", "We will {contact you|let you know|be in touch} when we have a date.")
        text.say("next", f"If your condition {{gets worse|worsens}}, {_CONTACT}")
