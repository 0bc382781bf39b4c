"""What a site says once about its spreadsheets, so that nothing has to be guessed."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.domain.values import Record, Urgency

Kind = Literal["cases", "blocks", "surgeons"]
DateOrder = Literal["dmy", "mdy", "ymd"]
UrgencyScale = Literal["3-highest", "1-highest", "nhs"]

# Spreadsheets often give a booking by its date and room, and a block by its end.
FIELDS: dict[Kind, tuple[str, ...]] = {
    "cases": (*Case.model_fields, "booked_date", "booked_room"),
    "blocks": (*Block.model_fields, "end"),
    "surgeons": tuple(SurgeonDay.model_fields),
}

_Text = Annotated[str, Field(max_length=256)]


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("must be an encoding, such as utf-8 or cp1250") from None
    return name


Encoding = Annotated[_Text, AfterValidator(_known_encoding)]


class TableMapping(Record):
    sheet: _Text | None = Field(None, description="Which sheet of a workbook to read.")
    columns: dict[str, _Text | None] = Field(
        {}, description="Each field's heading. Null or an empty heading leaves the field unread."
    )
    defaults: dict[str, _Text | bool | int] = Field(
        {}, description="For an empty cell or a missing column, written as in a cell."
    )


class Mapping(Record):
    version: Literal[1] = 1
    date_order: DateOrder | None = Field(None, description="For dates such as 03/04/2027.")
    urgency_scale: UrgencyScale | None = Field(None, description="What bare numbers mean.")
    urgency_labels: dict[_Text, Urgency] = Field({}, max_length=100)
    encoding: Encoding | None = None
    cases: TableMapping = TableMapping()
    blocks: TableMapping = TableMapping()
    surgeons: TableMapping = TableMapping()

    @model_validator(mode="after")
    def _names_our_fields(self) -> Self:
        for kind, fields in FIELDS.items():
            for field in (*self.of(kind).columns, *self.of(kind).defaults):
                if field not in fields:
                    raise ValueError(
                        f"{kind} have no field `{field[:40]}`; they have {', '.join(fields)}"
                    )
        return self

    def of(self, kind: Kind) -> TableMapping:
        return {"cases": self.cases, "blocks": self.blocks, "surgeons": self.surgeons}[kind]
