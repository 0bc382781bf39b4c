"""Seeded random events, sensible and not, and a policy service that cannot be trusted."""

import datetime as dt
import os

from slotwise.domain.decision import Decision, Draft, Move
from slotwise.domain.entry import Placement
from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.inputs import DraftProposed
from slotwise.runtime.handlers import Worker
from slotwise.runtime.horizon import draft_id, horizons
from slotwise.runtime.ports import Outgoing

SEEDS = range(int(os.environ.get("SLOTWISE_TEST_SEEDS", "3")))
# The clocks in London go forward within the first week.
START = dt.datetime(2027, 3, 23, 8, tzinfo=dt.UTC)
SURGEONS = ("s1", "s2")
NEEDS = ([], ["robot"], ["ward:2d"], ["robot", "ward:1d+1"])


class RandomHospital:
    def __init__(self, rng, planner, undoes=True):
        self.rng, self.planner, self.undoes = rng, planner, undoes
        self.now = START
        self.in_minutes = rng.random() < 0.6
        self.cases = self.blocks = 0

    def settings(self):
        choose = self.rng.choice
        return hospital.ListConfigured(
            planner=self.planner,
            timezone=choose(["Europe/London"] * 4 + ["America/New_York"]),
            horizon_days=choose([5, 8]),
            turnover_minutes=choose([0, 0, 20]),
            approval=choose(["auto", "auto", "manual"]),
            priority=choose(["urgency", "paper"]),
            max_declines=choose([None, 2]),
            max_postponements=choose([None, 1]),
            offer_hours=choose([12, 48]),
            unavailability_stops_clock=choose([False, True]),
            outcomes=choose(["assumed", "recorded"]),
        )

    def event(self, horizon):
        """An event that fits the list as last seen, which may be some way behind."""
        rng = self.rng
        entries = [horizon.entries[key] for key in sorted(horizon.entries)]
        case_id = (
            rng.choice(entries).case_id if entries and rng.random() < 0.9 else self._any_case()
        )
        block_id = f"b{rng.randint(max(0, self.blocks - 12), self.blocks)}"
        offered = [entry for entry in entries if entry.offer]
        draft = draft_id(horizon.replanning.value.answered)
        drafted = sorted(horizon.pending)

        def answer(kind):
            entry = rng.choice(offered)
            return kind(case_id=entry.case_id, offer_id=entry.offer.offer_id)

        def approve():
            edits = {rng.choice(drafted): block_id} if rng.random() < 0.3 else {}
            return hospital.DraftApproved(draft_id=draft, edits=edits)

        past = rng.choice(
            [case_id, *sorted(visit.case.case_id for visit in horizon.visits.values())]
        )
        deeds = list(horizon.deeds)[-4:]
        reason = rng.choice(["no_bed", "did_not_attend"])

        choices = [
            (2, lambda: hospital.CaseMissed(case_id=past, reason=reason)),
            (1, lambda: hospital.BookingCancelled(case_id=past, by="hospital")),
            (1, lambda: hospital.CaseReinstated(case_id=self._any_case())),
            (1, lambda: hospital.CaseTold(case_id=case_id)),
            (
                5 * bool(deeds and self.undoes),
                lambda: hospital.EventUndone(event_id=rng.choice(deeds)),
            ),
            (18, self._new_case),
            (9, self._new_block),
            (20 * bool(offered), lambda: answer(hospital.OfferAccepted)),
            (5 * bool(offered), lambda: answer(hospital.OfferDeclined)),
            (12 * bool(drafted), approve),
            (2 * bool(drafted), lambda: hospital.DraftRejected(draft_id=draft, only=drafted[:1])),
            (10, lambda: hospital.CaseChanged(case_id=case_id, **self._changes(block_id))),
            (1, lambda: hospital.CaseSet(case_id=case_id, urgency=2)),
            (1, lambda: hospital.CaseListed(case_id=self._any_case(), urgency=1)),
            (2, lambda: hospital.CaseWithdrawn(case_id=case_id)),
            (1, lambda: hospital.CaseCompleted(case_id=case_id)),
            (1, lambda: hospital.CaseErased(case_id=case_id)),
            (1, lambda: hospital.CaseReviewed(case_id=case_id)),
            (
                3,
                lambda: hospital.BookingOverridden(
                    case_id=case_id, block_id=block_id, reason="other"
                ),
            ),
            (1, lambda: hospital.BookingCancelled(case_id=case_id, by="patient")),
            (4, lambda: self._block(block_id, horizon.blocks.get(block_id))),
            (1, lambda: hospital.BlockCancelled(block_id=block_id)),
            (3, self._surgeon_day),
            (4, self._resource),
            (1, self._procedure),
            (5, self._tick),
            (1, self.settings),
        ]
        weights, makers = zip(*choices, strict=True)
        return rng.choices(makers, weights)[0]()

    def _any_case(self):
        return f"c{self.rng.randint(max(0, self.cases - 15), self.cases + 1)}"

    def _date(self):
        return self.now.date() + dt.timedelta(days=self.rng.randint(0, 7))

    def _minutes(self):
        return self.rng.choice([30, 60, 90, 150]) if self.in_minutes else None

    def _changes(self, block_id):
        rng = self.rng
        return rng.choice(
            [
                {"urgency": 3},
                {"urgency": rng.randint(1, 3), "complexity": rng.randint(0, 1)},
                {"minutes": self._minutes()},
                {"surgeon": rng.choice([None, *SURGEONS])},
                {"unavailable": [self._date()]},
                {"earliest": self._date()},
                {"after": rng.choice([None, self._any_case()])},
                {"pinned": rng.random() < 0.5},
                {"booked_block": block_id},
                {"needs": rng.choice(NEEDS)},
                {"needs": rng.choice(NEEDS), "patient": rng.choice("pq")},
                {"procedure": "hip"},
                {"ready": rng.random() < 0.5},
            ]
        )

    def _new_case(self):
        self.cases += 1
        fields = {"urgency": self.rng.randint(1, 3), "minutes": self._minutes()}
        fields |= {"surgeon": self.rng.choice([None, *SURGEONS])} | self._changes(f"b{self.blocks}")
        return hospital.CaseListed(case_id=f"c{self.cases}", **fields)

    def _new_block(self):
        self.blocks += 1
        return self._block(f"b{self.blocks}", None)

    def _block(self, block_id, old):
        choose = self.rng.choice
        limits = {"cases": choose([1, 2, 3])}
        if self.in_minutes:
            limits = {
                "minutes": choose([120, 240, 360]),
                "cases": choose([None, None, 2]),
                "start": choose([None, "00:30", "08:00", "09:00", "22:00"]),
            }
        return hospital.BlockSet(
            block_id=block_id,
            date=old.date if old and self.rng.random() < 0.8 else self._date(),
            room=choose([None, "r1", "r2"]),
            surgeon=choose([None, None, None, "s1"]),
            **limits,
        )

    def _surgeon_day(self):
        surgeon, minutes = self.rng.choice(SURGEONS), self.rng.choice([0, 90, 240])
        return hospital.SurgeonSet(surgeon=surgeon, date=self._date(), minutes=minutes)

    def _resource(self):
        choose = self.rng.choice
        dates = choose(
            [{}, {}, {"from": self._date()}, dict.fromkeys(("from", "to"), self._date())]
        )
        name, capacity = choose(["robot", "ward"]), choose([0, 1, 1, 2])
        return hospital.ResourceSet(resource=name, capacity=capacity, **dates)

    def _procedure(self):
        needs = self.rng.choice(NEEDS)
        return hospital.ProcedureSet(procedure="hip", minutes=self._minutes(), needs=needs)

    def _tick(self):
        self.now += dt.timedelta(hours=self.rng.choice([1, 6, 24]))
        return hospital.ClockTicked(now=self.now - dt.timedelta(hours=self.rng.choice([0, 0, 30])))


