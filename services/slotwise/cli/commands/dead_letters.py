"""List the messages that could not be read, and send them again."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import orjson

from slotwise.cli import faults, operating
from slotwise.domain.errors import InputError
from slotwise.hosting import reaching
from slotwise.messages.envelope import Topic
from slotwise.runtime.dead_letters import Letter, open_letters
from slotwise.runtime.ports import Log


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="those that wait, oldest first, without their bodies")
    listing.add_argument("--json", action="store_true", help="a JSON object a line")
    show = actions.add_parser("show", help="print one's body, which may hold health data")
    show.add_argument("ids", nargs=1, metavar="ID")
    redrive = actions.add_parser("redrive", help="send them to their consumers again")
    redrive.add_argument("--file", type=Path, help="a mended message to send in place of one")
    dismiss = actions.add_parser("dismiss", help="take them off the list without sending them")
    for action in (redrive, dismiss):
        action.add_argument("ids", nargs="*", metavar="ID")
        action.add_argument("--all", action="store_true")
    for action in (listing, show, redrive, dismiss):
        action.add_argument(
            "--data",
            type=Path,
            metavar="DIR",
            help="the data of a `slotwise serve` that is stopped (default: Kafka)",
        )


@contextmanager
def _opened(directory: Path | None) -> Iterator[tuple[dict[str, Letter], Log]]:
    if directory:
        with reaching.stopped_server(directory) as runtime:
            yield open_letters(runtime.fetch(Topic.DEAD_LETTERS, 0, sys.maxsize)), runtime
        return
    if not os.environ.get("SLOTWISE_KAFKA_BOOTSTRAP"):
        raise InputError("give --data, or set SLOTWISE_KAFKA_BOOTSTRAP")
    from slotwise.runtime.distributed import topics
    from slotwise.runtime.distributed.config import KafkaConfig
    from slotwise.runtime.distributed.log import KafkaLog, LogReader

    config, topic = KafkaConfig.from_environment(), Topic.DEAD_LETTERS
    with topics.administer(config) as admin:
        partitions = range(topics.require_layouts(admin, config)[topic].partitions)
    with closing(LogReader(config)) as reader, closing(KafkaLog(config)) as log:
        yield open_letters(each for p in partitions for each in reader.scan(topic, p)), log


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    with _opened(args.data) as (letters, log):
        if args.action == "list":
            _list(letters, args.json)
        elif args.action == "show":
            sys.stdout.buffer.write(_chosen(letters, args)[0].body)
        elif args.action == "dismiss":
            chosen = _chosen(letters, args)
            log.publish([letter.settled("dismissed") for letter in chosen])
            print(f"Dismissed {len(chosen)}", file=sys.stderr)
        else:
            return _redrive(_chosen(letters, args), args.file, log)
    return 0


def _list(letters: dict[str, Letter], as_json: bool) -> None:
    for letter in letters.values():
        if as_json:
            fields = letter.data.model_dump(exclude={"body_base64"})
            print(orjson.dumps({"id": letter.id, "list": letter.list_id, **fields}).decode())
        else:
            # The error can name a field that the sender made up, control characters and all.
            error = "".join(c if c.isprintable() else " " for c in letter.data.error[:200])
            print(letter.id, letter.list_id, letter.data.topic, error, sep="\t")
    if not letters:
        print("No dead letters are waiting", file=sys.stderr)


def _chosen(letters: dict[str, Letter], args: argparse.Namespace) -> list[Letter]:
    if getattr(args, "all", False) == bool(args.ids):
        raise InputError("give the ids of dead letters, or --all")
    if unknown := [each for each in args.ids if each not in letters]:
        raise InputError(f"no waiting dead letter is called {', '.join(unknown)}")
    return [letters[each] for each in dict.fromkeys(args.ids or letters)]


def _redrive(letters: list[Letter], file: Path | None, log: Log) -> int:
    if file and len(letters) != 1:
        raise InputError("--file replaces one dead letter: give its id")
    mended = None
    if file:
        with faults.reading(file):
            mended = file.read_bytes()
    sent = 0
    for letter in letters:
        try:
            again = letter.redriven(mended)
        except InputError as error:
            print(f"slotwise: {error}", file=sys.stderr)
            continue
        # In turn, so that the letter is never marked as sent unless it was.
        log.publish([again])
        log.publish([letter.settled("redriven")])
        sent += 1
    print(f"Sent {sent} of {len(letters)} again", file=sys.stderr)
    return 0 if sent == len(letters) else 2
