"""A row's needs, put together from its columns for needs, bed, length of stay and equipment."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from slotwise.domain.values import MAX_STAY_DAYS, Need
from slotwise.formats.tables.faults import Unreadable, quoted
from slotwise.formats.tables.headings import key
from slotwise.formats.tables.resource_names import ResourceNames
from slotwise.formats.tables.table import Table

T = TypeVar("T")

NEED_COLUMNS = ("needs", "bed", "stay", "equipment")
_NOTHING = {"none", "nil", "no", "n", "false", "0", "notrequired", "notneeded", "nonerequired"}
_DAY_CASE = {"daycase", "dc", "day", "daysurgery", "sameday", "ambulatory", "outpatient", "nobed"}
_ANY_BED = {"yes", "y", "true", "inpatient", "ip", "overnight"}
_DAYS = r"(\d{1,3}(?:[.,]\d{1,2})?) ?(?:nights?|days?|[nd])"
_STAY = re.compile(rf"{_DAYS}?", re.IGNORECASE)
_DAYS_IN_BED = re.compile(rf"\(?\b{_DAYS}\b\)?(?: (?:in|on)\b)?", re.IGNORECASE)
_STEPS = re.compile(r"[,;+>→]|\b(?:and )?then\b", re.IGNORECASE)
_NOT_DAYS = re.compile(r"hour|hrs|week|\(h\)", re.IGNORECASE)


class NeedsReader:
    """Beds and equipment are decided apart, so that naming a bed does not drop the usual robot."""

    def __init__(self, table: Table, names: ResourceNames) -> None:
        self._table, self._names = table, names
        self._listed = cache(self._list)
        self._assumed: list[int] = []
        columns = table.columns.keys()
        self._gives_beds = bool(columns & {"needs", "bed", "stay"})
        self._gives_equipment = bool(columns & {"needs", "equipment"})

    def take(
        self, number: int, values: dict[str, Any], usual: Sequence[Need], own: Sequence[Need]
    ) -> bool:
        """Leaves `needs` among the values, unless they are the usual ones. False on a fault.

        An empty cell means what is `usual`. Without a column, the record keeps its `own`.
        """
        cells = {name: values.pop(name) for name in NEED_COLUMNS if name in values}
        if not (cells or own):
            return True
        faults = []

        def read(name: str, reader: Callable[[Any], T]) -> T | None:
            try:
                return reader(cells[name]) if name in cells else None
            except Unreadable as error:
                faults.append(name)
                self._table.fault(number, name, str(error))
                return None

        # What the list holds already must read again, even if it names an unknown resource.
        repeats = own and cells.get("needs") == tuple(map(str, own))
        listed = own if repeats else read("needs", lambda words: self._listed(" ".join(words)))
        beds = _stays(usual if self._gives_beds else own or usual)
        equipment = _others(usual if self._gives_equipment else own or usual)
        if listed is not None:
            beds, equipment = _stays(listed), _others(listed)
        days = read("stay", self._days)
        if (named := read("bed", lambda text: self._beds(number, text, days, beds))) is not None:
            beds = _joined(beds if listed else [], named)
        elif days is not None and "bed" not in cells and not (listed and beds):
            beds = read("stay", lambda _: self._lasting(days, beds)) or []
        if (named := read("equipment", self._listed)) is not None:
            equipment = _joined(equipment if listed else [], named)

        needs = [*equipment, *beds]
        if listed and sorted(needs) == sorted(listed):
            values["needs"] = tuple(listed)
        elif own and sorted(needs) == sorted(n for n in own if not n.is_none):
            values["needs"] = tuple(own)
        elif sorted(needs) != sorted(usual) or listed == []:
            values["needs"] = tuple(needs or [Need("none")])
        return not faults

    def finish(self) -> None:
        if rows := self._assumed:
            others = f", here and in {len(rows) - 1} more" if len(rows) > 1 else ""
            text = f"with no length of stay the bed is held for one day{others}"
            self._table.note(rows[0], "bed", text)

    def _list(self, text: str) -> list[Need]:
        return [] if key(text) in _NOTHING else self._names.needs_in(text)

    def _days(self, text: str) -> int:
        if _NOT_DAYS.search(self._table.heading("stay") or ""):
            raise Unreadable("a stay must be given in days or nights")
        if key(text) in _NOTHING | _DAY_CASE | {"overnight"}:
            return int(key(text) == "overnight")
        if not (found := _STAY.fullmatch(text)):
            raise Unreadable(f"{quoted(text)} is not a number of days or nights")
        return _whole(found[1])

    def _ward(self) -> str | None:
        return self._names.find("ward") or self._names.find("bed") or self._names.find("inpatient")

    def _lasting(self, days: int, usual: Sequence[Need]) -> list[Need]:
        """The usual beds, or else the ward, cut or drawn out to this many days."""
        kept = [n._replace(days=min(n.days, days - n.offset)) for n in usual if n.offset < days]
        if kept:
            last = max(need.offset for need in kept)
            return [n._replace(days=days - last) if n.offset == last else n for n in kept]
        return [Need(ward, days)] if days and (ward := self._ward()) else []

    def _beds(self, number: int, text: str, days: int | None, usual: Sequence[Need]) -> list[Need]:
        if ":" in text:
            if others := _others(needs := self._listed(text)):
                raise Unreadable(f"give the days in {others[0]}, as in {others[0]}:2d")
            return needs
        if key(text) in _NOTHING | _DAY_CASE:
            # Some systems count a day case's stay as one day.
            if (days or 0) > int("night" not in key(self._table.heading("stay") or "")):
                raise Unreadable(f"{quoted(text)} needs no bed, but the stay is given as {days}")
            return [Need(name, 1)] if (name := self._names.find(text)) else []
        steps = [self._step(part) for part in _STEPS.split(text) if key(part)]
        if len(steps) == 1 and steps[0][1] is None:
            first = min(usual, key=lambda need: need.offset, default=None)
            if first and (first.resource == steps[0][0] or key(text) in _ANY_BED):
                return list(usual) if days is None else self._lasting(max(days, 1), usual)
            if days is None and first:
                days = max(need.offset + need.days for need in usual)
            elif days is None:
                self._assumed.append(number)
            days = days or 1
        needs, offset = [], 0
        for position, (name, length) in enumerate(steps, start=1):
            if length is None and position == len(steps) and days:
                length = days - offset
            if not length or length < 0 or offset + length > MAX_STAY_DAYS:
                raise Unreadable(
                    f"{quoted(text)} must say how long each bed is needed, as in "
                    "'ICU 1 night, ward 4 nights'"
                )
            needs.append(Need(name, length, offset))
            offset += length
        return needs

    def _step(self, text: str) -> tuple[str, int | None]:
        """A kind of bed, and the days in it if they are written beside it."""
        if name := self._names.find(text.strip()):
            return name, None
        found = _DAYS_IN_BED.search(text)
        written = _DAYS_IN_BED.sub("", text, count=1).strip(" -–")
        is_any = not written or key(written) in _ANY_BED
        if not (name := self._ward() if is_any else self._names.find(written)):
            raise self._names.unknown("ward" if is_any else written)
        return name, _whole(found[1]) if found else None


def _whole(days: str) -> int:
    """Part of a day takes the bed for that date."""
    if (whole := math.ceil(float(days.replace(",", ".")))) > MAX_STAY_DAYS:
        raise Unreadable(f"a stay of {days} is longer than {MAX_STAY_DAYS} days")
    return whole


def _stays(needs: Sequence[Need]) -> list[Need]:
    return [need for need in needs if need.days]


def _others(needs: Sequence[Need]) -> list[Need]:
    return [need for need in needs if not (need.days or need.is_none)]


def _joined(first: Sequence[Need], second: Sequence[Need]) -> list[Need]:
    """What two columns both name is needed once."""
    named = {need.resource for need in first}
    return [*first, *(need for need in second if need.resource not in named)]
