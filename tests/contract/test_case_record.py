"""What an auditor asks about one case, and about who was refused."""

import csv
import gzip
import io

from tests.support.access import as_role, client, link_to, new_token
from tests.support.server import WaitingList, block, case, day, event, override, until


def rows(waiting_list, path, **params):
    response = waiting_list.http.get(f"{waiting_list.path}{path}", params=params)
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def who_did(entries):
    return [(entry["actor"].partition(" (")[0], entry["action"]) for entry in entries]


def refusals(waiting_list, count):
    def found():
        entries = waiting_list.get("/audit", status="rejected", limit=1000)["entries"]
        return len(entries) >= count and entries[::-1]

    return until(found)


def test_a_cases_trail_has_who_approved_its_date_and_who_cancelled_its_block(server):
    ward = server.new_list(approval="manual")
    ward.given(block(2, room="T1"), case("a"), case("b", earliest=day(90)))
    approval = event("draft.approved", draft_id=ward.get("/draft")["draft_id"])
    as_role(server, ward, "coordinator", "Approver").given(approval)
    ward.accept("a")
    ward.given(event("case.changed", case_id="a", urgency=3), block(3, specialty="eyes", cases=0))
    as_role(server, ward, "integration", "Theatres").given(event("block.cancelled", block_id="b2"))
    auditor = as_role(server, ward, "auditor")

    entries = auditor.get("/audit", case_id="a")["entries"][::-1]

    assert who_did(entries) == [
        ("admin", "case.listed"),
        ("Approver", "draft.approved"),
        ("admin", "offer.accepted"),
        ("admin", "case.changed"),
        ("Theatres", "block.cancelled"),
    ]
    assert entries[3]["changes"] == [
        {"field": "urgency", "old": 1, "new": 3},
        {"field": "due", "old": day(365), "new": day(30)},
    ]
    booked = f"{day(2)}, T1, block b2"
    assert entries[4]["changes"] == [{"field": "booking", "old": booked, "new": None}]
    exported = rows(auditor, "/audit.csv", case_id="a")
    assert who_did(exported) == who_did(entries)
    assert exported[3]["changes"].startswith("Urgency: Routine → Urgent; Due: ")
    assert who_did(rows(auditor, "/audit.csv", actor="theatres")) == who_did(entries[4:])
    assert who_did(auditor.get("/audit", case_id="b")["entries"]) == [("admin", "case.listed")]


def test_a_change_to_the_whole_list_is_in_the_trail_of_each_case_that_it_touched(server, ward):
    ward.given(case("routine"), case("urgent", 3))
    settings = {"target_days": {"1": 100}, "apply_targets": True}
    assert server.http.patch(ward.path, json=settings).is_success

    latest = [ward.get("/audit", case_id=each)["entries"][0] for each in ("routine", "urgent")]

    assert [entry["action"] for entry in latest] == ["list.configured", "case.listed"]
    assert latest[0]["changes"] == [{"field": "due", "old": day(365), "new": day(100)}]


def test_a_change_to_the_settings_or_a_block_has_its_old_and_new_values(server, ward):
    ward.given(block(2, room="T1"), block(2, room="T2"))
    assert server.http.patch(ward.path, json={"max_declines": 2}).is_success
    assert [entry["detail"] for entry in ward.get("/audit")["entries"]] == [
        "max_declines: none → 2",
        "block b2; room: T1 → T2",
        "block b2",
        None,
    ]


