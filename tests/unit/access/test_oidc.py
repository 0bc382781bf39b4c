"""Signing in through an OpenID Connect provider on this machine."""

import json

import httpx
import pytest

from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.oidc import caller_from
from tests.support.loopback import running
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, Provider, new_key

ROLES = {
    "eye-bookings": {"role": "coordinator", "lists": ["eyes"]},
    "managers": {"role": "viewer"},
    "governance": {"role": "auditor", "lists": ["hips"]},
    "platform": {"role": "admin"},
}


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with running(Provider()) as provider:
        provider.claims = {"email": "desk@hospital.example", "groups": ["eye-bookings", "managers"]}
        yield provider


@pytest.fixture
def browser(start_gateway, provider):
    return start_gateway(
        oidc_issuer=provider.issuer,
        oidc_client_id=CLIENT_ID,
        # As it comes from a file.
        oidc_client_secret=f"{CLIENT_SECRET}\n",
        oidc_roles=json.dumps(ROLES),
    )


def visit_the_provider(browser):
    """Where the provider sends the browser back to."""
    url = browser.get("/sign-in/oidc?next=/console/lists/eyes").headers["location"]
    return httpx.get(url, verify=False).headers["location"]


def sign_in(browser):
    return browser.get(visit_the_provider(browser))


def test_groups_become_roles_on_lists_and_any_gateway_can_finish(browser, start_gateway):
    assert "Use your hospital account" in browser.get("/sign-in").text
    callback, other = visit_the_provider(browser), start_gateway()
    other.cookies = browser.cookies

    assert other.get(callback).headers["location"] == "/console/lists/eyes"

    me = other.get("/v1/me").json()
    assert me["name"] == "desk@hospital.example (OIDC)"
    assert me["grants"] == [ROLES["eye-bookings"], {"role": "viewer", "lists": None}]
    # 404: allowed, but the list is not there.
    statuses = [other.get(f"/v1/lists/{name}/audit").status_code for name in ("eyes", "hips")]
    assert statuses == [404, 403]


def test_an_auditors_group_adds_the_trail_of_its_own_lists_and_no_power_to_change(
    browser, provider
):
    provider.claims["groups"] = ["eye-bookings", "governance"]
    sign_in(browser)
    exports = [browser.get(f"/v1/lists/{name}/audit.csv").status_code for name in ("hips", "eyes")]
    assert exports == [404, 403]
    csrf = {"X-CSRF-Token": browser.get("/v1/me").json()["csrf_token"]}
    refused = browser.post("/v1/lists/hips/events", json=[], headers=csrf)
    assert refused.json()["detail"].endswith("yours is auditor")


def test_groups_that_the_id_token_lacks_are_asked_for_but_must_be_that_persons(browser, provider):
    provider.claims, provider.userinfo = {}, {"sub": "2", "groups": ["platform"]}
    assert sign_in(browser).status_code in (401, 403)
    provider.userinfo = {"groups": ["managers"]}
    assert sign_in(browser).status_code == 303
    assert browser.get("/v1/me").json()["grants"] == [{"role": "viewer", "lists": None}]


def test_whoever_has_no_role_is_told_so_and_gets_no_session(browser, provider):
    for claims, advice in [
        ({"groups": ["catering"]}, "no role"),
        ({}, "no role"),
        (None, "not let you in"),
    ]:
        provider.claims = claims
        assert advice in sign_in(browser).text
        assert browser.get("/v1/me").status_code == 401


def test_an_answer_works_once_and_only_in_the_browser_that_asked(browser):
    callback, cookies = visit_the_provider(browser), dict(browser.cookies)
    browser.cookies = {}
    assert browser.get(callback).status_code == 401
    browser.get("/sign-in/oidc")
    assert browser.get(callback).status_code == 401

    for expected in (303, 401):
        browser.cookies = cookies
        assert browser.get(callback).status_code == expected


def test_an_id_token_that_is_not_for_us_from_our_provider_now_is_refused(browser, provider):
    good = provider.claims
    faults = [
        {"nonce": "old"},
        {"aud": "other", "azp": CLIENT_ID},
        {"iss": "https://a.example"},
        {"exp": 1},
    ]
    for fault in faults:
        provider.claims = good | fault
        assert sign_in(browser).status_code == 401, fault
    provider.claims, provider.signing_key = good, new_key()
    assert sign_in(browser).status_code == 401
    assert browser.get("/v1/me").status_code == 401


def test_while_the_provider_is_broken_a_token_still_signs_in(browser, provider, start_gateway):
    browser = start_gateway(oidc_issuer=f"{provider.issuer}/nothing-here")
    response = browser.get("/sign-in/oidc")
    assert (response.status_code, "is not working" in response.text) == (502, True)
    assert browser.post("/sign-in", data={"token": "admin-token"}).status_code == 303


@pytest.mark.parametrize(
    ("claim", "claims", "roles"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["platform"]}}, ["admin"]),
        ("https://a.example/roles", {"https://a.example/roles": ["managers"]}, ["viewer"]),
        ("groups", {"groups": "managers"}, ["viewer"]),
        ("groups", {"groups": "not-platform"}, []),
        ("groups", {"groups": {"platform": False}}, []),
    ],
)
def test_roles_are_found_however_the_provider_shapes_the_claim(claim, claims, roles):
    config = AccessConfig(
        oidc_issuer="https://id.example",
        oidc_client_id="c",
        oidc_roles=ROLES,
        oidc_roles_claim=claim,
    )
    assert [grant.role for grant in caller_from({"sub": "1"} | claims, config).grants] == roles


@pytest.mark.parametrize(
    ("claims", "hint"),
    [({}, "Add to ID token"), ({"_claim_names": {"groups": "src1"}}, "too many groups")],
)
def test_the_log_says_why_the_roles_claim_may_be_missing(claims, hint, caplog):
    assert not caller_from({"sub": "someone", **claims}, AccessConfig()).grants
    assert hint in caplog.text
