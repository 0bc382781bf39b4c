"""Learning lengths through the API."""

import csv
import io

import pytest

from tests.support.server import block, case, event, override

LOG = "Date,CPT Code,Description,Booked Time (min),Wheels In,Wheels Out,Patient name\n" + "".join(
    f"12/{1 + n % 28}/26,W37,Hip,60,23:00,0:{19 + n % 41},Ann Other\n" for n in range(82)
)


def upload(waiting_list, text=LOG, **params):
    return waiting_list.http.post(
        f"{waiting_list.path}/history", files={"history": ("log.csv", text)}, params=params
    )


def hips(*case_ids):
    return [case(case_id, procedure="hip", minutes=60) for case_id in case_ids]


def test_a_log_is_previewed_imported_once_and_removed(ward):
    text = LOG + "12/29/26,W37,Hip,60,10:00,9:00,\n"
    report = upload(ward, text, preview=True).json()
    assert (report["operations"], report["left_out"][0]["row"]) == (82, 84)
    assert "too little history" in ward.get("/lengths")["warning"]
    assert [upload(ward, text).json()["new"] for _ in range(2)] == [82, 0]
    learnt = ward.get("/lengths")
    (only,) = learnt["procedures"]
    assert (only["procedure"], only["name"], only["planned"]) == ("W37", "Hip", 60)
    assert only["minutes"] == pytest.approx(100, abs=4)
    assert learnt["accuracy"]["learnt"] < learnt["accuracy"]["given"] / 2
    ward.given(event("history.cleared"))
    assert ward.get("/lengths")["learnt_from"] == 0


def test_a_file_that_is_no_log_is_refused(ward):
    response = upload(ward, "procedure,minutes\nhip,60\n")
    assert (response.status_code, response.json()["errors"][0]["ask"]) == (422, "columns")


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_planners_keep_the_risk_and_a_person_may_take_more(server, planner):
    ward = server.new_list(planner=planner, overrun_risk=0.2, lengths="learnt")
    upload(ward).raise_for_status()
    ward.given(block(2, start="08:00", minutes=310), *hips(*"abc"))
    (left,) = [each for each in ward.cases().values() if not each["offer"]]
    assert left["rule"] == "overrun"
    (finish,) = [each["finish"] for each in ward.get("/blocks")["blocks"]]
    assert (finish["at"][:2], finish["overrun_chance"], finish["is_risky"]) == ("11", 0, False)
    ward.given(override(left["case_id"], "b2"))
    (finish,) = [each["finish"] for each in ward.get("/blocks")["blocks"]]
    assert (0.2 < finish["overrun_chance"] < 0.5, finish["is_risky"]) == (True, True)


def test_outcomes_are_learnt_from_before_the_next_plan(server):
    ward = server.new_list(overrun_risk=0.2)
    done = [f"done{n}" for n in range(20)]
    ward.given(*hips(*done))
    outcomes = [event("case.completed", case_id=key, actual_minutes=110) for key in done]
    ward.given(*outcomes, block(2, minutes=300), *hips(*"abcd"))
    assert [*ward.dates("offer")] == ["a", "b"]


def test_files_have_the_hospitals_own_minutes_and_a_copy_has_the_estimates(server):
    ward = server.new_list(lengths="learnt")
    upload(ward).raise_for_status()
    ward.given(*hips("a"))
    shown = ward.case("a")
    assert (shown["minutes"], shown["estimate"]["given"]) == (shown["estimate"]["minutes"], 60)
    export = ward.http.get(f"{ward.path}/exports/cases.csv").content.decode("utf-8-sig")
    assert next(csv.DictReader(io.StringIO(export)))["minutes"] == "60"
    report = ward.http.post(f"{ward.path}/imports", files={"cases": export}).json()
    assert report["tables"]["cases"]["unchanged"] == 1

    ward.http.post(f"{ward.path}/copy", json={"to": f"{ward.id}-2"}).raise_for_status()
    assert ward.http.get(f"{ward.path}-2/lengths").json() == ward.get("/lengths")
