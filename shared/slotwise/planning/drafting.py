"""Turns any planner's plan into a draft: checked, grouped, and with its reasons."""

import datetime as dt
from collections.abc import Mapping
from typing import NamedTuple

from slotwise.domain.decision import Choice, Decision, Draft, Move, Unplaced
from slotwise.domain.entry import Entry, Offer, Placement
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import EPOCH
from slotwise.domain.vocabulary import Rule
from slotwise.planning.grouping import for_now, group_moves
from slotwise.planning.planner import Plan, Planner, Problem
from slotwise.planning.reach import Reach
from slotwise.planning.reasons import Reasons
from slotwise.planning.room import Room
from slotwise.planning.sketch import Sketch, chains_of


def make_draft(planner: Planner, problem: Problem) -> Draft:
    """A draft from scratch, with a reason for every case that is left waiting."""
    plan = _plan(planner, problem)
    return _draft(planner.name, problem, plan, problem.schedule.waiting)


class _Last(NamedTuple):
    """As much of a draft as the next one needs."""

    moved: list[str]
    unplaced: dict[str, Rule]
    held: Mapping[str, int]
    unopened: tuple[str, ...]

    @classmethod
    def of(cls, draft: Draft) -> "_Last":
        moved = [move.case_id for group in draft.groups for move in group]
        unplaced = {each.case_id: each.reason for each in draft.unplaced}
        return cls(moved, unplaced, draft.held, draft.unopened)


class Drafter:
    """Drafts for one list, time after time, and works only on what has changed since the last."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self._kept: tuple[Room, Reach, _Last] | None = None

    def draft(self, schedule: Schedule, changed: frozenset[str] | None) -> Draft:
        # Put back only on success, so that a failure cannot leave it half updated.
        kept, self._kept = self._kept, None
        if kept is None or changed is None or kept[0].schedule is not schedule:
            problem = Problem(schedule)
            draft = make_draft(self.planner, problem)
            self._kept = problem.room, Reach(problem.room), _Last.of(draft)
            return draft

        room, reach, last = kept
        # The last draft may be waiting for approval, or never have arrived.
        again = last.moved + [
            case_id
            for case_id, reason in last.unplaced.items()
            if (entry := schedule.entries.get(case_id)) and entry.unplaced != reason
        ]
        reached = reach.after(changed, again)
        problem = Problem(schedule, changed=changed, reach=reached, kept_room=room)
        plan = _plan(self.planner, problem)
        altered = {block_id for block_id, _ in plan.held.items() ^ last.held.items()}
        altered |= plan.unopened.symmetric_difference(last.unopened)
        altered.update(place.block_id for place in plan.places.values())
        reached |= reach.around(room.column[b] for b in altered if b in room.column)
        draft = _draft(self.planner.name, problem, plan, schedule.waiting & reached)
        self._kept = room, reach, _Last.of(draft)
        return draft


def _plan(planner: Planner, problem: Problem) -> Plan:
    """Whatever the planner, a block that has moved is offered to its own patients first."""
    schedule = problem.schedule
    if not (own := _with_their_blocks(problem)):
        return planner.plan(problem)
    offered = schedule.copy()
    for case_id, place in own.items():
        entry = schedule.entries[case_id]
        offer = Offer(
            place=place, revision=entry.case.revision, offer_id="", made_at=EPOCH, expires_at=EPOCH
        )
        offered.put_entry(entry.model_copy(update={"offer": offer}))
    plan = planner.plan(Problem(offered, problem.seed))
    plan.places = own | plan.places
    plan.choices |= dict.fromkeys(own, Choice(decided_by="block"))
    return plan


def _with_their_blocks(problem: Problem) -> dict[str, Placement]:
    schedule = problem.schedule
    if not (case_ids := schedule.following & schedule.waiting):
        return {}
    sketch = Sketch(schedule, problem.room)

    def start(case_id: str) -> int:
        follows = schedule.entries[case_id].follows
        return (follows and follows.start_minute) or 0

    for chain in sorted(chains_of(schedule, case_ids), key=lambda chain: start(chain[0].case_id)):
        if (follows := chain[0].follows) and (block := schedule.blocks.get(follows.block_id)):
            sketch.place_first(chain, [block])
    return sketch.places


def _draft(planner: str, problem: Problem, plan: Plan, to_explain: set[str]) -> Draft:
    schedule = problem.schedule
    lawful = group_moves(schedule, plan.places)
    groups = for_now(schedule, lawful)
    places: Mapping[str, Placement] = {c: to for group in groups for c, to in group.items()}
    reasons = Reasons(Sketch.of(schedule, places, problem.room), plan.held, plan.unopened)

    # On a long list most have the same reasons, and share one record of them.
    plain: dict[int, Decision] = {}

    def decision(entry: Entry, before: dt.date | None = None) -> Decision:
        choice, obstacles = plan.choices.get(entry.case_id), reasons.obstacles(entry, before)
        if choice is None and (known := plain.get(id(obstacles))):
            return known
        made = Decision(planner=planner, weights=plan.weights, choice=choice, obstacles=obstacles)
        return made if choice else plain.setdefault(id(obstacles), made)

    moves, unplaced = {}, {}
    entries = [schedule.entries[case_id] for case_id in sorted(to_explain | places.keys())]
    # Where a long case finds a start, shorter ones need not be tried.
    for entry in sorted(entries, key=lambda entry: -(entry.case.minutes or 0)):
        case_id, revision = entry.case_id, entry.case.revision
        if place := places.get(case_id):
            why = decision(entry, before=place.date)
            moves[case_id] = Move(
                case_id=case_id, revision=revision, booked=entry.booked, to=place, decision=why
            )
        elif (reason := reasons.unplaced(entry)) != entry.unplaced:
            unplaced[case_id] = Unplaced(
                case_id=case_id, revision=revision, reason=reason, decision=decision(entry)
            )
    return Draft(
        groups=tuple(tuple(moves[case_id] for case_id in group) for group in groups),
        unplaced=tuple(unplaced[case_id] for case_id in sorted(unplaced)),
        held=plan.held,
        unopened=tuple(sorted(plan.unopened)),
        dropped=len(plan.places) - sum(map(len, lawful)),
    )
