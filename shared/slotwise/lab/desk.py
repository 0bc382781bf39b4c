"""The product's own handlers as a desk, in memory, with any planner or baseline behind them."""

import time
from collections.abc import Sequence

from slotwise.booking.rehearsal import Rehearsal
from slotwise.lab.world import Entries, World
from slotwise.messages.envelope import Payload
from slotwise.planning.planner import Plan, Planner, Problem


class MemoryDesk:
    """A planner's failure is raised, where the policy service would fall back to FIFO."""

    def __init__(self, world: World, planner: Planner) -> None:
        self.name, self._planner = planner.name, planner
        self.planning_seconds = 0.0
        # The places planned, and those at which a guard stepped in.
        self.moves = self.overruled = 0
        self.rehearsal = Rehearsal.start(world.settings, world.opens)

    def send(self, events: Sequence[Payload]) -> Entries:
        for event in events:
            self.rehearsal.apply(event)
        if self.rehearsal.needs_plan:
            self.rehearsal.plan(self)
        return self.rehearsal.schedule.entries

    def plan(self, problem: Problem) -> Plan:
        """The desk stands in for its planner, to time it."""
        started = time.process_time()
        plan = self._planner.plan(problem)
        self.planning_seconds += time.process_time() - started
        self.moves += len(plan.places)
        self.overruled += sum(c.decided_by == "guard" or bool(c.bid) for c in plan.choices.values())
        return plan
