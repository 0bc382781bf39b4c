"""Measure how often a language model's text passes the check.

The model that SLOTWISE_LLM_* names words a made-up week's explanations, as the service would.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.progress import track

from slotwise.cli import arguments, faults
from slotwise.domain.errors import InputError
from slotwise.explaining.briefs import prose
from slotwise.explanation import assistant, prompts
from slotwise.explanation.models import ModelFailed
from slotwise.explanation.writer import Writer, judge
from slotwise.hosting.model_trials import configured_model, sample_briefs, sample_stories, tally


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--texts",
        type=int,
        choices=range(1, 21),
        default=6,
        metavar="N",
        help="at most this many for each job (default: 6)",
    )
    parser.add_argument(
        "--narratives", action="store_true", help="try free narratives of drafts and traces instead"
    )
    arguments.add_trials_folder(parser)


def _wordings(writer: Writer, limit: int) -> Iterator[dict[str, Any]]:
    for job, brief in track(sample_briefs(limit), "Asking the model", console=Console(stderr=True)):
        reply = writer.draft(brief)
        rules = prose(each for each in brief.statements if each.required)
        yield {"job": job, "rules": rules, "model": reply.text, "fault": judge(brief, reply).fault}


def _narratives(writer: Writer, limit: int) -> Iterator[dict[str, Any]]:
    for story in track(sample_stories(limit), "Asking the model", console=Console(stderr=True)):
        reply = writer.converse(prompts.narration(story))
        fault = assistant.judge(story, reply)
        yield {"job": story.of, "rules": story.sheet, "model": reply.text, "fault": fault}


def run(args: argparse.Namespace) -> int:
    writer = Writer(configured_model(), calls_per_minute=sys.maxsize)
    faults.make_directory(args.out)
    path = args.out / ("narratives.json" if args.narratives else "check.json")
    trials: list[dict[str, Any]] = []
    try:
        for trial in (_narratives if args.narratives else _wordings)(writer, args.texts):
            trials.append(trial)
            # After each, as a small model is slow and a run may be stopped.
            record = {"format": 1, "model": writer.model.name, "trials": trials}
            path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    except ModelFailed as failure:
        raise InputError(f"the model failed: {failure}") from None

    print("| Job | Texts | Passed | Of those, word for word |\n| --- | ---: | ---: | ---: |")
    for job, counts in tally(trials).items():
        print(f"| {job} | {' | '.join(map(str, counts.values()))} |")
    print(f"Wrote {path}", file=sys.stderr)
    return 0
