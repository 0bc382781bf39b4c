"""The free room in the blocks that are coming up, and who could fill it. It changes nothing."""

from collections.abc import Hashable
from typing import NamedTuple

from slotwise.domain import rules
from slotwise.domain.entry import Entry, Placement
from slotwise.domain.records import Block
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule
from slotwise.planning.lookahead.restraint import worth_asking_before
from slotwise.planning.sketch import Chain, Sketch, chains_of


class Gap(NamedTuple):
    block: Block
    # Each could have the place by itself. Linked cases go by the first of them.
    fillers: list[tuple[Entry, Placement]]


def gaps(schedule: Schedule, days: int, limit: int) -> list[Gap]:
    """In order of date. A block whose room nobody could be offered is left out.

    Those who take short notice come first, booked or not, and then the rest, each in turn.
    """
    sketch = Sketch(schedule)
    room, ledger = sketch.room, sketch.ledger
    found: dict[int, Gap] = {}
    # By lane and length, the columns with room for such a case and too few names.
    wanting: dict[Hashable, list[int]] = {}
    # Where one without a place does not fit, nor does another like it.
    no_room: set[Hashable] = set()
    for chain in _in_turn(schedule):
        entry, minutes = chain[0], sum(member.case.minutes or 0 for member in chain)
        lane = room.match(entry.case)
        if (columns := wanting.get((lane, minutes))) is None:
            near = lane.columns[room.days[lane.columns] <= days].tolist()
            columns = [at for at in near if ledger.has_room(room.blocks[at], 1, minutes)]
        columns = [at for at in columns if at not in found or len(found[at].fillers) < limit]
        wanting[lane, minutes] = columns
        if not columns or any(rules.cannot_move(schedule, member) for member in chain):
            continue
        before, is_open = _before(schedule, chain), room.dates_for(entry).is_open
        kind = len(chain) == 1 and not entry.place and room.rules.capacity_key(entry.case)
        for at in columns:
            if room.days[at] >= before or (kind, at) in no_room:
                continue
            if not (is_open[room.days[at]] or room.overnight[at]):
                continue
            if not isinstance(places := sketch.fit(chain, room.blocks[at]), Rule):
                found.setdefault(at, Gap(room.blocks[at], [])).fillers.append((entry, places[0]))
            elif kind and not room.overnight[at]:
                no_room.add((kind, at))
    return [found[at] for at in sorted(found)]


def _in_turn(schedule: Schedule) -> list[Chain]:
    free_to_ask = (case_id for case_id, entry in schedule.entries.items() if not entry.offer)
    return sorted(
        chains_of(schedule, free_to_ask),
        key=lambda chain: (
            not all(entry.case.short_notice for entry in chain),
            -max(schedule.settings.weight(entry.case) for entry in chain),
        ),
    )


def _before(schedule: Schedule, chain: Chain) -> int:
    """Only a day before this one would do. A volunteer is glad of any that is sooner."""
    dates = [entry.booked_on for entry in chain if entry.booked_on]
    if len(dates) < len(chain):
        return ((min(dates) if dates else schedule.last_date) - schedule.today).days + (not dates)
    # It is 0 for a patient who chose their date.
    worth = worth_asking_before(schedule, chain)
    is_volunteer = all(entry.case.short_notice for entry in chain)
    return (min(dates) - schedule.today).days if is_volunteer and worth else worth
