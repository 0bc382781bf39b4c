"""Every route of the application, tried by every kind of caller.

The routes come from the application itself, so a new one is tried without being named here.
"""

import re
from contextlib import closing
from typing import NamedTuple

import pytest
from fastapi.routing import iter_route_contexts

from slotwise.gateway.app import create_app
from slotwise.gateway.auth import Requires
from slotwise.gateway.core import Gateway
from slotwise.runtime.embedded import Embedded
from tests.support.access import client, csrf_header, link_to, new_token, signed_in
from tests.support.server import block, case

ROLES = ["viewer", "integration", "coordinator", "admin", "auditor"]
# These hold no list's data. A route that is not here must name a permission.
PUBLIC = re.compile(
    r"/|/healthz|/readyz|/metrics|/openapi\.json|/pages\.css|/favicon\.ico|/console/assets/.*"
    r"|/sign-in(/link/\{code\}|/oidc|/oidc/callback)?"
)
# What would do most harm if it were opened wider, stated apart from the code.
BESIDES_ADMIN = {
    "POST /v1/lists/{list_id}/events": "coordinator integration",
    "POST /v1/lists/{list_id}/hl7": "coordinator integration",
    "PUT /v1/lists/{list_id}": "coordinator",
    "PATCH /v1/lists/{list_id}": "coordinator",
    "GET /v1/lists/{list_id}/cases/{case_id}/link": "coordinator",
    "GET /v1/lists/{list_id}/audit": "auditor coordinator",
    "GET /v1/lists/{list_id}/cases/{case_id}/record": "auditor coordinator",
    "GET /v1/lists/{list_id}/audit.csv": "auditor",
    "GET /v1/audit": "auditor",
    "GET /v1/audit.csv": "auditor",
    "GET /v1/tokens": "",
    "POST /v1/tokens": "",
    "DELETE /v1/tokens/{token_id}": "",
}
SIGN_OUT = "DELETE /v1/session"


class Route(NamedTuple):
    method: str
    path: str
    guards: list[Requires]

    def __str__(self):
        return f"{self.method} {self.path}"

    @property
    def needs(self):
        """Empty if any role on any list will do."""
        return [guard.permission for guard in self.guards if guard.permission]

    def allows(self, role):
        return all(role in permission.roles for permission in self.needs)


def guards_of(dependant):
    found = [dependant.call] if isinstance(dependant.call, Requires) else []
    return found + [guard for each in dependant.dependencies for guard in guards_of(each)]


def routes_of(app):
    return [
        Route(method, route.path_format, guards_of(dependant) if dependant else [])
        for route in iter_route_contexts(app.routes)
        for dependant in [getattr(route, "dependant", None)]
        for method in sorted(route.methods or ["GET"])
    ]


def unguarded(routes):
    open_routes = (r for r in routes if not r.guards and not r.path.startswith("/p/{code}"))
    return [str(route) for route in open_routes if not PUBLIC.fullmatch(route.path)]


@pytest.fixture(scope="module")
def app():
    with closing(Embedded(None, lambda _: [])) as runtime:
        yield create_app(Gateway(runtime, admin_token="unused", secret_key="unused"))


@pytest.fixture(scope="module")
def guarded(app):
    return [route for route in routes_of(app) if route.guards]


@pytest.fixture(scope="module")
def ours(server):
    waiting_list = server.new_list()
    waiting_list.given(block(2, cases=2), case("case-of-ours"), case("neighbour"))
    return waiting_list


def ask(http, route, list_id, **headers):
    """The status. The body is malformed, so that a permitted request changes little."""
    values = {"list_id": list_id, "case_id": "case-of-ours"}
    path = re.sub(r"\{(\w+)\}", lambda name: values.get(name[1], "x"), route.path)
    body = None if route.method in ("GET", "HEAD") else b"{"
    response = http.request(route.method, path, content=body, headers=headers)
    # The console's pages send a stranger to sign in.
    return (
        401 if response.headers.get("location", "").startswith("/sign-in") else response.status_code
    )


def verdicts(http, routes, list_id, **headers):
    statuses = {str(route): ask(http, route, list_id, **headers) for route in routes}
    return {r: s if s in (401, 403, 429) or s >= 500 else "let in" for r, s in statuses.items()}


def expecting(routes, allowed):
    return {str(route): "let in" if allowed(route) else 403 for route in routes}


def test_every_route_that_is_not_public_names_a_permission(app):
    assert unguarded(routes_of(app)) == []


