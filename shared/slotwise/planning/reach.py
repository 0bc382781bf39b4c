"""Which cases a change can reach, so that a replan costs what it touches and not the whole list."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from slotwise.domain.clockwork import Span
from slotwise.domain.entry import Entry
from slotwise.domain.holds import Hold
from slotwise.domain.records import Case
from slotwise.domain.rulebook.shapes import Timeline
from slotwise.planning.room import Match, Room


def _unremarked(entry: Entry) -> dict[str, object]:
    """Recording why a case has no date changes nothing for a planner."""
    return vars(entry) | {"unplaced": None, "last_input": ""}


class Reach:
    """Cases that match the same blocks form a lane. A change reaches whole lanes."""

    def __init__(self, room: Room) -> None:
        self._room, self._schedule = room, room.schedule
        self._known: dict[str, tuple[Entry, Match, tuple[Hold, ...]]] = {}
        self._members: dict[Match, set[str]] = {}
        self._lanes: dict[int, list[Match]] = defaultdict(list)
        # These only grow: a case of each kind in a lane, and the lanes on each personal line.
        self._examples: dict[Match, dict[Hashable, Case]] = defaultdict(dict)
        self._lanes_on: dict[str, set[Match]] = defaultdict(set)
        self._by_date: dict[int, list[int]] = defaultdict(list)
        for column, day in enumerate(room.days.tolist()):
            for later in range(len(room.windows[column].midnights) + 1):
                self._by_date[day + later].append(column)
        for entry in self._schedule.entries.values():
            self._note(entry)

    def after(self, changed: Iterable[str], again: Iterable[str] = ()) -> frozenset[str]:
        """Take in the changes. The cases of `again` are reached whether or not they changed."""
        entries, again = self._schedule.entries, set(again)
        sources: set[Match] = set()
        freed: list[Hold] = []
        for case_id in {*changed, *again}:
            entry, known = entries.get(case_id), self._known.pop(case_id, None)
            if known:
                self._members[known[1]].discard(case_id)
            if entry:
                self._note(entry)
            is_same = known and entry and _unremarked(known[0]) == _unremarked(entry)
            if is_same and case_id not in again:
                continue
            if known:
                sources.add(known[1])
                now = [hold[2:] for hold in self._schedule.ledger.holds_of(case_id)]
                freed += [hold for hold in known[2] if hold[2:] not in now]
            for linked in (
                case_id,
                known and known[0].leader,
                self._schedule.followers.get(case_id),
            ):
                if linked and linked in entries:
                    sources.update(self._room.match(e.case) for e in self._schedule.chain(linked))
        columns = {column for lane in sources for column in lane.columns.tolist()}
        for hold in freed:
            columns.update(self._could_use(hold, columns))
        reached = self.around(columns).union(*(self._members.get(lane, ()) for lane in sources))
        # A chain is placed as one, so its members are reached together.
        linked_cases = reached & self._schedule.followers.keys()
        linked_cases |= reached.intersection(self._schedule.followers.values())
        return reached.union(e.case_id for c in linked_cases for e in self._schedule.chain(c))

    def around(self, columns: Iterable[int]) -> frozenset[str]:
        """The cases that match any of these blocks."""
        lanes = {lane for column in columns for lane in self._lanes.get(column, ())}
        return frozenset[str]().union(*(self._members[lane] for lane in lanes))

    def _note(self, entry: Entry) -> None:
        lane = self._room.match(entry.case)
        if lane not in self._members:
            self._members[lane] = set()
            for column in lane.columns.tolist():
                self._lanes[column].append(lane)
        case, rules = entry.case, self._room.rules
        self._members[lane].add(case.case_id)
        self._examples[lane][rules.pool_key(case)] = case
        for timeline in rules.personal:
            for line in timeline.lines(None, *timeline.of_case(case)):
                self._lanes_on[line].add(lane)
        self._known[entry.case_id] = entry, lane, self._schedule.ledger.holds_of(entry.case_id)

    def _could_use(self, hold: Hold, known: set[int]) -> Iterator[int]:
        """The columns in which someone may have been kept out by what this hold took."""
        room = self._room
        for key in hold.amounts:
            if pool := room.pool_index.get(key):
                yield from room.drawn_by[pool]
        day = room.day(hold.place.date)
        near = {column for n in (-1, 0, 1) for column in self._by_date.get(day + n, ())}
        for column in near - known:
            if any(self._meets(column, *each) for each in hold.spans.items()):
                yield column

    def _meets(self, column: int, timeline: Timeline, span: Span) -> bool:
        room = self._room
        opens, closes, _ = room.windows[column]
        if span.end <= opens or closes + self._schedule.settings.turnover_minutes <= span.begin:
            return False
        lanes, block = self._lanes.get(column, ()), room.blocks[column]
        if timeline.is_personal:
            return any(not self._lanes_on[line].isdisjoint(lanes) for line in span.lines)
        kinds = {timeline.of_case(case) for lane in lanes for case in self._examples[lane].values()}
        return any(line in span.lines for kind in kinds for line in timeline.lines(block, *kind))
