"""What happens on one list. It has too little theatre time and too few beds, to be overbooked."""

import datetime as dt
import random
from collections import deque
from itertools import count

from tests.support.server import START, day

DAYS = 10
_UNDO_REACH = 20
_START = dt.datetime.fromisoformat(START)
_UNDOABLE = ("offer.", "case.", "block.", "booking.", "closure.set")


class Ward:
    def __init__(self, list_id, seed, scale=1):
        """A day has `scale` times the cases and events, so that a long batch spans no more."""
        self.id, self.rng, self.numbers = list_id, random.Random(f"{seed} {list_id}"), count()
        self.scale, self.now, self.last_day = scale, _START, -1
        self.cases, self.offers, self.due, self.to_tell = [], [], [], []
        self._recent, self._closures = deque(maxlen=_UNDO_REACH), []
        self._weights = {
            self._list: 40,
            self._leave: 12,
            self._change: 22,
            self._override: 3,
            self._undo: 6,
            # These are rare on any list, and an erasure reads all of its history.
            self._erase: 1 / scale,
            self._set_block: 4 / scale,
            self._cancel_block: 1 / scale,
            self._set_beds: 2 / scale,
            self._close: 2 / scale,
            self._tick: 6 / scale,
        }

    @property
    def today(self):
        return (self.now - _START).days

    def see(self, schedule, to_tell):
        cases, today = schedule["cases"], schedule["today"]
        self.cases = [c["case_id"] for c in cases]
        self.offers = [(c["case_id"], c["offer"]["offer_id"]) for c in cases if c["offer"]]
        self.due = [c["case_id"] for c in cases if c["booking"] and c["booking"]["date"] <= today]
        self.to_tell = [c["case_id"] for c in to_tell["cases"]]

    def next_event(self):
        rng = self.rng
        if self.last_day < 0:
            self.last_day = 0
            return self._set_beds()
        if self.last_day < self.today + DAYS:
            self.last_day += 1
            return self._set_block(self.last_day)
        for waiting, chance, answer in (
            (self.due, 0.2, self._report),
            (self.to_tell, 0.2, self._tell),
            (self.offers, 0.5, self._answer),
        ):
            if waiting and rng.random() < chance:
                return answer(self._take(waiting))
        if len(self.cases) < 10 * self.scale:
            return self._list()
        return rng.choices(list(self._weights), self._weights.values())[0]()

    def _event(self, type, **data):
        event = {"id": f"{self.id}-{next(self.numbers)}", "type": type, "data": data}
        if type.startswith(_UNDOABLE) and type != "case.listed":
            self._recent.append(event["id"])
        return event

    def _take(self, items):
        return items.pop(self.rng.randrange(len(items)))

    def _some_day(self):
        return self.today + self.rng.randint(1, DAYS)

    def _list(self):
        if len(self.cases) >= 40 * self.scale:
            return self._leave()
        self.cases.append(case_id := f"c{next(self.numbers)}")
        needs = ["ward:2d"] if self.rng.random() < 0.3 else []
        urgency = self.rng.randint(1, 3)
        return self._event("case.listed", case_id=case_id, urgency=urgency, needs=needs)

    def _leave(self):
        kind = self.rng.choices(("withdrawn", "completed"), (7, 2))[0]
        return self._event(f"case.{kind}", case_id=self._take(self.cases))

    def _erase(self):
        return self._event("case.erased", case_id=self._take(self.cases))

    def _change(self):
        case_id, urgency = self.rng.choice(self.cases), self.rng.randint(1, 3)
        return self._event("case.changed", case_id=case_id, urgency=urgency)

    def _override(self):
        where = {"case_id": self.rng.choice(self.cases), "block_id": f"b{self._some_day()}"}
        return self._event("booking.overridden", reason="other", **where)

    def _answer(self, offer):
        verb = "accepted" if self.rng.random() < 0.8 else "declined"
        return self._event(f"offer.{verb}", case_id=offer[0], offer_id=offer[1])

    def _report(self, case_id):
        if self.rng.random() < 0.6:
            return self._event("case.completed", case_id=case_id, actual_minutes=60)
        reason = self.rng.choice(("did_not_attend", "no_bed"))
        return self._event("case.missed", case_id=case_id, reason=reason)

    def _tell(self, case_id):
        return self._event("case.told", case_id=case_id)

    def _undo(self):
        return self._event("event.undone", event_id=self.rng.choice(self._recent))

    def _set_block(self, offset=None):
        offset = offset or self._some_day()
        cases = self.rng.randint(self.scale, 4 * self.scale)
        return self._event("block.set", block_id=f"b{offset}", date=day(offset), cases=cases)

    def _cancel_block(self):
        return self._event("block.cancelled", block_id=f"b{self._some_day()}")

    def _set_beds(self):
        capacity = self.rng.randint(self.scale, 2 * self.scale)
        return self._event("resource.set", resource="ward", capacity=capacity)

    def _close(self):
        if self._closures and self.rng.random() < 0.4:
            return self._event("closure.removed", closure_id=self._closures.pop())
        self._closures = [*self._closures[-2:], closure_id := f"shut{next(self.numbers)}"]
        dates = dict.fromkeys(("from", "to"), day(self._some_day()))
        return self._event("closure.set", closure_id=closure_id, **dates)

    def _tick(self):
        self.now += dt.timedelta(hours=8)
        return self._event("clock.ticked", now=self.now.isoformat())