def test_a_route_or_a_mount_added_without_a_permission_is_noticed():
    with closing(Embedded(None, lambda _: [])) as runtime:
        app = create_app(Gateway(runtime, admin_token="unused", secret_key="unused"))
    app.get("/v1/lists/{list_id}/forgotten")(lambda list_id: list_id)
    app.mount("/files", lambda *_: None)
    assert {"GET /v1/lists/{list_id}/forgotten", "GET /files/{path}"} <= {
        *unguarded(routes_of(app))
    }


def test_the_routes_that_could_do_most_harm_need_the_roles_that_are_documented(guarded):
    others = sorted({*ROLES} - {"admin"})
    roles = {str(route): " ".join(filter(route.allows, others)) for route in guarded}
    assert {route: roles.get(route) for route in BESIDES_ADMIN} == BESIDES_ADMIN


def test_a_route_about_one_list_asks_for_a_role_on_that_list(guarded):
    assert [str(r) for r in guarded if "/lists/{" in r.path and "{list_id}" not in r.path] == []
    assert [str(r) for r in guarded if "{list_id}" in r.path and not r.needs] == []


@pytest.mark.parametrize("role", ["viewer", "auditor"])
def test_those_who_only_read_can_replace_or_delete_nothing(server, guarded, ours, role):
    http = client(server, new_token(server, role)["token"])
    writes = [r for r in guarded if r.method in ("PUT", "PATCH", "DELETE") and str(r) != SIGN_OUT]
    assert {ask(http, route, ours.id) for route in writes} <= {403, 405}


def test_nobody_gets_in_without_a_valid_credential(server, guarded, ours):
    revoked = new_token(server, "admin")
    server.http.delete(f"/v1/tokens/{revoked['token_id']}")
    patients_code = link_to(ours, "case-of-ours").removeprefix("/p/")
    for token in (None, revoked["token"], patients_code):
        assert verdicts(client(server, token), guarded, ours.id) == {str(r): 401 for r in guarded}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_on_every_list_opens_just_its_own_routes(server, guarded, ours, role):
    http = client(server, new_token(server, role)["token"])
    assert verdicts(http, guarded, ours.id) == expecting(guarded, lambda r: r.allows(role))


@pytest.mark.parametrize("role", ROLES)
def test_a_role_on_one_list_opens_nothing_that_spans_all_lists(server, guarded, ours, role):
    http = client(server, new_token(server, role, [ours.id])["token"])
    expected = expecting(
        guarded, lambda r: not r.needs or ("{list_id}" in r.path and r.allows(role))
    )
    assert verdicts(http, guarded, ours.id) == expected


@pytest.mark.parametrize("role", ROLES)
def test_another_lists_token_opens_nothing_of_this_list(server, guarded, ours, role):
    http = client(server, new_token(server, role, [f"{ours.id}-other"])["token"])
    assert verdicts(http, guarded, ours.id) == expecting(guarded, lambda r: not r.needs)
    for route in guarded:
        if not route.needs and route.method == "GET":
            page = http.get(route.path).text.replace(f"{ours.id}-other", "")
            assert ours.id not in page, route


@pytest.mark.parametrize("role", ROLES)
def test_a_session_opens_what_its_token_opens(server, guarded, ours, role):
    browser = signed_in(server, new_token(server, role)["token"])
    routes = [route for route in guarded if str(route) != SIGN_OUT]
    found = verdicts(browser, routes, ours.id, **csrf_header(browser))
    assert found == expecting(routes, lambda route: route.allows(role))


def test_a_cookie_without_its_own_csrf_token_changes_nothing(server, guarded, ours):
    browser, other = signed_in(server, server.token), signed_in(server, server.token)
    expected = expecting(guarded, lambda route: route.method in ("GET", "HEAD"))
    assert verdicts(browser, guarded, ours.id) == expected
    assert verdicts(browser, guarded, ours.id, **csrf_header(other)) == expected


def test_no_route_of_the_patients_page_takes_another_patients_link_or_a_token(server, app, ours):
    mine, theirs = (
        link_to(ours, each).removeprefix("/p/") for each in ("case-of-ours", "neighbour")
    )
    offer_id, last_day, signed = mine.rsplit("-", 2)
    codes = [
        f"{theirs.rsplit('-', 2)[0]}-{last_day}-{signed}",
        f"{offer_id}-fffff-{signed}",
        mine[:-1],
        offer_id,
        server.token,
    ]
    routes, before = [r for r in routes_of(app) if r.path.startswith("/p/")], ours.cases()
    assert len(routes) >= 5
    for http in (client(server), server.http):
        for route in routes:
            for code in codes:
                assert http.request(route.method, route.path.format(code=code)).status_code == 404
    assert ours.cases() == before
