"""Made-up lists whose number of open cases stays level."""

import datetime as dt
import random
from collections.abc import Iterator, Sequence
from itertools import count

from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.runtime.ports import Outgoing

START = dt.datetime(2027, 1, 4, 8, tzinfo=dt.UTC)
_DAYS = 28


class MadeUpList:
    def __init__(self, list_id: str, cases: int) -> None:
        self.id = list_id
        self.last_receipt = ""
        self._size = cases
        self._random = random.Random(list_id)
        self._numbers = count()
        self._open: list[str] = []
        self._churn = self._changes()

    def setting_up(self, room_for: int) -> list[Outgoing]:
        """The list with its default planner, a block a day, and its cases."""
        blocks = [
            hospital.BlockSet(
                block_id=f"day-{day}",
                date=START.date() + dt.timedelta(days=day),
                cases=-(-room_for // _DAYS),
            )
            for day in range(1, _DAYS + 1)
        ]
        cases = [self.new_case() for _ in range(self._size)]
        return self.batch([hospital.ListConfigured(horizon_days=_DAYS), *blocks, *cases], more=True)

    def new_case(self) -> hospital.CaseListed:
        self._open.append(f"case-{next(self._numbers)}")
        return hospital.CaseListed(case_id=self._open[-1], urgency=self._urgency())

    def churn(self, events: int) -> list[Outgoing]:
        """Of every five events, two list a case, two withdraw one and one changes an urgency."""
        return self.batch([next(self._churn) for _ in range(events)], more=False)

    def _urgency(self) -> int:
        return self._random.choices((1, 2, 3), (6, 3, 1))[0]

    def _changes(self) -> Iterator[Payload]:
        cases = self._open
        while True:
            for _ in range(2):
                yield self.new_case()
                index = self._random.randrange(len(cases))
                cases[index], cases[-1] = cases[-1], cases[index]
                yield hospital.CaseWithdrawn(case_id=cases.pop())
            yield hospital.CaseChanged(case_id=self._random.choice(cases), urgency=self._urgency())

    def batch(self, events: Sequence[Payload], *, more: bool) -> list[Outgoing]:
        """Only the last one asks for a receipt, as nobody waits for the others."""
        messages = []
        for remaining, data in zip(range(len(events) - 1, -1, -1), events, strict=True):
            self.last_receipt = event_id = f"event-{next(self._numbers)}"
            message = Message(
                list_id=self.id,
                data=data,
                id=event_id,
                source="/bench",
                time=START,
                actor="bench",
                receipt="" if remaining else event_id,
                more=more and remaining > 0,
            )
            messages.append(Outgoing.of(Topic.HOSPITAL, message))
        return messages
