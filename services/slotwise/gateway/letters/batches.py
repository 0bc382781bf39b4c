"""Chooses the cases to write to, and makes their letters."""

import datetime as dt
from collections.abc import Callable, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from slotwise.domain.entry import Entry
from slotwise.domain.settings import LanguageCode
from slotwise.explaining.languages import language_of
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.letters.composing import Composer, occasion_of
from slotwise.gateway.patient_page import finding
from slotwise.gateway.patient_page.standing import Standing, standing_of
from slotwise.gateway.patient_page.wording import Account
from slotwise.gateway.problems import Problem
from slotwise.messages.patients import MAX_BATCH_LETTERS, Occasion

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
    gateway: Gateway, list_id: str, which: Which, case_ids: Sequence[str] = (), offset: int = 0
) -> Batch:
    """Those who must hear soonest come first. Nobody who has died is ever written to."""
    outboxes = states_of(gateway).outboxes
    with outboxes.open(list_id) as outbox, gateway.horizon(list_id) as horizon:
        found = []
        for case_id in dict.fromkeys(case_ids or (*horizon.entries, *horizon.tasks)):
            record = finding.record_of(horizon, case_id)
            if record is None or (standing := standing_of(horizon, record)).state == "died":
                if case_ids:
                    raise Problem(404, f"case_id: there is nobody to write to for {case_id[:128]}")
            elif case_ids or _CHOSEN[which](standing):
                entry = finding.entry_of(record)
                each = Addressee(entry, standing, _mark(entry, standing))
                if (
                    case_ids
                    or which != "unsent"
                    or not outbox.stationery.is_sent(case_id, each.mark)
                ):
                    found.append(each)
        today, language = horizon.schedule.today, horizon.schedule.settings.language
    found.sort(key=lambda each: (_matters_on(each.standing), each.entry.case_id))
    return Batch(found[offset : offset + MAX_BATCH_LETTERS], len(found), today, language)


def _matters_on(standing: Standing) -> dt.date:
    known = standing.change.before if standing.change else None
    dates = [each.date for each in (known, standing.lost_booking, standing.day) if each]
    return min([*dates, standing.answer_by.date() if standing.answer_by else dt.date.max])


def composer_for(
    gateway: Gateway, config: AccessConfig, list_id: str, code: LanguageCode
) -> Composer:
    with states_of(gateway).outboxes.open(list_id) as outbox:
        own = outbox.stationery.templates()
    return Composer(language_of(code), own, config.hospital_name, config.hospital_phone)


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