def reckless_policy(store, rng):
    """Proposes swaps and random places without a look at the rules."""
    replicas = horizons(store)

    def handle(message):
        with replicas.open(message.list_id) as horizon:
            schedule = horizon.schedule
            entries = [schedule.entries[key] for key in sorted(schedule.entries)]
            blocks = schedule.horizon_blocks()

        def anywhere(entry):
            block, start = rng.choice(blocks), None
            if entry.case.minutes and block.start is not None:
                start = schedule.settings.minute(block.date, block.start) + rng.choice(
                    [0, 0, 60, 150]
                )
            return Placement(block_id=block.block_id, date=block.date, start_minute=start)

        groups = []
        for _ in range(12 if blocks and entries else 0):
            members = rng.sample(entries, min(len(entries), rng.choice([1, 1, 2, 2, 3])))
            groups.append(
                [
                    Move(
                        case_id=entry.case_id,
                        revision=entry.case.revision,
                        booked=entry.booking and entry.booking.place,
                        to=other.booking.place
                        if other.booking and other is not entry
                        else anywhere(entry),
                        decision=Decision(planner="reckless"),
                    )
                    for entry, other in zip(members, members[1:] + members[:1], strict=True)
                ]
            )
        run = str(rng.random())
        proposed = DraftProposed(
            number=message.data.number, run=run, part=0, is_last=True, draft=Draft(groups=groups)
        )
        reply = Message(list_id=message.list_id, data=proposed, id=run, source="/test")
        return [Outgoing.of(Topic.INPUTS, reply)] * rng.choice([1, 1, 2])

    return Worker("policy", Topic.EVENTS, handle, frozenset({"replan.requested"}))
