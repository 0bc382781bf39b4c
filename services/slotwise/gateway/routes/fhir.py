"""FHIR R4. Each list is a server of its own, and its errors are OperationOutcomes."""

import asyncio
from collections.abc import Callable, Coroutine
from importlib import metadata
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from slotwise.formats.fhir import inbound, resources, search
from slotwise.formats.fhir.resources import Resource, operation_outcome
from slotwise.formats.translation import Reason, Refusal, Translation
from slotwise.gateway.auth import Caller, Reader, Reporter
from slotwise.gateway.bodies import documented, read_body
from slotwise.gateway.core import Event, Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem, as_problem
from slotwise.runtime.ports import Unavailable

_REFUSALS: dict[Reason, tuple[int, str]] = {
    "structure": (400, "structure"),
    "required": (400, "required"),
    "value": (400, "value"),
    "code": (422, "business-rule"),
    "unsupported": (400, "not-supported"),
    "unknown": (404, "not-found"),
    "conflict": (409, "conflict"),
    "unavailable": (503, "transient"),
}
_PROBLEM_CODES = {
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    406: "not-supported",
    413: "too-long",
    415: "not-supported",
    422: "invalid",
    429: "throttled",
    503: "transient",
    504: "timeout",
}
_RESOURCE_BODY = documented({"type": "object", "required": ["resourceType"]})


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"


class _FhirRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_outcomes(request: Request) -> Response:
            try:
                if "json" not in request.query_params.get("_format", "json"):
                    raise Problem(406, "only JSON is served")
                return await handle(request)
            except Refusal as refusal:
                status, code = _REFUSALS[refusal.reason]
                issue = ("error", code, str(refusal), refusal.where)
                return FhirResponse(operation_outcome([issue]), status)
            except (Problem, Unavailable, HTTPException, RequestValidationError) as error:
                problem = as_problem(error)
                issue = (
                    "error",
                    _PROBLEM_CODES.get(problem.status, "exception"),
                    problem.detail,
                    "",
                )
                return FhirResponse(operation_outcome([issue]), problem.status, problem.headers)

        return with_outcomes


router = APIRouter(
    prefix="/v1/lists/{list_id}/fhir",
    tags=["FHIR R4"],
    route_class=_FhirRoute,
    default_response_class=FhirResponse,
)


def _base(request: Request, list_id: str) -> str:
    return f"{request.base_url}v1/lists/{list_id}/fhir"


@router.get("/metadata")
def read_capabilities(
    list_id: ListPath, request: Request, gateway: GatewayDep, _: Reader
) -> Response:
    with gateway.horizon(list_id) as horizon:
        today = horizon.schedule.today
    version = metadata.version("slotwise")
    return FhirResponse(search.capability_statement(_base(request, list_id), version, today))


@router.get("/{kind}")
def search_resources(
    list_id: ListPath, kind: str, request: Request, gateway: GatewayDep, _: Reader
) -> Response:
    """Search Appointment, Slot, Schedule or ServiceRequest. `metadata` lists the parameters."""
    query = request.query_params.multi_items()
    with gateway.horizon(list_id) as horizon:
        return FhirResponse(search.search(horizon.schedule, kind, query, _base(request, list_id)))


@router.get("/{kind}/{resource_id}")
def read_resource(
    list_id: ListPath, kind: str, resource_id: str, gateway: GatewayDep, _: Reader
) -> Response:
    with gateway.horizon(list_id) as horizon:
        return FhirResponse(search.read(horizon.schedule, kind, resource_id))


@router.post("/{kind}", openapi_extra=_RESOURCE_BODY)
async def create_resource(
    list_id: ListPath, kind: str, request: Request, gateway: GatewayDep, caller: Reporter
) -> Response:
    """A ServiceRequest lists or updates a case. An AppointmentResponse answers an offer."""
    return await _write(gateway, list_id, await _body(request, kind), request, caller)


@router.put("/{kind}/{resource_id}", openapi_extra=_RESOURCE_BODY)
async def update_resource(
    list_id: ListPath,
    kind: str,
    resource_id: str,
    request: Request,
    gateway: GatewayDep,
    caller: Reporter,
) -> Response:
    resource = await _body(request, kind)
    if resource.get("id") != resource_id:
        raise Refusal("value", "must be the id in the URL", f"{kind}.id")
    return await _write(gateway, list_id, resource, request, caller)


@router.api_route(
    "{rest:path}", methods=["GET", "POST", "PUT", "PATCH", "DELETE"], include_in_schema=False
)
def anything_else(list_id: ListPath, request: Request, _: Reader) -> Response:
    status = 404 if request.method == "GET" else 405
    raise Problem(status, f"this is not offered; see {_base(request, list_id)}/metadata")


async def _body(request: Request, kind: str) -> Resource:
    if "xml" in request.headers.get("content-type", ""):
        raise Problem(415, "send application/fhir+json")
    data = await read_body(request, inbound.MAX_RESOURCE_BYTES)
    return await asyncio.to_thread(inbound.read_resource, data, kind)


def _translate(
    gateway: Gateway, list_id: str, resource: Resource
) -> tuple[Translation, str | None]:
    """Also the case, if this lists a new one."""
    states = states_of(gateway)
    with states.translation(list_id, states.profile(list_id)) as translation:
        if resource["resourceType"] == "AppointmentResponse":
            inbound.translate_answer(translation, resource)
            return translation, None
        inbound.translate_order(translation, resource)
        case_id = inbound.case_id_of(translation, resource)
        is_new = translation.events and case_id not in translation.schedule.entries
        return translation, case_id if is_new else None


async def _write(
    gateway: Gateway, list_id: str, resource: Resource, request: Request, caller: Caller
) -> Response:
    """Answers with an OperationOutcome: the resource itself is not kept."""
    translation, new_case = await asyncio.to_thread(_translate, gateway, list_id, resource)
    events = [Event.new(event) for event in translation.events]
    receipts = await gateway.apply(list_id, events, caller.name, until="applied")
    issues = [("warning", "informational", warning, "") for warning in translation.warnings]
    for event, receipt in zip(translation.events, receipts, strict=True):
        if receipt.status == "rejected":
            raise Refusal("conflict", receipt.reason or "refused")
        remark = f"{event.TYPE}: {receipt.reason or 'applied'}"
        issues.append(("information", "informational", remark, ""))
    outcome = operation_outcome(issues or [("information", "informational", "nothing changed", "")])
    if new_case is None:
        return FhirResponse(outcome)
    location = f"{_base(request, list_id)}/ServiceRequest/{resources.resource_id(new_case)}"
    return FhirResponse(outcome, 201, {"Location": location})
