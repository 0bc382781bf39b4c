import csv
import gzip
import io
import json

import openpyxl
import pytest

from tests.support.hospital_messages import order
from tests.support.integrations import export, send_notices_to, webhook_receiver
from tests.support.server import WaitingList, block, case, day, event, until


def send(ward, cases, decisions=None, status=200, **params):
    form = {"decisions": json.dumps(decisions or {})}
    files = {"cases": ("week.csv", cases)}
    response = ward.http.post(f"{ward.path}/imports", files=files, data=form, params=params)
    assert response.status_code == status, response.text
    return response.json()


def week(ids, **urgencies):
    return "case_id,urgency\n" + "".join(f"{c},{urgencies.get(c, 'routine')}\n" for c in ids)


def ids(report, kind):
    return [each["case_id"] for each in report["reconciled"][kind]]


def to_check(ward):
    return ward.http.get(f"/console/lists/{ward.id}/queue/check").text


def record(ward, case_id):
    return ward.get(f"/cases/{case_id}")["case"]


def test_each_change_is_shown_with_both_values_and_may_be_turned_down_for_good(ward):
    send(ward, week("ab"))
    file = week("ab", a="soon", b="urgent")
    (first, _) = send(ward, file, preview=True)["reconciled"]["changed"]
    assert first["values"] == [
        {"field": "urgency", "old": 1, "new": 2, "edited": False, "taken": True}
    ]
    send(ward, file, {"values": {"a": {"urgency": "list"}}})
    send(ward, file)
    assert [record(ward, c)["urgency"] for c in "ab"] == [1, 3]


def test_a_value_that_the_file_repeats_does_not_undo_an_edit(ward):
    file = "case_id,urgency,unavailable\na,routine,\n"
    send(ward, file)
    ward.given(event("case.changed", case_id="a", urgency=3, unavailable=[day(5)]))
    send(ward, export(ward, "cases.csv"))
    (changed,) = send(ward, file)["reconciled"]["changed"]
    assert [(v["edited"], v["taken"]) for v in changed["values"]] == [(True, False)] * 2
    assert (record(ward, "a")["urgency"], len(record(ward, "a")["unavailable"])) == (3, 1)

    send(ward, f"case_id,urgency,unavailable\na,soon,{day(9)}\n")
    assert (record(ward, "a")["urgency"], len(record(ward, "a")["unavailable"])) == (2, 2)


def test_with_no_import_on_record_a_changed_case_loses_nothing_unasked(ward):
    ward.given(case("a"), case("b", 3), event("case.changed", case_id="a", urgency=3))
    file = "case_id,urgency,minutes\na,routine,60\nb,routine,60\n"
    send(ward, file)
    assert [(record(ward, c)["urgency"], record(ward, c)["minutes"]) for c in "ab"] == [
        (3, 60),
        (1, 60),
    ]
    send(ward, file, {"values": {"a": {"urgency": "file"}}})
    assert record(ward, "a")["urgency"] == 1


def test_a_missing_case_is_withdrawn_only_when_asked_and_otherwise_waits_in_the_queue(ward):
    send(ward, week("abcdefghijkl"))
    decisions = {"cases": {"j": "withdraw", "k": "keep", "a": "withdraw"}}
    assert ids(send(ward, week("abcdefghi"), decisions), "missing") == ["j", "k", "l"]
    assert "".join(sorted(ward.cases())) == "abcdefghikl"
    assert to_check(ward).count("not in the last file") == 1
    send(ward, week("abcdefghikl"))
    assert "not in the last file" not in to_check(ward)


def test_a_partial_file_is_not_taken_for_the_whole_list(ward):
    send(ward, week("abcdefgh"))
    assert send(ward, week("a"))["reconciled"]["partial"]
    assert "not in the last file" not in to_check(ward)
    send(ward, week("a"), {"whole_list": True})
    assert (to_check(ward).count("not in the last file"), len(ward.cases())) == (7, 8)


def test_a_patient_who_may_have_left_gets_no_date_until_someone_keeps_them(ward):
    send(ward, week("abcdef"))
    ward.given(case("by-hand"))
    file = "case_id,urgency,status\na,routine,\nb,routine,Removed - died\n"
    file += "".join(f"{c},routine,\n" for c in "ef")
    send(ward, file, {"whole_list": True, "cases": {"d": "keep"}})
    ward.given(block(5, cases=9))

    def undated():
        return sorted(c for c, each in ward.cases().items() if not each["offer"])

    assert undated() == ["b", "c"]
    assert "has left the list" in ward.get("/cases/b/explanation?audience=operator")["text"]
    send(ward, week("abcdef"), {"cases": {}})
    until(lambda: undated() == ["b"])
    send(ward, file, {"cases": {"b": "keep"}, "whole_list": False})
    until(lambda: not undated())


