"""Reads a theatre's log. A row that cannot be believed is listed and left out."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

from pydantic import ValidationError

from slotwise.domain.errors import causes
from slotwise.domain.estimates import PastCase
from slotwise.domain.values import DAY, DAY_MINUTES, MAX_NAME_LENGTH
from slotwise.formats.tables import dates
from slotwise.formats.tables.faults import Fault, TableError, Unreadable, quoted
from slotwise.formats.tables.table import Source, Table, open_table, values_of
from slotwise.messages.mappings import COLUMNS, DateOrder, Mapping
from slotwise.planning.lengths.sifting import absurd

# Only a back-test reads these.
_OF_BOOKING = ("room", "booked_start", "listed", "due", "urgency")
_CLOCKS = (("wheels_in", "wheels_out"), ("started", "ended"))
_MOMENTS = ("wheels_in", "wheels_out", "started", "ended", "booked_start")
# Between bare times of day, a longer night is more likely the two the wrong way round.
_LONGEST_NIGHT = dt.timedelta(hours=16)
_MINUTE = dt.timedelta(minutes=1)
_SERIAL = re.compile(r"[3-7]\d{4}([.,]\d+)")
_SECONDS = re.compile(r"(\d:\d\d):\d\d(?:[.,]\d+)?")


class Logged(NamedTuple):
    row: int
    case: PastCase
    # Local, where the log has both a date and a time.
    began: dt.datetime | None
    # By name, those of the columns about its booking that it has.
    booking: dict[str, Any]


@dataclass
class Log:
    table: Table
    operations: list[Logged] = field(default_factory=list)
    left_out: list[Fault] = field(default_factory=list)

    @property
    def cases(self) -> list[PastCase]:
        return [each.case for each in self.operations]

    def keyed(self) -> Iterator[tuple[str, PastCase]]:
        """Oldest first. An operation has the same key in any file, so none is imported twice."""
        repeats: Counter[str] = Counter()
        for case in sorted(self.cases, key=lambda case: case.date or dt.date.min):
            repeats[text := case.model_dump_json(exclude_none=True)] += 1
            yield blake2b(f"{text}{repeats[text]}".encode(), digest_size=8).hexdigest(), case


def read_log(source: Source, mapping: Mapping, *, with_booking: bool = False) -> Log:
    """Raises `TableError` if the file as a whole cannot be read, or raises a question."""
    if not with_booking:
        unread = mapping.history.columns | dict.fromkeys(_OF_BOOKING)
        own = mapping.history.model_copy(update={"columns": unread})
        mapping = mapping.model_copy(update={"history": own})
    table = open_table(source, "history", mapping, keep_patient=True)
    _choose_lengths(table)
    if fatal := [f for f in table.faults if f.ask or f.row in (None, table.header_row)]:
        raise TableError(fatal)
    if table.rows and not table.columns.keys() & {"procedure", "code", "name"}:
        text = "no column is read as the procedure, so the estimates will be poor; name it"
        table.note(None, None, f"{text} (--column history.procedure=HEADING, or in the mapping)")
    log = Log(table, left_out=table.faults[:])
    table.faults.clear()
    dated = [n for n in table.columns if n in _MOMENTS or n in ("date", "listed", "due")]
    written = {table.cell(row, name) for _, row in table.rows for name in dated}
    orders = (mapping.date_order,) if mapping.date_order else dates.possible_orders(written)
    if len(orders) == 1:
        mapping = mapping.model_copy(update={"date_order": orders[0]})
    for (number, _), values, is_sound in values_of(table, mapping):
        if is_sound and (logged := _operation(table, number, values, orders)):
            log.operations.append(logged)
        if questions := [fault for fault in table.faults if fault.ask or fault.row is None]:
            raise TableError(questions)
        log.left_out += table.faults[:1]
        table.faults.clear()
    for at, cause in sorted(absurd(log.cases).items(), reverse=True):
        log.left_out.append(Fault(table.file, log.operations.pop(at).row, None, cause))
    log.left_out.sort(key=lambda fault: fault.row or 0)
    return log


def _choose_lengths(table: Table) -> None:
    """Time in the room is what fills a block, so the vaguer columns serve only in its place."""
    columns, (wheels, knife) = table.columns, _CLOCKS
    sources: list[Collection[str]] = [("actual_minutes", *wheels), ("duration",), knife]
    has = ["actual_minutes" in columns or {*wheels} <= columns.keys(), "duration" in columns]
    has.append({*knife} <= columns.keys())
    if not any(has):
        if table.headings:
            listing = ", ".join(quoted(heading) for heading in table.headings[:30] if heading)
            cause = f"there is no such column among {listing}, nor are there wheels in and out"
            advice = "name it (--column history.actual_minutes=HEADING, or in the mapping)"
            table.fault(table.header_row, "actual_minutes", f"{cause}; {advice}", "columns")
        return
    if has[0] and "duration" in columns:
        table.note(None, "duration", "not read, as it could be planned or actual; rename it")
        del columns["duration"]
    elif not has[0]:
        used = " to ".join(quoted(table.heading(name) or "") for name in sources[has.index(True)])
        table.note(None, None, f"{used} is taken as the actual time in the room")


def _moment(text: str, orders: tuple[DateOrder, ...]) -> dt.datetime | dt.time:
    if found := _SERIAL.fullmatch(text):
        time = dt.timedelta(minutes=round(float(found[1].replace(",", ".")) * DAY_MINUTES))
        return dt.datetime.combine(dates.read_date(text, orders), dt.time()) + time
    if "-" in text and ":" in text:
        with suppress(ValueError):
            dates.read_date(text, orders)
            return dt.datetime.fromisoformat(text).replace(second=0, microsecond=0)
    text = _SECONDS.sub(r"\1", text)
    if dates.has_time(text):
        return dt.datetime.combine(dates.read_date(text, orders), dates.read_time(text))
    with suppress(Unreadable):
        return dates.read_time("00:00" if text == "24:00" else text)
    # A workbook shows midnight as its date alone.
    with suppress(Unreadable):
        return dt.datetime.combine(dates.read_date(text, orders), dt.time())
    raise Unreadable(f"{quoted(text)} is not a time, such as 08:30 or 2027-01-31 08:30")


def _between(began: dt.datetime | dt.time, ended: dt.datetime | dt.time) -> int:
    if isinstance(began, dt.datetime) and isinstance(ended, dt.datetime):
        if not (began.tzinfo and ended.tzinfo):
            began, ended = began.replace(tzinfo=None), ended.replace(tzinfo=None)
        return (ended - began) // _MINUTE
    first, last = (dt.timedelta(hours=at.hour, minutes=at.minute) for at in (began, ended))
    is_overnight = last < first and last + DAY - first <= _LONGEST_NIGHT
    return (last + DAY * is_overnight - first) // _MINUTE


def _operation(
    table: Table, number: int, values: dict[str, Any], orders: tuple[DateOrder, ...]
) -> Logged | None:
    clock = next((pair for pair in _CLOCKS if {*pair} <= table.columns.keys()), _CLOCKS[0])
    for name in values.keys() & {*clock, "booked_start"}:
        try:
            values[name] = _moment(values[name], orders)
        except Unreadable as error:
            table.fault(number, name, str(error), error.ask)
            return None
    began, ended = map(values.get, clock)
    column = next((name for name in ("actual_minutes", "duration") if name in values), clock[1])
    if column != clock[1]:
        actual = values[column]
    elif began is not None and ended is not None:
        actual = _between(began, ended)
    else:
        table.fault(number, None, "it has no actual length")
        return None
    if not 0 < actual <= DAY_MINUTES:
        table.fault(number, column, f"it cannot have taken {actual:,} minutes")
        return None

    date = values.get("date") or (began.date() if isinstance(began, dt.datetime) else None)
    if isinstance(began, dt.time):
        began = dt.datetime.combine(date, began) if date else None
    names = [
        values[n][:MAX_NAME_LENGTH].strip() for n in ("code", "procedure", "name") if n in values
    ]
    try:
        case = PastCase(
            **dict(zip(("procedure", "name"), names, strict=False)),
            surgeon=values.get("surgeon"),
            specialty=values.get("specialty"),
            date=date,
            # An emergency is often logged as planned for no time at all.
            minutes=values.get("minutes") or None,
            actual_minutes=actual,
        )
    except ValidationError as error:
        name, cause = next(iter(causes(error)))
        table.fault(number, name if name in COLUMNS["history"] else None, cause)
        return None
    booking = {name: values[name] for name in _OF_BOOKING if name in values}
    return Logged(number, case, began and began.replace(tzinfo=None), booking)
