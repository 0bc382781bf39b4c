"""What a run of the hospital is judged by, and the targets that the clerk's run sets."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from slotwise.domain.entry import Entry, Placement
from slotwise.domain.values import DAY
from slotwise.lab.hospital.world import Hospital
from slotwise.lab.simulation import Desk
from slotwise.lab.world import Entries
from slotwise.messages import hospital
from slotwise.messages.envelope import Payload

# The theatres start empty, and these first days say little about a desk.
WARM_UP_DAYS = 28

# By measure. None where a run was too short or too small to have one.
Scores = dict[str, float | None]


class Target(NamedTuple):
    """The bound is `times` the clerk's figure, and `plus` more."""

    wording: str
    times: float
    plus: float = 0
    is_least: bool = False

    def bound(self, clerk: float) -> float:
        return self.times * clerk + self.plus

    def is_met(self, value: float, clerk: float) -> bool:
        return value >= self.bound(clerk) if self.is_least else value <= self.bound(clerk)


class Measure(NamedTuple):
    key: str
    title: str
    decimals: int
    target: Target | None = None


MEASURES = (
    Measure("used", "Theatre time spent operating, %", 1, Target("≥ clerk + 1", 1, 1, True)),
    Measure("urgent", "Urgent patients' wait, days", 1, Target("≤ 0.85 × clerk", 0.85)),
    Measure("overdue", "Weighted patients past due", 1, Target("≤ 0.6 × clerk", 0.6)),
    Measure("notice", "Routine patients given their notice, %", 1, Target("100", 0, 100, True)),
    Measure("offers", "Offers per operation", 2, Target("≤ 1.15 × clerk", 1.15)),
    Measure("postponed", "Postponed per 100", 2, Target("≤ 1", 0, 1)),
    Measure("length", "Wait of long cases ÷ short ones", 2, Target("≤ clerk + 0.05", 1, 0.05)),
    Measure("vain", "Said yes, and did not get the date, %", 1, Target("≤ 1", 0, 1)),
    Measure("weighted", "Weighted patients waiting", 0),
    Measure("p92", "92nd percentile of the wait, days", 0),
)


def _ratio(part: float, whole: float, scale: int = 1) -> float | None:
    return scale * part / whole if whole else None


class Scorer:
    """Stands in front of any desk, and sees only what goes in and what comes out."""

    def __init__(self, world: Hospital, desk: Desk) -> None:
        self._world, self._desk = world, desk
        self._today = world.start
        self._warm = world.start + WARM_UP_DAYS * DAY
        self._seen: dict[str, Entry] = {}
        self._tally = Counter[str]()
        self._operated: dict[str, Placement] = {}
        self._urgent_since: dict[str, dt.date] = {}
        # By case and date: when it was last offered, whether agreed to, and whether ever booked.
        self._asked: dict[tuple[str, dt.date], dt.date] = {}
        self._agreed: set[tuple[str, dt.date]] = set()
        self._booked: set[tuple[str, dt.date]] = set()

    def send(self, events: Sequence[Payload]) -> Entries:
        is_morning = False
        for event in events:
            if isinstance(event, hospital.ClockTicked):
                self._today = self._world.settings.date_of(event.now)
                is_morning = event.now.hour == self._world.behaviour.hours[0]
            elif isinstance(event, hospital.OfferAccepted | hospital.CaseCompleted):
                self._hear(self._seen[event.case_id], event)
        cancelled = {e.case_id for e in events if isinstance(e, hospital.BookingCancelled)}
        entries = self._desk.send(events)
        for case_id, entry in entries.items():
            if (before := self._seen.get(case_id)) is not entry:
                self._compare(before, entry, by_patient=case_id in cancelled)
                self._seen[case_id] = entry
        for entry in entries.values() if is_morning else ():
            weight = self._world.settings.weight(entry.case)
            self._tally["weighted"] += weight
            self._tally["overdue"] += weight * (entry.case.due < self._today)
        return entries

    def _hear(self, entry: Entry, event: Payload) -> None:
        if isinstance(event, hospital.CaseCompleted) and entry.booked:
            self._operated[entry.case_id] = entry.booked
        # An offer that is still open at the end may yet become a booking.
        elif entry.offer and self._world.settings.date_of(entry.offer.expires_at) < self._world.end:
            self._agreed.add((entry.case_id, entry.offer.place.date))

    def _compare(self, before: Entry | None, entry: Entry, *, by_patient: bool) -> None:
        case_id, today = entry.case_id, self._today
        if entry.case.urgency == 3:
            self._urgent_since.setdefault(case_id, today if before else entry.case.listed)
        if entry.booked_on:
            self._booked.add((case_id, entry.booked_on))
        known = before and before.offer and before.offer.offer_id
        if entry.offer and entry.offer.offer_id != known:
            self._asked[case_id, entry.offer.place.date] = today
            self._tally["offers"] += today >= self._warm
        if before and (old := before.booked) and not by_patient:
            is_closed = self._world.closures.get(old.block_id) == today
            is_later = (entry.booked_on or dt.date.max) > old.date
            self._tally["postponed"] += is_later and not is_closed

    def scores(self) -> Scores:
        world, tally = self._world, self._tally
        done = [(self._seen[c].case, p.date) for c, p in self._operated.items()]
        done = [(case, date) for case, date in done if date >= self._warm]
        theatre_minutes = sum(
            block.limit
            for block in world.blocks
            if self._warm <= block.date < world.end and block.block_id not in world.closures
        )
        # Those who became urgent at the very end have had no time to be treated.
        last = world.end - world.settings.target(3)
        urgent = [
            self._wait(c, d) for c, d in self._urgent_since.items() if world.start <= d < last
        ]
        given_notice = [
            (date - self._asked[case.case_id, date]).days >= world.settings.notice(1)
            for case, date in done
            if case.urgency == 1 and not case.short_notice
        ]
        left = sorted(
            self._wait(case_id, entry.case.listed)
            for case_id, entry in self._seen.items()
            if case_id not in self._operated
        )
        return {
            "used": _ratio(sum(case.minutes or 0 for case, _ in done), theatre_minutes, 100),
            "urgent": _ratio(sum(urgent), len(urgent)),
            "overdue": tally["overdue"] / world.shape.days,
            "notice": _ratio(sum(given_notice), len(given_notice), 100),
            "offers": _ratio(tally["offers"], len(done)),
            "postponed": _ratio(tally["postponed"], len(done), 100),
            "length": self._long_to_short(),
            "vain": _ratio(len(self._agreed - self._booked), len(self._agreed), 100),
            "weighted": tally["weighted"] / world.shape.days,
            "p92": left[len(left) * 92 // 100] if left else None,
        }

    def _wait(self, case_id: str, since: dt.date) -> int:
        place = self._operated.get(case_id)
        return ((place.date if place else self._world.end) - since).days

    def _long_to_short(self) -> float | None:
        """Among each surgeon's routine patients. Volunteers are left out, as they fill gaps."""
        waits: dict[str | None, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for case_id, entry in self._seen.items():
            if (case := entry.case).urgency == 1 and not case.short_notice:
                waits[case.surgeon][case.minutes or 0].append(self._wait(case_id, case.listed))
        return _ratio(
            sum(fmean(by_length[max(by_length)]) for by_length in waits.values()),
            sum(fmean(by_length[min(by_length)]) for by_length in waits.values()),
        )
