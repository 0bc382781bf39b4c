"""FHIR R4. Each list is a server of its own, and its errors are OperationOutcomes."""

import asyncio
from collections.abc import Callable, Coroutine
from importlib import metadata
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from slotwise.formats.fhir import conditions, inbound, search
from slotwise.formats.fhir.resources import Resource, operation_outcome
from slotwise.formats.translation import Reason, Refusal
from slotwise.gateway.auth import Caller, Reader, Reporter
from slotwise.gateway.bodies import documented, read_body
from slotwise.gateway.core import Gateway, GatewayDep, ListPath
from slotwise.gateway.integrations import fhir_intake
from slotwise.gateway.problems import Problem, as_problem
from slotwise.runtime.ports import Unavailable

_REFUSALS: dict[Reason, tuple[int, str]] = {
    "structure": (400, "structure"),
    "required": (400, "required"),
    "value": (400, "value"),
    "code": (422, "business-rule"),
    "unsupported": (400, "not-supported"),
    "processing": (422, "business-rule"),
    "version": (412, "conflict"),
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
_MAX_SEARCH_BYTES = 65_536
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
                await (problem := as_problem(error)).witness(request)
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
    return _search(gateway, list_id, kind, request, [])


@router.post("/{kind}/_search")
async def search_by_post(
    list_id: ListPath, kind: str, request: Request, gateway: GatewayDep, _: Reader
) -> Response:
    """The same search, with its parameters in a form, in the URL or in both."""
    form = await read_body(request, _MAX_SEARCH_BYTES)
    if form and "x-www-form-urlencoded" not in request.headers.get("content-type", ""):
        raise Problem(415, "send application/x-www-form-urlencoded")
    pairs = parse_qsl(form.decode(errors="replace"))
    return await asyncio.to_thread(_search, gateway, list_id, kind, request, pairs)


def _search(
    gateway: Gateway, list_id: str, kind: str, request: Request, form: list[tuple[str, str]]
) -> Response:
    query = [*request.query_params.multi_items(), *form]
    with fhir_intake.reading(gateway, list_id) as (schedule, past):
        return FhirResponse(search.search(schedule, past, kind, query, _base(request, list_id)))


@router.get("/{kind}/{resource_id}")
def read_resource(
    list_id: ListPath, kind: str, resource_id: str, request: Request, gateway: GatewayDep, _: Reader
) -> Response:
    if (resource := fhir_intake.read(gateway, list_id, kind, resource_id)) is None:
        raise Refusal("unknown", f"this list has no such {kind}, or no longer has it")
    if conditions.names(request.headers.get("if-none-match", ""), resource):
        return Response(status_code=304, headers=_tagged(resource))
    return FhirResponse(resource, headers=_tagged(resource))


@router.get("/{kind}/{resource_id}/_history/{version}")
def read_version(
    list_id: ListPath, kind: str, resource_id: str, version: str, gateway: GatewayDep, _: Reader
) -> Response:
    """Only the present version is kept."""
    resource = fhir_intake.read(gateway, list_id, kind, resource_id)
    if conditions.etag_of(resource) != f'W/"{version}"':
        raise Refusal("unknown", "only a resource's present version can be read")
    return FhirResponse(resource, headers=_tagged(resource))


def _tagged(resource: Resource | None) -> dict[str, str]:
    return {"ETag": etag} if (etag := conditions.etag_of(resource)) else {}


@router.post("/{kind}", openapi_extra=_RESOURCE_BODY)
async def create_resource(
    list_id: ListPath, kind: str, request: Request, gateway: GatewayDep, caller: Reporter
) -> Response:
    """A ServiceRequest lists or updates a case. An AppointmentResponse answers an offer."""
    if kind == "Appointment":
        raise Refusal(
            "unsupported", "an Appointment cannot be created; PUT one to give its outcome"
        )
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
    """Update a ServiceRequest, or give an Appointment's outcome. `If-Match` is honoured."""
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


async def _write(
    gateway: Gateway, list_id: str, resource: Resource, request: Request, caller: Caller
) -> Response:
    """Answers with an OperationOutcome: the resource itself is not kept."""
    done = await fhir_intake.write(gateway, list_id, resource, request.headers, caller.name)
    issues = [("warning", "informational", warning, "") for warning in done.warnings]
    issues += [("information", "informational", remark, "") for remark in done.remarks]
    outcome = operation_outcome(issues or [("information", "informational", "nothing changed", "")])
    headers = _tagged(done.present)
    if done.present and (done.status == 201 or "if-none-exist" in request.headers):
        headers["Location"] = f"{_base(request, list_id)}/ServiceRequest/{done.present['id']}"
    return FhirResponse(outcome, done.status, headers)
