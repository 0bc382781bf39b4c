"""The usual way to protect urgent patients: a fixed share of every block is kept for them."""

from dataclasses import dataclass
from typing import ClassVar

from slotwise.domain.decision import Choice
from slotwise.domain.records import Block
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Chain, Sketch, chains_of

_CHOICE = Choice(decided_by="fifo")


@dataclass(frozen=True)
class FixedReserve:
    """First listed, first free place, in two queues. It never moves a booking.

    Others may use the reserve from the last day on which the date can still be offered.
    """

    share: float = 7 / 8
    # Cases of at least this weight may use the reserve.
    urgent_from: int = 2
    name: ClassVar[str] = "reserve"

    def plan(self, problem: Problem) -> Plan:
        schedule = problem.schedule
        sketch, weight = Sketch(schedule), schedule.settings.weight
        chains = chains_of(schedule, schedule.waiting)
        urgent = {
            c for c, entry in schedule.entries.items() if weight(entry.case) >= self.urgent_from
        }
        blocks = sketch.open_blocks()
        for chain in chains:
            if any(entry.case_id in urgent for entry in chain):
                sketch.place_first(chain, blocks)
        blocks = sketch.open_blocks()
        for chain in chains:
            if not any(entry.case_id in urgent for entry in chain):
                sketch.place_first(
                    chain, (b for b in blocks if self._is_open(sketch, chain, b, urgent))
                )
        return Plan(sketch.places, dict.fromkeys(sketch.places, _CHOICE))

    def _is_open(self, sketch: Sketch, chain: Chain, block: Block, urgent: set[str]) -> bool:
        schedule = sketch.schedule
        if (block.date - schedule.today).days <= max(1, schedule.settings.min_notice_days):
            return True
        holds = [
            hold for hold in sketch.ledger.load(block.block_id).holds if hold.case_id not in urgent
        ]
        used = len(holds) if block.unit == "cases" else sum(hold.minutes for hold in holds)
        needed = sum(block.size_of(entry.case) for entry in chain)
        return used + needed <= round(block.limit * (1 - self.share))
