"""Answers to typed questions, and a model's narratives. Neither changes or stores anything."""

import asyncio
import threading
from typing import Literal

from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from slotwise.explaining import engineer, files, narratives, questions
from slotwise.explaining.asking import answers
from slotwise.explaining.asking.kinds import Kind
from slotwise.explaining.asking.reply import Question, Reply
from slotwise.explaining.dossiers import Dossier
from slotwise.gateway.core import Gateway
from slotwise.gateway.explaining import Explanation, dossier_of, reworded
from slotwise.gateway.problems import Problem
from slotwise.messages.explanations import Audience
from slotwise.runtime.horizon import Horizon

MAX_QUESTION_CHARACTERS = 500
_READINGS = 5
_TURN_SECONDS = 20
# Trying changes plans the whole list. More at once would only take the services' processor.
_trials = threading.BoundedSemaphore(2)
_WARNING = (
    "Written by a language model. Its ids, dates, numbers, directions and statuses were checked,"
    " but it may still be wrong: the rules' text is the record."
)


class Answer(Explanation):
    kind: Kind | Literal["draft"] = Field(description="What the question was taken to ask.")
    understood_by: Literal["rules", "llm"] = "rules"


class Narrative(BaseModel):
    text: str = Field(description="The rules' text, which the narrative stands beside.")
    narrative: str | None = Field(description="The model's own. Null if it failed the check.")
    note: str = Field(description="To be shown with it: who wrote it, or why there is none.")
    model: str
    fault: str | None


async def ask_about_case(
    gateway: Gateway, list_id: str, case_id: str, text: str, audience: Audience = "operator"
) -> Answer:
    _require_question(text)
    dossier = await dossier_of(gateway, list_id, case_id)
    question, by_model = await run_in_threadpool(_understand, gateway, list_id, text)
    for _ in range(_READINGS):
        if reply := await run_in_threadpool(_reply, gateway, list_id, question, dossier, audience):
            break
        dossier = await dossier_of(gateway, list_id, case_id)
    else:
        raise Problem(503, "the case keeps changing; ask again", headers={"Retry-After": "1"})
    # Whoever has waited for a model once does not wait again, to have the answer reworded.
    said = Explanation(text=reply.script.text, source="rules", facts=reply.shown)
    if not by_model:
        said = await reworded(gateway, list_id, reply.script, reply.shown)
    return Answer(**dict(said), kind=question.kind, understood_by="llm" if by_model else "rules")


async def ask_about_draft(gateway: Gateway, list_id: str, text: str) -> Answer:
    """About the draft that waits for approval, or about the one of its cases that is named."""
    _require_question(text)

    def read() -> tuple[questions.DraftFacts, str | None]:
        with gateway.horizon(list_id) as horizon:
            drafted = {move.case_id for group in horizon.pending.values() for move in group.moves}
            return _draft_facts(horizon), questions.case_named(text, drafted)

    facts, case_id = await asyncio.to_thread(read)
    if case_id:
        return await ask_about_case(gateway, list_id, case_id, text)
    script = questions.about_draft(facts, text)
    said = await reworded(gateway, list_id, script, facts.model_dump(mode="json"))
    return Answer(**dict(said), kind="draft")


def narrates(gateway: Gateway) -> bool:
    return bool(gateway.assistant and gateway.assistant.narrates)


async def narrate_trace(gateway: Gateway, list_id: str, case_id: str) -> Narrative:
    facts = (await dossier_of(gateway, list_id, case_id)).facts
    if (story := narratives.of_trace(facts)) is None:
        raise Problem(404, "no agent played for this decision, or its trace is no longer kept")
    return await run_in_threadpool(_narrate, gateway, story, engineer.script(facts).text)


def narrate_draft(gateway: Gateway, list_id: str) -> Narrative:
    """It blocks."""
    with gateway.horizon(list_id) as horizon:
        story, facts = narratives.of_draft(horizon), _draft_facts(horizon)
    if story is None:
        raise Problem(404, "no draft waits for approval")
    return _narrate(gateway, story, questions.summary(facts).text)


def _require_question(text: str) -> None:
    if not text.strip() or len(text) > MAX_QUESTION_CHARACTERS:
        raise Problem(422, f"question: must have 1 to {MAX_QUESTION_CHARACTERS} characters")


def _understand(gateway: Gateway, list_id: str, text: str) -> tuple[Question, bool]:
    """And whether a model did. Its dates count only where the rules find none, as it misreads."""
    with gateway.horizon(list_id) as horizon:
        today, timezone = horizon.schedule.today, horizon.schedule.settings.timezone
    own, assistant = answers.understand(text, today, timezone), gateway.assistant
    if assistant and assistant.reads_questions and (read := assistant.understand(text, today)):
        return own._replace(kind=read.kind, spans=own.spans or read.spans), True
    return own, False


def _reply(
    gateway: Gateway, list_id: str, question: Question, dossier: Dossier, audience: Audience
) -> Reply | None:
    """None if the case has changed since its dossier was read."""
    case_id, is_history = dossier.facts.case_id, question.kind == "history"
    moments = files.read_history(gateway.backend, list_id, case_id).moments if is_history else ()
    reply = Reply(question, dossier, moments, audience)
    if not (question.kind in answers.FROM_SCHEDULE and dossier.facts.is_open):
        answers.answer(reply, None)
        return reply
    with gateway.horizon(list_id) as horizon:
        if horizon.entries.get(case_id) != dossier.file.entry:
            return None
        if question.kind != "sooner":
            answers.answer(reply, horizon)
            return reply
        # Planned on a copy, so that readers of the list do not wait for it.
        copy = horizon.copy()
    if not _trials.acquire(timeout=_TURN_SECONDS):
        raise Problem(503, "other changes are being tried", headers={"Retry-After": "5"})
    try:
        answers.answer(reply, copy)
    finally:
        _trials.release()
    return reply


def _draft_facts(horizon: Horizon) -> questions.DraftFacts:
    groups = [group.moves for group in horizon.pending_groups()]
    entries = (horizon.entries.get(move.case_id) for group in groups for move in group)
    due = {entry.case_id: entry.due for entry in entries if entry}
    return questions.draft_facts(horizon.pending_draft_id, groups, due)


def _narrate(gateway: Gateway, story: narratives.Story, text: str) -> Narrative:
    if not (gateway.assistant and gateway.assistant.narrates):
        raise Problem(404, "narratives are off; SLOTWISE_LLM_NARRATIVES turns them on")
    narrative, fault, model = gateway.assistant.narrate(story)
    note = _WARNING
    if fault == "no_reply":
        note = "The language model did not reply."
    elif fault:
        note = f"The language model's text failed the check ({fault}), so it is not shown."
    return Narrative(text=text, narrative=narrative, note=note, model=model, fault=fault)
