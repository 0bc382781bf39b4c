import csv
import io

import pytest

from tests.support.hospital_messages import merge, order
from tests.support.integrations import export, send_hl7, upload
from tests.support.server import block, case, day, event, override

BLOCKS = f"block_id,date,room,start,minutes\nb3,{day(3)},1,08:00,240\nb4,{day(4)},1,08:00,240\n"
CASES = "Case No;Priority;Duration;Name\na;P2;60;TESTFAMILY\nb;routine;1:30;TESTGIVEN\n"


def imported(ward, *args, **files):
    response = upload(ward, *args, **files)
    assert response.status_code == 200, response.text
    ward.given(event("plan.requested"))
    return response.json()


def counts(report, kind="cases"):
    return [report["tables"][kind][name] for name in ("new", "changed", "unchanged")]


def test_importing_again_updates_and_creates_no_duplicates(ward):
    assert counts(imported(ward, cases=CASES, blocks=BLOCKS)) == [2, 0, 0]
    offers = ward.cases()
    again = imported(ward, cases=CASES, blocks=BLOCKS)
    assert counts(again) == counts(again, "blocks") == [0, 0, 2]
    assert ward.cases() == offers

    changed = imported(ward, cases=CASES.replace("routine", "soon"))
    assert changed["tables"]["cases"]["changed_fields"] == {"urgency": 1}
    assert {c["case_id"]: c["urgency"] for c in ward.cases().values()} == {"a": 3, "b": 2}


def test_a_preview_shows_how_the_file_is_understood_and_stores_nothing(ward):
    report = imported(ward, params={"preview": True}, cases=CASES)
    table = report["tables"]["cases"]
    assert table["sample"][1] == {"case_id": "b", "urgency": 1, "minutes": 90}
    assert (table["unread"], report["applied"], ward.cases()) == (["Name"], False, {})


def test_a_file_with_errors_is_refused_whole_with_all_of_them(ward):
    response = upload(ward, cases="case_id,urgency,due\na,1,\nb,9,\nc,1,soon\n", blocks=BLOCKS)
    assert response.status_code == 422
    assert [(e["row"], e["column"]) for e in response.json()["errors"]] == [
        (3, "urgency"),
        (4, "due"),
    ]
    assert ward.cases() == {}
    assert export(ward, "blocks.csv").count(b"\n") == 1


def test_a_saved_mapping_answers_the_question_for_good(ward):
    file = "Ticket,Priority\na,1\n"
    assert {e["ask"] for e in upload(ward, cases=file).json()["errors"]} == {
        "columns",
        "urgency_scale",
    }
    mapping = {"urgency_scale": "1-highest", "cases": {"columns": {"case_id": "Ticket"}}}
    assert ward.http.put(f"{ward.path}/mappings/PAS export", json=mapping).status_code == 200
    imported(ward, params={"mapping": "PAS export"}, cases=file)
    assert ward.case("a")["urgency"] == 3

    assert ward.http.delete(f"{ward.path}/mappings/PAS export").status_code == 204
    assert upload(ward, params={"mapping": "PAS export"}, cases=file).status_code == 404


def test_a_default_never_lowers_an_urgency_that_is_known(ward):
    ward.given(case("a", urgency=3))
    imported(ward, {"cases": {"defaults": {"urgency": "routine"}}}, cases="case_id\na\nb\n")
    assert {c["case_id"]: c["urgency"] for c in ward.cases().values()} == {"a": 3, "b": 1}


def test_an_old_file_neither_reopens_a_case_nor_undoes_a_move(ward):
    file = "case_id,urgency,minutes,booked_block\na,1,60,b3\nb,1,60,b3\n"
    imported(ward, cases=file, blocks=BLOCKS)
    move = override("a", "b4", "patient_request")
    ward.given(move, event("case.withdrawn", case_id="b"))
    report = imported(ward, cases=file)
    assert ward.dates("booking") == {"a": day(4)}
    assert "withdrawn" in report["notes"][0]["cause"]


@pytest.mark.parametrize("preview", [True, False])
def test_a_diarys_overlapping_bookings_are_reported(ward, preview):
    diary = "".join(
        f"{case_id},1,60,{day(3)} {start},Main\n"
        for case_id, start in (("a", "08:00"), ("b", "08:30"), ("c", "09:00"))
    )
    report = imported(
        ward, params={"preview": preview}, cases="id,urgency,minutes,TCI date,Theatre\n" + diary
    )
    (refused,) = report["refused"]
    assert refused["row"] == 3
    assert refused["cause"].endswith("overlaps case a")
    assert list(ward.dates("booking")) == ([] if preview else ["a", "c"])


def test_a_follower_may_stand_above_its_leader(ward):
    file = "case_id,urgency,minutes,after,booked_block\nb,1,60,a,b3\na,1,60,,b3\n"
    assert imported(ward, cases=file, blocks=BLOCKS)["refused"] == []
    assert ward.case("b")["booking"]["start"] == "09:00"


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_imports_again_without_changing_anything(ward, suffix):
    ward.given(
        block(3, room="=1+1", start="08:00", minutes=240, target=200),
        event("surgeon.set", surgeon="@s", date=day(3), minutes=200),
        case("-a", minutes=60, surgeon="@s", unavailable=[f"{day(5)}/{day(7)}"], preferred=["thu"]),
        case("007", minutes=30),
    )
    ward.accept("-a")
    files = {kind: export(ward, f"{kind}.{suffix}") for kind in ("cases", "blocks", "surgeons")}
    report = imported(ward, **files)
    assert [counts(report, kind) for kind in files] == [[0, 0, 2], [0, 0, 1], [0, 0, 1]]
    assert list(ward.dates("booking")) == ["-a"]
    rows = csv.DictReader(io.StringIO(export(ward, "cases.csv").decode("utf-8-sig")))
    assert [(r["case_id"], r["booked_room"]) for r in rows] == [("'-a", "'=1+1"), ("007", "")]


def test_a_hospital_number_in_a_file_is_the_same_patient_as_in_hl7(ward):
    report = imported(ward, cases="case_id,urgency,MRN\na,1,MRN7001\n")
    assert "MRN7001" not in str(report)
    assert send_hl7(ward, merge("MRN7001", "MRN7002"))[0] == "AA"
    assert ward.case("a")["merged"]


def test_a_column_of_names_is_not_taken_for_hospital_numbers(ward):
    imported(ward, cases="case_id,urgency,Patient\na,1,TESTFAMILY\n")
    assert send_hl7(ward, order("a", action="XO"))[0] == "AA"


def test_a_form_with_an_unknown_part_is_refused(ward):
    assert upload(ward, cases=CASES, blocs=BLOCKS).status_code == 422
    assert ward.http.post(f"{ward.path}/imports", content=CASES).status_code == 415
