"""Puts the doubts about a file's records beside their rows."""

import datetime as dt
from collections import defaultdict
from collections.abc import Collection, Iterator

from slotwise.domain.catalogue import Catalogue
from slotwise.domain.doubts import Doubt, Doubts, closures_of_nobody
from slotwise.domain.records import Block, Case, Procedure, SurgeonDay
from slotwise.formats.tables.faults import Fault
from slotwise.formats.tables.reader import WaitingList
from slotwise.messages.mappings import TABLES, Kind

_ROWS_NAMED = 8


def doubts_about(
    files: WaitingList,
    today: dt.date,
    blocks: Collection[Block] = (),
    cases: Collection[Case] = (),
    procedures: Collection[Procedure] = (),
    overrun_risk: float | None = None,
) -> list[Fault]:
    """One for all the rows that share a doubt. The others are what a live list holds already."""
    all_blocks = {block.block_id: block for block in (*blocks, *files.blocks)}
    known = {case.case_id: case for case in cases}
    all_cases = known | {case.case_id: case for case in _as_listed(files, known, procedures)}
    doubts = Doubts()
    doubts.see(today, all_blocks, all_cases, overrun_risk)
    found: dict[tuple[Kind, Doubt], list[int | str]] = defaultdict(list)
    for case in files.cases:
        for doubt in doubts.of_case(all_cases[case.case_id], is_placed=bool(case.booked_block)):
            found["cases", doubt].append(files.rows.get(case.case_id, (case.case_id,))[0])
    times: list[Block | SurgeonDay] = [*files.blocks, *files.surgeon_days]
    for record, doubt in doubts.of_theatre_time(times, all_cases.values()):
        kind: Kind = "blocks" if isinstance(record, Block) else "surgeons"
        name = record.block_id if isinstance(record, Block) else str(record.date)
        found[kind, doubt].append(files.row_numbers.get(record, name))
    for closure, doubt in closures_of_nobody(
        files.closures, all_blocks.values(), all_cases.values()
    ):
        found["closures", doubt].append(files.row_numbers.get(closure, closure.closure_id))
    shared = [_fault(files, kind, doubt, places) for (kind, doubt), places in found.items()]
    return [*(doubt for table in files.tables.values() for doubt in table.doubts), *shared]


def _as_listed(
    files: WaitingList, known: dict[str, Case], procedures: Collection[Procedure]
) -> Iterator[Case]:
    """With what a missing column leaves as it is, and what the catalogue gives."""
    table, catalogue = files.tables.get("cases"), Catalogue([*procedures, *files.procedures])
    names = ("surgeon", "specialty", "minutes", "procedure")
    unsaid = [name for name in names if table and name not in table.columns]
    for case in files.cases:
        old = known.get(case.case_id)
        fields = {name: getattr(old, name) for name in unsaid if old and getattr(old, name)}
        usual = catalogue.find(fields.get("procedure", case.procedure))
        if usual and not (case.minutes or fields.get("minutes")):
            fields["minutes"] = usual.minutes
        yield case.model_copy(update=fields) if fields else case


def _fault(files: WaitingList, kind: Kind, doubt: Doubt, places: list[int | str]) -> Fault:
    """A record that came from no row is named by its id."""
    table, (first, *others) = files.tables.get(kind), places
    also = ", ".join(map(str, others[:_ROWS_NAMED]))
    if len(others) > _ROWS_NAMED:
        also += f" and {len(others) - _ROWS_NAMED:,} more"
    if table and isinstance(first, int):
        also = also and f" (also row{'s' * (len(others) > 1)} {also})"
        return Fault(table.file, first, table.heading(doubt.field), doubt.text + also)
    also = also and f" (also {also})"
    return Fault(f"{TABLES[kind].noun} {first}", None, None, doubt.text + also)
