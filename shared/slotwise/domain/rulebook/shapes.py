"""The shapes that a hard rule can have. Making one declares it, for consent and every planner.

A rule's functions are given only the fields that it `reads`, so a cache that is keyed by those
fields cannot go stale. Of the schedule they may use the date, the settings, the blocks, the
surgeons' days, the resources, the closures and the locks: a change to any of these empties every
cache.
"""

import datetime as dt
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

from slotwise.domain.closures import Closures
from slotwise.domain.records import Block, Case
from slotwise.domain.settings import ListSettings
from slotwise.domain.vocabulary import Rule, Stage, Wording

# What is limited and when: a name and a period, such as ("ward", a date).
Pool = tuple[str, Hashable]
Values = tuple[Any, ...]

_declared: list["Declared"] = []


class Limits(Protocol):
    """What a capacity may know of the schedule."""

    @property
    def settings(self) -> ListSettings: ...

    @property
    def blocks(self) -> Any: ...

    @property
    def surgeon_minutes(self) -> Any: ...

    @property
    def closures(self) -> Closures: ...

    @property
    def locked(self) -> set[str]: ...

    @property
    def edition(self) -> int: ...

    @property
    def is_rechecking(self) -> bool: ...

    def capacity(self, resource: str, date: dt.date) -> int: ...


def reader(paths: Sequence[str]) -> Callable[[Any], Values]:
    """Gives the values of these attributes, always as a tuple."""
    if len(paths) > 1:
        return attrgetter(*paths)
    one = attrgetter(*paths) if paths else None
    return (lambda source: (one(source),)) if one else lambda _: ()


@dataclass(eq=False)
class Declared:
    STAGE: ClassVar[Stage]

    code: str
    # None for a second declaration under a code that exists.
    wording: Wording | None = None
    # Fields of the case. A gate that binds no override may also read those of its `Entry`.
    reads: tuple[str, ...] = field(default=(), kw_only=True)
    # Whether it holds for a person's booking too. If so, it holds for every booking, and a
    # change to a field that it reads is repaired.
    binds_override: bool = field(default=True, kw_only=True)
    # The edition of the rules that brought it in. A log from before is folded without it.
    since: int = field(default=1, kw_only=True)
    # For a capacity: the setting that it serves. A list that leaves that empty pays nothing for it.
    setting: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        wording = self.wording
        self.rule = Rule.define(self.code, self.STAGE, wording) if wording else Rule(self.code)
        self.of_case = reader(self.reads)
        self.of_entry = reader([_path(name) for name in self.reads])
        if self.binds_override and not all(map(_is_field, self.reads)):
            raise TypeError(f"{self.code} binds an override, so it may read only the case")
        _declared.append(self)
        in_force.cache_clear()

    def withdraw(self) -> None:
        """Stop applying the rule. Its code can still be read from what was stored."""
        _declared.remove(self)
        in_force.cache_clear()


def _is_field(name: str) -> bool:
    return name in Case.model_fields or hasattr(Case, name)


def _path(name: str) -> str:
    return f"case.{name}" if _is_field(name) else name


@dataclass(eq=False, kw_only=True)
class CaseGate(Declared):
    """Keeps a case from any new place. `bars(schedule, *fields)` is asked afresh each time."""

    STAGE = Stage.CASE
    bars: Callable[..., object]


@dataclass(eq=False, kw_only=True)
class BlockGate(Declared):
    """Keeps a case from a block on any date: `bars(*block's fields, *fields)`."""

    STAGE = Stage.BLOCK
    reads_block: tuple[str, ...]
    bars: Callable[..., object]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.of_block = reader(self.reads_block)


@dataclass(eq=False, kw_only=True)
class DateGate(Declared):
    """Keeps a case from a date, the operation's own: `bars(schedule, date, *fields)`."""

    STAGE = Stage.DATE
    bars: Callable[..., object]


@dataclass(eq=False, kw_only=True)
class Quota(Declared):
    """A capacity that is counted. A placed case takes its amount from each of its pools."""

    STAGE = Stage.AMOUNT
    # (block, the operation's date, *fields). A pool that is named twice is taken from twice.
    pools: Callable[..., Sequence[Pool]]
    # None for no limit.
    limit: Callable[[Limits, Any], int | None]
    # (settings, *the fields of `amount_reads`)
    amount: Callable[..., int] = lambda _: 1
    amount_reads: tuple[str, ...] = ()
    # Whether it is still taken once the operation is done, as a bed is.
    outlives_case: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._sized_by = reader(self.amount_reads)

    def amount_of(self, settings: ListSettings, case: Case) -> int:
        return self.amount(settings, *self._sized_by(case))


