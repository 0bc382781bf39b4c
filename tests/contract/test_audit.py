"""The audit trail, on a running gateway."""

import csv
import io

from tests.support.access import as_role, client, csrf_header, link_to, new_token, signed_in
from tests.support.server import block, case, event, until


def trail(waiting_list, until_action, **params):
    """Oldest first, once it has caught up with this action."""
    until(lambda: until_action in [e["action"] for e in waiting_list.get("/audit")["entries"]])
    return waiting_list.get("/audit", **params)["entries"][::-1]


def test_the_trail_says_who_did_what_and_what_came_of_it(server):
    waiting_list = server.new_list()
    listed = case("a")
    as_role(server, waiting_list, "integration", "admin").post(block(2), listed, listed)
    as_role(server, waiting_list, "coordinator", "Desk").post(event("case.reviewed", case_id="a"))
    client(server).post(f"{link_to(waiting_list, 'a')}/accept")

    entries = trail(waiting_list, "offer.accepted")

    assert [(e["actor"][:12], e["action"], e["status"], e["case_id"]) for e in entries] == [
        ("admin", "list.configured", "applied", None),
        ("admin (token", "block.set", "applied", None),
        ("admin (token", "case.listed", "applied", "a"),
        ("Desk (token ", "case.reviewed", "rejected", "a"),
        ("admin", "link.issued", "applied", "a"),
        ("patient (lin", "offer.accepted", "applied", "a"),
    ]
    assert "not waiting for review" in entries[3]["detail"]
    assert trail(waiting_list, "offer.accepted", actor="desk") == entries[3:4]
    assert trail(waiting_list, "offer.accepted", case_id="a") == entries[2:]


def test_the_trail_is_paged_without_gaps(server):
    waiting_list = server.new_list()
    waiting_list.given(*(case(f"c{n}") for n in range(5)), block(2))
    trail(waiting_list, "block.set")
    numbers, url = [], f"{waiting_list.path}/audit?limit=3"
    while url:
        page = server.http.get(url).json()
        numbers, url = numbers + [entry["number"] for entry in page["entries"]], page["next"]
    assert numbers == [7, 6, 5, 4, 3, 2, 1]


def test_an_erased_case_leaves_the_trail_but_what_staff_did_stays(server):
    waiting_list = server.new_list()
    waiting_list.given(block(2), case("forget-me", id="list-forget-me"), case("keep-me"))
    link_to(waiting_list, "forget-me")
    waiting_list.given(event("case.erased", id="erase-forget-me", case_id="forget-me"))

    actions = [entry["action"] for entry in trail(waiting_list, "case.erased")]

    exported = server.http.get(f"{waiting_list.path}/audit.csv").text
    assert actions[2:] == ["case.listed", "case.listed", "link.issued", "case.erased"]
    assert "keep-me" in exported
    assert "forget-me" not in exported


def test_an_exported_trail_holds_no_formula_and_the_export_is_itself_noted(server):
    waiting_list = server.new_list()
    as_role(server, waiting_list, "integration", "=Tübingen").given(case("@SUM(1)", id="+1+1"))
    trail(waiting_list, "case.listed")

    exported = server.http.get(f"{waiting_list.path}/audit.csv").content.decode("utf-8-sig")

    row = list(csv.DictReader(io.StringIO(exported)))[1]
    assert (row["actor"][:10], row["case_id"], row["event_id"]) == (
        "'=Tübingen",
        "'@SUM(1)",
        "'+1+1",
    )
    assert trail(waiting_list, "audit.exported")[-1]["actor"] == "admin"


def test_tokens_and_sessions_have_a_trail_of_their_own(server):
    made = new_token(server, "coordinator", ["eyes"], "Front desk")
    browser = signed_in(server, made["token"])
    browser.delete("/v1/session", headers=csrf_header(browser))
    server.http.delete(f"/v1/tokens/{made['token_id']}")

    entries = server.http.get("/v1/audit").json()["entries"][::-1]

    who = f"Front desk (token {made['token_id']})"
    assert [(e["actor"], e["action"], e["detail"]) for e in entries if who in str(e)] == [
        ("admin", "token.created", f"{who}: coordinator of eyes"),
        (who, "session.started", "by token: coordinator of eyes"),
        (who, "session.ended", None),
        ("admin", "token.revoked", who),
    ]
