"""The interface that every planner has."""

from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Protocol

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import PlannerName
from slotwise.planning.room import Room


@dataclass(frozen=True)
class Problem:
    # A planner must leave it as it found it, and work on a `Sketch`.
    schedule: Schedule
    seed: int = 0
    # The cases that changed, came or went since this planner's last problem. None if anything
    # else did (blocks, surgeons, settings, the date), or if this is its first.
    changed: frozenset[str] | None = None
    # The cases, waiting or placed, that compete with those for a block or could use what they
    # gave up, and any that the last plan moved in vain. No other case can gain by a new plan,
    # so a planner may leave the others alone. None for all.
    reach: frozenset[str] | None = None
    # Compiled for an earlier problem of the same list, and still true.
    kept_room: Room | None = None

    @cached_property
    def room(self) -> Room:
        return self.kept_room or Room(self.schedule)

    def reached(self, case_ids: set[str]) -> set[str]:
        return case_ids if self.reach is None else case_ids & self.reach


@dataclass
class Plan:
    """New places that satisfy the hard rules if all are taken. Other cases stay as they are."""

    places: dict[str, Placement] = field(default_factory=dict)
    # For every case in `places`, and for any other that the planner has something to say of.
    choices: dict[str, Choice] = field(default_factory=dict)
    weights: str | None = None
    # Room left free on purpose in all the horizon's blocks, reached or not, in each block's unit.
    held: dict[str, int] = field(default_factory=dict)
    # Those of `held` that are held only because they are too far ahead to be offered yet.
    unopened: frozenset[str] = frozenset()


class Planner(Protocol):
    """One instance serves one list. What it keeps between calls is only a cache.

    A plan may be refused or never applied: only the next problem's schedule says what holds.
    """

    @property
    def name(self) -> str: ...

    def plan(self, problem: Problem) -> Plan: ...


def create_planner(name: PlannerName) -> Planner:
    """Imported on demand, as solvers and weights are slow to load."""
    planner: Planner = import_module(f"slotwise.planning.{name}").create()
    return planner
