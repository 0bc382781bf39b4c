"""The live horizon as it is stored. Consent writes it; policy and the gateway read it."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Mapping

from slotwise.domain.closures import Closure, Closures
from slotwise.domain.decision import Move
from slotwise.domain.deeds import Deed, KeptPlace
from slotwise.domain.entry import ClosedCase, Entry
from slotwise.domain.estimates import MAX_HISTORY, PastCase
from slotwise.domain.filing import Filed, Query
from slotwise.domain.history import DayHistory, Edit
from slotwise.domain.lengths import Lengths
from slotwise.domain.list_weights import ListWeights, WeightsChoice
from slotwise.domain.outcomes import Task, Visit
from slotwise.domain.records import Block, Procedure, SurgeonDay
from slotwise.domain.resources import Calendar, Stay
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.domain.shadow import Acceptance, Comparison, Differences, Shadowing
from slotwise.domain.timetables import Timetable
from slotwise.domain.values import EPOCH, Record
from slotwise.messages.events import EventSettled, EventStatus
from slotwise.runtime.ports import Changes, StateReader
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tables import Tables

HORIZON_FOLD = "consent"
CLOSED_CASES_KEPT = 20_000
REJECTIONS_KEPT = 10_000
EDITS_KEPT = 5000
# More than a list has open cases. Such a table is chosen because it stays serialised.
_FILED_KEPT = 250_000
DEEDS_KEPT = 5000
_IDLE_SECONDS = 3600
_WHAT_RULES_READ = ("block", "surgeon", "resource", "closure", "lock")


class Head(Record):
    settings: ListSettings = ListSettings()
    created_on: dt.date = EPOCH.date()
    # The edition of the rules that the records have been brought up to.
    edition: int = 1


class Clock(Record):
    now: dt.datetime = EPOCH
    today: dt.date = EPOCH.date()
    # When the next operation ends that ran past midnight, in minutes since 1970.
    next_end: int | None = None


class Replanning(Record):
    """Changes that call for a plan are counted, and a request is numbered by the last it covers."""

    wanted: int = 0
    requested: int = 0
    answered: int = 0
    # Every change up to this one has been planned for.
    settled: int = 0
    outstanding_since: dt.datetime | None = None
    # When a sender last said that more of its batch would follow.
    batch_open_at: dt.datetime | None = None
    # Types of event: those since the request, and those that the request is for.
    triggers: tuple[str, ...] = ()
    requested_for: tuple[str, ...] = ()
    # The draft whose parts are arriving, and whether any of its moves was out of date.
    run: str = ""
    next_part: int = 0
    stale: bool = False
    stale_drafts: int = 0
    # Of any draft, since the latest request.
    parts_taken: int = 0
    # Moves that broke a rule although nothing had changed since they were planned.
    dropped_moves: int = 0


class Learning(Record):
    """Changes to the history of lengths are counted, and so are those that have been learnt."""

    changes: int = 0
    learnt: int = 0
    # The day on which they were. Null if they are to be learnt again without delay.
    on: dt.date | None = None


class HeldRoom(Record):
    by_block: dict[str, int] = {}
    # Of those, the blocks that are too far ahead to be offered yet.
    unopened: tuple[str, ...] = ()


class Lock(Record):
    """Stored under the id of a block that planners leave alone."""


class PendingGroup(Record):
    """Moves that wait for approval, stored under the first one's case."""

    moves: tuple[Move, ...]
    # The first and the latest draft to hold these same moves, and their position in the latest.
    since: int
    draft: int
    position: tuple[int, int]


class Receipt(Record):
    """An event's result, for a caller who waits. It is final once `settled` reaches `replan`."""

    status: EventStatus
    reason: str | None
    replan: int
    # Of a duplicate: why the original was rejected, if it was.
    first_refusal: str | None = None
    # Of an approval: how many offers went out.
    offers: int | None = None


def draft_id(number: int) -> str:
    return f"draft-{number}"


def surgeon_day_key(day: SurgeonDay) -> str:
    return f"{day.date}/{day.surgeon}"


