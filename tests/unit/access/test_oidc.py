"""Signing in through a real OpenID Connect provider, on this machine."""

import json
import socket
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from oidc_provider_mock import User, run_server_in_thread

from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.access.oidc import caller_from

ROLES = {
    "eye-bookings": {"role": "coordinator", "lists": ["eyes"]},
    "managers": {"role": "viewer"},
    "platform": {"role": "admin"},
}
USERS = [
    User(
        sub="1", claims={"email": "desk@hospital.example", "groups": ["eye-bookings", "managers"]}
    ),
    User(sub="2", claims={"email": "canteen@hospital.example", "groups": ["catering"]}),
    User(sub="3", claims={"email": "nobody@hospital.example"}),
]
SETTINGS = {
    "oidc_client_id": "slotwise",
    "oidc_client_secret": "s",
    "oidc_roles": json.dumps(ROLES),
}


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch:
        # For the provider, which otherwise insists on HTTPS.
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        patch.setenv("NO_PROXY", "*")
        with run_server_in_thread(user_claims=USERS, require_nonce=True) as provider:
            yield f"http://localhost:{provider.server_port}"


@pytest.fixture
def browser(start_gateway, issuer):
    return start_gateway(oidc_issuer=issuer, **SETTINGS)


def at_the_provider(browser, alter=str, **form):
    """Where the provider sends the browser back to."""
    url = browser.get("/sign-in/oidc?next=/console/lists/eyes").headers["location"]
    return httpx.post(alter(url), data=form, verify=False).headers["location"]


def test_groups_become_roles_on_lists_and_any_gateway_can_finish(browser, start_gateway):
    assert "Use your hospital account" in browser.get("/sign-in").text
    callback, other = at_the_provider(browser, sub="1"), start_gateway()
    other.cookies = browser.cookies

    assert other.get(callback).headers["location"] == "/console/lists/eyes"

    me = other.get("/v1/me").json()
    assert me["name"] == "desk@hospital.example (OIDC)"
    assert me["grants"] == [ROLES["eye-bookings"], {"role": "viewer", "lists": None}]
    # 404: allowed, but the list is not there.
    assert [other.get(f"/v1/lists/{name}/audit").status_code for name in ("eyes", "hips")] == [
        404,
        403,
    ]


def test_the_request_carries_pkce_and_a_nonce(browser):
    query = parse_qs(urlsplit(browser.get("/sign-in/oidc").headers["location"]).query)
    assert query["code_challenge_method"] == ["S256"]
    assert {"nonce", "state", "code_challenge"} <= query.keys()


@pytest.mark.parametrize(
    ("form", "status", "advice"),
    [
        ({"sub": "2"}, 403, "has no role"),
        ({"sub": "3"}, 403, "has no role"),
        ({"action": "deny"}, 401, "did not let you in"),
    ],
)
def test_whoever_has_no_role_is_told_so_and_gets_no_session(browser, form, status, advice):
    response = browser.get(at_the_provider(browser, **form))
    assert (response.status_code, advice in response.text) == (status, True)
    assert browser.get("/v1/me").status_code == 401


def test_an_answer_meant_for_another_browser_signs_nobody_in(browser, start_gateway):
    callback, other = at_the_provider(browser, sub="1"), start_gateway()
    assert other.get(callback).status_code == 401
    other.get("/sign-in/oidc")
    assert other.get(callback).status_code == 401


def test_an_id_token_made_for_another_attempt_is_refused(browser):
    callback = at_the_provider(browser, lambda url: url.replace("nonce=", "nonce=x"), sub="1")
    assert browser.get(callback).status_code == 401


def test_a_providers_answer_works_once(browser):
    callback, cookies = at_the_provider(browser, sub="1"), httpx.Cookies(browser.cookies)
    assert browser.get(callback).status_code == 303
    browser.cookies = cookies
    assert browser.get(callback).status_code == 401


def test_while_the_provider_is_down_a_token_still_signs_in(start_gateway, issuer):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        browser = start_gateway(
            oidc_issuer=f"http://127.0.0.1:{silent.getsockname()[1]}", **SETTINGS
        )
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
