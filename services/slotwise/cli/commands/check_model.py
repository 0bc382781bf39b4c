"""Measure how often a language model's text passes the check.

The model that SLOTWISE_LLM_* names words a made-up week's explanations, as the service would.
"""

import argparse
import json
import sys
from typing import Any

from rich.console import Console
from rich.progress import track

from slotwise.cli import arguments, faults
from slotwise.domain.errors import InputError
from slotwise.explaining.briefs import prose
from slotwise.explanation.models import ModelFailed
from slotwise.explanation.writer import Writer, judge
from slotwise.hosting.model_trials import configured_model, sample_briefs, tally


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--texts",
        type=int,
        choices=range(1, 21),
        default=6,
        metavar="N",
        help="at most this many for each job (default: 6)",
    )
    arguments.add_trials_folder(parser)


def run(args: argparse.Namespace) -> int:
    writer = Writer(configured_model(), calls_per_minute=sys.maxsize)
    faults.make_directory(args.out)
    trials: list[dict[str, Any]] = []
    for job, brief in track(
        sample_briefs(args.texts), "Asking the model", console=Console(stderr=True)
    ):
        try:
            reply = writer.draft(brief)
        except ModelFailed as failure:
            raise InputError(f"the model failed: {failure}") from None
        rules = prose(each for each in brief.statements if each.required)
        fault = judge(brief, reply).fault
        trials.append({"job": job, "rules": rules, "model": reply.text, "fault": fault})
    record = {"format": 1, "model": writer.model.name, "trials": trials}
    (path := args.out / "check.json").write_text(
        json.dumps(record, indent=2) + "\n", encoding="utf-8"
    )

    print("| Job | Texts | Passed | Of those, word for word |\n| --- | ---: | ---: | ---: |")
    for job, counts in tally(trials).items():
        print(f"| {job} | {' | '.join(map(str, counts.values()))} |")
    print(f"Wrote {path}", file=sys.stderr)
    return 0
