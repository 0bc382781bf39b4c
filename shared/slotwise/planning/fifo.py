"""First listed, first free place: the paper's baseline. It never moves a booking to gain a day."""

from slotwise.domain import rules
from slotwise.domain.decision import Choice
from slotwise.planning.planner import Plan, Problem
from slotwise.planning.sketch import Sketch, chains_of, keep_bookings

_CHOICE = Choice(decided_by="fifo")


class Fifo:
    name = "fifo"

    def plan(self, problem: Problem) -> Plan:
        schedule = problem.schedule
        sketch = Sketch(schedule, problem.room)
        for chain in chains_of(schedule, problem.reached(schedule.waiting)):
            # A follower joins its booked leader where it can, before both are moved.
            if (booking := chain[0].booking) and sketch.place_first(
                chain, [schedule.blocks[booking.place.block_id]]
            ):
                continue
            if not any(rules.cannot_move(schedule, entry) for entry in chain):
                sketch.place_first(chain, sketch.blocks_for(chain))
                keep_bookings(sketch, chain)
        return Plan(sketch.places, dict.fromkeys(sketch.places, _CHOICE))


def create() -> Fifo:
    return Fifo()
