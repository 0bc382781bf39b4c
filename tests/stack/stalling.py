"""`slotwise`, except that work on some cases waits for as long as a file of that name exists."""

import sys
import time
from pathlib import Path

from slotwise.cli.main import main
from slotwise.consent.service import ConsentState
from slotwise.messages.inputs import CaseRecorded
from slotwise.planning.fifo import Fifo

FOLDER = Path(sys.argv.pop(1))
plan, handle = Fifo.plan, ConsentState.handle


def stall(name):
    while (FOLDER / name).exists():
        (FOLDER / f"{name}.reached").touch()
        time.sleep(0.05)


def slow_plan(self, problem):
    for case_id in problem.schedule.waiting:
        stall(f"planning-{case_id}")
    return plan(self, problem)


def slow_handle(self, message):
    if isinstance(message.data, CaseRecorded):
        stall(f"folding-{message.data.case.case_id}")
    return handle(self, message)


Fifo.plan, ConsentState.handle = slow_plan, slow_handle
sys.exit(main())
