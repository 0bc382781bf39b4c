"""Explanations for the API, the console and the patient's page, made when they are asked for."""

import asyncio
import datetime as dt
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from pydantic import BaseModel, Field

from slotwise.booking.deeds import why_not
from slotwise.domain.settings import LanguageCode
from slotwise.explaining import coordinator, engineer, files, patient
from slotwise.explaining.briefs import Script, key_of
from slotwise.explaining.check import check
from slotwise.explaining.dossiers import Dossier, NotFound, read_dossier
from slotwise.explaining.facts import Facts
from slotwise.explaining.files import Moment, Wording
from slotwise.explaining.history import describe
from slotwise.explaining.languages import ENGLISH, Language, language_of
from slotwise.explaining.levels import LEVELS
from slotwise.gateway.core import Gateway, StillPending, poll
from slotwise.gateway.problems import Problem
from slotwise.messages.envelope import Topic
from slotwise.messages.explanations import Audience, WordingRequested
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.waiting import wait_for

CATCH_UP_SECONDS = 20.0
ANSWER_SECONDS = 30.0
_PATIENT_CATCH_UP_SECONDS = 2.0


class Explanation(BaseModel):
    text: str
    source: Literal["rules", "llm"]
    facts: dict[str, Any]


class MomentView(Moment):
    text: str
    undoable: bool = Field(False, description="`event.undone` would now take this `event_id`.")


class History(BaseModel):
    moments: list[MomentView] = Field(description="Oldest first.")
    omitted: int = Field(description="Older ones, which release 0.1.0 did not keep.")


class TraceView(BaseModel):
    draft_id: str | None
    planner: str
    weights: str | None
    category: int
    steps_omitted: int
    steps: list[engineer.BdiStep]


async def explain(
    gateway: Gateway, list_id: str, case_id: str, audience: Audience, language: LanguageCode = "en"
) -> Explanation:
    """Of the case's present state. It waits for the case's file, but never for a model."""
    facts = (await dossier_of(gateway, list_id, case_id)).facts

    def make() -> Explanation:
        # A model's wording can be checked only in English.
        if audience == "patient" and language != "en":
            return _worded(patient.script(facts, language_of(language)), None, patient.shown(facts))
        known = _with_todays_obstacles(gateway, list_id, facts) if audience == "operator" else facts
        return _explanation(gateway, list_id, known, audience)

    return await asyncio.to_thread(make)


def patient_reason(
    gateway: Gateway, list_id: str, case_id: str, offer_id: str, language: Language = ENGLISH
) -> str | None:
    """Why this offer has its date, while it is open or is the booking. It blocks."""
    with suppress(Problem):
        dossier = wait_for(lambda: _read(gateway, list_id, case_id), _PATIENT_CATCH_UP_SECONDS)
        if dossier is None:
            return None
        held = dossier.file.entry.offer or dossier.file.entry.booking
        if held and held.offer_id == offer_id:
            return patient.why_this_date(dossier.facts, language) or None
    return None


def reasons(gateway: Gateway, list_id: str, case_ids: Sequence[str]) -> dict[str, str]:
    """For a table: each case's reasons, unless its file is behind. It blocks."""
    found = {}
    for case_id in case_ids:
        with suppress(Problem):
            if dossier := _read(gateway, list_id, case_id):
                text = coordinator.script(dossier.facts)
                found[case_id] = text.excerpt("cause", "decider", "earlier")
    return found


async def history(gateway: Gateway, list_id: str, case_id: str) -> History:
    await dossier_of(gateway, list_id, case_id)
    past = await asyncio.to_thread(files.read_history, gateway.backend, list_id, case_id)
    # An event may have left several lines, of which the last says what it came to.
    last = {moment.event_id: moment for moment in past.moments}

    def find_undoable() -> list[Moment]:
        with gateway.horizon(list_id) as horizon:
            return [
                moment
                for event_id, moment in last.items()
                if event_id and not why_not(horizon, horizon.deeds.get(event_id))
            ]

    undoable = {id(moment) for moment in await asyncio.to_thread(find_undoable)}
    moments = [
        MomentView(**dict(moment), text=describe(moment), undoable=id(moment) in undoable)
        for moment in past.moments
    ]
    return History(moments=moments, omitted=past.omitted)


