"""Linked patients (the paper's section 6.3): a fourth action copies the partner's move."""

from dataclasses import asdict, replace

import numpy as np

from slotwise.marl import rules
from slotwise.marl.agents import Agents
from slotwise.marl.board import Quota
from slotwise.marl.game import Game
from slotwise.marl.health import K
from slotwise.marl.protocol import Floats, Ints, Outcome, View, play
from slotwise.marl.queues import Queue
from slotwise.marl.recipe import Hyperparameters, Recipe
from slotwise.marl.recipes.paper import HELD_OUT_SEED
from slotwise.marl.rules import LIST_RULES, STAY
from slotwise.marl.scores import table_scores
from slotwise.marl.variants.pairs import PAIRS, Pairs, guard_pairs, paired_board

COPY = len(rules.ACTIONS)
ACTIONS = (*rules.ACTIONS, "copy")
RULES = replace(LIST_RULES, max_steps=10)
FEATURES = 3 * RULES.window + 11

_MOVE = 0.02
_OUT_OF_TURN = 0.4
# Without this slope, a pair that is far ahead of its turn finds no step that pays, and stays.
_PER_PLACE_EARLY = 0.15
_DISPLACED = 0.3
_BROKEN = 1.0


class LinkedGame:
    """The paper's moves, on a board with pairs.

    A copy takes effect in the same step, so that the gap between the two stays as it is. It is a
    stay for an agent that has no partner, or whose partner copies too.
    """

    def __init__(self, pairs: Pairs) -> None:
        self.pairs = pairs
        board = self.board = pairs.board
        # These rules have no mutation, so nothing is ever drawn.
        self._game = Game(board, RULES, np.random.default_rng(0))
        self._role = pairs.partner - np.arange(board.agents)  # 1 leads, -1 follows, 0 is alone
        self._leader = np.minimum(pairs.partner, np.arange(board.agents))
        # A pair's claim is the mean of its two weights. Doubling keeps it whole.
        self._claim = K[board.category] + self._of_partner(K[board.category])
        self._rank = self._claim.max() - self._claim
        self._by_claim = self._queue(board.size, board.target, self._rank)
        # A pair is harder to place, so it keeps a crowded day before any single patient.
        pairs_first = self._rank + self._claim.max() * ~pairs.linked
        self._for_places = self._queue(board.size, board.target, pairs_first)
        self._look()

    @property
    def day(self) -> Ints:
        return self._game.day

    def observe(self) -> View:
        board, fits = self.board, self._fits
        own = (
            np.log(self._claim / 2) / np.log(K.max()),
            self.day / board.days,
            self.day == 0,
            self._role > 0,
            self._role < 0,
            self._gap / 2,
            self._gap != 0,
        )
        turn = self._turn + 0.5
        partner_fits = np.take_along_axis(fits, self.pairs.partner[None], axis=-1)
        parts = (fits, partner_fits, (self._spare + 0.5) / 3, turn / 2, turn / board.agents, own)
        seen = np.concatenate(parts, dtype=np.float32).clip(-1, 1)
        return View(np.moveaxis(seen, 0, -1), board.category, self._game.active)

    def step(self, actions: Ints) -> Outcome:
        active, cost_before = self._game.active, self._cost
        moves = np.where(actions == COPY, self._of_partner(actions), actions)
        moves[moves == COPY] = STAY
        outcome = self._game.step(moves)
        self._look()
        reward = (cost_before - self._cost - _MOVE * (moves != STAY)) * active
        return outcome._replace(reward=reward.astype(np.float32))

    def _look(self) -> None:
        """Survey each agent's window, as [slot, game, agent], and price its own day."""
        board, day, linked = self.board, self.day, self.pairs.linked
        position, shape = self._game.position, (-1, *day.shape)
        room = self._for_places.room(day.ravel(), position.window)
        self._fits, self._spare = room.by_rank.reshape(shape) >= 0, room.by_all.reshape(shape)
        self._gap = (self._of_partner(day) - day - self._role) * self._role

        # A pair's turn is its leader's. The others take theirs in the room that the pairs leave.
        left = board.target - replace(board, size=board.size * linked).loads(day)
        singles = self._queue(board.size * ~linked, np.maximum(left, 0), self._rank)
        leaders_turn = np.take_along_axis(
            self._by_claim.room_in_turn(day.ravel()).reshape(shape), self._leader[None], axis=-1
        )
        self._turn = np.where(
            linked, leaders_turn, singles.room_in_turn(day.ravel()).reshape(shape)
        )

        places_early = np.maximum(-self._turn[1], 0)
        displaced = np.where(self._fits[position.own_slot], 0, 1)
        self._cost: Floats = (
            (day + self._of_partner(day)) / 2 / board.days
            + _OUT_OF_TURN * (places_early > 0)
            + _PER_PLACE_EARLY * places_early
            + _DISPLACED * np.maximum(displaced, self._of_partner(displaced))
            + _BROKEN * (self._gap != 0)
        )

    def _of_partner(self, values: Ints) -> Ints:
        return np.take_along_axis(values, self.pairs.partner, axis=1)

    @staticmethod
    def _queue(size: Ints, room: Ints, rank: Ints) -> Queue:
        return Queue(Quota(np.zeros_like(size), size, room[:, None]), rank)


def linked_scores(pairs: Pairs, day: Ints) -> dict[str, float]:
    """Table 1's measures, and the share of pairs that are not on consecutive days."""
    return {**table_scores(pairs.board, day), "broken_pairs": float(pairs.broken(day).mean())}


def recipe() -> Recipe:
    def score(agents: Agents) -> dict[str, float]:
        game = LinkedGame(paired_board(np.random.default_rng(HELD_OUT_SEED), 2000))
        play(game, agents)
        guarded = table_scores(game.board, guard_pairs(game.pairs, game.day))
        return {**linked_scores(game.pairs, game.day), "awt_severe_guarded": guarded["awt_severe"]}

    return Recipe(
        "linked",
        lambda rng, _: LinkedGame(paired_board(rng, 128)),
        score,
        features=FEATURES,
        actions=len(ACTIONS),
        training=Hyperparameters(iterations=300, team_share=0.3),
        settings={"rules": asdict(RULES), "pairs": PAIRS},
    )
