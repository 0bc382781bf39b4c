"""What a newcomer would meet in each block of a finished sketch. Cases that are alike share it."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from slotwise.domain.holds import Key, Spare
from slotwise.domain.records import Block, Case
from slotwise.domain.vocabulary import Rule
from slotwise.planning.sketch import Sketch, most_unheld, used


class _Costs(NamedTuple):
    """What speaks against a block in which there is room, by the size of what is added."""

    counts_cases: bool
    to_aim: int
    held: int
    most_unheld: int
    held_as: Rule

    def against(self, cases: int, minutes: int) -> Rule:
        size = cases if self.counts_cases else minutes
        if self.held and (size > self.most_unheld or size <= self.to_aim < size + self.held):
            return self.held_as
        return Rule.TARGET if size > self.to_aim else Rule.PLANNER


@dataclass(slots=True)
class _Vacancy:
    """One block, for cases that differ only in size."""

    spares: list[Spare]
    # A case of this length is known to find a start, and so does any that is shorter.
    longest: int = 0
    costs: _Costs | None = None


@dataclass(slots=True, eq=False)
class Kind:
    """Cases that the capacities cannot tell apart."""

    vacancies: dict[int, _Vacancy]
    # Under each quota.
    amounts: Sequence[int]
    # By column, the answers of `Vacancies.meet` so far.
    met: dict[int, Rule]
    # Where that is a quota, the pool that has too little left.
    short_of: dict[int, Key]


class Vacancies:
    def __init__(self, sketch: Sketch, held: Mapping[str, int], unopened: Iterable[str]) -> None:
        self._ledger, self._room = sketch.ledger, sketch.room
        self._settings = sketch.schedule.settings
        self._held, self._unopened = held, frozenset(unopened)
        self._kinds: dict[Hashable, Kind] = {}
        self._vacancies: dict[Hashable, dict[int, _Vacancy]] = {}

    def kind(self, case: Case) -> Kind:
        rules, shared = self._room.rules, self._ledger.personal_lines_shared(case)
        key = rules.public_key(case), shared
        if (kind := self._kinds.get(key)) is None:
            vacancies = self._vacancies.setdefault((rules.pool_key(case), shared), {})
            amounts = [quota.amount_of(self._settings, case) for quota in rules.quotas.all]
            kind = self._kinds[key] = Kind(vacancies, amounts, {}, {})
        return kind

    def meet(self, case: Case, kind: Kind, column: int) -> Rule:
        """A hard rule, or else the cost that speaks against it. It is not for overnight blocks."""
        block, minutes = self._room.blocks[column], case.minutes or 0
        if (vacancy := kind.vacancies.get(column)) is None:
            vacancy = kind.vacancies[column] = _Vacancy(self._ledger.spares(case, block))
        for quota, times, left, rule, key in vacancy.spares:
            if kind.amounts[quota] * times > left:
                kind.met[column], kind.short_of[column] = rule, key
                return rule
        if not 0 < minutes <= vacancy.longest:
            if isinstance(found := self._ledger.find([case], block), Rule):
                # One that has a place may only be in its own way.
                if not self._ledger.holds_of(case.case_id):
                    kind.met[column] = found
                return found
            vacancy.longest = max(minutes, vacancy.longest)
        vacancy.costs = vacancy.costs or self._costs(block, 1)
        rule = kind.met[column] = vacancy.costs.against(1, minutes)
        return rule

    def cost_against(self, cases: Sequence[Case], block: Block) -> Rule:
        """For a block in which the cases fit, as the ledger stands at the moment."""
        minutes = sum(case.minutes or 0 for case in cases)
        return self._costs(block, len(cases)).against(len(cases), minutes)

    def _costs(self, block: Block, cases: int) -> _Costs:
        held = self._held.get(block.block_id, 0)
        return _Costs(
            block.unit == "cases",
            block.aim - used(self._ledger, block),
            held,
            most_unheld(self._ledger, block, cases, held) if held else 0,
            Rule.HELD_BACK if block.block_id in self._unopened else Rule.HELD,
        )
