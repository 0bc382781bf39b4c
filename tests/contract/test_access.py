"""Roles, tokens and sessions, on a running gateway."""

import re

import pytest

from slotwise.cli.main import main
from tests.support.access import as_role, client, csrf_header, new_token, signed_in
from tests.support.server import case, day, event, override


def test_a_token_works_once_created_and_stops_once_revoked(server):
    made = new_token(server, "viewer")
    http, browser = client(server, made["token"]), signed_in(server, made["token"])
    assert [each.get("/v1/me").status_code for each in (http, browser)] == [200, 200]

    assert server.http.delete(f"/v1/tokens/{made['token_id']}").status_code == 204

    assert [each.get("/v1/me").status_code for each in (http, browser)] == [401, 401]
    assert server.http.delete(f"/v1/tokens/{made['token_id']}").status_code == 404
    assert made["token_id"] not in server.http.get("/v1/tokens").text


def test_a_token_is_shown_only_when_it_is_created(server):
    made = new_token(server, "integration", ["b", "a"], name="Theatre system")
    secret = made.pop("token")
    assert made["lists"] == ["a", "b"]
    assert made in server.http.get("/v1/tokens").json()["tokens"]
    assert secret not in server.http.get("/v1/audit").text


def test_a_tokens_id_with_another_secret_opens_nothing(server):
    token = new_token(server, "admin")["token"]
    assert client(server, token).get("/v1/me").status_code == 200
    assert client(server, token[:-64] + "0" * 64).get("/v1/me").status_code == 401


def test_an_expired_token_opens_nothing(server):
    assert (
        client(server, new_token(server, "admin", expires_days=1)["token"]).get("/v1/me").is_success
    )
    expired = new_token(server, "admin", expires_days=1e-12)["token"]
    assert client(server, expired).get("/v1/me").status_code == 401


@pytest.mark.parametrize(
    ("fields", "culprit"),
    [
        ({"role": "root"}, "role"),
        ({"lists": []}, "lists"),
        ({"lists": ["no spaces"]}, "lists"),
        ({"list": ["a"]}, "list"),
        ({"name": "two\nlines"}, "name"),
        ({"expires_days": 0}, "expires_days"),
    ],
)
def test_a_mistaken_request_never_makes_a_wider_token(server, fields, culprit):
    response = server.http.post("/v1/tokens", json={"name": "x", "role": "viewer"} | fields)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(culprit)


def test_a_caller_sees_only_their_own_lists_and_cannot_tell_which_others_exist(server):
    mine, other = server.new_list(), server.new_list()
    http = as_role(server, mine, "viewer").http
    assert http.get("/v1/lists").json() == {"lists": [mine.id]}
    assert http.get(other.path).json() == http.get("/v1/lists/never-made").json()


def test_only_an_admin_creates_a_list_and_a_coordinator_may_then_change_it(server):
    list_id = f"{server.new_list().id}-new"
    coordinator, admin = (
        client(server, new_token(server, role, [list_id])["token"])
        for role in ("coordinator", "admin")
    )
    statuses = [
        http.put(f"/v1/lists/{list_id}").status_code for http in (coordinator, admin, coordinator)
    ]
    assert statuses == [403, 200, 200]


def test_asking_for_a_new_list_never_resets_one_of_the_same_name(server):
    taken, only_new = server.new_list(horizon_days=7), {"If-None-Match": "*"}
    assert server.http.put(taken.path, headers=only_new).status_code == 412
    assert server.http.put(f"{taken.path}-new", headers=only_new).status_code == 200
    assert taken.get("")["horizon_days"] == 7


@pytest.mark.parametrize("name", ["slotwise.access", "slotwise.refusals"])
def test_no_list_can_take_the_name_under_which_access_is_kept(server, name):
    assert server.http.put(f"/v1/lists/{name}", json={}).status_code == 422
    assert name not in server.http.get("/v1/lists").json()["lists"]


