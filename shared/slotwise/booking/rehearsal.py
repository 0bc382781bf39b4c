"""A list in memory, on which events have the effect that the services would give them."""

import datetime as dt
from itertools import count
from typing import NamedTuple, Self

from slotwise.booking import lengths, replanning
from slotwise.booking.desk import Desk
from slotwise.booking.register import Register
from slotwise.domain.errors import Rejected
from slotwise.domain.settings import ListSettings
from slotwise.messages.envelope import Message, Payload
from slotwise.messages.hospital import CaseClosed, CaseCorrected
from slotwise.messages.inputs import DraftProposed, ListRecorded
from slotwise.planning.drafting import Drafter
from slotwise.planning.planner import Planner, create_planner
from slotwise.runtime.horizon import Horizon


class Result(NamedTuple):
    # A refused event may still have had an effect: a case is listed though its booking fails.
    events: list[Payload]
    remark: str | None = None
    refusal: Rejected | None = None


class Rehearsal:
    def __init__(self, horizon: Horizon) -> None:
        """Works on a copy, which shares the records but none of the tables or indexes."""
        self.horizon = horizon.copy()
        self.schedule = self.horizon.schedule
        self._register = Register.behind(self.horizon)
        self._ids = count()
        self._drafter: Drafter | None = None

    @classmethod
    def start(cls, settings: ListSettings, now: dt.datetime) -> Self:
        """A new, empty list."""
        first = cls(Horizon())
        first._decide(ListRecorded(settings=settings, now=now))
        return cls(first.horizon)

    @property
    def needs_plan(self) -> bool:
        state = self.horizon.replanning.value
        return state.answered < state.wanted

    def apply(self, event: Payload, event_id: str = "") -> Result:
        """Apply one hospital event, which with an id can be undone. Nothing is planned yet."""
        try:
            results = [self._decide(data, event_id) for data in self._register.apply(event)]
        except Rejected as refusal:
            return Result([], refusal=refusal)
        return results[-1]._replace(events=[e for result in results for e in result.events])

    def plan(self, planner: Planner | None = None) -> Result:
        """Plan, by default with the list's own planner, and take the draft in."""
        if lengths.is_due(self.horizon):
            self._decide(lengths.learn(self.horizon, number=0))
        name, last = self.schedule.settings.planner, self._drafter and self._drafter.planner
        planner = planner or (last if last and last.name == name else create_planner(name))
        if self._drafter is None or planner is not last:
            self._drafter = Drafter(planner)
        draft = self._drafter.draft(self.schedule, self._changed_cases())
        number = replanning.request(self.horizon, again=not self.needs_plan)
        run = f"rehearsal-{number}"
        return self._decide(
            DraftProposed(number=number, run=run, part=0, is_last=True, draft=draft)
        )

    def _changed_cases(self) -> frozenset[str] | None:
        self.horizon.note_changes(self.horizon.take_changed_keys())
        return self.horizon.take_changed_cases()

    def _decide(self, data: Payload, event_id: str = "") -> Result:
        name = f"rehearsal-{next(self._ids)}"
        message = Message(list_id="", data=data, id=name, source="", causation_id=event_id)
        desk = Desk(self.horizon, message)
        remark, refusal = desk.apply()
        events = []
        for emit in desk.emitted:
            if isinstance(emit.data, CaseClosed):
                self._register.close(emit.data)
            elif isinstance(emit.data, CaseCorrected):
                self._register.correct(emit.data)
            else:
                events.append(emit.data)
        return Result(events, remark, refusal)
