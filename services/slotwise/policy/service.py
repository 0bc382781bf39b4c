"""Answers each replan request with a draft."""

import uuid
from collections.abc import Callable, Sequence

from slotwise.booking import lengths
from slotwise.domain.decision import Draft
from slotwise.domain.settings import PlannerName
from slotwise.messages.envelope import Message, Payload, Topic
from slotwise.messages.events import ReplanRequested
from slotwise.messages.inputs import DraftProposed
from slotwise.messages.lengths import LengthsLearnt
from slotwise.planning.drafting import Drafter, make_draft
from slotwise.planning.planner import Planner, Problem, create_planner
from slotwise.policy.parts import split
from slotwise.runtime.folding import report_fault
from slotwise.runtime.handlers import Worker
from slotwise.runtime.horizon import HORIZON_FOLD, Horizon
from slotwise.runtime.ports import Checkpoint, Outgoing, StateReader
from slotwise.runtime.replicas import Replicas

PlannerFactory = Callable[[PlannerName], Planner]


# Every list is planned at its midnight. One that is not has gone to another process.
_IDLE_SECONDS = 26 * 3600
_LISTS_AT_ONCE = 16


class _Planned(Horizon):
    """A replica with its planner, whose cache is of use for just as long."""

    drafter: tuple[PlannerName, Drafter] | None = None


class _Policy:
    def __init__(self, store: StateReader, create: PlannerFactory) -> None:
        self._horizons = Replicas(store, HORIZON_FOLD, _Planned, _IDLE_SECONDS)
        self._create = create

    def handle(self, message: Message) -> Sequence[Outgoing]:
        request, origin = message.data, message.origin
        if not isinstance(request, ReplanRequested) or origin is None:
            return ()
        with self._horizons.open(
            message.list_id, Checkpoint(origin.epoch, origin.offset)
        ) as horizon:
            if request.number <= horizon.replanning.value.answered:
                return ()
            run = uuid.uuid4().hex
            answers = self._answers(horizon, request.number, run)
        return [
            Outgoing.of(
                Topic.INPUTS,
                Message(
                    list_id=message.list_id,
                    data=answer,
                    id=f"policy-{run}-{index}",
                    source="/slotwise/policy",
                    time=message.time,
                    actor="policy",
                    correlation_id=message.correlation_id,
                ),
            )
            for index, answer in enumerate(answers)
        ]

    def _answers(self, horizon: _Planned, number: int, run: str) -> Sequence[Payload]:
        if lengths.is_due(horizon):
            try:
                return [lengths.learn(horizon, number)]
            except Exception as error:
                # Patients still need dates, so what was learnt before stands.
                report_fault("learning lengths", error)
                changes = horizon.learning.value.changes
                return [LengthsLearnt(number=number, changes=changes, lengths=horizon.lengths)]
        parts = split(self._draft(horizon))
        return [
            DraftProposed(number=number, run=run, part=at, is_last=at == len(parts) - 1, draft=part)
            for at, part in enumerate(parts)
        ]

    def _draft(self, horizon: _Planned) -> Draft:
        schedule, changed = horizon.schedule, horizon.take_changed_cases()
        name = schedule.settings.planner
        # Put back only on success, so that a failure cannot leave it half updated.
        (cached_name, drafter), horizon.drafter = horizon.drafter or (None, None), None
        try:
            if drafter is None or cached_name != name:
                drafter = Drafter(self._create(name))
            draft = drafter.draft(schedule, changed)
        except Exception as error:
            # Patients still need dates. The decision record shows that the baseline chose them.
            report_fault(f"planner {name}", error)
            return make_draft(create_planner("fifo"), Problem(schedule))
        horizon.drafter = name, drafter
        return draft


def policy(store: StateReader, create: PlannerFactory = create_planner) -> Worker:
    handle = _Policy(store, create).handle
    return Worker("policy", Topic.EVENTS, handle, frozenset({ReplanRequested.TYPE}), _LISTS_AT_ONCE)
