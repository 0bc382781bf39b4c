"""What a patient is told of where they stand: on their page, in a letter and by SMS alike."""

import datetime as dt
import re
from collections.abc import Iterator
from functools import cached_property

from markupsafe import Markup, escape

from slotwise.domain.entry import Loss
from slotwise.domain.outcomes import Spot
from slotwise.domain.vocabulary import Cause
from slotwise.explaining.languages import N_, Language
from slotwise.explaining.patient import why_ended
from slotwise.gateway.patient_page.standing import Day, Standing, State

_HEADINGS: dict[State, str] = {
    "waiting": N_("You are on our waiting list"),
    "not_ready": N_("You are on our waiting list"),
    "review": N_("We need to talk to you about a date"),
    "cancelled": N_("Your operation has been cancelled"),
    "offered": N_("We can offer you a date for your operation"),
    "asked": N_("May we move your operation to a later date?"),
    "agreed": N_("We have your answer, but this date is not confirmed yet"),
    "booked": N_("Your operation is booked"),
    "unconfirmed": N_("The date of your operation has passed"),
    "done": N_("You have had your operation"),
    "withdrawn": N_("You are no longer on our waiting list"),
    "died": N_("This place on our waiting list is closed"),
}
_STILL_WAITING = N_("You are still on our waiting list, and you keep your turn.")
_NOT_RIGHT = N_("If this is not right, please contact the booking team.")
_WITHOUT_A_DATE: dict[State, tuple[str, ...]] = {
    "waiting": (N_("We do not have a date for you yet. We will be in touch when we do."),),
    "not_ready": (N_("We can offer you a date once we know that you are ready for surgery."),),
    "review": (
        N_("We have not managed to agree a date with you. You are still on our waiting list."),
        N_("We will offer you no more dates until we have looked at your case."),
        N_("Please contact the booking team."),
    ),
    "cancelled": (_STILL_WAITING, N_("We will be in touch about a new date.")),
    "done": (N_("Our records show that you have had your operation."), _NOT_RIGHT),
    "withdrawn": (N_("We are not planning this operation any more."), _NOT_RIGHT),
    "died": (N_("There is nothing that you need to do."), _NOT_RIGHT),
}


def dialled(phone: str) -> str:
    """The number for a `tel:` link: without a bracketed trunk zero or a trailing extension."""
    number = re.search(r"\+?[\d(][\d ().-]*", phone.replace("(0)", ""))
    return re.sub(r"[^+\d]", "", number[0]) if number else ""


def sentence(language: Language, message: str, /, **values: object) -> Markup:
    """With its values, which are mostly dates, in bold."""
    bold = {name: Markup("<strong>%s</strong>") % value for name, value in values.items()}
    return escape(language.gettext(message)) % bold


def span(language: Language, first: dt.date, last: dt.date) -> str:
    days = {"first": language.day(first), "last": language.day(last)}
    return days["first"] if first == last else language.gettext("%(first)s to %(last)s") % days


