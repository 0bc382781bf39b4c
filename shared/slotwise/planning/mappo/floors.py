"""One team during a round of calls: its blocks, its queue and what the agents know of it."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from slotwise.marl.agents import Agents
from slotwise.marl.hospital import bidding
from slotwise.marl.hospital.bidding import CRITIC_BLOCKS, MOST_PIECES, Outlook, Session
from slotwise.marl.protocol import Floats, View
from slotwise.planning.lookahead import gaps
from slotwise.planning.lookahead.diary import Diary
from slotwise.planning.mappo.bidders import Bidder

_MOST_LOOKED_AT = 400


class Floor:
    def __init__(
        self, diary: Diary, columns: Sequence[int], outlook: Outlook, queue: Sequence[Bidder]
    ) -> None:
        """`queue` has all who may use the team's blocks, in turn."""
        self._diary, self.columns, self.outlook = diary, columns, outlook
        room = diary.room
        self.queue = [bidder for bidder in queue if bidder.before > 1]
        self.sessions = [
            Session(int(room.days[column]), gaps.size(room.schedule, room.blocks[column]))
            for column in columns
        ]
        lanes: dict[Hashable, int] = {}
        suited = [np.zeros(len(room.blocks), bool)]
        for bidder in self.queue:
            if bidder.claim and bidder.lane not in lanes:
                lanes[bidder.lane] = len(suited)
                suited.append(np.zeros(len(room.blocks), bool))
                suited[-1][room.suitable(bidder.claim.chain)] = True
        # [session, lane]
        self._suited = np.array(suited).T[columns]
        facts = [(lanes[b.lane], b.slot, b.before, b.is_severe) for b in self.queue]
        self._lane, self._slot, self._before, severe = np.array(facts, np.int64).reshape(-1, 4).T
        self.severe = int(severe.sum())

    def survey(self, counted: Sequence[Bidder]) -> None:
        for at in range(len(self.sessions)):
            self._read(at)
        bidding.survey(self.outlook, self.sessions, counted, range(len(counted)), len(counted))

    def refresh(self, at: int) -> None:
        self._read(at)
        bidding.measure(self.outlook, self.sessions[at])

    def _read(self, at: int) -> None:
        diary, session, column = self._diary, self.sessions[at], self.columns[at]
        block, schedule = diary.room.blocks[column], diary.schedule
        session.pieces = [gap.minutes for gap in diary.gaps(column) if gap.minutes][-MOST_PIECES:]
        session.gaps = len(session.pieces)
        # The agents are not shown the room above a block's target.
        if session.pieces and block.aim < block.limit:
            session.pieces[-1] = max(0, session.pieces[-1] - block.limit + block.aim)
        session.unanswered = sum(
            hold.minutes + schedule.settings.turnover_minutes
            for hold in diary.sketch.ledger.load(block.block_id).holds
            if hold.is_offer or hold.case_id in diary.sketch.places
        )

    def able(self, at: int, *, severe: bool) -> Iterator[int]:
        """In turn, those of `queue` whom neither a gate nor their length keeps from the block."""
        part = slice(self.severe) if severe else slice(self.severe, None)
        day, longest = self.sessions[at].day, self._diary.longest[self.columns[at]]
        is_able = self._suited[at][self._lane[part]] & (self._slot[part] <= longest)
        is_able &= self._before[part] > day
        looked_at = 0
        for index in (np.flatnonzero(is_able) + (part.start or 0)).tolist():
            if self.queue[index].before <= day:
                self._before[index] = 0
                continue
            yield index
            looked_at += 1
            if looked_at == _MOST_LOOKED_AT:
                return

    def features(self, at: int, seats: Sequence[int]) -> Floats:
        """[bidder, feature]"""
        outlook, session = self.outlook, self.sessions[at]
        front = bidding.front_due(self.queue, seats, len(seats))
        shared = bidding.see_team(outlook) + bidding.see_block(outlook, self.sessions, at)
        features = np.empty((len(seats), len(bidding.FEATURES)), np.float32)
        features[:, : len(shared)] = shared
        features[:, len(shared) :] = [
            bidding.see_bidder(outlook, session, self.queue[index], front) for index in seats
        ]
        return features

    def value(self, agents: Agents) -> float:
        """The reward that the central critic expects the team still to get."""
        outlook, rows = self.outlook, range(min(CRITIC_BLOCKS, len(self.sessions)))
        of_team = bidding.see_team(outlook)
        seen = [of_team + bidding.see_block(outlook, self.sessions, at) for at in rows]
        shape = 1, len(seen)
        view = View(np.array([seen], np.float32), np.zeros(shape, int), np.ones(shape, bool))
        return float(agents.values(view).mean())
