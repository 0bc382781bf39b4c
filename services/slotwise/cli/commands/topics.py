"""Create the Kafka topics that are missing, and list them all."""

import argparse
import sys
import time

from slotwise.cli import arguments
from slotwise.runtime.distributed import topics
from slotwise.runtime.distributed.config import KafkaConfig
from slotwise.runtime.logs import configure_logs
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


def run(args: argparse.Namespace) -> int:
    configure_logs("topics", "warning")
    config = KafkaConfig.from_environment()
    deadline = time.monotonic() + args.wait
    while True:
        try:
            with topics.administer(config) as admin:
                created = topics.create_topics(admin, config)
                layouts = topics.require_layouts(admin, config)
            break
        except Unavailable as error:
            if time.monotonic() >= deadline:
                print(f"slotwise: {error}", file=sys.stderr)
                return 1
            time.sleep(1)
    for topic, layout in sorted(layouts.items()):
        state = "created" if topic in created else "exists"
        print(f"{config.topic(topic)}\t{layout.partitions} partitions\t{state}")
    return 0
