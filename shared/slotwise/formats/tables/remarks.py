"""What is worth knowing about cases that were read without a fault."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from slotwise.domain.catalogue import Catalogue, key_of
from slotwise.domain.records import Case
from slotwise.formats.tables.faults import quoted
from slotwise.formats.tables.rows import Row
from slotwise.formats.tables.table import Table
from slotwise.messages.mappings import Mapping as FileMapping


def _cases(cases: Sequence[Case]) -> str:
    return f"{len(cases):,} case{'s' * (len(cases) > 1)}"


def note_unknown_procedures(
    table: Table, cases: Sequence[Case], rows: Mapping[str, Row], catalogue: Catalogue
) -> None:
    unknown = defaultdict(list)
    for case in cases:
        if case.procedure and not catalogue.find(case.procedure):
            unknown[key_of(case.procedure)].append(case)
    for named in unknown.values():
        untimed = sum(case.minutes is None for case in named)
        # A list without a catalogue has the procedure only as a label.
        if catalogue or untimed:
            text = (
                f"{quoted(named[0].procedure or '')} is not in the catalogue, so it gives no "
                f"minutes or needs to {_cases(named)}"
            )
            lacking = f"; {untimed} without minutes can go only in a block that counts cases"
            table.note(rows[named[0].case_id][0], "procedure", text + lacking * bool(untimed))


def note_unsaid_readiness(table: Table, cases: Sequence[Case], rows: Mapping[str, Row]) -> None:
    unsaid = [case for case in cases if "ready" not in case.model_fields_set]
    if unsaid and "ready" in table.columns:
        table.note(
            rows[unsaid[0].case_id][0],
            "ready",
            f"it is empty for {_cases(unsaid)}, taken to be ready for surgery; "
            "if empty means not ready, say so (--default ready=no, or in the mapping's defaults)",
            "ready_default",
        )


def note_bare_urgency(table: Table, mapping: FileMapping) -> None:
    """Under any heading but our own, the scale has been asked for already."""
    if mapping.urgency_scale or table.is_export or any(f.ask for f in table.faults):
        return
    bare = {"1", "3", "1.0", "3.0"} - mapping.urgency_labels.keys()
    if number := next((n for n, row in table.rows if table.cell(row, "urgency") in bare), None):
        table.doubt(
            number,
            "urgency",
            "3 is taken as the most urgent and 1 as routine, but most hospitals number the other "
            "way; say which this file means (--urgency-scale 3-highest or 1-highest)",
            "urgency_scale",
        )
