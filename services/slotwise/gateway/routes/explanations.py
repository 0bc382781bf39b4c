"""Why a case stands where it does: explanations, history, traces and questions."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from slotwise.domain.settings import LanguageCode
from slotwise.domain.values import Record
from slotwise.gateway import asking, explaining
from slotwise.gateway.asking import Answer, Narrative
from slotwise.gateway.auth import Reader
from slotwise.gateway.bodies import documented, read_model
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.explaining import Explanation, History, TraceView
from slotwise.messages.explanations import Audience

router = APIRouter(prefix="/v1/lists/{list_id}", tags=["Explanations"])


class Question(Record):
    question: str = Field(min_length=1, max_length=asking.MAX_QUESTION_CHARACTERS)


_QUESTION_BODY = documented(Question.model_json_schema())


@router.get("/cases/{case_id:id}/explanation")
async def read_explanation(
    list_id: ListPath,
    case_id: str,
    gateway: GatewayDep,
    _: Reader,
    audience: Audience = "operator",
    language: Annotated[LanguageCode, Query(description="Of the patient's text.")] = "en",
) -> Explanation:
    """The case's present state and its reasons. `source` says who worded the text."""
    return await explaining.explain(gateway, list_id, case_id, audience, language)


@router.get("/cases/{case_id:id}/history")
async def read_history(list_id: ListPath, case_id: str, gateway: GatewayDep, _: Reader) -> History:
    """What has happened to the case, and who caused it."""
    return await explaining.history(gateway, list_id, case_id)


@router.get("/cases/{case_id:id}/trace")
async def read_trace(
    list_id: ListPath,
    case_id: str,
    gateway: GatewayDep,
    _: Reader,
    draft_id: Annotated[str | None, Query(description="Default: the present decision's.")] = None,
) -> TraceView:
    """The beliefs, desires and intentions of the case's agent, step by step."""
    return await explaining.trace(gateway, list_id, case_id, draft_id)


@router.post("/cases/{case_id:id}/question", openapi_extra=_QUESTION_BODY)
async def ask_about_case(
    list_id: ListPath,
    case_id: str,
    request: Request,
    gateway: GatewayDep,
    _: Reader,
    audience: Audience = "operator",
) -> Answer:
    """Answers from the schedule and the case's record. The question's text is not stored."""
    body = await read_model(request, Question)
    return await asking.ask_about_case(gateway, list_id, case_id, body.question, audience)


@router.post("/draft/question", openapi_extra=_QUESTION_BODY)
async def ask_about_draft(
    list_id: ListPath, request: Request, gateway: GatewayDep, _: Reader
) -> Answer:
    """Answers about the draft that waits for approval."""
    body = await read_model(request, Question)
    return await asking.ask_about_draft(gateway, list_id, body.question)


@router.get("/cases/{case_id:id}/narrative")
async def narrate_trace(
    list_id: ListPath, case_id: str, gateway: GatewayDep, _: Reader
) -> Narrative:
    """A language model's telling of the agent's trace, where that is turned on."""
    return await asking.narrate_trace(gateway, list_id, case_id)


@router.get("/draft/narrative")
def narrate_draft(list_id: ListPath, gateway: GatewayDep, _: Reader) -> Narrative:
    """A language model's telling of the draft that waits for approval, where that is turned on."""
    return asking.narrate_draft(gateway, list_id)
