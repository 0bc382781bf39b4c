"""A live list in minutes, run by the real handlers."""

import datetime as dt

from slotwise.booking.rehearsal import Rehearsal
from slotwise.domain.settings import ListSettings
from slotwise.messages import hospital
from tests.support import lists
from tests.support.lists import day

SETTINGS = {
    "horizon_days": 42,
    "turnover_minutes": 15,
    "min_notice_days": 2,
    "offer_hours": 96,
    "max_expiries": None,
    "notice_days": {"1": 21, "2": 14, "3": 3},
    "target_days": {"1": 126, "2": 84, "3": 28},
}


class Clinic:
    """Each surgeon operates on Tuesdays and Thursdays."""

    def __init__(self, surgeons="a", block=lambda: {"minutes": 480}, **settings):
        self.run = Rehearsal.start(ListSettings(**SETTINGS | settings), self.morning(0))
        self.schedule, self.count = self.run.schedule, 0
        for name in surgeons:
            for number in (n for n in range(1, 85) if n % 7 in (2, 4)):
                fields = {"date": day(number), "start": "08:30", "surgeon": name} | block()
                self.run.apply(hospital.BlockSet(block_id=f"{name}{number}", **fields))

    @staticmethod
    def morning(number):
        return dt.datetime.combine(day(number), dt.time(9), dt.UTC)

    def list(self, urgency=1, listed=None, **fields):
        case_id, self.count = f"c{self.count}", self.count + 1
        fields = {"minutes": 90, "surgeon": "a", "listed": listed and day(listed)} | fields
        self.run.apply(hospital.CaseListed(case_id=case_id, urgency=urgency, **fields))
        return case_id

    def backlog(self, routine=80, urgent=8, **fields):
        for number in range(routine):
            self.list(1, -110 + number % 100, **fields)
        for number in range(urgent):
            self.list(3, -1 - 4 * number, **fields)
        return self

    def plan(self):
        self.run.plan()
        return self

    def tick(self, number):
        self.run.apply(hospital.ClockTicked(now=self.morning(number)))
        return self

    def answer(self, answer=hospital.OfferAccepted):
        for case_id in sorted(self.schedule.offered):
            if offer := self.schedule.entries[case_id].offer:
                self.run.apply(answer(case_id=case_id, offer_id=offer.offer_id))
        return self

    def day_of(self, case_id):
        place = self.schedule.entries[case_id].place
        return place and (place.date - lists.TODAY).days

    @property
    def held(self):
        return self.run.horizon.held.value.by_block


def random_case(clinic, random, listed=None):
    last = f"c{clinic.count - 1}"
    is_linked = random.random() < 0.08 and last in clinic.schedule.entries
    clinic.list(
        random.choices((1, 2, 3), (4, 3, 2))[0],
        listed,
        minutes=random.choice([30, 45, 90, 150, 210]),
        surgeon=random.choice(["a", "a", "b", "b", None]),
        preferred=random.choice([(), (), ("tue",)]),
        after=last if is_linked else None,
        **lists.random_needs(random),
    )


def answer_some_and_worsen_one(run, random):
    schedule = run.schedule
    for case_id in sorted(schedule.offered):
        if (offer := schedule.entries[case_id].offer) and random.random() < 0.6:
            answer = random.choices([hospital.OfferAccepted, hospital.OfferDeclined], (4, 1))[0]
            run.apply(answer(case_id=case_id, offer_id=offer.offer_id))
    run.apply(hospital.CaseChanged(case_id=random.choice(sorted(schedule.entries)), urgency=3))
