"""The value of one cell, by the kind of value that its field holds."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from slotwise.domain.fields import Column
from slotwise.domain.values import FULL_WEEKDAYS, WEEKDAYS, Holds
from slotwise.formats.tables import dates
from slotwise.formats.tables.faults import Unreadable, quoted
from slotwise.formats.tables.headings import counts_hours, key
from slotwise.formats.tables.readiness import readiness_of
from slotwise.formats.tables.urgency import urgency_of
from slotwise.messages.mappings import DateOrder, Mapping, UrgencyScale

# How the sheet readers pass on a formula whose result was never saved.
UNCALCULATED = "#UNCALCULATED!"

_NOTHING = {"na", "n/a", "n.a.", "null", "none", "nan", "nat", "nil", "\\n", "-", "--", "–", "—"}
_SHEET_ERROR = re.compile(r"#(N/A|NAME\?|[A-Z/0]{3,12}!|#+)")
# What is left of a letter that was lost, or of UTF-8 that was taken for Windows-1252.
_GARBLED = re.compile(f"\ufffd|[ÂÃÄÅÐÑ][{bytes(range(0x80, 0xC0)).decode('cp1252', 'ignore')}]")
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
_NUMBER = re.compile(r"\+?\d{1,9}([.,]\d{1,20})?([eE]\+?0?\d)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,' ’])\d{3}(?:(?!\1)[.,]0+)?")
_HOURS_MINUTES = re.compile(
    r"(?:([\d.,]+) ?(?:hours?|hrs?|h)\.? ?)?(?:([\d.,]+) ?(?:minutes?|mins?|m|')?\.?)?"
)
_CLOCK_DURATION = re.compile(r"(\d{1,3}):([0-5]\d)(?::00)?")
_YES = {"1", "true", "t", "yes", "y", "x", "✓", "✔", "wahr", "ja", "vrai", "oui"}
_NO = {"0", "false", "f", "no", "n", "falsch", "nein", "faux", "non"}
_DAY_NAMES = [f"{name}s" for name in FULL_WEEKDAYS]
_SCALES: dict[UrgencyScale, dict[int, int]] = {
    "3-highest": {1: 1, 2: 2, 3: 3},
    "1-highest": {1: 3, 2: 2, 3: 1},
    "nhs": {1: 3, 2: 3, 3: 2, 4: 1},
}


def is_empty(field: Column, text: str) -> bool:
    # These could be an id, a surgeon's initials or one of the field's choices.
    if field.name.endswith("_id") or (field.name == "surgeon" and text in ("NA", "Nan", "Nat")):
        return not text
    word = text.lower()
    return not text or (word in _NOTHING and word not in field.choices and word not in field.words)


def _number(text: str) -> Fraction:
    if found := _THOUSANDS.fullmatch(text):
        if found[1] in ".," and text.endswith(f"{found[1]}000"):
            whole = text[:-4]
            raise Unreadable(f"{quoted(text)} could be {whole} or {whole}000; write which")
        return Fraction(text[: found.end(1) + 3].replace(found[1], ""))
    if not _NUMBER.fullmatch(text):
        raise Unreadable(f"{quoted(text)} is not a number of zero or more")
    return Fraction(text.replace(",", "."))


def _count(text: str) -> int:
    if (number := _number(text)).denominator != 1:
        raise Unreadable(f"{quoted(text)} is not a whole number")
    return int(number)


def _amount(field: Column, text: str) -> float:
    if text.startswith("-") and (field.least is None or field.least < 0):
        return -_amount(field, text.lstrip("-"))
    if field.holds is Holds.COUNT:
        return _count(text)
    if _THOUSANDS.fullmatch(text) and _NUMBER.fullmatch(text):
        raise Unreadable(f"{quoted(text)} could be thousands; drop the mark, or write {text}0")
    return float(_number(text))


def _minutes(text: str, *, bare_is_hours: bool) -> int:
    if found := _CLOCK_DURATION.fullmatch(text):
        return int(found[1]) * 60 + int(found[2])
    if _NUMBER.fullmatch(text) or _THOUSANDS.fullmatch(text):
        hours, minutes = (text, None) if bare_is_hours else (None, text)
    elif found := _HOURS_MINUTES.fullmatch(text.lower()):
        hours, minutes = found.groups()
    else:
        raise Unreadable(f"{quoted(text)} is not a duration, such as 90, 1:30 or 1.5 h")
    if hours and not _NUMBER.fullmatch(hours):
        raise Unreadable(f"{quoted(text)} is not a number of hours")
    return round(Fraction((hours or "0").replace(",", ".")) * 60) + _count(minutes or "0")


def _choice(field: Column, text: str) -> object:
    """By its value, its label or another word for it."""
    word, is_flag = re.sub(r"[.,]0+$", "", text.lower()), field.holds is Holds.FLAG
    for value, label in field.choices.items():
        names = {str(value).lower(), (label if isinstance(label, str) else label[0]).lower()}
        if word in names or (is_flag and word in (_YES if value else _NO)):
            return value
    if word in field.words:
        return field.words[word]
    allowed = "1 or 0, or yes or no" if is_flag else f"one of {', '.join(map(str, field.choices))}"
    raise Unreadable(f"{quoted(text)} must be {allowed}")


def _ready(field: Column, text: str, mapping: Mapping) -> object:
    if (ready := readiness_of(text, mapping.ready_labels)) is not None:
        return ready
    try:
        return _choice(field, text)
    except Unreadable:
        raise Unreadable(
            f"{quoted(text)} is not a pre-op status: use yes or no, fit, passed, pending or not "
            "fit, or add it to ready_labels in the mapping",
            "ready_labels",
        ) from None


def _urgency(text: str, heading: str, mapping: Mapping) -> int:
    if urgency := urgency_of(text, mapping.urgency_labels):
        return urgency
    if _NUMBER.fullmatch(text):
        scale = mapping.urgency_scale if heading else None
        if scale is None and key(heading) not in ("urgency", "urgency13", ""):
            raise Unreadable(
                "a bare number is ambiguous here: most hospitals' 1 is the most urgent, and our 3 "
                "is. Set the scale (--urgency-scale, or urgency_scale in the mapping) to "
                "1-highest, 3-highest or nhs",
                "urgency_scale",
            )
        levels = _SCALES[scale or "3-highest"]
        if (number := _count(text)) not in levels:
            raise Unreadable(f"{quoted(text)} must be from 1 to {len(levels)}")
        return levels[number]
    # As in "Cat 1 - Urgent" or "P2 (within a month)": all the labels in it must agree.
    parts = re.split(r" [-–] |[:(),/]", text[:100])
    meanings = {urgency_of(part, mapping.urgency_labels) for part in parts} - {None}
    if len(meanings) == 1 and (urgency := urgency_of(parts[0], mapping.urgency_labels)):
        return urgency
    raise Unreadable(
        f"{quoted(text)} is not an urgency: use 1 to 3, P1 to P4, Cat 1 to Cat 3, urgent, soon or "
        "routine, or add it to urgency_labels in the mapping",
        "urgency_labels",
    )


def _weekdays(text: str) -> tuple[str, ...]:
    days: list[str] = []
    for word in re.split(r"[\s,;/|&]+", re.sub(r" ?[-–] ?| to ", "-", text.lower())):
        ends = [
            next(
                (i for i, day in enumerate(_DAY_NAMES) if len(end) > 1 and day.startswith(end)),
                None,
            )
            for end in word.replace(".", "").replace("weds", "wed").split("-", 1)
        ]
        first, last = ends[0], ends[-1]
        if first is not None and last is not None:
            days += [WEEKDAYS[(first + step) % 7] for step in range((last - first) % 7 + 1)]
        elif word not in ("", "and", "or", "any"):
            raise Unreadable(f"{quoted(word)} is not a weekday's name, such as mon or Monday")
    return tuple(dict.fromkeys(days))


def _name(text: str) -> str:
    if _ROUNDED_ID.fullmatch(text):
        raise Unreadable(f"a spreadsheet has rounded {quoted(text)}; format the column as text")
    return " ".join(text.split())


def reader_of(
    field: Column, heading: str, mapping: Mapping, orders: tuple[DateOrder, ...]
) -> Callable[[str], object]:
    """Reads a cell that is not empty. A default has no heading, and is on our own scales."""
    readers: dict[Holds, Callable[[str], object]] = {
        Holds.TEXT: _name,
        Holds.WORDS: lambda text: tuple(re.findall(r"[^\s,;]+", text)),
        **dict.fromkeys((Holds.CHOICE, Holds.FLAG), partial(_choice, field)),
        **dict.fromkeys((Holds.COUNT, Holds.NUMBER), partial(_amount, field)),
        Holds.MINUTES: partial(_minutes, bare_is_hours=counts_hours(heading)),
        Holds.DATE: partial(dates.read_date, orders=orders),
        Holds.TIME: dates.read_time,
        Holds.SPANS: partial(dates.read_spans, orders=orders),
        Holds.WEEKDAYS: _weekdays,
        Holds.URGENCY: partial(_urgency, heading=heading, mapping=mapping),
    }

    if field.name == "ready":
        readers[field.holds] = partial(_ready, field, mapping=mapping)

    def read(text: str) -> object:
        if text == UNCALCULATED:
            raise Unreadable("the formula has no saved result; open the workbook and save it")
        if _SHEET_ERROR.fullmatch(text):
            raise Unreadable(f"the cell holds the spreadsheet error {text}")
        if _GARBLED.search(text):
            cause = "lost a character in a conversion; correct it, or name the file's encoding"
            raise Unreadable(f"{quoted(text)} {cause}")
        return readers[field.holds]("00:00" if (field.name, text) == ("end", "24:00") else text)

    return read
