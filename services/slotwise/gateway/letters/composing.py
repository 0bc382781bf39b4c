"""Puts where a patient stands into a template."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from markupsafe import Markup

from slotwise.explaining.languages import BY_MODEL, Language
from slotwise.gateway.letters import templates
from slotwise.gateway.letters.stationery import template_key
from slotwise.gateway.patient_page.standing import Standing, State
from slotwise.gateway.patient_page.wording import Account
from slotwise.messages.patients import Medium, Occasion

_OCCASIONS: dict[State, Occasion] = {
    "offered": "offer",
    "asked": "postponement",
    "booked": "booking",
    "cancelled": "cancellation",
}


def occasion_of(standing: Standing) -> Occasion:
    return _OCCASIONS.get(standing.state, "other")


def _plain(sentences: Iterable[Markup]) -> str:
    return " ".join(each.striptags() for each in sentences)


class Composer(NamedTuple):
    language: Language
    # The hospital's own, by `template_key`.
    own: Mapping[str, str]
    hospital: str
    phone: str

    def template(self, occasion: Occasion, medium: Medium) -> str:
        own = self.own.get(template_key(self.language.code, occasion, medium))
        return own or templates.usual(medium, self.language)

    def write(self, medium: Medium, standing: Standing, link: str, case_id: str) -> str:
        _, is_short = self.language.gettext, medium == "sms"
        account = Account(standing, self.language, short=is_short)
        template = self.template(occasion_of(standing), medium)
        between = " " if is_short else "\n\n"
        values = self._values(account) | {"link": link, "reference": case_id}
        values["message"] = between.join(filter(None, _paragraphs(account, is_short)))
        text = templates.fill(template, values)
        # No template may leave a patient expecting a date that has gone.
        if "message" not in templates.fields_in(template) and standing.state != "cancelled":
            text = between.join(filter(None, (_plain(account.news), text)))
        if self.language.is_by_model and is_short:
            return text + " " + _("(Machine translation)")
        if self.language.is_by_model:
            return f"{text}\n\n{_(BY_MODEL)}"
        return text

    def _values(self, account: Account) -> dict[str, str]:
        _, standing = self.language.gettext, account.standing
        day, booked, lost = standing.day, standing.booked, standing.lost_booking
        dated = day or lost
        return {
            "hospital": self.hospital or _("Hospital"),
            "phone": self.phone or _("the booking team"),
            "place": standing.place or self.hospital or _("the hospital"),
            "date": account.day(dated.date) if dated else "",
            "old_date": account.day(booked.date) if booked else "",
            "arrive": (day and account.arrival(day)) or _("a time that we will give you"),
            "answer_by": account.deadline,
        }


def _paragraphs(account: Account, is_short: bool) -> list[str]:
    standing = account.standing
    # Beside a second date, a time to arrive could be taken for the wrong one's.
    is_only_date = standing.state == "booked" or not (standing.booked or is_short)
    day = standing.day if is_only_date else None
    particulars = [each.striptags() for each in account.particulars(day)] if day else []
    opening = _plain([*account.request, *account.lead])
    if not (opening or standing.state in ("cancelled", "unconfirmed")) and is_short:
        opening = f"{account.heading}."
    return [
        _plain(account.news),
        opening,
        (" " if is_short else "\n").join(particulars),
        _plain(account.lines),
    ]
