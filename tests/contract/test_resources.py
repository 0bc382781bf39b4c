"""Beds, equipment and the catalogue, through the API and through files."""

import pytest

from tests.support.integrations import export, upload
from tests.support.server import block, case, day, event, override

FILES = {
    "resources": f"Resource,Beds,From,To\nWard,1,,\nWard,2,{day(2)},{day(4)}\nDa Vinci robot,1,,\n",
    "procedures": "Code,Procedure,Duration,Bed,Nights,Equipment\n"
    "M61,Prostatectomy,2:00,Ward,2,da vinci robot\n",
    "blocks": "block_id,date,room,start,minutes\n"
    + "".join(f"{room},{day(2)},{room},08:00,240\n" for room in "AB"),
    "cases": "Case No,Priority,Procedure,Pre-op status\n"
    "a,P2,M61,Fit\nb,P3,prostatectomy,Passed\nc,P4,M61,Fit\nunfit,P2,M61,Awaiting assessment\n",
}


def imported(ward, **files):
    response = upload(ward, **files)
    assert response.status_code == 200, response.text
    ward.given(event("plan.requested"))
    return response.json()


def changes(report):
    return sum(table["new"] + table["changed"] for table in report["tables"].values())


def use(ward, resource, offset, *names):
    found = ward.get(f"/resources/{resource}/days/{day(offset)}")
    return [found[name] for name in names]


def test_a_file_need_only_name_the_operation(ward):
    imported(ward, **FILES)
    cases = ward.cases()
    assert {cases[name]["offer"]["start"] for name in "ab"} == {"08:00", "10:00"}
    assert cases["a"]["needs"] == ["Da-Vinci-robot", "Ward:2d"]
    assert cases["c"]["reason"] == "there is no Ward bed on 6 January"
    assert (cases["unfit"]["ready"], cases["unfit"]["offer"]) == (False, None)
    assert [each["name"] for each in ward.get("/procedures")["procedures"]] == ["Prostatectomy"]

    ward.accept("a")
    robot, beds = ward.get("/resources", **{"from": day(2), "to": day(5)})["resources"]
    assert [(d["peak"], d["minutes"]) for d in robot["days"][:2]] == [(1, 240), (0, 0)]
    shares = [(d["booked"], d["offered"], d["free"]) for d in beds["days"]]
    assert (shares, beds["waiting"]) == ([(1, 1, 0), (1, 1, 0), (0, 0, 2), (0, 0, 1)], 1)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_the_same_files_or_their_exports_change_nothing(server, ward, suffix):
    imported(ward, **FILES)
    assert changes(imported(ward, **FILES)) == 0
    exports = {kind: export(ward, f"{kind}.{suffix}") for kind in FILES}
    assert changes(imported(ward, **exports)) == 0
    imported(other := server.new_list(), **exports)
    assert other.get("/resources") == ward.get("/resources")


def test_a_row_that_a_later_row_corrects_costs_nobody_their_date(ward):
    imported(ward, **FILES)
    ward.accept("a", "b")
    imported(ward, resources=f"resource,capacity,from,to\nWARD,0,,\nward,3,{day(2)},{day(3)}\n")
    assert ward.dates("booking").keys() == {"a", "b"}
    assert [use(ward, "Ward", offset, "capacity") for offset in (3, 4)] == [[3], [0]]


def test_a_later_file_changes_only_what_it_says(ward):
    imported(ward, **FILES)
    rows = "case_id,urgency,minutes,Pre-op status,Bed\nunfit,3,,,\nc,1,,Expired,Day case\n"
    assert changes(imported(ward, cases=rows)) == 1
    imported(ward, procedures="Code,Duration\nm61,90\n")
    unfit, c = (ward.case(name)["case"] for name in ("unfit", "c"))
    assert (unfit["ready"], unfit["minutes"], unfit["needs"][1]) == (False, 90, "Ward:2d")
    assert (c["ready"], c["needs"]) == (False, ["Da-Vinci-robot"])


def test_an_unknown_resource_is_named(ward):
    response = upload(ward, resources=FILES["resources"], cases="case_id,urgency,Kit\na,1,Laser\n")
    assert response.status_code == 422
    assert "cases.csv, row 2, column Kit: the resource 'Laser' is unknown" in response.text
    ward.given(block(2, cases=0))
    [result] = ward.post(case("a", needs=["laser"]))
    assert ward.case("a")["reason"] == "there is no laser free on 5 January"
    assert "laser is unknown" in result["reason"]
    assert ward.get("/resources")["unknown"] == {"laser": ["a"]}
    assert changes(imported(ward, cases=export(ward, "cases.csv"))) == 0


def test_a_patient_who_is_staying_can_leave_a_day_over_capacity(ward):
    ward.given(event("resource.set", resource="icu", capacity=1), block(1))
    ward.given(case("a", needs=["icu:3d"]), override("a", "b1"))
    ward.tick(1)
    ward.given(event("case.completed", case_id="a"))
    assert use(ward, "icu", 3, "staying", "free", "over", "cases") == [1, 0, False, []]
    ward.given(event("resource.set", resource="icu", capacity=0, **{"from": day(3)}))
    assert use(ward, "icu", 3, "staying", "over") == [1, True]


def test_an_operation_past_midnight_is_exported_and_imported_on_its_own_date(server, ward):
    ward.given(block(2, start="23:00", minutes=240), case("a", minutes=60))
    ward.given(override("a", "b2", start="00:30"))
    exports = {kind: export(ward, f"{kind}.csv") for kind in ("cases", "blocks")}
    assert f"a,booked,{day(3)},b2,,00:30" in exports["cases"].decode()
    imported(other := server.new_list(), **exports)
    assert other.case("a")["booking"]["operation_date"] == day(3)
