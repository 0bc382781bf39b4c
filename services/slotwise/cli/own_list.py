"""`slotwise train` on one's own list: where its case mix comes from, and where the weights go."""

import argparse
import datetime as dt
import sys
from pathlib import Path
from typing import Any

from slotwise.booking.rehearsal import Rehearsal
from slotwise.cli import arguments, faults
from slotwise.cli.mapping_options import add_mapping_options, mapping_from
from slotwise.domain.errors import InputError
from slotwise.domain.settings import ListSettings
from slotwise.formats.files import read_list
from slotwise.hosting import reaching
from slotwise.hosting.weights import promote, weights_in_force
from slotwise.marl.hospital.own_list import CaseMix
from slotwise.marl.library import Library
from slotwise.marl.recipes import hospital
from slotwise.marl.weights import WeightSet
from slotwise.messages.hospital import BlockSet, CaseListed, ProcedureSet
from slotwise.planning.mappo.fitting import case_mix

_MOST_SETTINGS_BYTES = 1 << 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("your own list").add_argument
    add("--list", type=arguments.list_id, help="a live list, whose weights are replaced if beaten")
    add("--url", help="its gateway; the token is in SLOTWISE_ADMIN_TOKEN")
    add("--cases", type=Path, metavar="FILE", help="fit to this file, with its listing dates")
    add("--blocks", type=Path, metavar="FILE", help="its theatre time")
    add("--procedures", type=Path, metavar="FILE", help="operations' usual minutes")
    add("--settings", type=Path, metavar="FILE", help="its settings as JSON, such as notice_days")
    add("--today", type=arguments.date, metavar="DATE", help="when the file was made")
    add_mapping_options(parser)


def is_asked_for(args: argparse.Namespace) -> bool:
    if bool(args.list) != bool(args.url):
        raise InputError("--list and --url go together")
    if bool(args.cases) != bool(args.blocks):
        raise InputError("--cases and --blocks go together")
    if not args.cases and (args.settings or args.today or args.procedures):
        raise InputError("--settings, --today and --procedures go with --cases")
    return bool(args.list or args.cases)


class OwnList:
    def __init__(self, args: argparse.Namespace) -> None:
        self._live = args.list and (args.url, args.list, reaching.admin_token())
        self._own = weights_in_force(*self._live) if self._live else None
        is_rival = self._own and self._own.name == hospital.NAME
        self.present = (is_rival and self._own) or Library.from_environment().get(hospital.NAME)
        self.mix = _from_files(args) if args.cases else _from_gateway(*self._live)

    def offer(self, weights: WeightSet) -> dict[str, Any]:
        """Promote them, if they beat the present ones and there is a live list."""
        report: dict[str, Any] = {"present": self.present.label, "promoted": False}
        report["is_better"] = hospital.is_better(weights.scores)
        if report["is_better"] and self._live:
            report["version"] = promote(*self._live, weights, replaces=self._own)
            report["promoted"] = True
        return report


def _from_gateway(url: str, list_id: str, token: str) -> CaseMix:
    answer = reaching.ask_gateway("GET", url, f"/v1/lists/{list_id}/case-mix", token)
    with faults.validating():
        return CaseMix.model_validate_json(answer)


def _from_files(args: argparse.Namespace) -> CaseMix:
    """The file is taken in as a new list's backlog would be, but with no bookings."""
    mapping = mapping_from(args, simulated=True)
    given = read_list(args.cases, args.blocks, None, mapping, procedures=args.procedures)
    for note in given.notes:
        print(note, file=sys.stderr)
    settings = _settings(args.settings) if args.settings else ListSettings()
    listed = [case.listed for case in given.cases if case.listed]
    if not listed:
        raise InputError(f"{args.cases} has no listing dates, which say how many patients come")
    run = Rehearsal.start(settings, settings.instant(args.today or max(listed), dt.time(12)))
    for procedure in given.procedures:
        run.apply(ProcedureSet(**dict(procedure) | {"needs": ()}))
    for block in given.blocks:
        run.apply(BlockSet(**dict(block)))
    left_out = {"after", "booked_block", "booked_start", "pinned", "needs"}
    for case in given.cases:
        fields = case.model_dump(exclude_unset=True, exclude=left_out)
        if refusal := run.apply(CaseListed(**fields)).refusal:
            print(f"{case.case_id} is left out: {refusal}", file=sys.stderr)
    return case_mix(run.schedule)


def _settings(path: Path) -> ListSettings:
    with faults.reading(path), path.open("rb") as file:
        content = file.read(_MOST_SETTINGS_BYTES)
    with faults.validating():
        return ListSettings.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
