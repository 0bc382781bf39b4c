"""Turns an agent's bid for a day into a place that satisfies the hard rules."""

from typing import NamedTuple

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead.making_way import MakingWay
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.theatres import LIMIT, TARGET, Theatres
from slotwise.planning.mappo.turns import Turns
from slotwise.planning.objective import Objective

_BY_THE_GUARD = Choice(decided_by="guard")


class _Found(NamedTuple):
    block: int
    places: list[Placement]


class Guard:
    """Takes the players in order of rank, and records who chose each case's place."""

    def __init__(self, theatres: Theatres, *, rolling: bool) -> None:
        self._theatres, self._rolling = theatres, rolling
        self._making_way = MakingWay(Objective(theatres.schedule), theatres.sketch, lambda _: False)
        self.turns = Turns(theatres)
        self.choices: dict[str, Choice] = {}

    def seat(self, player: Player, bid: int | None) -> None:
        """Place the player on the day of its bid, or else on the nearest that will do.

        A date in time comes before any that is past due, and a block within its target before
        any that is not. With no bid the player gets the earliest place, unless it may wait: then
        it gets one only to meet its due date, and as late as that allows.
        """
        theatres, wanted = self._theatres, bid
        # Whatever its agent bids, a severe case gets a date if there is one.
        may_wait = bool(player.home) or (self._rolling and not player.is_severe)
        # Nobody more urgent can come, so there is nobody to leave a sooner day for.
        if self._rolling and player.is_severe and theatres.schedule.settings.priority == "urgency":
            wanted, may_wait = None, False
        while found := _nearest(theatres, player, wanted, may_wait):
            if not (ahead := self.turns.overtaken_by(player, found.block)):
                break
            # The two change lots, so that no more room is given away than the agents meant.
            other, places = ahead
            later = theatres.planned(other)
            wanted = theatres.day_of(later) if later else None
            theatres.place(other, places)
            self._record(other, _BY_THE_GUARD)
        if found:
            if theatres.day[found.block] == bid:
                choice = Choice(decided_by="agent")
            else:
                choice = _overruled(theatres, player, bid) if wanted == bid else _BY_THE_GUARD
            theatres.place(player, found.places)
            self._record(player, choice)
        if not (player.is_severe and self._make_way(player)):
            self.turns.note(player)

    def _make_way(self, player: Player) -> bool:
        theatres, places = self._theatres, self._theatres.sketch.places
        date = theatres.planned(player)
        if not self._rolling and date and date <= player.due:
            return False
        before = dict(places)
        # On a rolling list this room would have been held, had the inflow been known at the time.
        if not self._making_way.help(player.chain, only_if_late=not self._rolling):
            return False
        moved = [case_id for case_id, place in places.items() if before.get(case_id) != place]
        self.choices |= dict.fromkeys(moved, _BY_THE_GUARD)
        theatres.recount_at(at for c in moved for at in (places[c], before.get(c)) if at)
        return True

    def _record(self, player: Player, choice: Choice) -> None:
        places = self._theatres.sketch.places
        self.choices |= {e.case_id: choice for e in player.chain if e.case_id in places}


def _nearest(theatres: Theatres, player: Player, bid: int | None, may_wait: bool) -> _Found | None:
    if bid is None and may_wait and not player.is_late_on(player.home):
        return None
    indexes = np.flatnonzero(theatres.open_to(player, LIMIT))
    if not indexes.size:
        return None

    day, due = theatres.day[indexes], theatres.day_of(player.due)
    wanted = bid if bid is not None else due if may_wait else 0
    over_target = ~theatres.has_room(player, TARGET)[indexes]
    # Blocks that take anyone come last, to be left for those who have no other.
    takes_anyone = ~theatres.dedicated[indexes]
    order = np.lexsort((takes_anyone, day, np.abs(day - wanted), over_target, day > due))
    for index in indexes[order].tolist():
        places = theatres.sketch.fit(player.chain, theatres.blocks[index])
        if not isinstance(places, Rule):
            return _Found(index, places)
    return None


def _overruled(theatres: Theatres, player: Player, bid: int | None) -> Choice:
    if bid is None:
        return _BY_THE_GUARD
    date = theatres.dates[bid]
    fits = [theatres.sketch.fit(player.chain, block) for block in theatres.schedule.blocks_on(date)]
    broken = [fit for fit in fits if isinstance(fit, Rule)]
    # Where the bid broke no hard rule, it was past due or over a target.
    rule = max(broken, key=lambda rule: rule.nearness) if len(broken) == len(fits) else None
    return Choice(decided_by="guard", bid=date, overruled_by=rule)
