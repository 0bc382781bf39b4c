"""Create the Kafka topics that are missing, and list and check them all."""

import argparse
import sys
import time

from slotwise.cli import arguments, operating
from slotwise.domain.errors import InputError
from slotwise.explaining.words import counted
from slotwise.runtime.distributed import topics
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.distributed.topic_checks import check_topics, fatal_among
from slotwise.runtime.ports import Unavailable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Topics that exist are never changed. It needs SLOTWISE_KAFKA_BOOTSTRAP."
    parser.add_argument(
        "--wait",
        type=arguments.between(0, 3600),
        default=0,
        metavar="SECONDS",
        help="keep trying for this long if Kafka cannot be reached",
    )


@operating.operator_command
def run(args: argparse.Namespace) -> int:
    config = KafkaConfig.from_environment()
    deadline = time.monotonic() + args.wait
    while True:
        try:
            with topics.administer(config) as admin:
                created = topics.create_topics(admin, config)
                layouts = topics.require_layouts(admin, config)
                findings = check_topics(admin, config)
            break
        except Unavailable:
            if time.monotonic() >= deadline:
                raise
            time.sleep(1)
    for topic, layout in sorted(layouts.items()):
        state = "created" if topic in created else "exists"
        print(config.topic(topic), counted(layout.partitions, "partition"), state, sep="\t")
    for finding in findings:
        if not finding.is_fatal:
            print(f"warning: {finding.text}", file=sys.stderr)
    if fatal := fatal_among(findings):
        raise InputError(fatal)
    return 0
