"""The rules compare names exactly, so "ENT" and "ent" must become one specialty."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from slotwise.domain.names import name_key
from slotwise.domain.records import Block, Case, SurgeonDay
from slotwise.formats.tables.table import Table

_NAMES = {"surgeon": "surgeon", "specialty": "specialty", "room": "room", "booked_room": "room"}
_IDS = {"case_id": "case_id", "after": "case_id"}
_IDS |= {"block_id": "block_id", "booked_block": "block_id"}


class Spellings:
    """What a list holds to the letter stays so, or its own export would not import unchanged."""

    def __init__(
        self, blocks: Iterable[Block], cases: Iterable[Case], days: Iterable[SurgeonDay]
    ) -> None:
        self._key = lru_cache(maxsize=4096)(name_key)
        self._usual: dict[tuple[str, str], str] = {}
        self._cases = {case.case_id: case for case in cases}
        self._days = {(day.surgeon, day.date) for day in days}
        self._blocks = {block.block_id: block for block in blocks}
        self._of_blocks: set[tuple[str, str]] = set()
        # A block's spelling comes first, as it decides where a case can go.
        for record in (*self._blocks.values(), *self._cases.values()):
            for name in ("surgeon", "specialty", "room"):
                if text := getattr(record, name, None):
                    self._usual.setdefault((name, self._key(text)), text)
                    if isinstance(record, Block):
                        self._of_blocks.add((name, text))
        for surgeon, _ in sorted(self._days):
            self._usual.setdefault(("surgeon", self._key(surgeon)), surgeon)

    def respell(self, table: Table, row: list[str], values: dict[str, Any]) -> None:
        for field, name in _IDS.items():
            known = self._cases if name == "case_id" else self._blocks
            if field in values and (written := table.cell(row, field)) in known:
                values[field] = written
        old = self._cases.get(values.get("case_id", ""))
        for field, name in _NAMES.items():
            if text := values.get(field):
                written = table.cell(row, field)
                if (
                    (name, written) in self._of_blocks
                    or written == getattr(old, field, None)
                    or (table.kind == "surgeons" and (written, values.get("date")) in self._days)
                ):
                    values[field] = written
                else:
                    values[field] = self._usual.setdefault((name, self._key(text)), text)
