"""One batch of boards, and what every planner makes of it. There is a class for each game."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from slotwise.marl.board import Board, paper_board
from slotwise.marl.experiments import baselines
from slotwise.marl.experiments.measures import Tally, tally
from slotwise.marl.game import Game
from slotwise.marl.guard import guard
from slotwise.marl.protocol import Ints, Policy
from slotwise.marl.variants import grid, linked
from slotwise.marl.variants.pairs import guard_pairs, paired_board
from slotwise.marl.weights import WeightSet


class Contest(ABC):
    board: Board

    def __init__(self, weights: WeightSet, rng: np.random.Generator) -> None:
        self.weights, self.rng = weights, rng

    @abstractmethod
    def new_game(self) -> Game | grid.GridGame | linked.LinkedGame: ...

    def guard(self, bid: Ints) -> Ints:
        return guard(self.board, bid)

    def fifo(self) -> Ints:
        return baselines.fifo(self.board)

    def optimum(self) -> Ints:
        return baselines.optimum(self.board)

    def tally(self, day: Ints) -> Tally:
        return tally(self.board, day)

    def bids(self, policy: Policy) -> list[Ints]:
        """Everyone's bid at the start, and after each step."""
        game = self.new_game()
        bids = [game.day]
        while (view := game.observe()).active.any():
            game.step(policy(view))
            bids.append(game.day)
        return bids

    def rivals(self) -> dict[str, Policy]:
        return {
            "random": baselines.random_agents(self.weights, self.rng),
            "untrained": baselines.untrained_agents(self.weights, self.board.games, self.rng),
        }

    def alone_and_guarded(self, policy: Policy) -> tuple[Tally, Tally]:
        bid = self.bids(policy)[-1]
        day = self.guard(bid)
        return self.tally(bid), self.tally(day).with_means(moved=(day != bid).sum(axis=1))

    def run(self) -> dict[str, Tally]:
        tallies = {"fifo": self.tally(self.fifo())}
        tallies["agents"], tallies["mappo"] = self.alone_and_guarded(self.weights.agents)
        tallies["optimum"] = self.tally(self.optimum())
        for name, policy in self.rivals().items():
            tallies[name], tallies[f"{name}_guarded"] = self.alone_and_guarded(policy)
        return tallies


class PaperContest(Contest):
    """Table 1: as many patients as there are places."""

    def __init__(
        self, weights: WeightSet, rng: np.random.Generator, games: int, target: Sequence[int]
    ) -> None:
        super().__init__(weights, rng)
        self.board = paper_board(rng, games, sum(target), target)
        self._play_seed = int(rng.integers(2**63))

    def new_game(self) -> Game:
        # The same patients are prone to worsen, whoever plays for them.
        return Game(self.board, self.weights.rules, np.random.default_rng(self._play_seed))


class GridContest(Contest):
    def __init__(self, weights: WeightSet, rng: np.random.Generator, games: int) -> None:
        super().__init__(weights, rng)
        self.board = grid.grid_board(rng, games)

    def new_game(self) -> grid.GridGame:
        return grid.GridGame(self.board)

    def tally(self, day: Ints) -> Tally:
        """Loads and waits are by day, and whoever has to share a place is overbooked."""
        sharing = np.maximum(self.board.loads(day) - self.board.target, 0).sum(axis=1)
        return tally(grid.by_day(self.board), day // grid.TIMES).with_means(overbooked=sharing)


class LinkedContest(Contest):
    def __init__(self, weights: WeightSet, rng: np.random.Generator, games: int) -> None:
        super().__init__(weights, rng)
        self.pairs = paired_board(rng, games)
        self.board = self.pairs.board

    def new_game(self) -> linked.LinkedGame:
        return linked.LinkedGame(self.pairs)

    def guard(self, bid: Ints) -> Ints:
        return guard_pairs(self.pairs, bid)

    def fifo(self) -> Ints:
        return baselines.fifo_with_pairs(self.pairs)

    def optimum(self) -> Ints:
        return baselines.optimum_with_pairs(self.pairs)

    def tally(self, day: Ints) -> Tally:
        return tally(self.board, day).with_means(broken_pairs=self.pairs.broken(day).mean(axis=1))

    def rivals(self) -> dict[str, Policy]:
        """Also the trained agents, made to take their next best action instead of a copy."""
        chances = self.weights.agents.probabilities
        return {
            **super().rivals(),
            "no_copy": lambda view: chances(view)[..., : linked.COPY].argmax(axis=-1),
        }
