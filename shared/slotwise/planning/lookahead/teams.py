"""Teams: the blocks that belong to one surgeon and specialty, and the cases that may use them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from slotwise.domain.records import Case
from slotwise.planning.room import Indexes, Match, Room


@dataclass(eq=False)
class Team:
    surgeon: str | None
    specialty: str | None
    columns: Indexes
    # The ids of its open cases, by the set of teams that each may use.
    members: dict[tuple["Team", ...], set[str]] = field(default_factory=dict)

    def case_ids(self) -> set[str]:
        return set[str]().union(*self.members.values())


class Teams:
    """Follows the cases by difference, for as long as the room holds."""

    def __init__(self, room: Room) -> None:
        self._room = room
        columns: dict[tuple[str | None, str | None], list[int]] = defaultdict(list)
        for column, block in enumerate(room.blocks):
            columns[block.surgeon, block.specialty].append(column)
        self.all = [Team(*owner, np.array(own, np.intp)) for owner, own in columns.items()]
        self._number = np.zeros(len(room.blocks), np.intp)
        for number, team in enumerate(self.all):
            self._number[team.columns] = number
        self._by_match: dict[Match, tuple[Team, ...]] = {}
        self._of: dict[str, tuple[Team, ...]] = {}
        self.update(room.schedule.entries)

    def of(self, case: Case) -> tuple[Team, ...]:
        match = self._room.match(case)
        if (teams := self._by_match.get(match)) is None:
            numbers = np.unique(self._number[match.columns]).tolist()
            teams = self._by_match[match] = tuple(self.all[number] for number in numbers)
        return teams

    def update(self, case_ids: Iterable[str]) -> set[Team]:
        """Take in these cases as they now are. Returns the teams that they were or are in."""
        touched: set[Team] = set()
        for case_id in case_ids:
            entry = self._room.schedule.entries.get(case_id)
            old, new = self._of.pop(case_id, ()), self.of(entry.case) if entry else ()
            touched.update(old, new)
            if entry:
                self._of[case_id] = new
            if old is not new:
                for team in old:
                    team.members[old].discard(case_id)
                for team in new:
                    team.members.setdefault(new, set()).add(case_id)
        return touched

    def having(self, case_id: str) -> tuple[Team, ...]:
        return self._of.get(case_id, ())

    def circles(self, touched: set[Team]) -> list[list[Team]]:
        """These teams, in groups with all that they share cases with."""
        circles, seen = [], set[Team]()
        for team in self.all:
            if team in touched and team not in seen:
                circle, edge = set[Team](), {team}
                while edge:
                    circle |= edge
                    shared = {key for t in edge for key, ids in t.members.items() if ids}
                    edge = set[Team]().union(*shared) - circle
                seen |= circle
                circles.append([each for each in self.all if each in circle])
        return circles
