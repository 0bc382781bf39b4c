"""Turns any planner's plan into a draft: checked, grouped, and with its reasons."""

from slotwise.domain.decision import Decision, Draft, Move, Obstacle, Unplaced
from slotwise.planning.grouping import group_moves
from slotwise.planning.planner import Planner, Problem
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch


def make_draft(planner: Planner, problem: Problem) -> Draft:
    schedule = problem.schedule
    plan = planner.plan(problem)
    groups = group_moves(schedule, plan.places)

    sketch = Sketch(schedule)
    for group in groups:
        sketch.place(tuple(schedule.entries[case_id] for case_id in group), list(group.values()))
    reasons = Reasons(sketch, plan.held)

    def decision(case_id: str, obstacles: tuple[Obstacle, ...]) -> Decision:
        return Decision(
            planner=planner.name,
            weights=plan.weights,
            choice=plan.choices.get(case_id),
            obstacles=obstacles,
        )

    def move(case_id: str) -> Move:
        entry, place = schedule.entries[case_id], plan.places[case_id]
        return Move(
            case_id=case_id,
            revision=entry.case.revision,
            booked=entry.booked,
            to=place,
            decision=decision(case_id, reasons.obstacles(entry, before=place.date)),
        )

    left_out = (schedule.entries[c] for c in sorted(schedule.waiting - sketch.places.keys()))
    return Draft(
        groups=tuple(tuple(move(case_id) for case_id in group) for group in groups),
        unplaced=tuple(
            Unplaced(
                case_id=entry.case_id,
                revision=entry.case.revision,
                reason=reason,
                decision=decision(entry.case_id, reasons.obstacles(entry)),
            )
            for entry in left_out
            if (reason := reasons.unplaced(entry)) != entry.unplaced
        ),
        held=plan.held,
    )
