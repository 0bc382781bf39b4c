"""Many teams' games in step. Each step is one call of one block in every game."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib import import_module
from typing import NamedTuple

import numpy as np

from slotwise.domain.errors import InputError
from slotwise.marl.hospital import dealing
from slotwise.marl.hospital.bidding import (
    CRITIC_BLOCKS,
    CRITIC_FEATURES,
    FEATURES,
    MOST_BIDDERS,
    NOBODY,
)
from slotwise.marl.hospital.reward import Reward
from slotwise.marl.hospital.state import Ledger, Records, records
from slotwise.marl.hospital.teams import Team
from slotwise.marl.protocol import Bools, Floats, Ints

MOST_DAYS = 1100
_SEATS = np.arange(MOST_BIDDERS)

# From bidders' features and categories, their bids. The highest wins, if it is above 0.
Bidding = Callable[[Floats, Ints], Floats]


class Call(NamedTuple):
    """The bidders of all games, one after another. The next step overwrites the arrays."""

    features: Floats  # [bidder, feature]
    category: Ints
    seated: Bools  # [game, seat], true for as many seats as the game has bidders

    def by_seat(self, bids: Floats) -> Floats:
        table = np.full(self.seated.shape, -np.inf, np.float32)
        table[self.seated] = bids
        return table


def winners(bids: Floats) -> Ints:
    """By game, the seat of the highest of `Call.by_seat`, or `NOBODY` if all wait."""
    return np.where(bids.max(axis=1) > 0, bids.argmax(axis=1), NOBODY)


class HospitalGame:
    def __init__(
        self,
        teams: Sequence[Team],
        rng: np.random.Generator,
        days: int = 140,
        reward: Reward | None = None,
    ) -> None:
        if not teams or not 1 <= days <= MOST_DAYS:
            raise InputError(f"a game needs at least one team, and from 1 to {MOST_DAYS} days")
        self.days, self.reward, count = days, reward or Reward(), len(teams)
        cases = [dealing.patients(team, days, rng) for team in teams]
        blocks = [dealing.timetable(team, days) for team in teams]
        dealt = zip(teams, cases, blocks, strict=True)
        self.runs = np.stack([dealing.run(team, days, c, b, rng) for team, c, b in dealt])
        self.cases, self.blocks = _padded(cases), _padded(blocks)
        self.queues = np.zeros(self.cases.shape, np.int64)
        # [game, seat]: which of `cases` each bidder is.
        self.bidders = np.zeros((count, MOST_BIDDERS), np.int64)
        self.ledgers = records(Ledger, count, days)
        # What the critic sees at the end of each day. A block that is not there is all 0.
        self.evenings = np.zeros((count, days, CRITIC_BLOCKS, CRITIC_FEATURES), np.float32)
        self._features = np.zeros((count * MOST_BIDDERS, len(FEATURES)), np.float32)
        self._category = np.zeros(count * MOST_BIDDERS, np.int64)
        self._step = import_module("slotwise.marl.hospital.compiled").step
        self.step(np.full(count, NOBODY))

    def observe(self) -> Call:
        bidders = self.runs["bidders"]
        rows = bidders.sum()
        return Call(self._features[:rows], self._category[:rows], bidders[:, None] > _SEATS)

    def step(self, chosen: Ints) -> Floats:
        """Takes each game's winner, and gives the reward that belongs to that call alone."""
        runs, was_live = self.runs, self.runs["bidders"] > 0
        if chosen.shape != runs.shape or ((chosen < NOBODY) | (chosen >= runs["bidders"])).any():
            raise InputError("each game's winner must be one of its bidders, or -1 for nobody")
        state = (
            runs,
            self.cases,
            self.blocks,
            self.queues,
            self.bidders,
            self.ledgers,
            self.evenings,
        )
        self._step(*state, chosen.astype(np.int64), self._features, self._category)
        cost = self.reward.days_out_of_turn * runs["out_of_turn"]
        own: Floats = -(cost + self.reward.overruled * runs["is_overruled"]) * was_live
        return own

    def daily_rewards(self) -> Floats:
        """[game, day], which is whole once the day is over."""
        names = (each.name for each in fields(Ledger) if each.name != "luck")
        severe_share = self.runs["severe_weekly"] / self.runs["weekly"]
        prices = vars(self.reward) | {"severe_days": self.reward.severe_day(severe_share)[:, None]}
        rewards: Floats = -np.sum([prices[name] * self.ledgers[name] for name in names], axis=0)
        return rewards

    def surprises(self) -> Floats:
        """[game, day, kind]: each day's luck, less its mean over the game."""
        luck, days = self.ledgers["luck"], np.maximum(1, self.runs["today"])[:, None, None]
        centred: Floats = luck - luck.sum(axis=1, keepdims=True) / days
        return centred

    def play(self, bidding: Bidding) -> Floats:
        """To the end. Gives each game's whole reward."""
        total = np.zeros(len(self.runs))
        while (call := self.observe()).category.size:
            total += self.step(winners(call.by_seat(bidding(call.features, call.category))))
        whole: Floats = total + self.daily_rewards().sum(axis=1)
        return whole


def _padded(rows: Sequence[Records]) -> Records:
    table = np.zeros((len(rows), max(1, *map(len, rows))), rows[0].dtype)
    for number, row in enumerate(rows):
        table[number, : len(row)] = row
    return table
