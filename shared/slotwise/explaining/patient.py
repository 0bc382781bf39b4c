"""The patient's level: the date, the reason in plain words and what to do next.

It names no other patient, block or member of staff, nor a move that is not yet approved.
"""

import datetime as dt
from typing import Any

from slotwise.domain.vocabulary import Cause
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Facts, Slot
from slotwise.explaining.languages import ENGLISH_24_HOURS, N_, Language

# Each follows "because".
_WHY_ENDED = {
    Cause.BLOCK_CANCELLED: N_("the theatre session was cancelled"),
    Cause.BLOCK_CHANGED: N_("we had to change the theatre session"),
    Cause.SURGEON_CHANGED: N_("your surgeon's hours changed"),
    Cause.CLOSED: N_("the theatre or your surgeon is no longer available that day"),
    Cause.RESOURCE_CHANGED: N_("we would not have had the bed, equipment or staff that you need"),
    Cause.CASE_CHANGED: N_("your details changed"),
    Cause.HEALTH_CHANGED: N_("your medical details changed"),
    Cause.PATIENT_CANCELLED: N_("you told us that you could not come"),
    Cause.HOSPITAL_CANCELLED: N_("we could not go ahead that day"),
    Cause.OVERRIDDEN: N_("we booked your date another way"),
    Cause.MISSED: N_("your operation did not go ahead on the day"),
    Cause.CANCELLED_ON_THE_DAY: N_("we could not go ahead that day"),
    Cause.UNDONE: N_("we had to correct a mistake"),
}
_OTHER_CAUSE = N_("we had to change our plans")
_WHY_NEW_DATE = {
    Cause.HEALTH_CHANGED: N_("We looked for this date because your medical details changed."),
    Cause.CASE_CHANGED: N_("We looked for this date because your details changed."),
    Cause.REVIEWED: N_("We found this date after the booking team had looked at your case."),
}
_WHY_REVIEW = {
    "declines": N_("The dates that we offered did not suit you, so we will look at your case."),
    "silence": N_("We did not hear back about the dates, so we will look at your case."),
}
_AGAINST_PRESENT = {
    "earlier": N_("{This|The new date} is earlier than your present date{,| of} [OLD_DATE]."),
    "later": N_("{This|The new date} is [DAYS] later than your present date{,| of} [OLD_DATE]."),
    "same_day": N_("{This|The new date} is on the same day as your present date."),
}
_AGAINST_PREVIOUS = {
    "earlier": N_("{This|The new date} is earlier than your previous date{,| of} [OLD_DATE]."),
    "later": N_("{This|The new date} is later than your previous date{,| of} [OLD_DATE]."),
    "same_day": N_("{This|The new date} is on the same day as your previous date."),
}
_OFFER = N_(
    "{We can offer you|We are offering you|We offer you|You have been offered}"
    " {[DATE] for your operation|your operation on [DATE]}."
)
_BOOKED = N_(
    "{Your operation is booked|Your operation has been booked|We have booked your operation}"
    " {for|on} [DATE]."
)
_CONTACT = N_("please {contact|call|tell|get in touch with} the booking team")


def script(facts: Facts, language: Language = ENGLISH_24_HOURS) -> Script:
    return _Writer(facts, language).write()


def shown(facts: Facts) -> dict[str, Any]:
    """The facts that are the patient's to see."""
    slot = {"date", "starts_at"}
    plain = ("status", "date", "previous_date", "direction", "answer_by", "accepted", "assumed")
    return facts.model_dump(
        mode="json", include={"booking": slot, "offer": slot, **dict.fromkeys(plain, True)}
    )


def why_this_date(facts: Facts, language: Language) -> str:
    """For the patient's page, which tells of lost dates by itself."""
    bare = facts.model_copy(update={"lost_booking": None, "closed_offer": None})
    return script(bare, language).excerpt("cause", "earlier")


def why_ended(cause: Cause, language: Language) -> str:
    return language.gettext(_WHY_ENDED.get(cause, _OTHER_CAUSE))


