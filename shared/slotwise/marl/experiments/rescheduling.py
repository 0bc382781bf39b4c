"""Successive rescheduling (the paper's sections 4.2 and 5): rounds of offers until all accept."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from slotwise.marl.experiments.contests import PaperContest
from slotwise.marl.experiments.measures import Tally
from slotwise.marl.game import Game
from slotwise.marl.guard import guard
from slotwise.marl.protocol import Bools, Ints, Policy, play
from slotwise.marl.weights import WeightSet

PATIENTS = 100
DECLINING = (0.3, 0.7)


class Round(NamedTuple):
    """Arrays are [game, agent]."""

    day: Ints  # offered in this round, or accepted in an earlier one
    settled: Bools  # accepted in an earlier round
    moved: Bools  # by the guard, before the offer


class ReschedulingContest(PaperContest):
    """Each patient has their own chance of declining, which holds in every round and for any day.

    FIFO and the optimum would offer a decliner the same day again, so one round gives their plans.
    """

    def __init__(
        self,
        weights: WeightSet,
        rng: np.random.Generator,
        games: int,
        target: Sequence[int],
        declining: tuple[float, float] = DECLINING,
    ) -> None:
        super().__init__(weights, rng, games, target)
        # Answers do not depend on the day, so they can be drawn ahead and shared by all planners.
        self.accepts_in_round = rng.geometric(1 - rng.uniform(*declining, self.board.day.shape))

    def rounds(self, policy: Policy, guarded: bool) -> Iterator[Round]:
        board, rng = self.board, np.random.default_rng(self._play_seed)
        for number in range(1, self.accepts_in_round.max() + 1):
            game = Game(board, self.weights.rules, rng)
            play(game, policy)
            day = guard(board, game.day) if guarded else game.day
            yield Round(day, board.frozen, day != game.day)
            board = board.rescheduled(day, self.accepts_in_round == number, rng)

    def alone_and_guarded(self, policy: Policy) -> tuple[Tally, Tally]:
        """Two runs, since what the guard does in one round changes the next."""
        *_, alone = self.rounds(policy, guarded=False)
        moved = np.zeros(self.board.games, int)
        for guarded in self.rounds(policy, guarded=True):
            moved += guarded.moved.sum(axis=1)
        return self.tally(alone.day), self.tally(guarded.day).with_means(moved=moved)

    def tally(self, day: Ints) -> Tally:
        return super().tally(day).with_means(rounds=self.accepts_in_round.max(axis=1))


def scaled(target: Sequence[int], patients: int) -> tuple[int, ...]:
    """Targets of the same shape that add up to `patients`, by largest remainder."""
    places, remainder = np.divmod(np.array(target) * patients, sum(target))
    places[np.argsort(-remainder, kind="stable")[: patients - places.sum()]] += 1
    return tuple(places.tolist())
