"""What an event changed in a case, with the old and the new values."""

import datetime as dt
from zoneinfo import ZoneInfo

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.fields import columns_of, sentence_case
from slotwise.domain.records import Case
from slotwise.domain.values import EPOCH, Record

Value = bool | int | str | None

# These name another case or a person, which must not outlive that one's erasure here.
_WITHHELD = ("after", "patient")
_LABELS = {"due": "Due", "after": "Follows another case", "patient": "Patient’s key"}


class Change(Record):
    """Of a case's field, its `booking` or `offer`, its `guaranteed_by` or its `actual_minutes`."""

    field: str
    old: Value = None
    new: Value = None

    def __str__(self) -> str:
        column = columns_of(Case).get(self.field)
        label = _LABELS.get(self.field) or (column.label if column else sentence_case(self.field))
        old, new = (
            "none" if value is None else column.choices.get(value, value) if column else value
            for value in (self.old, self.new)
        )
        return f"{label}: {new}" if self.old is None else f"{label}: {old} → {new}"


def of_record(old: Entry | None, new: Entry) -> list[Change]:
    """With no `old`, all that the case was listed with."""
    # A learnt length comes by nobody's action, and must not be put down to the next who acts.
    was, now = old.case.as_given() if old else None, new.case.as_given()
    if was is None:
        fields = Case.model_fields.items()
        names = [name for name, field in fields if getattr(now, name) != field.default]
        names.remove("case_id")
    else:
        names = [name for name in Case.model_fields if getattr(was, name) != getattr(now, name)]
    before, after = _values(was, names), _values(now, names)
    changes = [Change(field=name, old=before.get(name), new=after[name]) for name in names]
    if old and old.guaranteed_by != new.guaranteed_by:
        first, last = (str(e.guaranteed_by) if e.guaranteed_by else None for e in (old, new))
        changes.append(Change(field="guaranteed_by", old=first, new=last))
    return changes


def _values(case: Case | None, names: list[str]) -> dict[str, Value]:
    values = case.model_dump(mode="json", include=set(names)) if case and names else {}
    for name, value in values.items():
        if name in _WITHHELD:
            values[name] = value and "(not kept here)"
        elif isinstance(value, list):
            values[name] = ", ".join(value) or None
    return values


def place_text(place: Placement | None, room: str | None, timezone: str) -> str | None:
    if place is None:
        return None
    when = str(place.date)
    if place.start_minute is not None:
        start = EPOCH + dt.timedelta(minutes=place.start_minute)
        when += f" {start.astimezone(ZoneInfo(timezone)):%H:%M}"
    return ", ".join(filter(None, (when, room, f"block {place.block_id}")))
