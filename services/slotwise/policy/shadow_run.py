"""One comparison, as a process: a horizon's records come in, and `ComparisonMade` goes out."""

import os
import resource
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import orjson

from slotwise.domain.settings import PlannerName
from slotwise.domain.shadow import DIFFERENCES_KEPT
from slotwise.messages.shadow import ComparisonMade
from slotwise.planning.comparing import Proposal, compare, reopened
from slotwise.planning.drafting import make_draft
from slotwise.planning.planner import Planner, Problem, create_planner
from slotwise.runtime import interpreter, packing
from slotwise.runtime.folding import report_fault
from slotwise.runtime.horizon import Horizon
from slotwise.runtime.logs import configure_logs

_NICENESS = 10


def comparison_of(
    horizon: Horizon, create: Callable[[PlannerName], Planner] = create_planner
) -> ComparisonMade:
    start = reopened(horizon.schedule, horizon.acceptances)
    names = start.settings.planner, start.settings.shadow_planner or start.settings.planner
    proposals = {}
    for name in dict.fromkeys(names):
        try:
            proposals[name] = Proposal(start, name, make_draft(create(name), Problem(start)))
        except Exception as error:
            failure = report_fault(f"the planner {name}", error)
            return ComparisonMade(cpu_seconds=time.process_time(), failure=failure)
    live, shadow = (proposals[name] for name in names)
    comparison, differences = compare(start, live, shadow, horizon.clock.value.now)
    return ComparisonMade(
        cpu_seconds=time.process_time(),
        comparison=comparison,
        differences=tuple(differences[:DIFFERENCES_KEPT]),
    )


def give_way(cpu_seconds: int) -> None:
    os.nice(_NICENESS)
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
    # A core dump would hold health data.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # If memory runs out, Linux is to end this process and not the service.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> int:
    give_way(cpu_seconds=int(sys.argv[-1]))
    configure_logs("shadow", "warning")
    interpreter.tune()
    try:
        horizon = Horizon()
        horizon.load(packing.as_bytes(orjson.loads(sys.stdin.buffer.read())))
        sys.stdout.buffer.write(comparison_of(horizon).to_json())
    except Exception as error:
        # Python's own traceback could quote health data.
        report_fault("the comparison", error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