class _Writer:
    def __init__(self, facts: Facts, language: Language) -> None:
        self.facts, self.language, self.text = facts, language, Script("patient")
        self.say = self.text.say
        self.is_request = bool(facts.offer and facts.booking and facts.direction != "earlier")

    def _(self, message: str, **parts: str) -> str:
        return self.language.gettext(message) % {
            "contact": self.language.gettext(_CONTACT),
            **parts,
        }

    def write(self) -> Script:
        facts = self.facts
        if facts.booking and (facts.assumed or facts.status == "awaiting_outcome"):
            self._unconfirmed(facts.booking)
        elif not facts.is_open:
            self._closed()
        else:
            self._state()
            self._cause()
            if not facts.date:
                self._why_no_date()
            elif not self.is_request:
                self._why_not_earlier(facts.date)
            if facts.is_settled:
                self._closed_offer()
            self._next()
        return self.text

    def _when(self, slot: Slot) -> str:
        start = slot.starts_at
        return self.language.when(start.date() if start else slot.date, start)

    def _ended(self, cause: Cause) -> str:
        return why_ended(cause, self.language)

    def _unconfirmed(self, booking: Slot) -> None:
        _, say = self._, self.say
        say("state", _("Your operation was booked for [DATE]."), date=self._when(booking))
        say("state", _("We have no record yet of whether it went ahead."))
        say("next", _("If it did not, %(contact)s."))

    def _closed(self) -> None:
        _, say = self._, self.say
        if self.facts.status == "completed":
            say("state", _("Our records show that you have had your operation."))
        say("state", _("You are no longer on {the|our} waiting list."))
        say("next", _("If this is not right, %(contact)s."))

    def _state(self) -> None:
        _, say, facts = self._, self.say, self.facts
        if facts.offer:
            asking = _("We are asking whether we may move your operation to [DATE].")
            say("state", asking if self.is_request else _(_OFFER), date=self._when(facts.offer))
        elif facts.booking:
            say("state", _(_BOOKED), date=self._when(facts.booking))
        else:
            say(
                "state", _("{We do not have a|We have no|There is no} date for your operation yet.")
            )
            say("state", _("You {are still|remain|stay} on {the|our} waiting list."))

        if facts.direction and facts.date and facts.previous_date:
            against = _AGAINST_PRESENT if facts.offer and facts.booking else _AGAINST_PREVIOUS
            values = {"old_date": self.language.day(facts.previous_date)}
            if self.is_request:
                values["days"] = self.language.days((facts.date - facts.previous_date).days)
            say("state", _(against[facts.direction]), **values)
        if facts.retimed and not facts.offer:
            why = self._ended(facts.retimed)
            say("state", _("The time or the theatre may be different because %(why)s.", why=why))

    def _cause(self) -> None:
        _, say, facts = self._, self.say, self.facts
        if lost := facts.lost_booking:
            why = self._ended(lost.cause)
            pattern = _("Your booking for [LOST_DATE] was cancelled because %(why)s.", why=why)
            say("cause", pattern, lost_date=self.language.day(lost.date))
        if not facts.is_settled:
            self._closed_offer()
        reasoning = facts.reasoning
        told = {ended.cause for ended in (lost, facts.closed_offer) if ended}
        if self.is_request and facts.for_urgent:
            say("cause", _("It would make room for a more urgent patient."))
        elif self.is_request:
            say("cause", _("It would help us to fit other operations in."))
        elif facts.date and reasoning and reasoning.cause in _WHY_NEW_DATE.keys() - told:
            say("cause", _(_WHY_NEW_DATE[reasoning.cause]))

    def _closed_offer(self) -> None:
        _ = self._
        if closed := self.facts.closed_offer:
            if closed.cause is Cause.DECLINED:
                pattern = _("You {turned down|declined} our offer of [CLOSED_DATE].")
            elif closed.cause is Cause.EXPIRED:
                pattern = _("We did not hear from you in time about [CLOSED_DATE].")
            elif closed.cause is Cause.OVERRIDDEN:
                return
            else:
                why = self._ended(closed.cause)
                pattern = _("We can no longer offer [CLOSED_DATE] because %(why)s.", why=why)
            self.say("cause", pattern, closed_date=self.language.day(closed.date))

    def _why_no_date(self) -> None:
        _, say, facts = self._, self.say, self.facts
        if facts.review:
            say("earlier", _(_WHY_REVIEW[facts.review]))
        elif facts.unplaced:
            why = _(facts.unplaced.wording.patient)
            say("earlier", _("When we last looked for a date, %(why)s.", why=why))
        else:
            say("earlier", _("We are looking for a date."))

    def _why_not_earlier(self, date: dt.date) -> None:
        _, say, facts = self._, self.say, self.facts
        reasoning, override = facts.reasoning, None if facts.offer else facts.override
        if override == "patient_request":
            say("earlier", _("You asked for this date."))
        elif override or (reasoning and reasoning.decided_by == "person"):
            say("earlier", _("The booking team chose this date."))
        elif reasoning and (obstacles := reasoning.why_not_earlier):
            nearest = sorted({each.rule for each in obstacles}, key=lambda rule: -rule.nearness)
            first, *others = dict.fromkeys(_(rule.wording.patient) for rule in nearest)
            # A booking may be months old, and earlier dates may have come free since.
            if not facts.offer:
                say("earlier", _("This is how things stood when we chose your date."))
            some, every = N_("On some earlier dates, %(why)s."), N_("On earlier dates, %(why)s.")
            say("earlier", _(some if others else every, why=first))
            for why in others[:1]:
                say("earlier", _("On other earlier dates, %(why)s.", why=why))
        elif reasoning and (date - reasoning.on).days == 1:
            say("earlier", _("This was the soonest date that we could give you at the time."))

    def _next(self) -> None:
        _, say, facts = self._, self.say, self.facts
        if facts.offer and facts.answer_by:
            if facts.accepted:
                say("next", _("You have accepted the offer."))
            else:
                if self.is_request:
                    say("next", _("You can say no."))
                pattern = _("Please accept or decline {the offer|this offer|it} by [DEADLINE].")
                say("next", pattern, deadline=self.language.deadline(facts.answer_by))
            if facts.partners:
                say("next", _("We can confirm it only when another booking is agreed too."))
            if facts.booking:
                say("next", _("You keep your present date until the new one is confirmed."))
            else:
                say("next", _("{It|This date|Your operation} is not booked yet."))
        elif facts.booking:
            say("next", _("If you cannot {come|attend}, %(contact)s."))
        elif facts.review:
            say("next", _("To arrange a date, %(contact)s."))
        else:
            say("next", _("We will {contact you|let you know|be in touch} when we have a date."))
            say("next", _("If your condition {gets worse|worsens}, %(contact)s."))
