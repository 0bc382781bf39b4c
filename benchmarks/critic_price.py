"""`lookahead` as it is, and with the agents' critic choosing how much room each team holds."""

import argparse
from collections import Counter
from functools import cached_property
from unittest.mock import patch

import numpy as np

from benchmarks.records import Cell, figure, record
from slotwise.lab.hospital.scores import MEASURES
from slotwise.lab.hospital.trials import score, values
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.lab.measures import estimate
from slotwise.marl.hospital import bidding
from slotwise.marl.weights import shipped
from slotwise.planning.lookahead import create, in_turn
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.lookahead.reserves import Reserves
from slotwise.planning.lookahead.teams import Team
from slotwise.planning.mappo.bidders import Bidders
from slotwise.planning.mappo.floors import Floor
from slotwise.planning.mappo.hospital import Learnt
from slotwise.planning.objective import Objective
from slotwise.planning.sketch import Sketch

_FACTORS = (0.5, 0.75, 1, 1.25, 1.5)
_AGENTS = shipped("hospital").agents


class PricedReserves(Reserves):
    """Each day, the multiple of the usual reserve that would leave the team worth most."""

    @cached_property
    def _factors(self) -> dict[Team, float]:
        return {}

    def of(self, team: Team, lengths: Counter[int]) -> dict[int, int]:
        kept = super().of(team, lengths)
        if kept and team not in self._factors:
            self._factors[team] = max(_FACTORS, key=lambda factor: self._value(team, kept, factor))
        return {column: round(self._factors[team] * minutes) for column, minutes in kept.items()}

    def _value(self, team: Team, kept: dict[int, int], factor: float) -> float:
        """With the blocks that are open to everyone booked up to their reserves."""
        room, columns = self._room, team.columns.tolist()
        diary = Diary(Sketch(room.schedule, room), Objective(room.schedule))
        diary.open(dict.fromkeys(columns, 0))
        queue = Bidders(room).among(team.case_ids())
        floor = Floor(diary, columns, Learnt(room, self._teams).outlook(team), queue)
        floor.survey(queue)
        for column, session in zip(columns, floor.sessions, strict=True):
            if self.longest_notice - 7 < session.day <= self.booking_days and session.pieces:
                free, minutes = session.free, round(factor * kept.get(column, 0))
                session.pieces[-1] = min(minutes, session.size)
                bidding.measure(floor.outlook, session)
                floor.outlook.waiting = max(0, floor.outlook.waiting + session.free - free)
        return floor.value(_AGENTS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    worlds = [Hospital(seed, Shape()) for seed in range(parser.parse_args().seeds)]
    usual = [score(world, create()) for world in worlds]
    with patch.object(in_turn, "Reserves", PricedReserves):
        priced = [score(world, create()) for world in worlds]
    table: dict[str, dict[str, Cell]] = {}
    for key, title, places, _ in MEASURES[:3]:
        before, after = np.array(values(usual, key)), np.array(values(priced, key))
        change = estimate((after - before).tolist())
        table[title] = {
            "Seeds": len(worlds),
            "As it is": figure(before.mean(), places),
            "With the critic": figure(after.mean(), places),
            "Change": figure(change.mean, places, change.margin),
        }
    print(table)
    record("critic_price", "make bench-critic", priced=table)


if __name__ == "__main__":
    main()
