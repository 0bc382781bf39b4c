"""Turns an agent's bid for a day into a place that satisfies the hard rules."""

import datetime as dt
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.domain.entry import Placement
from slotwise.domain.vocabulary import Rule
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.swaps import days_in_time, days_worth_a_postponement, swap_in
from slotwise.planning.mappo.theatres import LIMIT, TARGET, Theatres


class _Found(NamedTuple):
    block: int
    places: list[Placement]


def guard(
    theatres: Theatres, player: Player, bid: int | None, *, may_wait: bool, rolling: bool
) -> dict[str, Choice]:
    """Place the player on the day of its bid, or else on the nearest that will do.

    A date in time comes before any that is past due, and a block within its target before any
    that is not. With no bid the player gets the earliest place, unless it `may_wait`: then it
    gets one only to meet its due date, and as late as that allows.

    Returns who chose the place of each case that was moved.
    """
    found = _nearest(theatres, player, bid, may_wait)
    date = found.places[0].date if found else player.home
    for days in _days_to_swap_for(theatres, player, date, rolling):
        overruled = _overruled(theatres, player, bid)
        if other := swap_in(theatres, player, days):
            return _for_each(player, overruled) | _for_each(other, Choice(decided_by="guard"))
    if found is None:
        return {}
    as_bid = theatres.day[found.block] == bid
    choice = Choice(decided_by="agent") if as_bid else _overruled(theatres, player, bid)
    theatres.sketch.place(player.chain, found.places)
    theatres.recount(found.block)
    return _for_each(player, choice)


def _days_to_swap_for(
    theatres: Theatres, player: Player, date: dt.date | None, rolling: bool
) -> Iterator[range]:
    if not player.is_severe:
        return
    # On a rolling list this room would have been held, had the inflow been known at the time.
    if rolling and date and (days := days_worth_a_postponement(player, theatres.day_of(date))):
        yield days
    if player.is_late_on(date):
        yield days_in_time(theatres, player)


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
        return Choice(decided_by="guard")
    date = theatres.dates[bid]
    fits = [theatres.sketch.fit(player.chain, block) for block in theatres.schedule.blocks_on(date)]
    broken = [fit for fit in fits if isinstance(fit, Rule)]
    # Where the bid broke no hard rule, it was past due or over a target.
    rule = max(broken, key=lambda rule: rule.nearness) if len(broken) == len(fits) else None
    return Choice(decided_by="guard", bid=date, overruled_by=rule)


def _for_each(player: Player, choice: Choice) -> dict[str, Choice]:
    return {entry.case_id: choice for entry in player.chain}