async def trace(
    gateway: Gateway, list_id: str, case_id: str, draft_id: str | None = None
) -> TraceView:
    """Of this draft, or else of the decision that the case's explanation is about."""
    _, grounds, facts = await dossier_of(gateway, list_id, case_id)
    wanted = draft_id or (facts.latest and facts.latest.draft_id)
    for each in reversed(list(grounds.values())):
        decision = each.decision
        if wanted and each.draft_id == wanted and decision.choice and decision.choice.trace:
            return TraceView(
                draft_id=each.draft_id,
                planner=decision.planner,
                weights=decision.weights,
                category=decision.choice.trace.category,
                steps_omitted=decision.choice.trace.steps_omitted,
                steps=engineer.bdi_steps(decision.choice.trace),
            )
    raise Problem(404, "no agent played for this decision, or its trace is no longer kept")


async def dossier_of(gateway: Gateway, list_id: str, case_id: str) -> Dossier:
    def read() -> Dossier | None:
        wait = time.monotonic() < deadline
        return _read(gateway, list_id, case_id, allow_gaps=not wait)

    deadline = time.monotonic() + CATCH_UP_SECONDS
    return await poll(read)


def _read(
    gateway: Gateway, list_id: str, case_id: str, *, allow_gaps: bool = False
) -> Dossier | None:
    try:
        return read_dossier(gateway.backend, list_id, case_id, allow_gaps=allow_gaps)
    except NotFound as missing:
        raise Problem(404, str(missing)) from None


def _with_todays_obstacles(gateway: Gateway, list_id: str, facts: Facts) -> Facts:
    """For a case that still wants a date, or an earlier one: its record may be months old."""
    if not (facts.wants_earlier or (facts.status == "waiting" and facts.unplaced)):
        return facts
    with gateway.horizon(list_id) as horizon:
        entry = horizon.entries.get(facts.case_id)
        # A draft that waits for approval holds no room, yet it may be what left this case out.
        if not entry or entry.status != facts.status or horizon.pending:
            return facts
        held = horizon.held.value
        today = Reasons(Sketch(horizon.schedule), held.by_block, held.unopened)
        if facts.unplaced and today.unplaced(entry) != facts.unplaced:
            return facts
        return facts.model_copy(update={"obstacles_today": today.obstacles(entry, facts.date)})


def _explanation(gateway: Gateway, list_id: str, facts: Facts, audience: Audience) -> Explanation:
    level = LEVELS[audience]
    text = level.script(facts)
    wording = files.read_wording(gateway.backend, list_id, key_of(text.brief()))
    return _worded(text, wording, level.shown(facts))


def _worded(text: Script, wording: Wording | None, facts: dict[str, Any]) -> Explanation:
    switched_off = os.environ.get("SLOTWISE_LLM_PROVIDER") == "none"
    checked = wording.text if wording and not switched_off else None
    # Checked again, as it may have been stored by a release whose check was more lenient.
    if checked and not check(text.brief(), checked).fault:
        return Explanation(text=text.fill(checked), source="llm", facts=facts)
    return Explanation(text=text.text, source="rules", facts=facts)


async def reworded(
    gateway: Gateway, list_id: str, text: Script, facts: dict[str, Any]
) -> Explanation:
    """Only the explanation service knows whether there is a model, so it is always asked."""
    brief, store = text.brief(), gateway.backend
    key = key_of(brief)
    if (wording := await asyncio.to_thread(files.read_wording, store, list_id, key)) is None:
        expires_at = dt.datetime.now(dt.UTC) + dt.timedelta(seconds=ANSWER_SECONDS)
        request = WordingRequested(brief=brief, expires_at=expires_at)
        with suppress(StillPending, Unavailable):
            request_id = await gateway.log(list_id, request, "", Topic.EXPLANATIONS)
            wording = await poll(
                lambda: (
                    files.read_wording(store, list_id, key)
                    or files.read_refusal(store, list_id, request_id)
                ),
                ANSWER_SECONDS,
            )
    return _worded(text, wording, facts)
