"""Turns templates into responses, and errors into pages."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from slotwise.domain.fields import Column, columns_of
from slotwise.gateway.auth import Caller, Permission, Reader
from slotwise.gateway.console import needs, queue, wording
from slotwise.gateway.core import GatewayDep, ListPath
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem, answering_with
from slotwise.messages.envelope import Payload, payload_types
from slotwise.messages.hospital import HospitalEvent
from slotwise.messages.mappings import TABLES, Kind
from slotwise.runtime.horizon import Horizon

_HERE = Path(__file__).parent
_POLL_HEADER = "slotwise-poll"


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest()


@cache
def assets() -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in sorted((_HERE / "assets").iterdir())}


@cache
def assets_version() -> str:
    return _digest(b"".join(assets().values()))


def _declared(kind: Kind | Literal["settings"], place: str) -> list[Column]:
    fields = wording.SETTINGS if kind == "settings" else columns_of(TABLES[kind].record)
    return [field for field in fields.values() if place not in field.omit]


def _is_undoable(event: type[Payload]) -> bool:
    return issubclass(event, HospitalEvent) and event.UNDOABLE


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["segment"] = partial(quote, safe="")
    environment.globals.update(
        say=wording,
        approving=queue.approving,
        needs_in_words=needs.in_words,
        declared=_declared,
        undoable=sorted(name for name, event in payload_types().items() if _is_undoable(event)),
        assets=f"/console/assets/{assets_version()}",
        days=dt.timedelta,
    )
    return environment


class Page:
    """One response in the making."""

    def __init__(self, request: Request, caller: Caller | None, list_id: str | None = None) -> None:
        def may(permission: str, on: str | None = list_id) -> bool:
            return caller is not None and caller.may(Permission[permission.upper()], on)

        self._request = request
        self._context: dict[str, Any] = {
            "caller": caller,
            "may": may,
            "list_id": list_id,
            "here": f"/console/lists/{list_id}",
            "api": f"/v1/lists/{list_id}" if list_id else "",
            "this_page": self._this_page,
        }

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        """Call it after leaving the horizon's lock."""
        body = _templates().get_template(template).render(self._context | context).encode()
        version = _digest(body)
        headers = {"ETag": f'"{version}"', "Cache-Control": "no-store"}
        # A proxy that compresses the page makes its tag weak.
        if self._request.headers.get("if-none-match", "").removeprefix("W/") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        # A script cannot read its own page's headers.
        return HTMLResponse(body.replace(b"$VERSION", version.encode(), 1), status, headers)

    def _this_page(self, **changes: object) -> str:
        query = {**self._request.query_params, **changes}
        return f"?{urlencode({name: value for name, value in query.items() if value})}"


class _ListPage(Page):
    def __init__(
        self, list_id: ListPath, request: Request, gateway: GatewayDep, caller: Reader
    ) -> None:
        super().__init__(request, caller, list_id)
        self.gateway, self.list_id = gateway, list_id

    @contextmanager
    def horizon(self) -> Iterator[Horizon]:
        """Opening it gives the page what its header shows."""
        with self.gateway.horizon(self.list_id) as horizon:
            schedule, self.work = horizon.schedule, queue.gather(horizon)
            self._context.update(
                settings=schedule.settings,
                now=horizon.clock.value.now,
                today=schedule.today,
                last_date=schedule.last_date,
                day=partial(wording.day, today=schedule.today),
                moment=partial(wording.moment, timezone=schedule.settings.timezone),
                procedure=partial(needs.procedure_name, horizon.procedures),
                work=self.work,
            )
            yield horizon

    def render(self, template: str, status: int = 200, /, **context: Any) -> Response:
        if "work" not in self._context:
            with self.horizon():
                pass
        self._context["doubtful_orders"] = states_of(self.gateway).doubtful_count(self.list_id)
        return super().render(template, status, **context)


ListPage = Annotated[_ListPage, Depends()]


def _problem_page(request: Request, problem: Problem) -> Response:
    if request.headers.get(_POLL_HEADER):
        return problem.response()
    if problem.status == 401:
        query = f"?{request.url.query}" if request.url.query else ""
        path = request.scope["raw_path"].decode("latin-1")
        return RedirectResponse(f"/sign-in?{urlencode({'next': path + query})}", 303)
    return Page(request, None).render("problem.html", problem.status, problem=problem)


def page_router(prefix: str = "") -> APIRouter:
    """For routes that a person opens: they get the sign-in page or an error page, not JSON."""
    return APIRouter(
        prefix=prefix, route_class=answering_with(_problem_page), include_in_schema=False
    )
