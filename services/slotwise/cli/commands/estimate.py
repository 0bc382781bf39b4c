"""Estimate how long each case will take, from a theatre log."""

import argparse
import sys
from pathlib import Path

from slotwise.cli import history
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.catalogue import Catalogue
from slotwise.domain.errors import InputError
from slotwise.domain.estimates import note_on_rough, too_little
from slotwise.formats.exports.spreadsheets import Cell, to_csv
from slotwise.formats.files import source_of
from slotwise.formats.tables.faults import TableError
from slotwise.formats.tables.reader import read_tables
from slotwise.formats.tables.table import Source
from slotwise.messages.mappings import FIELDS, Kind, Mapping
from slotwise.planning.lengths.learning import learn

_READ = ("case_id", "procedure", "surgeon", "specialty", "minutes", "patient")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", type=Path, metavar="CASES", help="as CSV or xlsx (- for input)")
    add("--history", type=Path, metavar="FILE", required=True, help=history.HELP)
    add("--procedures", type=Path, metavar="FILE", help="operations' codes, names and minutes")
    add_mapping_options(parser)


def _for_lengths(mapping: Mapping) -> Mapping:
    """What does not bear on a length is not read, and so cannot be at fault."""
    unread = {name: None for name in FIELDS["cases"] if name not in _READ}
    defaults = mapping.cases.defaults | {"urgency": "routine"}
    cases = {"columns": mapping.cases.columns | unread, "defaults": defaults}
    needs = dict.fromkeys(("needs", "bed", "stay", "equipment"))
    procedures = {"columns": mapping.procedures.columns | needs}
    return mapping.model_copy(
        update={
            "cases": mapping.cases.model_copy(update=cases),
            "procedures": mapping.procedures.model_copy(update=procedures),
        }
    )


def run(args: argparse.Namespace) -> int:
    mapping = mapping_from(args)
    sources: dict[Kind, Source] = {"cases": source_of(args.cases)}
    if args.procedures:
        sources["procedures"] = source_of(args.procedures)
    given = read_tables(sources, _for_lengths(mapping))
    if given.faults:
        raise TableError(given.faults)
    past = history.read_history(args.history, mapping).cases
    if (lengths := learn(past, given.procedures)) is None:
        raise InputError(f"{args.history}: {too_little(len(past))}")

    catalogue, estimates = Catalogue(given.procedures), {}
    for case in given.cases:
        usual = catalogue.find(case.procedure)
        minutes = case.minutes or (usual.minutes if usual else None)
        estimates[case.case_id] = lengths.estimate(case.model_copy(update={"minutes": minutes}))
    rows: list[list[Cell]] = [[key, e.minutes, e.p10, e.p90] for key, e in estimates.items()]
    sys.stdout.buffer.write(to_csv(["case_id", "minutes", "p10", "p90"], rows).encode())
    history.say([*note_on_rough(estimates), lengths.summary])
    return 0
