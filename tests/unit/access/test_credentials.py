"""Tokens, sessions, links and limits, with settings of their own and more than one gateway."""

import datetime as dt
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from slotwise.domain.errors import InputError
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.limits import RateLimit
from slotwise.gateway.access.links import sign_in_link
from tests.support.server import block, case


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


ADMIN = bearer("admin-token")


def create(browser, role):
    return browser.post("/v1/tokens", json={"name": role, "role": role}, headers=ADMIN).json()


def status(browser, token=None):
    return browser.get("/v1/me", headers=token and bearer(token)).status_code


def test_every_gateway_agrees_at_once_on_a_token_and_its_sessions(start_gateway):
    one, other = start_gateway(), start_gateway()
    made = create(one, "viewer")
    one.post("/sign-in", data={"token": made["token"]})
    other.cookies = one.cookies
    assert (status(other, made["token"]), status(other)) == (200, 200)

    one.delete(f"/v1/tokens/{made['token_id']}", headers=ADMIN)

    assert (status(other, made["token"]), status(other)) == (401, 401)


def test_no_token_or_cookie_is_ever_written_to_disk(start_gateway, data):
    browser = start_gateway()
    made = create(browser, "viewer")
    browser.post("/sign-in", data={"token": made["token"]})
    stored = b"".join(file.read_bytes() for file in data.iterdir()).decode("latin-1")
    assert made["token_id"] in stored
    for secret in (made["token"], browser.cookies["slotwise-session"], "admin-token"):
        assert secret[-32:] not in stored


def test_the_printed_link_signs_the_admin_in_until_it_expires(start_gateway):
    browser = start_gateway()
    gateway = browser.app.state.gateway
    fresh, stale = sign_in_link(gateway, ""), sign_in_link(gateway, "", seconds=-1)
    prolonged = f"{fresh.rpartition('-')[0]}-{stale.rpartition('-')[2]}"
    assert [browser.get(link).status_code for link in (stale, prolonged)] == [401, 401]

    assert browser.get(fresh).headers["location"] == "/"

    assert browser.get("/v1/me").json()["name"] == "admin"
    assert browser.get(stale).headers["location"] == "/"


def test_a_new_admin_token_ends_the_old_ones_sessions_and_links(start_gateway):
    old, new = start_gateway(), start_gateway(admin_token="another")
    link = sign_in_link(old.app.state.gateway, "")
    old.get(link)
    new.cookies = old.cookies
    assert (status(old), status(new), new.get(link).status_code) == (200, 401, 401)


def test_a_session_ends_when_its_time_is_up(start_gateway):
    browser = start_gateway(session_hours=1e-9)
    assert browser.post("/sign-in", data={"token": "admin-token"}).cookies
    assert status(browser) == 401


def test_under_https_the_cookie_and_the_browser_are_held_to_it(start_gateway):
    browser = start_gateway(public_url="https://slotwise.example")
    headers = browser.post("/sign-in", data={"token": "admin-token"}).headers
    assert headers["set-cookie"].startswith("__Host-")
    assert "; Secure" in headers["set-cookie"]
    assert headers["strict-transport-security"].startswith("max-age=")
    assert status(browser) == 200


def test_failures_from_an_address_never_lock_out_a_valid_token(start_gateway):
    browser = start_gateway(rate_limit_failures=3)
    token = create(browser, "coordinator")["token"]
    assert [status(browser, "wrong") for _ in range(5)] == [401, 401, 401, 429, 429]
    assert browser.post("/sign-in", data={"token": "wrong"}).status_code == 429

    assert (status(browser, token), status(browser, "admin-token")) == (200, 200)
    assert browser.post("/sign-in", data={"token": token}).status_code == 303


def test_strangers_cannot_flood_the_audit_trail(start_gateway):
    browser = start_gateway()
    for _ in range(15):
        status(browser, "wrong")
    create(browser, "viewer")

    def actions(query):
        return [
            e["action"] for e in browser.get(f"/v1/audit{query}", headers=ADMIN).json()["entries"]
        ]

    assert actions("") == ["token.created"]
    assert actions("?refusals=true") == ["sign_in.refused"] * 10


def test_one_busy_person_slows_neither_a_colleague_nor_a_hospital_system(start_gateway):
    browser = start_gateway(rate_limit_people=2)
    busy, colleague, system = (
        create(browser, r)["token"] for r in ("viewer", "viewer", "integration")
    )
    assert [status(browser, busy) for _ in range(3)] == [200, 200, 429]
    assert 0 < int(browser.get("/v1/me", headers=bearer(busy)).headers["retry-after"]) <= 60
    assert {status(browser, token) for token in (colleague, system, system, system)} == {200}


def test_a_patient_who_is_limited_gets_a_page_and_holds_no_other_patient_up(start_gateway):
    browser = start_gateway(rate_limit_patients=1, hospital_phone="+44 (0)20 7946 0000 ext. 5")
    browser.put("/v1/lists/a", json={"planner": "fifo"}, headers=ADMIN)
    date = browser.get("/v1/lists/a", headers=ADMIN).json()["today"]
    theatre = block(0, cases=2)
    theatre["data"]["date"] = str(dt.date.fromisoformat(date) + dt.timedelta(days=5))
    browser.post(
        "/v1/lists/a/events?wait=true", json=[theatre, case("x"), case("y")], headers=ADMIN
    )
    x, y = (
        urlsplit(browser.get(f"/v1/lists/a/cases/{each}/link", headers=ADMIN).json()["url"]).path
        for each in "xy"
    )
    first, second, neighbours = (browser.get(path) for path in (x, x, y))
    assert [page.status_code for page in (first, second, neighbours)] == [200, 429, 200]
    assert 'href="tel:+442079460000"' in second.text


def test_a_limit_starts_afresh_each_minute_and_zero_turns_it_off():
    times = iter([0, 59, 60])
    limit = RateLimit(1, clock=lambda: next(times))
    assert [limit.allows("a") for _ in range(3)] == [True, False, True]
    assert all(RateLimit(0).allows("a") for _ in range(3))


def test_even_a_fault_in_slotwise_is_answered_with_the_security_headers(start_gateway):
    app = start_gateway().app
    app.get("/fault")(lambda: 1 / 0)
    response = TestClient(app, raise_server_exceptions=False).get("/fault")
    assert (response.status_code, "content-security-policy" in response.headers) == (500, True)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("PUBLIC_URL", "slotwise.example", "must be a URL"),
        ("PUBLIC_URL", "https://hospital.example/slotwise", "must have no path"),
        ("OIDC_ISSUER", "http://id.example", "must be an https URL"),
        ("OIDC_ISSUER", "https://id.example", "SLOTWISE_OIDC_CLIENT_ID and SLOTWISE_OIDC_ROLES"),
        ("OIDC_ROLES", "staff=admin", "SLOTWISE_OIDC_ROLES"),
        ("OIDC_ROLES", '{"staff": {"role": "boss"}}', "SLOTWISE_OIDC_ROLES"),
    ],
)
def test_a_mistaken_setting_is_named(monkeypatch, name, value, cause):
    monkeypatch.setenv(f"SLOTWISE_{name}", value)
    with pytest.raises(InputError, match=cause):
        AccessConfig.from_environment()
