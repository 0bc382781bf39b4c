"""Which of a row's values replace a listed case's: those that the file itself has changed."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from slotwise.domain.entry import Entry
from slotwise.domain.filing import fingerprint
from slotwise.domain.records import Case, ListedCase
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import merge_spans
from slotwise.domain.vocabulary import Cause
from slotwise.formats.tables.needs import NEED_COLUMNS
from slotwise.formats.tables.table import Table

Side = Literal["file", "list"]
_BOOKING = ("booked_block", "booked_start")
_DEFAULTS = {name: info.default for name, info in Case.model_fields.items()}


class Difference(NamedTuple):
    field: str
    old: Any
    new: Any
    # Whether the list's value was, or may have been, set here since the last import.
    edited: bool
    taken: bool


class Merge:
    def __init__(self, table: Table, schedule: Schedule) -> None:
        self._table, self._schedule = table, schedule
        self._columns = table.columns.keys() | (
            {"needs"} if table.columns.keys() & {*NEED_COLUMNS} else set()
        )
        # An export repeats the list's edits, and must not pass for the hospital system's word.
        self._prefix = "export." if table.is_export else ""

    def _given(self, row: int) -> list[str]:
        """An empty cell clears its field. A default or a missing column leaves the field alone."""
        unsaid = {"case_id", *_BOOKING, *self._table.defaulted.get(row, ())}
        return [name for name in _DEFAULTS if name in self._columns and name not in unsaid]

    def said(self, case: Case, row: int) -> dict[str, str]:
        values = {name: getattr(case, name) for name in self._given(row) if name != "patient"}
        if self._columns & {"booked_block", "booked_date"}:
            values["booked_block"] = case.booked_block, case.booked_start
        # An empty cell says nothing of readiness, and so is not the same as "ready".
        if "ready" in values and "ready" not in case.model_fields_set:
            values["ready"] = None
        return {self._prefix + name: fingerprint(value) for name, value in values.items()}

    def differences(
        self, case: Case, entry: Entry, row: int, last: Mapping[str, str], sides: Mapping[str, Side]
    ) -> list[Difference]:
        old, found = entry.case.as_given(), []
        for name, new in self._unequal(case, old, row).items():
            before = last.get(self._prefix + name) or last.get(name)
            if before is None:
                # No import is on record, as on a list that an earlier release filled.
                edited = old.revision > 1 and _loses_something(name, getattr(old, name), new)
                taken = not edited
            else:
                taken = before != fingerprint(new)
                edited = not taken or before not in _as_it_may_have_come(old, name)
                if taken and edited and name == "unavailable" and sides.get(name) != "file":
                    new = merge_spans(old.unavailable + new)
                    if new == old.unavailable:
                        new, taken = case.unavailable, False
            taken = sides[name] == "file" if name in sides else taken
            found.append(Difference(name, getattr(old, name), new, edited, taken))
        if booking := self._booking(case, entry, last, sides.get("booked_block")):
            found.append(booking)
        return found

    def _unequal(self, case: Case, old: ListedCase, row: int) -> dict[str, Any]:
        # Saying nothing makes nobody fit for surgery, and is no change to what is usual.
        unsaid = {"ready", "listed", *old.usual} - case.model_fields_set
        if case.due is None and old.target_due is not None:
            unsaid.add("due")
        # The file may still have a number that has since been merged into another.
        if old.patient:
            unsaid.add("patient")
        values = {name: getattr(case, name) for name in self._given(row) if name not in unsaid}
        return {name: value for name, value in values.items() if value != getattr(old, name)}

    def _booking(
        self, case: Case, entry: Entry, last: Mapping[str, str], side: Side | None
    ) -> Difference | None:
        if case.booked_block is None:
            return None
        wanted, held = (case.booked_block, case.booked_start), None
        if place := entry.booked:
            minute = place.start_minute
            start = None if minute is None else self._schedule.settings.local(minute).time()
            held = place.block_id, start
            if wanted in (held, (place.block_id, None)):
                return None
        # The same file again must not undo a move that the patient has since agreed to.
        if wanted == (entry.case.booked_block, entry.case.booked_start):
            is_news = entry.place is None and entry.cause is Cause.LISTED
        else:
            is_news = last.get(f"{self._prefix}booked_block") != fingerprint(wanted)
        taken = side == "file" if side else is_news
        return Difference("booked_block", held, wanted, not is_news, taken)


def changes_of(differences: list[Difference]) -> dict[str, Any]:
    changes = {each.field: each.new for each in differences if each.taken}
    if "booked_block" in changes:
        changes |= dict(zip(_BOOKING, changes["booked_block"], strict=True))
    return changes


def _as_it_may_have_come(old: ListedCase, name: str) -> set[str]:
    """What the list filled in by itself came as an empty cell."""
    is_filled = name in ("listed", *old.usual) or (name == "due" and old.target_due is not None)
    forms = [
        getattr(old, name),
        *[_DEFAULTS[name]] * is_filled,
        *[None] * (name == "ready" and old.ready),
    ]
    return {fingerprint(form) for form in forms}


def _loses_something(name: str, old: Any, new: Any) -> bool:
    if name == "urgency":
        return bool(new < old)
    if name == "unavailable":
        return bool(merge_spans(old + new) != new)
    return bool(new == _DEFAULTS[name])
