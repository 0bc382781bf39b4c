"""The interface that every planner has."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Protocol

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import PlannerName


@dataclass(frozen=True)
class Problem:
    # A planner must leave it as it found it, and work on a `Sketch`.
    schedule: Schedule
    seed: int = 0
    # The cases that changed, came or went since this planner's last problem. None if anything
    # else did (blocks, surgeons, settings, the date), or if this is its first.
    changed: frozenset[str] | None = None


@dataclass
class Plan:
    """New places that satisfy the hard rules if all are taken. Other cases stay as they are."""

    places: dict[str, Placement] = field(default_factory=dict)
    # For every case in `places`, and for any other that the planner has something to say of.
    choices: dict[str, Choice] = field(default_factory=dict)
    weights: str | None = None
    held: dict[str, int] = field(default_factory=dict)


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
