"""The languages in which patients are addressed: gettext for sentences, and Babel for dates."""

import datetime as dt
import gettext
import io
import re
from functools import cache
from pathlib import Path
from typing import get_args

from slotwise.domain.settings import LanguageCode
from slotwise.domain.values import DAY
from slotwise.explaining.words import long_day

CATALOGUES = Path(__file__).parent / "catalogues"
CODES: tuple[LanguageCode, ...] = get_args(LanguageCode)
# In English, `{a|b}` lets a model use either form. A translator is given the first.
_FORMS = re.compile(r"\{([^{}|]*)\|[^{}]*\}")


def N_(message: str) -> str:  # noqa: N802  The name that gettext's tools look for.
    """Marks a message that is translated where it is used."""
    return message


BY_MODEL = N_(
    "A language model translated this, and no translator has checked it."
    " If anything is unclear, please ask us."
)


def first_form(message: str) -> str:
    return _FORMS.sub(r"\1", message)


class Language:
    """English, in which the messages are written."""

    code: LanguageCode = "en"
    name = "English"
    # No translator has checked it, which patients are told.
    is_by_model = False

    def gettext(self, message: str) -> str:
        return message

    def ngettext(self, one: str, many: str, number: int) -> str:
        return one if number == 1 else many

    def day(self, date: dt.date) -> str:
        return long_day(date)

    def short_day(self, date: dt.date) -> str:
        return f"{date:%a} {date.day} {date:%b}"

    def time(self, moment: dt.datetime) -> str:
        if (moment.hour, moment.minute) == (12, 0):
            return "midday"
        if (moment.hour, moment.minute) == (0, 0):
            return "midnight at the start of the day"
        minutes = f":{moment.minute:02}" if moment.minute else ""
        return f"{moment.hour % 12 or 12}{minutes}{'am' if moment.hour < 12 else 'pm'}"

    def when(self, date: dt.date, moment: dt.datetime | None) -> str:
        if moment is None:
            return self.day(date)
        return self.gettext("%(day)s at %(time)s") % {
            "day": self.day(date),
            "time": self.time(moment),
        }

    def deadline(self, moment: dt.datetime, *, short: bool = False) -> str:
        """It follows "by". "Tuesday at midnight" is easily read as Tuesday night."""
        day = self.short_day if short else self.day
        if (moment.hour, moment.minute) == (0, 0):
            return self.gettext("the end of %(day)s") % {"day": day(moment.date() - DAY)}
        parts = {"day": day(moment.date()), "time": self.time(moment)}
        return self.gettext("%(time)s on %(day)s") % parts

    def days(self, number: int) -> str:
        return self.ngettext("%(number)s day", "%(number)s days", number) % {"number": number}


class _By24Hours(Language):
    def time(self, moment: dt.datetime) -> str:
        return f"{moment:%H:%M}"


class _Translated(_By24Hours):
    def __init__(self, code: LanguageCode) -> None:
        """The catalogue is compiled here, so that nothing has to be at install."""
        from babel import Locale
        from babel.messages import mofile, pofile

        with (CATALOGUES / f"{code}.po").open("rb") as file:
            catalogue = pofile.read_po(file, abort_invalid=True)
        mofile.write_mo(compiled := io.BytesIO(), catalogue)
        compiled.seek(0)
        self._messages = gettext.GNUTranslations(compiled)
        self.code, self.name = code, (Locale(code).display_name or code).capitalize()
        self.is_by_model = "language model" in catalogue.last_translator

    def gettext(self, message: str) -> str:
        return self._messages.gettext(first_form(message))

    def ngettext(self, one: str, many: str, number: int) -> str:
        return self._messages.ngettext(one, many, number)

    def day(self, date: dt.date) -> str:
        from babel.dates import format_date

        return format_date(date, "full", self.code)

    def short_day(self, date: dt.date) -> str:
        from babel.dates import format_skeleton

        return format_skeleton("MMMEd", date, locale=self.code)


ENGLISH = Language()
# For the API's explanations, whose times must read as they do in its other answers.
ENGLISH_24_HOURS = _By24Hours()


@cache
def language_of(code: LanguageCode) -> Language:
    return ENGLISH if code == "en" else _Translated(code)
