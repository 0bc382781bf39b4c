"""Print the AsyncAPI document of the Kafka topics, for systems that publish or read them."""

import argparse
import json
import os

from slotwise.runtime.asyncapi import document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "SLOTWISE_NAMESPACE, if it is set, is put before the topics' names."


def run(args: argparse.Namespace) -> int:
    print(json.dumps(document(os.environ.get("SLOTWISE_NAMESPACE", "")), indent=2))
    return 0
