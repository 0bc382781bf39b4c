"""The kinds of value that records are made of, each with its limits."""

import datetime as dt
import re
from contextlib import suppress
from enum import Enum
from itertools import starmap
from operator import itemgetter, le
from typing import Annotated, Any, Literal, NamedTuple, get_args

import orjson
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)

# Wide enough for any list, and narrow enough that adding a target or a horizon cannot overflow.
FIRST_YEAR, LAST_YEAR = 1900, 2200
LIST_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_UNAVAILABLE_SPANS = 400
MAX_NAME_LENGTH = 128
MAX_NEEDS = 20
MAX_STAY_DAYS = 365
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
DAY = dt.timedelta(days=1)
DAY_MINUTES = 1440

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_ISO_SPANS = re.compile(rf"(?:{_ISO_DATE.pattern}(?:/{_ISO_DATE.pattern})? )+", re.ASCII)
_CLOCK_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", re.ASCII)
_RESOURCE = r"\w[\w.&-]{0,63}"
_NEED = re.compile(rf"({_RESOURCE})(?::([0-9]{{1,3}})[dD](?:\+([0-9]{{1,3}}))?)?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")

_Spans = tuple[tuple[dt.date, dt.date], ...]


class Record(BaseModel):
    """An immutable value. Unknown fields are refused, so a typo or a name is never stored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, serialize_by_alias=True
    )


class Holds(Enum):
    """Decides how a cell is read and which control a form has. A plain type needs no marking."""

    TEXT = "Text"
    WORDS = "Words, apart by spaces"
    CHOICE = "One of"
    FLAG = "1 or 0, yes or no"
    COUNT = "A whole number"
    NUMBER = "A number"
    MINUTES = "`90`, `1:30`, `1h30`, `1.5 h`"
    DATE = "A date"
    TIME = "`08:30`, `0830`, `8:30 am`"
    SPANS = "`2027-01-04 2027-01-11/2027-01-15`, or `4 Jan 2027 to 8 Jan 2027`"
    WEEKDAYS = "`mon tue`, `Mon-Wed`"
    URGENCY = "A label, or a number on a known scale"
    BY_URGENCY = "A number for each urgency"


def _name(text: str) -> str:
    if text != text.strip() or _CONTROL.search(text):
        raise ValueError("must not hold control characters, nor begin or end with a space")
    return text


def _check_year(day: dt.date) -> None:
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise ValueError(f"the year must be from {FIRST_YEAR} to {LAST_YEAR}")


def parse_date(value: object) -> dt.date:
    if isinstance(value, str) and _ISO_DATE.fullmatch(value):
        value = dt.date.fromisoformat(value)
    if not isinstance(value, dt.date) or isinstance(value, dt.datetime):
        raise ValueError("must be a date such as 2027-01-31")
    _check_year(value)
    return value


def parse_instant(value: object) -> dt.datetime:
    if isinstance(value, str):
        try:
            value = dt.datetime.fromisoformat(value.upper())
        except ValueError:
            value = None
    if not isinstance(value, dt.datetime) or value.tzinfo is None:
        raise ValueError("must be a time with its offset, such as 2027-01-31T08:00:00Z")
    _check_year(value)
    return value.astimezone(dt.UTC)


def _clock_time(value: object) -> dt.time:
    if isinstance(value, dt.time) and value.tzinfo is None:
        value = value.isoformat()
    if isinstance(value, str) and (match := _CLOCK_TIME.fullmatch(value)):
        return dt.time(int(match[1]), int(match[2]))
    raise ValueError("must be a time of day such as 08:30")


def _span(value: object) -> tuple[dt.date, dt.date]:
    if isinstance(value, str):
        value = tuple(value.split("/", 1))
    ends = value if isinstance(value, tuple) else (value,)
    try:
        first, last = parse_date(ends[0]), parse_date(ends[-1])
    except ValueError:
        raise ValueError("must be a date or a range, such as 2027-01-04/2027-01-08") from None
    if last < first:
        raise ValueError("the range ends before it begins")
    return first, last


def format_span(span: tuple[dt.date, dt.date]) -> str:
    first, last = span
    return first.isoformat() if first == last else f"{first}/{last}"


def merge_spans(spans: _Spans) -> _Spans:
    """The same days as sorted ranges that neither overlap nor touch."""
    merged: list[tuple[dt.date, dt.date]] = []
    for span in sorted(spans, key=itemgetter(0)):
        if merged and span[0] - merged[-1][1] <= DAY:
            merged[-1] = (merged[-1][0], max(span[1], merged[-1][1]))
        else:
            merged.append(span)
    return tuple(merged)


def _read_spans(value: Any, one_by_one: ValidatorFunctionWrapHandler) -> _Spans:
    """A batch may hold 400,000, so sound text is read all at once. Else each is asked its fault."""
    if type(value) is list and 1 < len(value) <= MAX_UNAVAILABLE_SPANS:
        with suppress(TypeError, ValueError):
            text, date = " ".join(value) + " ", dt.date.fromisoformat
            if _ISO_SPANS.fullmatch(text) and text.count(" ") == len(value):
                spans = tuple(
                    [
                        (date(each[:10]), date(each[11:])) if "/" in each else (date(each),) * 2
                        for each in sorted(value)
                    ]
                )
                merged = merge_spans(spans)
                _check_year(merged[0][0])
                _check_year(merged[-1][1])
                if all(starmap(le, spans)):
                    return merged
    return merge_spans(one_by_one(_none_as_empty(value)))


def _write_spans(spans: _Spans) -> tuple[str, ...]:
    """As `format_span`, but orjson writes dates three times as fast as Python does."""
    ends = orjson.loads(orjson.dumps(spans)) if spans else ()
    return tuple([first if first == last else f"{first}/{last}" for first, last in ends])


WeekdayName = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[WeekdayName, ...] = get_args(WeekdayName)
FULL_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _weekday(value: object) -> str:
    if isinstance(value, str) and len(value) >= 2:
        for short, full in zip(WEEKDAYS, FULL_WEEKDAYS, strict=True):
            if full.startswith(value.lower()):
                return short
    # Numbers are refused: some systems count from Sunday and some from Monday.
    raise ValueError("must be a weekday's name, such as mon or Monday")


class Need(NamedTuple):
    """One unit of a resource, for `days` dates from `offset` days after the operation's.

    With no days, it is needed while the operation runs.
    """

    resource: str
    days: int = 0
    offset: int = 0

    @property
    def is_none(self) -> bool:
        """Says that nothing is needed, where no needs at all would mean the usual ones."""
        return not self.days and self.resource.casefold() == "none"

    def __str__(self) -> str:
        stay = f":{self.days}d" if self.days else ""
        return f"{self.resource}{stay}{f'+{self.offset}' if self.offset else ''}"


def parse_need(value: object) -> Need:
    text = str(value) if isinstance(value, str | Need) else ""
    if not (match := _NEED.fullmatch(text)):
        raise ValueError(f"{text[:40]!r} is not a need such as robot, ward:3d or ward:4d+1")
    need = Need(match[1], int(match[2] or 0), int(match[3] or 0))
    if match[2] and not (need.days and need.days + need.offset <= MAX_STAY_DAYS):
        raise ValueError(f"{text!r}: a stay lasts at least a day, and ends within {MAX_STAY_DAYS}")
    return need


def _resource_name(text: str) -> str:
    if not re.fullmatch(_RESOURCE, text):
        raise ValueError("must be one word of up to 64 letters, digits, - . _ or &, such as ward-7")
    return text


def _none_as_empty(value: object) -> object:
    return () if value is None else value


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_name)]
ListId = Annotated[str, Field(pattern=LIST_ID_PATTERN)]
Date = Annotated[dt.date, BeforeValidator(parse_date)]
Instant = Annotated[dt.datetime, BeforeValidator(parse_instant)]
ClockTime = Annotated[
    dt.time,
    Holds.TIME,
    PlainValidator(_clock_time),
    PlainSerializer(lambda time: time.strftime("%H:%M"), when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["08:30"]}),
]
Span = Annotated[
    tuple[dt.date, dt.date],
    PlainValidator(_span),
    PlainSerializer(format_span),
    WithJsonSchema({"type": "string", "examples": ["2027-01-04", "2027-01-04/2027-01-08"]}),
]
Spans = Annotated[
    tuple[Span, ...],
    Holds.SPANS,
    Field(max_length=MAX_UNAVAILABLE_SPANS),
    WrapValidator(_read_spans),
    PlainSerializer(_write_spans),
]
Weekdays = Annotated[
    tuple[Annotated[WeekdayName, BeforeValidator(_weekday)], ...],
    Holds.WEEKDAYS,
    Field(max_length=7),
    BeforeValidator(_none_as_empty),
]
ResourceName = Annotated[str, AfterValidator(_resource_name)]
_WrittenNeed = Annotated[
    Need,
    PlainValidator(parse_need),
    PlainSerializer(str),
    WithJsonSchema({"type": "string", "examples": ["robot", "ward:3d", "ward:4d+1"]}),
]
Needs = Annotated[
    tuple[_WrittenNeed, ...], Field(max_length=MAX_NEEDS), BeforeValidator(_none_as_empty)
]
Urgency = Annotated[
    int, Holds.URGENCY, Field(strict=True, ge=1, le=3, description="3 is the most urgent.")
]
Count = Annotated[int, Field(strict=True, ge=0)]
Flag = Annotated[Count, Holds.FLAG, Field(le=1)]
Minutes = Annotated[Count, Holds.MINUTES]
CaseMinutes = Annotated[int, Holds.MINUTES, Field(strict=True, ge=1, le=1440)]
