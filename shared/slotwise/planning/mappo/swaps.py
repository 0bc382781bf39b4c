"""The one case in which `mappo` asks a booked patient to wait longer."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from slotwise.domain import rules
from slotwise.domain.vocabulary import Rule
from slotwise.planning.mappo.players import Player, players_of
from slotwise.planning.mappo.theatres import LIMIT, Theatres

# Keeps the work from growing with the list.
_MOST_TRIED = 48


def swap_in(theatres: Theatres, player: Player) -> Player | None:
    """Get a severe case a date in time by postponing one lighter case, which stays in time too.

    Returns that other player, or None with nothing changed.
    """
    sketch, due = theatres.sketch, theatres.day_of(player.due)
    for index, case_id in islice(_booked_in_time(theatres, player, due), _MOST_TRIED):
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


def _booked_in_time(theatres: Theatres, player: Player, due: int) -> Iterator[tuple[int, str]]:
    """Blocks and their cases, the latest first, as those patients get the most notice."""
    schedule = theatres.schedule
    suitable = theatres.suitable_for(player) & (theatres.day <= due)
    for index in np.flatnonzero(suitable)[::-1].tolist():
        entries = [schedule.entries[c] for c in schedule.cases_in(theatres.blocks[index].block_id)]
        entries.sort(key=lambda entry: entry.case.turn, reverse=True)
        for entry in sorted(entries, key=lambda entry: schedule.settings.weight(entry.case)):
            moved = any(e.case_id in theatres.sketch.places for e in schedule.chain(entry.case_id))
            if not moved and not entry.wants_earlier and rules.may_postpone(schedule, entry):
                yield index, entry.case_id
