"""Reads a case's file together with its present state, so that no text is of an older one."""

from collections.abc import Mapping
from typing import NamedTuple

from slotwise.domain.editions import load_record
from slotwise.domain.entry import ClosedCase, Entry
from slotwise.explaining import files
from slotwise.explaining.facts import Facts, gather
from slotwise.explaining.files import CaseFile, Grounds
from slotwise.runtime.horizon import HORIZON_FOLD, Clock, Head
from slotwise.runtime.ports import StateReader
from slotwise.runtime.tables import parse_row


class NotFound(LookupError):
    """The list or the case is unknown. The text says which."""


class Dossier(NamedTuple):
    file: CaseFile
    grounds: Mapping[int, Grounds]
    facts: Facts


def read_dossier(
    store: StateReader, list_id: str, case_id: str, *, allow_gaps: bool = False
) -> Dossier | None:
    """None while the file and the horizon disagree, as either may be the one behind.

    With `allow_gaps`, the present state is given with whichever reasons are known to be its own.
    """
    keys = ["head/", "clock/", f"case/{case_id}", f"closed/{case_id}"]
    head, clock, open_row, closed_row = store.get(HORIZON_FOLD, list_id, keys)
    if head is None or clock is None:
        raise NotFound(f"there is no list called {list_id}")
    file, is_open = files.read_file(store, list_id, case_id)
    outcome, assumed = None, False
    if open_row:
        entry = load_record(Entry, open_row)
        is_behind = not (file and is_open and file.entry == entry)
    elif closed := parse_row(ClosedCase, closed_row):
        # A case that closed long ago has no file, so only an open file shows a lag.
        entry, outcome = Entry(case=closed.case, booking=closed.booking), closed.outcome
        is_behind, assumed = is_open, closed.is_assumed
    else:
        raise NotFound("there is no such case on this list")

    if is_behind and not allow_gaps:
        return None
    if file is None or file.entry.case.serial != entry.case.serial:
        file = CaseFile(entry=entry)
    elif is_behind:
        file = file.caught_up_to(entry)
    if (grounds := files.read_grounds(store, list_id, file)) is None:
        return None
    today = load_record(Clock, clock).today
    timezone = load_record(Head, head).settings.timezone
    facts = gather(file, grounds, today=today, timezone=timezone, outcome=outcome, assumed=assumed)
    return Dossier(file, grounds, facts)