@dataclass(eq=False, kw_only=True)
class PlaceGate(Quota):
    """Keeps a case from a block on a date: a quota whose pools have no limit, or else `SHUT`.

    Nothing is taken from them, so the ledger records nothing.
    """

    SHUT: ClassVar[int] = -1
    amount: Callable[..., int] = lambda _: 0


def one_at_a_time(*_: object) -> int:
    return 1


@dataclass(eq=False, kw_only=True)
class Timeline(Declared):
    """A capacity on the clock. A placed case is on each of its lines while it runs."""

    STAGE = Stage.CLOCK
    # (block, *fields). A line that is named twice is taken twice.
    lines: Callable[..., Sequence[str]]
    # How many can be on a line at once, given its name and the operation's date.
    limit: Callable[[Limits, str, dt.date], int] = one_at_a_time
    # Whether the turnover after the operation takes the line too.
    with_turnover: bool = False
    # Whether a case with no start time takes the line for all of its block. The cases of one
    # block run one after another, so they share what they take.
    or_whole_block: bool = False
    # Whether a case has the same lines in any block, each takes one at a time, and few cases
    # share one. It only saves time: cases that have theirs to themselves fare alike.
    is_personal: bool = False


@dataclass(eq=False, kw_only=True)
class Ending(Declared):
    """A limit on a block's whole list that is no sum. It is asked last, once starts are found."""

    STAGE = Stage.CLOCK
    # Stands for it in planners' arrays. Its pools are blocks, and a case uses up at least its
    # amount of the minutes to spare.
    quota: Quota
    # (schedule, block, seats), each seat its minutes after the opening, or None, and the fields.
    # Gives the minutes to spare, or None for no limit. Fewer seats must never leave less.
    spare: Callable[[Limits, Block, Sequence[tuple[int | None, Values]]], float | None]
    binds_override: bool = False


D = TypeVar("D", bound=Declared)


class Shelf(NamedTuple, Generic[D]):
    """The rules of one shape, in the order of their declaration."""

    all: tuple[D, ...]
    binding: tuple[D, ...]


class Rulebook:
    def __init__(self, rules: Sequence[Declared]) -> None:
        def shelf(shape: type[D]) -> Shelf[D]:
            own = tuple(rule for rule in rules if isinstance(rule, shape))
            return Shelf(own, tuple(rule for rule in own if rule.binds_override))

        self.case_gates, self.block_gates = shelf(CaseGate), shelf(BlockGate)
        self.date_gates = shelf(DateGate)
        self.quotas, self.timelines = shelf(Quota), shelf(Timeline)
        self.endings = shelf(Ending)
        self.counted = tuple(each for each in self.quotas.all if not isinstance(each, PlaceGate))

        # Cases that agree on these fare alike under the rules of that shape.
        self.block_key = reader(sorted(_read_by(self.block_gates.all)))
        self.date_key = reader(sorted(map(_path, _read_by(self.date_gates.all))))
        capacities = *self.quotas.all, *self.timelines.all, *self.endings.all
        self.capacity_key = reader(sorted({"minutes"} | _read_by(capacities)))
        self.personal = tuple(line for line in self.timelines.all if line.is_personal)
        public = [rule for rule in capacities if rule not in self.personal]
        self.public_key = reader(sorted({"minutes"} | _read_by(public)))
        self.pool_key = reader(sorted({name for rule in public for name in rule.reads}))
        # A case that differs in these may no longer be allowed the place that it has.
        binding = [rule for rule in rules if rule.binds_override]
        self.place_key = reader(sorted({"after", "minutes"} | _read_by(binding)))
        self.stay_fields = _read_by([quota for quota in self.quotas.all if quota.outlives_case])


def _read_by(rules: Sequence[Declared]) -> set[str]:
    return {name for rule in rules for name in (*rule.reads, *getattr(rule, "amount_reads", ()))}


@cache
def in_force(edition: int, settings: frozenset[str] = frozenset()) -> Rulebook:
    """`settings` are those that rules serve, and that are not empty."""
    known = (rule for rule in _declared if rule.since <= edition)
    return Rulebook([rule for rule in known if rule.setting in (None, *settings)])


def rulebook_of(schedule: Limits) -> Rulebook:
    served = {rule.setting for rule in _declared if rule.setting}
    given = frozenset(name for name in served if getattr(schedule.settings, name) is not None)
    return in_force(schedule.edition, given)