def test_a_closed_case_on_the_file_is_reinstated_only_when_asked(ward):
    send(ward, week("ab"))
    ward.given(*(event("case.withdrawn", case_id=c) for c in "ab"))
    report = send(ward, week("ab", a="urgent"), {"cases": {"a": "reinstate"}})
    assert (ids(report, "closed"), report["refused"]) == (["a", "b"], [])
    assert {c: record(ward, c)["urgency"] for c in ward.cases()} == {"a": 3}


def test_a_row_that_has_left_lists_nobody_and_closes_nobody_unasked(ward):
    send(ward, week("abc"))
    rows = ["a,routine,Removed - died,", "b,routine,Treated,", f"c,routine,,{day(-1)}"]
    rows += ["d,,Removed,", f"e,routine,Active,{day(30)}", "f,routine,Suspended,"]
    file = "\n".join(["case_id,urgency,Status,Removal date", *rows])
    report = send(ward, file, {"cases": {"b": "complete"}})
    says = [each["says"] for each in report["reconciled"]["removed"]]
    assert (says, sorted(ward.cases())) == (["withdrawn", "completed", "withdrawn"], [*"acef"])
    assert to_check(ward).count("says that it has been removed") == 2
    assert "whether it still waits" in to_check(ward)


def test_ids_that_lost_their_zeros_are_warned_of_and_can_be_matched(ward):
    send(ward, week(["007"]))
    report = send(ward, week(["7"]), preview=True)
    assert report["reconciled"]["lookalikes"] == [{"case_id": "7", "row": 2, "listed_as": "007"}]
    assert "leading zeros" in report["notes"][-1]["cause"]
    send(ward, "case_id,urgency\n7,urgent\n", {"same_as": {"7": "007"}})
    assert {c: each["urgency"] for c, each in ward.cases().items()} == {"007": 3}


def test_good_rows_are_imported_while_every_faulty_one_is_listed(ward):
    file = week("abcd", b="purple", d="purple") + "a,soon\n,soon\n"
    assert send(ward, file, status=422)["can_skip"]
    report = send(ward, file, skip_faulty=True)
    assert [each["row"] for each in report["skipped"]] == [3, 5, 6, 7]
    assert {c: each["urgency"] for c, each in ward.cases().items()} == {"a": 1, "c": 1}


def test_a_question_about_the_whole_file_is_not_skipped_and_names_no_option(ward):
    report = send(ward, "case_id,Priority\na,P1\nb,1\n", status=422, skip_faulty=True)
    assert report["errors"][0]["ask"] == "urgency_scale"
    assert "--" not in json.dumps(report)


def test_what_a_file_said_is_erased_with_the_case(ward):
    send(ward, week(["erase-me", "b"]))
    send(ward, week("b"))

    def stored():
        backup = json.loads(gzip.decompress(ward.http.get(f"{ward.path}/backup").content))
        return [key for key in backup["folds"]["consent"]["records"] if "erase-me" in key]

    assert {"filed/erase-me", "query/erase-me"} <= {*stored()}
    ward.given(event("case.erased", case_id="erase-me"))
    assert stored() == []


def test_a_case_that_cannot_be_planned_is_warned_of_however_it_arrives(ward):
    ward.given(block(3, minutes=240, surgeon="Hip team"))
    batch = [case("a", minutes=60, surgeon="hip team"), case("b", minutes=60)]
    doubted, sound = ward.http.post(f"{ward.path}/events?wait=true", json=batch).json()["results"]
    assert "though some are for 'Hip team'" in doubted["warnings"][0]
    assert "warnings" not in sound
    assert "capitals" in ward.http.post(f"{ward.path}/hl7", content=order("B")).text
    request = {"resourceType": "ServiceRequest", "id": "f", "status": "active", "intent": "order"}
    request |= {"priority": "routine", "subject": {"reference": "Patient/1"}}
    prefer = {"Prefer": "return=OperationOutcome"}
    answer = ward.http.put(f"{ward.path}/fhir/ServiceRequest/f", json=request, headers=prefer)
    assert "no minutes" in answer.text
    assert "though some are for" in to_check(ward)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_imports_unchanged_however_its_names_are_spelt(ward, suffix):
    ward.given(
        block(3, surgeon="Hip Team", room="Room  1"),
        block(4, "b  4", surgeon="hip team", room="room 1"),
        *(
            event("surgeon.set", surgeon=s, date=day(3), minutes=0)
            for s in ("Hip Team", "hip team")
        ),
        case("Total", surgeon="hip  TEAM"),
        case("a  b", surgeon="Hip Team"),
    )
    files = {kind: export(ward, f"{kind}.{suffix}") for kind in ("cases", "blocks", "surgeons")}
    tables = ward.http.post(f"{ward.path}/imports", files=files).json()["tables"]
    assert [table["unchanged"] for table in tables.values()] == [2, 2, 2]


