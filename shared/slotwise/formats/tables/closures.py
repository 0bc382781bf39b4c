"""Rows of leave and closures. One that names nobody closes everything, so that must be meant."""

from typing import Any

from slotwise.domain.filing import fingerprint
from slotwise.formats.tables.faults import quoted
from slotwise.formats.tables.table import Table
from slotwise.messages.mappings import TableMapping

_WHOSE = {"surgeon", "room"}


def check_columns(table: Table, mapping: TableMapping) -> None:
    is_said = _WHOSE & {*table.columns, *mapping.columns, *mapping.defaults}
    if table.unread and table.whole and not is_said:
        unread = ", ".join(quoted(table.headings[column]) for column in table.unread)
        cause = (
            f"no column says whose leave this is, so each row would close everything; if {unread}"
        )
        cause += " does, name it as `surgeon` or `room`, and if not, delete it"
        table.fault(table.header_row, "surgeon", cause, "columns")


def complete(table: Table, number: int, values: dict[str, Any]) -> None:
    if first := values.get("from"):
        values.setdefault("to", first)
        rest = fingerprint((values["to"], values.get("surgeon"), values.get("room")))
        values.setdefault("closure_id", f"{first}-{rest}")
    if _WHOSE & table.columns.keys() and not _WHOSE & values.keys():
        table.doubt(number, None, "this row names no surgeon and no room, so it closes everything")
