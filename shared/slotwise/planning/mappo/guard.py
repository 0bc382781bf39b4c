"""Turns an agent's bid for a day into a place that satisfies the hard rules."""

import numpy as np

from slotwise.domain.decision import Choice
from slotwise.domain.vocabulary import Rule
from slotwise.planning.mappo.players import Player
from slotwise.planning.mappo.theatres import LIMIT, TARGET, Theatres


def settle(theatres: Theatres, player: Player, bid: int | None, *, may_wait: bool) -> Choice | None:
    """Place the player on the day of its bid, or else on the nearest that will do.

    A date in time comes before any that is past due, and a block within its target before any
    that is not. With no bid the player gets the earliest place, unless it `may_wait`: then only
    a due date in the horizon gets it one, as late as it can be. None if it was not placed.
    """
    due = theatres.day_of(player.due)
    open_blocks = theatres.open_to(player, LIMIT)
    if bid is None and may_wait:
        in_time_without = player.due >= (player.home or theatres.schedule.last_date)
        open_blocks &= (theatres.day <= due) & (not in_time_without)
    indexes = np.flatnonzero(open_blocks)
    if not indexes.size:
        return None

    day = theatres.day[indexes]
    wanted = bid if bid is not None else due if may_wait else 0
    over_target = ~theatres.has_room(player, TARGET)[indexes]
    # Blocks that take anyone come last, to be left for those who have no other.
    order = np.lexsort(
        (~theatres.dedicated[indexes], day, np.abs(day - wanted), over_target, day > due)
    )
    for index in indexes[order].tolist():
        places = theatres.sketch.fit(player.chain, theatres.blocks[index])
        if not isinstance(places, Rule):
            choice = _choice(theatres, player, bid, int(theatres.day[index]))
            theatres.sketch.place(player.chain, places)
            theatres.recount(index)
            return choice
    return None


def _choice(theatres: Theatres, player: Player, bid: int | None, day: int) -> Choice:
    if bid is None:
        return Choice(decided_by="guard")
    if bid == day:
        return Choice(decided_by="agent")
    date = theatres.dates[bid]
    fits = [theatres.sketch.fit(player.chain, block) for block in theatres.schedule.blocks_on(date)]
    broken = [fit for fit in fits if isinstance(fit, Rule)]
    # Where the bid broke no hard rule, it was past due or over a target.
    rule = max(broken, key=lambda rule: rule.nearness) if len(broken) == len(fits) else None
    return Choice(decided_by="guard", bid=date, overruled_by=rule)
