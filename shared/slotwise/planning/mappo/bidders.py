"""The cases of a list in minutes, as the hospital game's agents see them. Days count from today."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from slotwise.domain.entry import Entry
from slotwise.marl.hospital.bidding import NO_DAY, Patient
from slotwise.planning.lookahead.restraint import worth_asking_before
from slotwise.planning.lookahead.turns import Claimant, claimant
from slotwise.planning.room import UNLIMITED, Room
from slotwise.planning.sketch import Chain


@dataclass(slots=True, eq=False)
class Bidder(Patient):
    """A case, or linked cases. One whose place may not be moved has no `claim`, and never bids."""

    case_id: str
    claim: Claimant | None
    # Lowest first: the severe, then by due date, then by listing.
    turn: tuple[bool, int, int, int]
    # It bids only for a day before this.
    before: int
    # Those of one lane may have the same blocks.
    lane: Hashable
    # A clinician or a guarantee has set its due date.
    is_promised: bool
    # The ledger is asked before it may bid, as more than its length can keep it out.
    has_needs: bool


class Bidders:
    """Remembers each case's bidder for as long as its entry is the same, and the room."""

    def __init__(self, room: Room) -> None:
        self._room, self._schedule = room, room.schedule
        self._known: dict[str, tuple[Entry, Bidder | None]] = {}

    def among(self, case_ids: Iterable[str]) -> list[Bidder]:
        """In turn. A chain is found by its first case."""
        schedule, found = self._schedule, []
        for case_id in case_ids:
            entry = schedule.entries[case_id]
            if entry.leader or case_id in schedule.followers:
                chain = schedule.chain(case_id)
                found.append(self._bidder(chain) if chain[0] is entry else None)
                continue
            known = self._known.get(case_id)
            if known is None or known[0] is not entry:
                known = self._known[case_id] = entry, self._bidder((entry,))
            found.append(known[1])
        return sorted(filter(None, found), key=lambda bidder: bidder.turn)

    def forget(self, case_ids: Iterable[str]) -> None:
        for case_id in case_ids:
            self._known.pop(case_id, None)

    def _bidder(self, chain: Chain) -> Bidder | None:
        room, schedule, settings = self._room, self._schedule, self._schedule.settings
        claim, cases = claimant(schedule, chain), [entry.case for entry in chain]
        dates = [entry.place.date for entry in chain if entry.place]
        is_placed = len(dates) == len(chain)
        if not (claim or is_placed):
            return None
        heaviest = max(cases, key=settings.weight)
        is_severe, due = settings.is_severe(heaviest), room.day(min(entry.due for entry in chain))
        listed, serial = min(case.turn for case in cases)
        before = worth_asking_before(schedule, chain) if claim and is_placed else UNLIMITED
        return Bidder(
            slot=max(1, sum((case.minutes or 0) + settings.turnover_minutes for case in cases)),
            weight=settings.weight(heaviest),
            category=heaviest.category,
            is_severe=is_severe,
            is_volunteer=all(case.short_notice for case in cases),
            listed=room.day(listed),
            due=due,
            notice=max(1, *(settings.notice(case.urgency, case.short_notice) for case in cases)),
            placed=max(0, room.day(min(dates))) if is_placed else NO_DAY,
            case_id=chain[0].case_id,
            claim=claim,
            turn=(not is_severe, due, room.day(listed), serial),
            before=before if claim else 0,
            lane=claim and tuple((room.match(e.case), id(room.dates_for(e))) for e in chain),
            is_promised=any(e.case.target_due is None or e.guaranteed_by for e in chain),
            has_needs=len(chain) > 1 or bool(heaviest.needs),
        )