def test_a_record_is_whole_survives_a_restore_and_is_erased_with_its_case(server, ward):
    ward.given(block(2, room="T1"), block(3), case("gone-7", minutes=1, patient="MRN-1"))
    link_to(ward, "gone-7")
    ward.given(*(event("case.changed", case_id="gone-7", minutes=n) for n in range(2, 41)))
    ward.given(override("gone-7", "b2", "clinical_need"), block(2, room="=T2"))
    ward.refusal(event("case.reviewed", case_id="gone-7"))
    ward.given(case("follower", after="gone-7"))

    record = ward.get("/cases/gone-7/record")

    changes = [change for entry in record["entries"] for change in entry["changes"]]
    lengths = [(change["old"], change["new"]) for change in changes if change["field"] == "minutes"]
    assert lengths == [(None, 1), *((n, n + 1) for n in range(1, 40))]
    moved = {
        "field": "booking",
        "old": f"{day(2)}, T1, block b2",
        "new": f"{day(2)}, =T2, block b2",
    }
    assert moved in changes
    said = {(entry["action"], entry["status"]): entry["detail"] for entry in record["entries"]}
    assert said["booking.overridden", "applied"] == "block b2, reason clinical_need"
    assert "not waiting for review" in said["case.reviewed", "rejected"]
    assert ("link.issued", "applied") in said
    assert "MRN-1" not in str(record)
    history = ward.get("/cases/gone-7/history")
    assert (history["moments"][0]["kind"], history["omitted"]) == ("listed", 0)

    restored = WaitingList(server.http, f"{ward.id}-restored")
    backup = server.http.get(f"{ward.path}/backup").content
    assert server.http.put(f"{restored.path}/backup", content=backup).status_code == 204
    assert restored.get("/cases/gone-7/record") == record
    assert len(rows(ward, "/cases/gone-7/record.csv")) == len(record["entries"])
    until(lambda: ward.get("/cases/gone-7/record")["entries"][-1]["action"] == "record.exported")

    ward.given(event("case.erased", case_id="gone-7"))
    assert server.http.get(f"{ward.path}/cases/gone-7/record").status_code == 404
    assert b"gone-7" in gzip.decompress(backup)
    assert b"gone-7" not in gzip.decompress(server.http.get(f"{ward.path}/backup").content)


def test_an_auditor_can_erase_nothing_and_each_refusal_is_recorded(server, ward):
    ward.given(case("a"))
    auditor, desk = as_role(server, ward, "auditor"), as_role(server, ward, "coordinator")
    for who, case_id in ((auditor, "a"), (desk, "a"), (desk, "never-listed")):
        erasure = [event("case.erased", case_id=case_id)]
        assert who.http.post(f"{ward.path}/events", json=erasure).status_code == 403
    assert auditor.http.get(f"/console/lists/{ward.id}/blocks/b2/cancel").status_code == 403
    assert auditor.http.post(f"{ward.path}/events", json=[{"type": {}}]).status_code == 403

    entries = refusals(auditor, 5)

    assert [(entry["actor"][:7], entry["case_id"]) for entry in entries[:3]] == [
        ("auditor", "a"),
        ("coordin", "a"),
        ("coordin", None),
    ]
    assert all("case.erased" in entry["detail"] for entry in entries[:3])
    assert entries[3]["detail"].startswith("GET /console/lists/{list_id}/blocks/{block_id}/cancel")
    statuses = ["applied", "applied", "rejected", "rejected"]
    until(lambda: [e["status"] for e in auditor.get("/cases/a/record")["entries"]] == statuses)


def test_neither_a_stranger_nor_a_viewer_can_flood_the_trail(server, ward):
    viewer, stranger = as_role(server, ward, "viewer"), client(server)
    for _ in range(70):
        assert viewer.http.get(f"{ward.path}/audit").status_code == 403
        assert stranger.get(f"{ward.path}/audit").status_code == 401
    as_role(server, ward, "integration").http.get(f"{ward.path}/audit")
    until(lambda: ward.get("/audit", actor="integration")["entries"])

    *viewers, _ = refusals(ward, 1)

    assert len(viewers) == 60
    assert "further refusals are left out" in viewers[59]["detail"]


def test_an_expired_token_is_marked(server):
    old, new = (new_token(server, "viewer", expires_days=days) for days in (1e-12, 1))
    tokens = server.http.get("/v1/tokens").json()["tokens"]
    expired = {token["token_id"]: token["expired"] for token in tokens}
    assert (expired[old["token_id"]], expired[new["token_id"]]) == (True, False)
