"""A simulated hospital: what happens in it, and how its patients answer. No real patient is in it.

Every chance hangs on the seed, the case and the date, so all desks meet the same people.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from slotwise.domain import health
from slotwise.domain.catalogue import Catalogue
from slotwise.domain.entry import Entry, Offer
from slotwise.domain.records import Block, Case, ListedCase, Procedure, Resource, SurgeonDay
from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import (
    BlockSet,
    CaseChanged,
    CaseListed,
    OfferAccepted,
    OfferDeclined,
    ProcedureSet,
    ResourceSet,
    SurgeonSet,
)

MAX_DAYS = 1100

# The open cases by id, each with its booking and its offer.
Entries = Mapping[str, Entry]


class Behaviour(NamedTuple):
    # The chance that a patient would decline any one date.
    declines: float = 0.3
    # The chance, each day, that a patient's urgency rises by one, and how often it can.
    deterioration: float = 0.01
    rises: int = 1
    # When the desk hears the news, and how often offers and answers then go back and forth.
    hours: tuple[int, ...] = (8,)
    rounds: int = 4


class Patient(NamedTuple):
    case: ListedCase
    # When the list first hears of the case.
    arrives: dt.date
    # Each date from which the patient is worse, if still waiting then, and the case as it becomes.
    worse: tuple[tuple[dt.date, ListedCase], ...] = ()

    def on(self, date: dt.date) -> ListedCase:
        """The case as it stands when operated on that date."""
        return next((case for since, case in reversed(self.worse) if since < date), self.case)

    def listing(self) -> CaseListed:
        fields = {name: getattr(self.case, name) for name in Case.model_fields}
        return CaseListed(**fields | {"due": None if self.case.target_due else self.case.due})


@dataclass
class World:
    """A shape of hospital fills in the fields, and overrides `news` or `answer` if it must."""

    seed: int
    settings: ListSettings
    behaviour: Behaviour
    start: dt.date
    # The last day on which patients may arrive.
    last_arrival: dt.date
    blocks: Sequence[Block]
    surgeon_days: Sequence[SurgeonDay] = ()
    resources: Sequence[Resource] = ()
    procedures: Sequence[Procedure] = ()

    def __post_init__(self) -> None:
        self.patients: list[Patient] = []
        self._catalogue = Catalogue(self.procedures)
        self.random = np.random.default_rng(abs(self.seed))
        self._diary: dict[dt.date, list[tuple[Patient, ListedCase]]] = defaultdict(list)

    @property
    def opens(self) -> dt.datetime:
        return self.settings.instant(self.start, dt.time(self.behaviour.hours[0]))

    @cached_property
    def end(self) -> dt.date:
        """The day after the last block. A patient who never got a date has waited until then."""
        return max(self.last_arrival, *(block.date for block in self.blocks)) + DAY

    def days(self) -> list[dt.date]:
        return [self.start + day * DAY for day in range((self.end - self.start).days)]

    def add(self, case: Case, arrives: dt.date, *, by_hand: bool = False) -> Patient:
        """Draws the patient's future health. `news` will list them, unless that is done by hand."""
        listed = now = health.admit(
            case, self.settings, arrives, len(self.patients), self._catalogue
        )
        worse, date = [], arrives
        for _ in range(self.behaviour.rises if self.behaviour.deterioration else 0):
            days = int(self.random.geometric(self.behaviour.deterioration))
            if now.urgency == 3 or days >= MAX_DAYS:
                break
            date += days * DAY
            now = health.amend(now, {"urgency": now.urgency + 1}, self.settings, date)
            worse.append((date, now))
        self.patients.append(patient := Patient(listed, arrives, tuple(worse)))
        for date, now in worse if by_hand else ((arrives, listed), *worse):
            self._diary[date].append((patient, now))
        return patient

    def opening(self) -> Iterator[Payload]:
        yield from (BlockSet(**dict(block)) for block in self.blocks)
        yield from (SurgeonSet(**dict(day)) for day in self.surgeon_days)
        yield from (ResourceSet(**each.model_dump(by_alias=True)) for each in self.resources)
        yield from (ProcedureSet(**dict(each)) for each in self.procedures)

    def news(self, entries: Entries, today: dt.date, hour: int) -> Iterator[Payload]:
        """Each morning brings the day's arrivals and changes of health."""

        def is_waiting(case_id: str) -> bool:
            return case_id in entries and (entries[case_id].booked_on or dt.date.max) > today

        if hour == self.behaviour.hours[0]:
            yield from self.diary(today, is_waiting)

    def diary(self, today: dt.date, is_waiting: Callable[[str], bool]) -> Iterator[Payload]:
        for patient, case in self._diary.get(today, ()):
            if case is patient.case:
                yield patient.listing()
            elif is_waiting(case.case_id):
                yield CaseChanged(case_id=case.case_id, urgency=case.urgency)

    def answers(self, entries: Entries, now: dt.datetime) -> Iterator[Payload]:
        for case_id, entry in sorted(entries.items()):
            offer = entry.offer
            if offer and not offer.accepted and (yes := self.answer(entry, offer, now)) is not None:
                answer = OfferAccepted if yes else OfferDeclined
                yield answer(case_id=case_id, offer_id=offer.offer_id)

    def answer(self, entry: Entry, offer: Offer, now: dt.datetime) -> bool | None:
        """Whether the patient accepts, or None while they say nothing."""
        return not self.would_decline(entry.case_id, offer.place.date)

    def would_decline(self, case_id: str, date: dt.date) -> bool:
        return self.chance(case_id, date) < self.behaviour.declines

    def chance(self, *about: object) -> float:
        """From 0 to 1, and always the same for the same things."""
        digest = blake2b(" ".join(map(str, (self.seed, *about))).encode(), digest_size=8).digest()
        return (int.from_bytes(digest) >> 11) / 2**53
