"""Every error leaves as an RFC 9457 problem document."""

from collections.abc import Callable, Coroutine, Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from slotwise.domain.errors import MAX_FAULTS
from slotwise.runtime.ports import Unavailable

MEDIA_TYPE = "application/problem+json"
_RETRY_SECONDS = 2


class Fault(BaseModel):
    field: str
    cause: str


class ProblemDocument(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] | None = None


class Problem(Exception):
    def __init__(
        self,
        status: int,
        detail: str,
        *,
        headers: Mapping[str, str] | None = None,
        **members: Any,
    ) -> None:
        super().__init__(detail)
        self.status, self.detail, self.headers, self.members = status, detail, headers, members

    async def witness(self, request: Request) -> None:
        """Called once before it is answered, in whatever form. A subclass may record it."""

    def response(self) -> JSONResponse:
        document = {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "detail": self.detail,
            **self.members,
        }
        return JSONResponse(document, self.status, self.headers, MEDIA_TYPE)


def malformed(faults: Sequence[tuple[str, str]]) -> Problem:
    field, cause = faults[0]
    at_least = "at least " if len(faults) >= MAX_FAULTS else ""
    others = f" (and {at_least}{len(faults) - 1} more)" if len(faults) > 1 else ""
    errors = [{"field": field, "cause": cause} for field, cause in faults[:MAX_FAULTS]]
    return Problem(422, f"{field}{': ' if field else ''}{cause}{others}", errors=errors)


def as_problem(error: Exception) -> Problem:
    match error:
        case Problem():
            return error
        case Unavailable():
            return Problem(503, str(error), headers={"Retry-After": str(_RETRY_SECONDS)})
        case HTTPException():
            return Problem(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            return malformed(
                [
                    (
                        ".".join(map(str, fault["loc"][1:])),
                        fault["msg"].removeprefix("Value error, "),
                    )
                    for fault in error.errors()
                ]
            )
    return Problem(500, "the request failed because of a fault in Slotwise; see the server's log")


def answering_with(page: Callable[[Request, Problem], Response]) -> type[APIRoute]:
    """A route class whose problems are shown as this page, not as JSON."""

    class PageRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def handle_or_explain(request: Request) -> Response:
                try:
                    return await handle(request)
                except (Problem, Unavailable, RequestValidationError) as error:
                    await (problem := as_problem(error)).witness(request)
                    response = page(request, problem)
                    response.headers.update(problem.headers or {})
                    return response

            return handle_or_explain

    return PageRoute


def install(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> JSONResponse:
        await (problem := as_problem(error)).witness(request)
        return problem.response()

    for kind in (Problem, Unavailable, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, answer)
