"""How simulated patients behave. No real patient's answers or health are behind any of it."""

import datetime as dt
from dataclasses import dataclass
from hashlib import blake2b

from slotwise.domain.entry import Entry, Offer
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import CaseChanged, OfferAccepted, OfferDeclined


@dataclass(frozen=True)
class Patients:
    """Each choice hangs on seed, case and date, so that all planners meet the same people."""

    seed: int
    # The chance of declining any one date, and of getting worse on any one day.
    decline: float
    worsen: float

    def chance(self, *about: object) -> float:
        digest = blake2b(repr((self.seed, *about)).encode(), digest_size=6).digest()
        return int.from_bytes(digest) / 2**48

    def answer(self, case_id: str, offer: Offer) -> Payload:
        declines = self.chance("decline", case_id, offer.place.date) < self.decline
        answer = OfferDeclined if declines else OfferAccepted
        return answer(case_id=case_id, offer_id=offer.offer_id)

    def health_change(self, entry: Entry, today: dt.date) -> Payload | None:
        if entry.case.urgency < 3 and self.chance("worsen", entry.case_id, today) < self.worsen:
            return CaseChanged(case_id=entry.case_id, urgency=entry.case.urgency + 1)
        return None
