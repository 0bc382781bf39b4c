"""A waiting list and its mapping, read from files on disk."""

import datetime as dt
import json
import sys
import tomllib
from pathlib import Path

from pydantic import ValidationError

from slotwise.domain.errors import InputError, describe
from slotwise.formats.tables.faults import TableError
from slotwise.formats.tables.reader import WaitingList, read_tables
from slotwise.formats.tables.sheets import MAX_FILE_BYTES
from slotwise.formats.tables.table import Source
from slotwise.messages.mappings import Kind, Mapping


def source_of(path: Path) -> Source:
    """The file, or standard input for `-`. One byte over the limit is enough to refuse it."""
    if str(path) == "-":
        return Source("standard input", sys.stdin.buffer.read(MAX_FILE_BYTES + 1))
    try:
        with path.open("rb") as file:
            return Source(str(path), file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_list(
    cases: Path | str,
    blocks: Path | str | None = None,
    surgeons: Path | str | None = None,
    mapping: Mapping | None = None,
    *,
    resources: Path | str | None = None,
    procedures: Path | str | None = None,
    closures: Path | str | None = None,
    today: dt.date | None = None,
) -> WaitingList:
    """Raises `TableError`, an `InputError`, with every fault by file, row and column."""
    paths: dict[Kind, Path | str | None] = {"cases": cases, "blocks": blocks, "surgeons": surgeons}
    paths |= {"resources": resources, "procedures": procedures, "closures": closures}
    sources = {kind: source_of(Path(path)) for kind, path in paths.items() if path}
    waiting_list = read_tables(sources, mapping or Mapping(), today=today)
    if faults := waiting_list.faults:
        raise TableError(faults)
    return waiting_list


def read_mapping(path: Path | str) -> Mapping:
    """From JSON, as the API gives it, or else from TOML."""
    path = Path(path)
    data = source_of(path).data
    try:
        text = data.decode("utf-8-sig")
        return Mapping.model_validate(
            json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        )
    except ValidationError as error:
        raise InputError(f"{path}: {describe(error)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