def test_a_decision_needs_a_coordinator_and_an_erasure_an_admin(server):
    waiting_list = server.new_list()
    roles = ["integration", "coordinator", "admin"]
    senders = [as_role(server, waiting_list, role) for role in roles]
    least_roles = [
        ("integration", case("a", pinned=True)),
        ("integration", event("case.changed", case_id="a", urgency=3)),
        ("integration", override("a", "b", "imported")),
        ("coordinator", override("a", "b", "clinical_need")),
        ("coordinator", event("case.changed", case_id="a", pinned=False)),
        ("coordinator", event("case.set", case_id="a", urgency=1, pinned=False)),
        ("coordinator", event("case.reviewed", case_id="a")),
        ("coordinator", event("draft.approved", draft_id="d")),
        ("coordinator", event("draft.rejected", draft_id="d")),
        ("admin", event("case.erased", case_id="a")),
        ("admin", event("clock.ticked", now=f"{day(0)}T09:00:00Z")),
    ]
    for least, sent in least_roles:
        statuses = [s.http.post(f"{s.path}/events", json=[sent]).status_code for s in senders]
        refused = roles.index(least)
        assert statuses == [403] * refused + [202] * (3 - refused), sent


def test_a_batch_with_one_forbidden_event_stores_nothing(server):
    waiting_list = as_role(server, server.new_list(), "integration")
    batch = [case("a"), event("case.erased", case_id="b")]
    response = waiting_list.http.post(f"{waiting_list.path}/events", json=batch)
    assert response.json()["detail"] == (
        "event 1, case.erased, needs the role admin on this list, and yours is integration"
    )
    waiting_list.given(case("later"))
    assert list(waiting_list.cases()) == ["later"]


def test_signing_out_ends_that_session_even_for_a_copy_of_its_cookie(server):
    browser, elsewhere, copy = (
        signed_in(server, server.token),
        signed_in(server, server.token),
        client(server),
    )
    copy.cookies = dict(browser.cookies)
    assert copy.get("/v1/me").json()["name"] == "admin"

    assert browser.delete("/v1/session", headers=csrf_header(browser)).status_code == 204

    assert not browser.cookies
    assert [each.get("/v1/me").status_code for each in (copy, elsewhere)] == [401, 200]


def test_scripts_and_other_sites_cannot_use_the_cookie(server):
    cookie = client(server).post("/sign-in", data={"token": server.token}).headers["set-cookie"]
    assert {"httponly", "samesite=lax"} <= set(cookie.lower().split("; "))
    assert server.token not in cookie


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
    ],
)
def test_another_site_cannot_sign_a_browser_in(server, headers):
    response = client(server).post("/sign-in", data={"token": server.token}, headers=headers)
    assert (response.status_code, dict(response.cookies)) == (403, {})


def test_signing_in_leads_only_to_a_page_of_this_site(server):
    def landing(wanted):
        sent = client(server).post(
            "/sign-in", params={"next": wanted}, data={"token": server.token}
        )
        return sent.headers["location"]

    assert landing("/console/lists/a?q=1%202#x") == "/console/lists/a?q=1%202#x"
    others = ["//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "javascript:1"]
    assert {landing(wanted) for wanted in others} == {"/"}


def test_a_wrong_token_is_explained_and_never_shown_back(server):
    response = client(server).post("/sign-in", data={"token": "nearly-right-sécret"})
    assert response.status_code == 401
    assert "has been revoked" in response.text
    assert "nearly-right" not in response.text + server.http.get("/v1/audit?refusals=true").text


@pytest.mark.parametrize("path", ["/healthz", "/v1/lists", "/sign-in", "/p/x", "/nothing"])
def test_every_answer_carries_the_security_headers(server, path):
    headers = client(server).get(path).headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


def test_tokens_are_made_listed_and_revoked_from_the_command_line(server, monkeypatch, capsys):
    def slotwise_token(*arguments):
        return main(["token", *arguments, "--url", server.url]), capsys.readouterr()

    monkeypatch.setenv("SLOTWISE_ADMIN_TOKEN", server.token)
    monkeypatch.setenv("NO_PROXY", "*")
    _, printed = slotwise_token("create", "[b]PAS", "--role", "integration", "--list", "eyes")
    http, token_id = client(server, printed.out.strip()), printed.out.split("_")[1]
    assert http.get("/v1/me").json()["grants"] == [{"role": "integration", "lists": ["eyes"]}]
    assert re.search(rf"{token_id} +\[b\]PAS +integration +eyes", slotwise_token("list")[1].out)

    assert slotwise_token("revoke", token_id)[0] == 0

    assert http.get("/v1/me").status_code == 401
    status, printed = slotwise_token("revoke", token_id)
    assert (status, "no such token" in printed.err) == (2, True)
