"""When `mappo` asks a booked patient to wait longer, for the sake of a severe case."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from slotwise.domain import rules
from slotwise.domain.vocabulary import Rule
from slotwise.planning.mappo.players import Player, players_of
from slotwise.planning.mappo.theatres import LIMIT, Theatres
from slotwise.planning.objective import Penalties

# Keeps the work from growing with the list.
_MOST_TRIED = 48


def days_in_time(theatres: Theatres, player: Player) -> range:
    """The latest first, as those patients get the most notice."""
    return range(min(theatres.day_of(player.due), theatres.days - 1), -1, -1)


def days_worth_a_postponement(player: Player, day: int) -> range:
    """Those so much sooner than `day` that the objective would pay for one. Never the first."""
    return range(1, day - int(Penalties.postponement // (player.weight - 1)))


def swap_in(theatres: Theatres, player: Player, days: range) -> Player | None:
    """Get the player one of these days by postponing one lighter case, which stays in time.

    Returns that other player, or None with nothing changed.
    """
    sketch = theatres.sketch
    for index, case_id in islice(_booked_on(theatres, player, days), _MOST_TRIED):
        for other in players_of(theatres.schedule, [case_id]):
            if other.weight >= player.weight or any(entry.offer for entry in other.chain):
                continue
            later = theatres.has_room(other, LIMIT) & (theatres.day > theatres.day[index])
            later &= theatres.day <= theatres.day_of(other.due)
            if not later.any():
                continue
            sketch.lift(other.chain)
            if not isinstance(places := sketch.fit(player.chain, theatres.blocks[index]), Rule):
                sketch.place(player.chain, places)
                blocks = (theatres.blocks[at] for at in np.flatnonzero(later))
                if block := sketch.place_first(other.chain, blocks):
                    theatres.recount(index)
                    theatres.recount(theatres.blocks.index(block))
                    return other
                sketch.restore(player.chain)
            sketch.restore(other.chain)
    return None


def _booked_on(theatres: Theatres, player: Player, days: range) -> Iterator[tuple[int, str]]:
    """Blocks and their cases: the lightest first, and of those the last listed."""
    schedule = theatres.schedule
    suitable = theatres.suitable_for(player) & np.isin(theatres.day, days)
    for index in np.flatnonzero(suitable)[:: days.step].tolist():
        entries = [schedule.entries[c] for c in schedule.cases_in(theatres.blocks[index].block_id)]
        entries.sort(key=lambda entry: entry.case.turn, reverse=True)
        for entry in sorted(entries, key=lambda entry: schedule.settings.weight(entry.case)):
            moved = any(e.case_id in theatres.sketch.places for e in schedule.chain(entry.case_id))
            if not moved and not entry.wants_earlier and rules.may_postpone(schedule, entry):
                yield index, entry.case_id