class Horizon(Tables):
    """The stored records, and the `Schedule` that indexes them."""

    def __init__(self) -> None:
        super().__init__()
        self.head = self.cell("head", Head())
        self.clock = self.cell("clock", Clock())
        self.replanning = self.cell("replanning", Replanning())
        self.held = self.cell("held", HeldRoom())
        self.weights_choice = self.cell("weights-choice", WeightsChoice())
        self.weights = self.table("weights", ListWeights)
        self.shadowing = self.cell("shadowing", Shadowing())
        self.comparisons = self.table("comparison", Comparison)
        self.differences = self.cell("differences", Differences())
        self.acceptances = self.table("acceptance", Acceptance)
        self.learning = self.cell("learning", Learning())
        # At most one record, which `lengths` gives.
        self.learnt = self.table("lengths", Lengths)
        self.operations = self.recent("operation", PastCase, MAX_HISTORY)
        self.blocks = self.table("block", Block)
        self.cancelled = self.table("cancelled", Block)
        # Blocks that a timetable gave up. It may bring them back, but an old file may not.
        self.retired = self.table("retired", Block)
        self.locks = self.table("lock", Lock)
        self.timetables = self.table("timetable", Timetable)
        self.closures = self.table("closure", Closure)
        self.surgeon_days = self.table("surgeon", SurgeonDay)
        self.resources = self.table("resource", Calendar)
        self.stays = self.table("stay", Stay)
        self.procedures = self.table("procedure", Procedure)
        self.entries = self.table("case", Entry)
        self.history = self.table("history", DayHistory)
        self.pending = self.table("pending", PendingGroup)
        self.tasks = self.table("task", Task)
        self.visits = self.table("visit", Visit)
        self.kept = self.table("kept", KeptPlace)
        self.queries = self.table("query", Query)
        self.filed = self.recent("filed", Filed, _FILED_KEPT)
        self.deeds = self.recent("deed", Deed, DEEDS_KEPT)
        self.closed = self.recent("closed", ClosedCase, CLOSED_CASES_KEPT)
        self.rejections = self.recent("rejection", EventSettled, REJECTIONS_KEPT)
        self.edits = self.recent("edit", Edit, EDITS_KEPT)
        self.schedule = Schedule(self.head.value.settings, self.clock.value.today)
        self._changed_cases: set[str] | None = None
        self._noted_on, self._noted_head = self.schedule.today, self.head.value

    @property
    def exists(self) -> bool:
        return self.head.is_set

    @property
    def lengths(self) -> Lengths | None:
        return self.learnt[""] if self.learnt else None

    @property
    def pending_draft_id(self) -> str | None:
        """The draft to name in approving the moves that wait now, if any do."""
        return draft_id(self.replanning.value.answered) if self.pending else None

    def pending_groups(self) -> list[PendingGroup]:
        return sorted(self.pending.values(), key=lambda group: (group.draft, group.position))

    def drafted_into(self, block_id: str) -> list[PendingGroup]:
        groups = self.pending_groups()
        return [group for group in groups if any(m.to.block_id == block_id for m in group.moves)]

    def comparisons_in_force(self) -> list[Comparison]:
        """Those of the present planner and its shadow, the latest first."""
        pair = self.schedule.settings.planner, self.schedule.settings.shadow_planner
        found = (c for c in self.comparisons.values() if (c.live.planner, c.shadow.planner) == pair)
        return sorted(found, key=lambda comparison: comparison.date, reverse=True)

    def is_cancelled(self, block: Block) -> bool:
        """Whether adding this block would bring back one that somebody cancelled."""
        return self._is_among(self.cancelled, block)

    def is_retired(self, block: Block) -> bool:
        return self._is_among(self.retired, block)

    def _is_among(self, gone: Mapping[str, Block], block: Block) -> bool:
        if (old := gone.get(block.block_id)) is not None:
            return old.date == block.date
        if block.block_id in self.blocks or block.room is None:
            return False
        # A file without ids, or a timetable, may have another id for it.
        same_day = (old for old in gone.values() if old.date == block.date)
        return any(old.slot == block.slot and old.surgeon == block.surgeon for old in same_day)

    def copy(self) -> "Horizon":
        twin = Horizon()
        twin.fill(self)
        twin.schedule, twin._noted_head = self.schedule.copy(), self.head.value
        return twin

    def take_changed_cases(self) -> frozenset[str] | None:
        """For `Problem.changed`: the cases noted as changed since the last call."""
        changed, self._changed_cases = self._changed_cases, set()
        return None if changed is None else frozenset(changed)

    def note_changes(self, keys: Iterable[str]) -> Mapping[str, list[str]]:
        """Gives the keys' rows by table."""
        rows = defaultdict(list)
        for key in keys:
            table, _, row = key.partition("/")
            rows[table].append(row)
        yesterday, self._noted_on = self._noted_on, self.clock.value.today
        is_new = any(rows[table] for table in _WHAT_RULES_READ) or yesterday != self._noted_on
        if rows["head"]:
            old, new = self._noted_head, self.head.value
            self._noted_head = new
            is_new |= old.edition != new.edition or not new.settings.books_like(old.settings)
        if is_new or (rows["weights-choice"] and self.head.value.settings.planner == "mappo"):
            self._changed_cases = None
        elif self._changed_cases is not None:
            self._changed_cases.update(rows["case"])
        return rows

    def load(self, records: Changes) -> None:
        super().load(records)
        schedule, head, today = self.schedule, self.head.value, self.clock.value.today
        rows = self.note_changes(records)
        schedule.configure(head.settings)
        schedule.today, schedule.created_on = today, head.created_on
        schedule.weights = self.weights.get(str(self.weights_choice.value.in_force))
        for case_id in rows["case"]:
            schedule.drop_entry(case_id)
        for block_id in rows["block"]:
            if block := self.blocks.get(block_id):
                schedule.put_block(block)
            else:
                schedule.drop_block(block_id)
        for row in rows["surgeon"]:
            if day := self.surgeon_days.get(row):
                schedule.put_surgeon_day(day)
            else:
                date, _, surgeon = row.partition("/")
                schedule.surgeon_minutes.pop((surgeon, dt.date.fromisoformat(date)), None)
        for name in rows["resource"]:
            if calendar := self.resources.get(name):
                schedule.resources[name] = calendar
            else:
                schedule.resources.pop(name, None)
        if rows["closure"]:
            schedule.closures = Closures(self.closures.values())
        if rows["lock"]:
            schedule.locked = set(self.locks)
        for row in rows["stay"]:
            schedule.put_stay(row, self.stays.get(row))
        if rows["history"]:
            schedule.history = {day.date: day for day in self.history.values()}
        for case_id in rows["case"]:
            if entry := self.entries.get(case_id):
                schedule.put_entry(entry)


def horizons(store: StateReader) -> Replicas[Horizon]:
    """Of the lists that were lately read."""
    return Replicas(store, HORIZON_FOLD, Horizon, _IDLE_SECONDS)
