"""Tokens, browsers' sessions and patients' links, for tests of a running gateway."""

from urllib.parse import quote, urlsplit

import httpx

from tests.support.server import WaitingList, block, case, event


def new_token(server, role, lists=None, name=None, **fields):
    body = {"name": name or role, "role": role, "lists": lists, **fields}
    response = server.http.post("/v1/tokens", json=body)
    assert response.status_code == 201, response.text
    return response.json()


def client(server, token=None):
    """With no token, a stranger's browser. Test servers speak plain HTTP, hence no `verify`."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # A client is slow to make if it loads the certificate store.
    return httpx.Client(
        base_url=server.url, headers=headers, timeout=150, trust_env=False, verify=False
    )


def signed_in(server, token):
    """A browser with a session. It does not send the CSRF header by itself."""
    browser = client(server)
    response = browser.post("/sign-in", data={"token": token})
    assert response.status_code == 303, response.text
    return browser


def csrf_header(browser):
    return {"X-CSRF-Token": browser.get("/v1/me").json()["csrf_token"]}


def link_to(waiting_list, case_id):
    """The path of the patient's page for the case's open offer."""
    return urlsplit(waiting_list.get(f"/cases/{quote(case_id, safe='')}/link")["url"]).path


def offer_linked_cases(server):
    """A list on which `first` and `second` are offered day 2, together or not at all."""
    waiting_list = server.new_list()
    waiting_list.given(block(2, cases=2), case("first"), case("second", after="first"))
    return waiting_list


def offer_an_earlier_date(server):
    """A list on which `worse` is booked for day 9, and is offered day 2."""
    waiting_list = server.new_list(planner="lookahead")
    waiting_list.given(block(9), case("worse", booked_block="b9"))
    waiting_list.given(block(2), event("case.changed", case_id="worse", urgency=3))
    return waiting_list


def as_role(server, waiting_list, role, name=None):
    token = new_token(server, role, [waiting_list.id], name)["token"]
    return WaitingList(client(server, token), waiting_list.id)