def test_new_targets_reach_listed_cases_only_when_asked(ward):
    ward.given(case("a"), case("b", due=day(300)), case("c"))
    ward.tick(10)
    ward.given(event("case.changed", case_id="c", urgency=3))
    ward.http.patch(ward.path, json={"target_days": {"1": 100, "3": 14}}).raise_for_status()
    assert [ward.case(c)["due"] for c in "abc"] == [day(365), day(300), day(40)]
    ward.http.patch(ward.path, json={"apply_targets": True}).raise_for_status()
    assert [ward.case(c)["due"] for c in "abc"] == [day(100), day(300), day(24)]


def test_closed_cases_are_exported_apart_and_each_export_says_what_it_lacks(ward):
    ward.given(case("a"), case("b"), event("case.withdrawn", case_id="a", reason="clinical"))
    (row,) = csv.DictReader(io.StringIO(export(ward, "closed.csv").decode("utf-8-sig")))
    assert (row["case_id"], row["status"], row["reason"]) == ("a", "withdrawn", "clinical")
    response = ward.http.get(f"{ward.path}/exports/cases.xlsx")
    assert "closed cases" in response.headers["slotwise-leaves-out"]
    assert (
        "closed cases" in openpyxl.load_workbook(io.BytesIO(response.content))["About"]["A1"].value
    )


def test_a_copy_has_the_settings_and_offers_but_sends_nothing_and_shares_no_link(server):
    ward = server.new_list(offer_hours=12)
    with webhook_receiver(status=503) as receiver:
        send_notices_to(ward, receiver.url)
        ward.given(block(3), case("a"))
        until(lambda: ward.get("/notices")["notices"])
        copy = WaitingList(ward.http, f"{ward.id}-copy")
        assert ward.http.post(f"{ward.path}/copy", json={"to": copy.id}).status_code == 201
        assert (copy.cases(), copy.get("")["offer_hours"]) == (ward.cases(), 12)
        assert not copy.get("/notices")["notices"]
        assert not copy.get("/destinations")["destinations"]
        ward.http.delete(f"{ward.path}/destinations/hospital")
    assert copy.get("/cases/a/link")["url"] != ward.get("/cases/a/link")["url"]
    assert ward.http.post(f"{ward.path}/copy", json={"to": copy.id}).status_code == 409


def test_an_old_export_restores_a_cancelled_block_only_when_asked(ward):
    ward.given(block(3, "holiday"))
    files = {"blocks": export(ward, "blocks.csv")}
    ward.given(event("block.cancelled", block_id="holiday"))
    for restore in ([], ["holiday"]):
        form = {"decisions": json.dumps({"restore": restore})}
        report = ward.http.post(f"{ward.path}/imports", files=files, data=form).json()
        assert [each["block_id"] for each in report["cancelled"]] == ["holiday"]
        assert (b"holiday" in export(ward, "blocks.csv")) == bool(restore)


def test_an_old_export_does_not_restore_blocks_that_a_timetable_dropped(ward):
    ward.given(event("timetable.added", room="T1", date=day(3), until=day(17), cases=2))
    files, (timetable,) = (
        {"blocks": export(ward, "blocks.csv")},
        ward.get("/timetables")["timetables"],
    )

    def run_until(offset):
        named = {"timetable_id": timetable["timetable_id"]}
        ward.given(event("timetable.extended", **named, until=day(offset)))

    run_until(3)
    assert len(ward.http.post(f"{ward.path}/imports", files=files).json()["cancelled"]) == 2
    assert export(ward, "blocks.csv").count(b"T1-") == 1
    run_until(17)
    assert export(ward, "blocks.csv") == files["blocks"]


def test_leave_is_imported_with_its_preview_and_exported_again(ward):
    ward.given(block(3, surgeon="Hip team"), block(5, surgeon="Hip team"), case("a"))
    ward.accept("a")
    leave = f"Consultant,Start date,End date\nhip team,{day(2)},{day(4)}\nKnee team,{day(9)},\n"

    def send_leave(text, **params):
        return ward.http.post(f"{ward.path}/imports", files={"closures": text}, params=params)

    report = send_leave(leave, preview=True).json()
    assert [each["case_id"] for each in report["affected"]] == ["a"]
    assert [note["row"] for note in report["notes"] if "reaches nobody" in note["cause"]] == [3]
    send_leave(leave)
    until(lambda: ward.dates("offer") == {"a": day(5)})
    for again in (leave, export(ward, "closures.csv")):
        assert send_leave(again).json()["tables"]["closures"]["unchanged"] == 2

    refused = send_leave(f"Who,From\nHip team,{day(5)}\n")
    assert (refused.status_code, "close everything" in refused.json()["detail"]) == (422, True)
