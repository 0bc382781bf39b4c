"""Chooses the cases to write to, and makes their letters."""

import datetime as dt
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from slotwise.domain.entry import Entry
from slotwise.domain.settings import LanguageCode
from slotwise.gateway.letters.composing import Composer, occasion_of
from slotwise.gateway.letters.stationery import Stationery
from slotwise.gateway.patient_page import finding
from slotwise.gateway.patient_page.standing import Standing, standing_of
from slotwise.gateway.patient_page.wording import Account
from slotwise.gateway.problems import Problem
from slotwise.messages.patients import MAX_BATCH_LETTERS, Occasion
from slotwise.runtime.horizon import Horizon

Which = Literal["unsent", "to_tell", "offers", "bookings", "no_date", "all"]
_CHOSEN: dict[Which, Callable[[Standing], object]] = {
    "unsent": lambda standing: standing.change or occasion_of(standing) != "other",
    "to_tell": lambda standing: standing.change,
    "offers": lambda standing: standing.state in ("offered", "asked"),
    "bookings": lambda standing: standing.state == "booked",
    "no_date": lambda standing: standing.day is None and standing.state != "withdrawn",
    "all": lambda _: True,
}


class Addressee(NamedTuple):
    entry: Entry
    standing: Standing
    mark: str


class Batch(NamedTuple):
    addressees: list[Addressee]
    total: int
    today: dt.date
    language: LanguageCode


class Letter(BaseModel):
    case_id: str
    occasion: Occasion
    language: LanguageCode
    date: dt.date | None = Field(description="The one on offer, or else the booked one.")
    arrive_at: dt.datetime | None
    place: str | None
    answer_by: dt.datetime | None
    link: str
    heading: str
    letter: str
    sms: str
    mark: str = Field(description="Stands for what it says. Give it to `/letters/sent`.")


def _mark(entry: Entry, standing: Standing) -> str:
    days = [day and [str(part) for part in day] for day in (standing.booked, standing.offered)]
    lost = standing.lost_booking
    said = (standing.state, days, str(standing.answer_by), standing.place, str(lost and lost.date))
    whose = (entry.case.serial, entry.link_renewals)
    return blake2b(repr((whose, said)).encode(), digest_size=8).hexdigest()


def choose(
    horizon: Horizon, stationery: Stationery, which: Which, case_ids: Sequence[str], offset: int
) -> Batch:
    """Those who must hear soonest come first. Nobody who has died is ever written to."""
    found = []
    for case_id in dict.fromkeys(case_ids or (*horizon.entries, *horizon.tasks)):
        record = finding.record_of(horizon, case_id)
        if record is None or (standing := standing_of(horizon, record)).state == "died":
            if case_ids:
                raise Problem(404, f"case_id: there is nobody to write to for {case_id[:128]}")
        elif case_ids or _CHOSEN[which](standing):
            entry = finding.entry_of(record)
            mark = _mark(entry, standing)
            if case_ids or which != "unsent" or not stationery.is_sent(case_id, mark):
                found.append(Addressee(entry, standing, mark))
    found.sort(key=lambda each: (_matters_on(each.standing), each.entry.case_id))
    shown, schedule = found[offset : offset + MAX_BATCH_LETTERS], horizon.schedule
    return Batch(shown, len(found), schedule.today, schedule.settings.language)


def _matters_on(standing: Standing) -> dt.date:
    known = standing.change.before if standing.change else None
    dates = [each.date for each in (known, standing.lost_booking, standing.day) if each]
    return min([*dates, standing.answer_by.date() if standing.answer_by else dt.date.max])


def write(composer: Composer, addressee: Addressee, link: str) -> Letter:
    standing, case_id = addressee.standing, addressee.entry.case_id
    return Letter(
        case_id=case_id,
        occasion=occasion_of(standing),
        language=composer.language.code,
        date=standing.day.date if standing.day else None,
        arrive_at=standing.day.arrive_at if standing.day else None,
        place=standing.place,
        answer_by=standing.answer_by,
        link=link,
        heading=Account(standing, composer.language).heading,
        letter=composer.write("letter", standing, link, case_id),
        sms=composer.write("sms", standing, link, case_id),
        mark=addressee.mark,
    )
