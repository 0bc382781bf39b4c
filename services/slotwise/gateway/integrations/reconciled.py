"""How an import's report shows a file of cases against the list."""

import datetime as dt
from typing import Any, Self

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from slotwise.domain.entry import Outcome, WithdrawalReason
from slotwise.domain.filing import FLAG_TEXTS, Flag, Query, fingerprint
from slotwise.domain.records import Case
from slotwise.formats.tables.merging import Difference
from slotwise.formats.tables.reconciling import Reconciliation, Unsettled
from slotwise.runtime.horizon import Horizon

MAX_SHOWN = 2000


class ValueView(BaseModel):
    field: str
    old: Any
    new: Any
    edited: bool = Field(description="The old value was, or may have been, set on the list.")
    taken: bool = Field(description="Whether the import gives the case the new value.")


class ChangedCase(BaseModel):
    case_id: str
    row: int
    values: list[ValueView]


class OpenCase(BaseModel):
    case_id: str
    row: int | None
    says: Flag
    urgency: int
    surgeon: str | None
    booked: dt.date | None
    offered: dt.date | None
    was_filed: bool = Field(description="Whether an earlier import is known to have had it.")
    kept_before: bool


class ClosedRow(BaseModel):
    case_id: str
    row: int
    outcome: Outcome
    on: dt.date
    assumed: bool
    reason: WithdrawalReason | None


class LookalikeRow(BaseModel):
    case_id: str
    row: int
    listed_as: str


class Reconciled(BaseModel):
    """Each kind shows at most 2,000 cases, and `counts` has how many there are."""

    changed: list[ChangedCase]
    missing: list[OpenCase] = Field(description="Open cases that the file lacks.")
    removed: list[OpenCase] = Field(description="Open cases that the file says have left.")
    closed: list[ClosedRow] = Field(description="Closed cases that the file has as waiting.")
    lookalikes: list[LookalikeRow] = Field(description="New ids much like a missing case's.")
    counts: dict[str, int]
    partial: bool = Field(description="The file is not taken for the whole list.")

    @classmethod
    def of(cls, found: Reconciliation, horizon: Horizon) -> Self:
        # Edits come first, as they most need a person's eye.
        changed = sorted(
            found.changed, key=lambda c: (not any(d.edited for d in c.differences), c.row)
        )
        return cls(
            changed=[
                ChangedCase(case_id=case_id, row=row, values=[*map(_value, differences)])
                for case_id, row, differences in changed[:MAX_SHOWN]
            ],
            missing=[_open(each, horizon) for each in found.missing[:MAX_SHOWN]],
            removed=[_open(each, horizon) for each in found.removed[:MAX_SHOWN]],
            closed=[
                ClosedRow(
                    case_id=closed.case.case_id,
                    row=row,
                    outcome=closed.outcome,
                    on=closed.on,
                    assumed=closed.is_assumed,
                    reason=closed.reason,
                )
                for row, closed in found.closed[:MAX_SHOWN]
            ],
            lookalikes=[LookalikeRow(**each._asdict()) for each in found.lookalikes[:MAX_SHOWN]],
            counts={name: len(part) for name, part in vars(found).items() if name != "is_partial"},
            partial=found.is_partial,
        )


def _value(difference: Difference) -> ValueView:
    def shown(value: Any) -> Any:
        if difference.field == "booked_block":
            return value and value[0] + (f" at {value[1]:%H:%M}" if value[1] else "")
        holder = Case.model_construct(**{difference.field: value})
        return to_jsonable_python(holder.model_dump(include={difference.field})[difference.field])

    values = {"old": shown(difference.old), "new": shown(difference.new)}
    return ValueView(**difference._asdict() | values)


def _open(unsettled: Unsettled, horizon: Horizon) -> OpenCase:
    entry, row, flag = unsettled
    checked = horizon.queries.get(entry.case_id, Query()).checked
    return OpenCase(
        case_id=entry.case_id,
        row=row,
        says=flag,
        urgency=entry.case.urgency,
        surgeon=entry.case.surgeon,
        booked=entry.booked_on,
        offered=entry.offer.place.date if entry.offer else None,
        was_filed=entry.case_id in horizon.filed,
        kept_before=fingerprint(FLAG_TEXTS[flag]) in checked,
    )