class Account:
    """With `short`, it is for a text message: dates are brief, and the link has the rest."""

    def __init__(self, standing: Standing, language: Language, *, short: bool = False) -> None:
        self.standing, self.language, self._short = standing, language, short
        self.day = language.short_day if short else language.day

    def _(self, message: str, /, **values: object) -> Markup:
        return sentence(self.language, message, **values)

    @property
    def heading(self) -> str:
        standing, _ = self.standing, self.language.gettext
        if standing.state == "offered" and standing.booked:
            return _("We can offer you an earlier date for your operation")
        if standing.state == "asked" and not self._days_later:
            return _("May we move your operation to another session that day?")
        lost = standing.lost_booking
        if standing.state == "cancelled" and lost and lost.cause is Cause.MISSED:
            return _("Your operation did not go ahead")
        return _(_HEADINGS[standing.state])

    @property
    def _days_later(self) -> int:
        booked, offered = self.standing.booked, self.standing.offered
        return (offered.date - booked.date).days if booked and offered else 0

    @property
    def deadline(self) -> str:
        answer_by = self.standing.answer_by
        return self.language.deadline(answer_by, short=self._short) if answer_by else ""

    def arrival(self, day: Day) -> str:
        """The time, with its date if that is not the operation's."""
        if (at := day.arrive_at) is None:
            return ""
        return self.language.time(at) if at.date() == day.date else self._moment(at)

    def _moment(self, at: dt.datetime) -> str:
        parts = {"day": self.day(at.date()), "time": self.language.time(at)}
        return self.language.gettext("%(time)s on %(day)s") % parts

    def particulars(self, day: Day) -> Iterator[Markup]:
        _ = self._
        if day.arrive_at:
            yield _("Please arrive at %(time)s.", time=self.arrival(day))
        if self.standing.place and not self._short:
            yield _("Where to go: %(place)s", place=self.standing.place)
        if day.starts_at and not (self._short and day.arrive_at):
            time = {"time": self.language.time(day.starts_at)}
            yield escape(self.language.gettext("Planned to start at %(time)s.") % time)
        if not (day.arrive_at or self._short):
            yield _("We will tell you when to arrive.")

    @cached_property
    def news(self) -> list[Markup]:
        """What has changed, or been lost."""
        return [*self._of_the_booking(), *self._of_the_offer()]

    def _of_the_booking(self) -> Iterator[Markup]:
        _, standing = self._, self.standing
        change, lost, booked = standing.change, standing.lost_booking, standing.booked
        known = change.before if change and change.held == "booking" else None
        # They may not have heard of the date that was lost, and still expect the one before it.
        if change and known and not booked and (not lost or lost.date != known.operation_date):
            yield self._cancelled(Loss(date=known.operation_date, cause=change.cause))
        if lost and not booked:
            yield self._cancelled(lost)
        if booked and known and self._is_as_known(known, booked):
            yield _("Your operation has moved to another theatre. The date and time are the same.")
        elif booked and known:
            was = self.language.when(known.operation_date, known.starts_at)
            was = self.day(known.operation_date) if self._short and not known.starts_at else was
            yield _("Your booking has changed. It is no longer %(was)s.", was=was)

    @staticmethod
    def _is_as_known(known: Spot, booked: Day) -> bool:
        start = booked.starts_at and f"{booked.starts_at:%H:%M}"
        return (known.operation_date, known.start) == (booked.date, start)

    def _cancelled(self, lost: Loss) -> Markup:
        _, day = self._, self.day(lost.date)
        if lost.cause is Cause.PATIENT_CANCELLED:
            return _("As you asked, we have cancelled your operation on %(day)s.", day=day)
        if lost.cause is Cause.MISSED:
            return _("Your operation on %(day)s did not go ahead.", day=day)
        said = _("We are sorry: your operation on %(day)s has been cancelled.", day=day)
        if self._short or lost.cause in (Cause.CASE_CLOSED, Cause.REINSTATED):
            return said
        why = {"why": why_ended(lost.cause, self.language)}
        return said + " " + self.language.gettext("This is because %(why)s.") % why

    def _of_the_offer(self) -> Iterator[Markup]:
        _, standing = self._, self.standing
        change, lost = standing.change, standing.lost_offer
        agreed = change.before.operation_date if change and change.before else None
        agreed = agreed if change and change.held == "offer" else None
        if lost and lost.accepted and lost.cause is not Cause.DECLINED:
            agreed, lost = lost.date, None
        held = [each.date for each in (standing.booked, standing.offered) if each]
        if agreed and agreed not in held:
            day = self.day(agreed)
            yield _("We are sorry: %(day)s, which you accepted, cannot go ahead.", day=day)
        if lost and lost.date not in held:
            day = self.day(lost.date)
            if lost.cause is Cause.DECLINED and not self._short:
                yield _("You turned down %(day)s. Thank you for telling us.", day=day)
            elif lost.cause is Cause.EXPIRED and not self._short:
                yield _("We did not hear from you in time about %(day)s.", day=day)
            elif lost.cause not in (Cause.DECLINED, Cause.EXPIRED):
                yield _("We are no longer offering you %(day)s.", day=day)

    @cached_property
    def lead(self) -> list[Markup]:
        """The date, for where no box shows it."""
        _, standing = self._, self.standing
        if (day := standing.day) is None or standing.state in ("asked", "unconfirmed"):
            return []
        date = self.day(day.date)
        if standing.state == "offered":
            return [_("We can offer you %(day)s for your operation.", day=date)]
        if standing.state == "agreed":
            return [_("You have accepted %(day)s, but it is not confirmed yet.", day=date)]
        return [_("Your operation is booked for %(day)s.", day=date)]

    @cached_property
    def request(self) -> list[Markup]:
        """How much later, what for, and that they may say no."""
        _, standing = self._, self.standing
        if not (standing.state == "asked" and standing.booked and standing.offered):
            return []
        values = {"old": self.day(standing.booked.date), "new": self.day(standing.offered.date)}
        if days := self._days_later:
            values["days"] = self.language.days(days)
            said = [
                _("May we move your operation from %(old)s to %(new)s, %(days)s later?", **values)
            ]
        else:
            said = [_("May we move your operation to another session on %(old)s?", **values)]
        if standing.for_urgent:
            said.append(_("It would make room for a more urgent patient."))
        else:
            said.append(_("It would help us to fit other operations in."))
        return [*said, _("You can say no, and keep your date.")]

    @cached_property
    def lines(self) -> list[Markup]:
        """What holds now, and what to do."""
        return list(self._lines())

    def _lines(self) -> Iterator[Markup]:
        _, standing, is_full = self._, self.standing, not self._short
        booked = standing.booked and self.day(standing.booked.date)
        if standing.state in ("offered", "asked"):
            yield _("Please answer by %(deadline)s.", deadline=self.deadline)
        if standing.state == "asked" and is_full:
            yield _("If you do not answer, you keep %(day)s.", day=booked)
        elif standing.offered and booked and standing.state != "asked":
            yield _("You keep your booking for %(day)s unless a new date is confirmed.", day=booked)
        elif standing.state == "offered" and is_full:
            yield _("We will hold this date until then. It is not booked until you accept it.")
        if standing.state == "agreed":
            yield _("It depends on another booking, which has yet to be agreed.")
            if not booked:
                yield _("If it cannot go ahead, we will look for another date for you.")
        elif standing.has_partners and is_full:
            yield _("If you say yes, we can confirm it only once another booking is agreed too.")
        if standing.state == "booked" and standing.lost_offer and is_full:
            yield _("You keep your booking for %(day)s.", day=booked)
        if standing.state == "unconfirmed":
            yield _("Your operation was booked for %(day)s.", day=booked)
            yield _("We have no record yet of whether it went ahead.")
            yield _("If it did not, please contact the booking team.")
        rest = _WITHOUT_A_DATE.get(standing.state, ())
        yield from map(_, rest[:1] if self._short and standing.state == "cancelled" else rest)
