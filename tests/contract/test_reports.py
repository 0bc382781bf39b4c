"""Reports, against a fortnight whose figures were worked out by hand."""

import csv
import gzip
import io

import pytest
from openpyxl import load_workbook

from tests.support.server import WaitingList, block, case, day, event, override


def values(row, *names):
    return tuple(row["figures"][name]["value"] for name in names)


def total(ward, *names, **scope):
    return values(ward.get("/reports", **scope)["total"], *names)


def behind(ward, name, **scope):
    return [each["case_id"] for each in ward.get(f"/reports/{name}", **scope)["records"]]


def done(case_id, minutes=None, **fields):
    return event("case.completed", case_id=case_id, actual_minutes=minutes, **fields)


def theatre(offset, surgeon, minutes=240):
    return block(offset, room="T1", start="08:00", minutes=minutes, surgeon=surgeon)


@pytest.fixture(scope="module")
def fortnight(server):
    ward = server.new_list(turnover_minutes=10, rebook_guarantee_days=10, approval="manual")
    hip, eye = {"surgeon": "Hip", "minutes": 100}, {"surgeon": "=Eye", "minutes": 60}
    ward.given(
        *(theatre(2, "Hip"), theatre(3, "=Eye"), theatre(4, "=Eye"), theatre(8, "Hip")),
        *(theatre(9, "=Eye"), theatre(10, "=Eye"), theatre(40, "=Eye")),
        case("hip-1", listed=day(-50), due=day(1), **hip),
        case("hip-2", listed=day(-30), **hip),
        case("hip-3", listed=day(-40), **hip),
        *(case(f"eye-{n}", listed=day(-7), **eye) for n in range(1, 5)),
        *(override("hip-1", "b2"), override("hip-2", "b2"), override("hip-3", "b8")),
        *(override(f"eye-{n}", "b3") for n in range(1, 4)),
        override("eye-4", "b9"),
    )
    ward.tick(2, "13:00")
    ward.given(done("hip-1", 130), done("hip-2", 120))
    ward.tick(3, "13:00")
    ward.given(
        done("eye-1"),
        event("case.missed", case_id="eye-2", reason="did_not_attend"),
        event("case.missed", case_id="eye-3", reason="no_bed"),
        event("block.cancelled", block_id="b9"),
        event("closure.set", closure_id="deep-clean", **{"from": day(4), "to": day(4)}),
        override("eye-3", "b10"),
        override("eye-4", "b40"),
    )
    ward.tick(11)
    return ward


def test_each_week_has_its_figures(fortnight):
    first, second = fortnight.get("/reports")["rows"]

    assert (first["from"], first["to"], second["from"]) == (day(0), day(6), day(7))
    assert values(first, "operations", "time_used", "late_finishes") == (3, 310 / 480, 1)
    assert values(first, "assumed", "untimed") == (0, 1)
    assert values(first, "hospital_cancellations", "on_the_day", "no_shows") == (1, 1, 1)
    assert values(first, "guarantee_kept", "in_turn", "after_due") == (1, 2 / 3, 1 / 3)
    assert values(first, "median_notice", "median_wait", "longest_wait") == (2, 32, 52)
    assert values(first, "median_wait_routine", "median_wait_urgent") == (32, None)
    assert first["reasons"] == {"did_not_attend": 1, "no_bed": 1}
    assert values(second, "operations", "assumed", "time_used") == (2, 2, 160 / 480)
    assert values(second, "late_finishes", "on_the_day", "guarantee_kept") == (None, 0, 0)
    assert second["reasons"] == {"block_cancelled": 1}


def test_each_number_opens_just_what_it_was_counted_from(fortnight):
    rows = fortnight.get("/reports", by="both")["rows"]
    assert [row["surgeon"] for row in rows] == ["=Eye", "Hip", "=Eye", "Hip"]
    scope = {name: rows[0][name] for name in ("from", "to", "surgeon")}
    for name, figure in rows[0]["figures"].items():
        found = fortnight.get(f"/reports/{name}", **scope)
        assert (found["figure"], len(found["records"])) == (figure, figure["records"]), name

    assert behind(fortnight, "dates_lost", reason="no_bed") == ["eye-3"]
    (late,) = fortnight.get("/reports/late_finishes")["records"]
    assert (late["block_id"], late["overrun_minutes"]) == ("b2", 20)
    turns = fortnight.get("/reports/in_turn", surgeon="Hip")["records"]
    assert [each["case_id"] for each in turns if not each["in_turn"]] == ["hip-2"]


