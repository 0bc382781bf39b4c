"""Under `treat_in_turn`, being short gets nobody a place that someone ahead of them could use."""

import datetime as dt
from collections import defaultdict
from heapq import merge
from itertools import count

from slotwise.domain.entry import Placement
from slotwise.domain.vocabulary import Rule
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.theatres import TARGET, Theatres
from slotwise.planning.room import Match


class Turns:
    """An agent sees less room for a long case, and so may bid for a later day or for none."""

    def __init__(self, theatres: Theatres) -> None:
        self._theatres = theatres
        self._is_kept = theatres.schedule.settings.treat_in_turn
        # By lane and length: those who had no date and have had their turn, and their last date.
        self._ahead: dict[tuple[Match, int], list[tuple[int, Player]]] = defaultdict(list)
        self._latest: dict[tuple[Match, int], dt.date] = {}
        self._ranks = count()

    def note(self, player: Player) -> None:
        """Players come in order of rank."""
        if not (self._is_kept and player.minutes) or any(entry.place for entry in player.chain):
            return
        key = self._theatres.sketch.room.match(player.chain[0].case), player.minutes
        self._ahead[key].append((next(self._ranks), player))
        date = self._theatres.planned(player) or dt.date.max
        self._latest[key] = max(date, self._latest.get(key, date))

    def overtaken_by(self, player: Player, index: int) -> tuple[Player, list[Placement]] | None:
        """The first case ahead, and no shorter, that this block would treat sooner."""
        theatres = self._theatres
        block = theatres.blocks[index]
        column = theatres.sketch.room.column[block.block_id]
        queues = (
            alike
            for (lane, minutes), alike in self._ahead.items()
            if minutes >= player.minutes and lane.takes[column]
            if self._latest[lane, minutes] > block.date
            if theatres.has_room(alike[0][1], TARGET)[index]
        )
        for _, other in merge(*queues):
            date = theatres.planned(other)
            if (date and date <= block.date) or not _would_take(other, block.date):
                continue
            # A due date is not put at stake for someone who is in time as it is.
            if player.due_in_horizon and not other.is_late_on(date):
                continue
            places = theatres.sketch.fit(other.chain, block)
            # Past midnight, the operation's date is later than its block's.
            if not isinstance(places, Rule) and (date is None or places[-1].date < date):
                return other, places
        return None


def _would_take(player: Player, date: dt.date) -> bool:
    return all(entry.case.prefers(date) for entry in player.chain)
