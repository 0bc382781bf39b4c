"""Measure which words of the explanation prompts a language model's answers depend on.

Uses the model that SLOTWISE_LLM_* names. Prints the paper's Table 2, and writes it with a picture.
"""

import argparse
import sys

from rich.console import Console
from rich.progress import track

from slotwise.cli import arguments, faults
from slotwise.domain.errors import InputError
from slotwise.explaining import engineer
from slotwise.explanation import prompts
from slotwise.explanation.models import ModelFailed
from slotwise.explanation.sensitivity import report
from slotwise.explanation.sensitivity.analysis import analyse
from slotwise.hosting.model_trials import configured_model, sample_facts, sample_stories


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--concepts",
        type=int,
        choices=range(1, 11),
        default=5,
        metavar="N",
        help="at most this many for each prompt (default: 5)",
    )
    parser.add_argument(
        "--repeats",
        type=int,
        choices=range(2, 21),
        default=3,
        metavar="N",
        help="of each unmasked prompt, for the noise floor (default: 3)",
    )
    parser.add_argument(
        "--narrative", choices=("draft", "trace"), help="mask the prompts of that free narrative"
    )
    arguments.add_trials_folder(parser)


def run(args: argparse.Namespace) -> int:
    model = configured_model()
    faults.make_directory(args.out)
    if args.narrative:
        links = prompts.narration(next(s for s in sample_stories(1) if s.of == args.narrative))
    else:
        briefs = (engineer.script(facts).brief() for facts in sample_facts())
        links = prompts.chain(next(brief for brief in briefs if brief.log))
    analysis = analyse(model, links, args.concepts, args.repeats)
    try:
        results = list(track(analysis, "Masking prompts", len(links), console=Console(stderr=True)))
    except ModelFailed as failure:
        raise InputError(f"the model failed: {failure}") from None
    print(report.table(results), end="")
    if bare := [result.name for result in results if not result.concepts]:
        print(f"The model named no concept that is in: {', '.join(bare)}", file=sys.stderr)
    print("Wrote", *report.write(results, model.name, args.out), file=sys.stderr)
    return 0