def test_the_exports_hold_the_same_numbers_and_no_formula(fortnight):
    def fetch(path, **params):
        response = fortnight.http.get(f"{fortnight.path}/{path}", params=params)
        assert response.status_code == 200, response.text
        return response.content

    def rows(path, **params):
        return list(csv.DictReader(io.StringIO(fetch(path, **params).decode("utf-8-sig"))))

    eye, hip = rows("reports.csv", by="surgeon")
    assert (eye["Surgeon"], eye["Lost: No bed on the day"]) == ("'=Eye", "1")
    assert (hip["Time used, %"], hip["Time used: part"], hip["Operations"]) == ("72.9", "350", "3")
    assert [row["operations"] for row in rows("reports/late_finishes.csv")] == ["hip-1 hip-2"]
    assert [row["is_kept"] for row in rows("reports/guarantee_kept.csv")] == ["yes", "no"]
    sheet = load_workbook(io.BytesIO(fetch("reports.xlsx"))).active
    assert [cell.value for cell in sheet["D"]] == ["Operations", 3, 2]


def test_the_numbers_outlive_a_restore_and_an_erasure_but_the_id_does_not(server, fortnight):
    copy = WaitingList(server.http, f"{fortnight.id}-restored")
    backup = server.http.get(f"{fortnight.path}/backup").content
    assert server.http.put(f"{copy.path}/backup", content=backup).status_code == 204

    copy.given(*(event("case.erased", case_id=each) for each in ("eye-3", "eye-4")))

    assert copy.get("/reports") == fortnight.get("/reports")
    assert behind(copy, "hospital_cancellations") == [None, None]
    assert b"eye-3" not in gzip.decompress(server.http.get(f"{copy.path}/backup").content)


def test_an_undone_or_corrected_outcome_corrects_the_numbers(server):
    ward = server.new_list()
    ward.given(theatre(2, "Hip"), case("a", minutes=60))
    ward.accept("a")
    ward.tick(3)
    names = ("operations", "assumed", "operating_minutes", "no_shows", "median_notice")
    assumed = total(ward, *names)
    assert assumed == (1, 1, 60, 0, 2)

    for mistake, expected in (
        (event("case.missed", case_id="a", reason="did_not_attend"), (0, 0, None, 1, None)),
        (done("a", 600), (1, 0, 600, 0, 2)),
        (event("block.cancelled", block_id="b2"), (0, 0, None, 0, None)),
    ):
        ward.given(mistake)
        assert total(ward, *names) == expected
        ward.given(event("event.undone", event_id=mistake["id"]))
        assert total(ward, *names) == assumed
    assert total(ward, "time_used", "dates_lost") == (0.25, 0)


def test_a_block_with_an_outcome_missing_is_not_called_empty(server):
    ward = server.new_list(outcomes="recorded")
    ward.given(block(2, cases=4), block(3, cases=4), case("a"), case("b"))
    ward.accept("a", "b")
    ward.tick(3)
    ward.given(done("a"))
    assert total(ward, "operations", "awaiting", "places_used") == (1, 1, None)
    ward.given(done("b"))
    assert total(ward, "operations", "awaiting", "places_used", surgeon="-") == (2, 0, 0.5)


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ("?from=2027-02-01&to=2027-01-01", 422, "is before `from`"),
        ("?from=2020-01-01", 422, "at most 1,100 days"),
        ("?from=1/2/2027", 422, "from: must be a date such as"),
        ("/speed", 404, "there are operations"),
    ],
)
def test_a_mistaken_request_is_told_why(fortnight, query, status, words):
    response = fortnight.http.get(f"{fortnight.path}/reports{query}")
    assert response.status_code == status
    assert words in response.json()["detail"]
