"""A list can be backed up and restored while the services run."""

import gzip
import json
import uuid

import pytest

from tests.support.server import WaitingList, block, case, day, event, until


@pytest.fixture
def ward(server):
    ward = server.new_list()
    ward.given(block(1), block(2), block(3), case("booked"), case("offered"))
    ward.accept("booked")
    return ward


def backup_of(ward):
    response = ward.http.get(f"{ward.path}/backup")
    assert response.status_code == 200, response.text
    return response.content


def restore(ward, file, **params):
    return ward.http.put(f"{ward.path}/backup", content=file, params=params)


def test_a_copy_of_a_list_carries_on_where_the_original_stood(server, ward):
    copy = WaitingList(server.http, f"copy-{uuid.uuid4().hex}")
    assert restore(copy, backup_of(ward)).status_code == 204
    assert copy.cases() == ward.cases()
    until(lambda: server.http.get(f"{copy.path}/cases/offered/explanation").is_success)

    copy.accept("offered")
    copy.given(case("new"))
    assert copy.dates("booking") == {"booked": day(1), "offered": day(2)}
    assert copy.dates("offer") == {"new": day(3)}
    assert ward.dates("booking") == {"booked": day(1)}


def test_a_list_is_replaced_only_on_request_and_then_forgets_what_came_after(ward):
    before, file, later = ward.cases(), backup_of(ward), case("later")
    ward.given(later, event("case.withdrawn", case_id="booked"))

    assert restore(ward, file).status_code == 409
    assert "later" in ward.cases()
    assert restore(ward, file, replace=True).status_code == 204
    assert ward.cases() == before
    assert ward.post(later)[0]["status"] == "applied"


def test_a_damaged_backup_is_refused_and_changes_nothing(ward):
    before, file = ward.cases(), backup_of(ward)
    document = json.loads(gzip.decompress(file))
    document["folds"]["consent"]["records"]["case/booked"] = '{"case": 1}'
    for damaged, cause in (
        (file[:-20], "cut short"),
        (b"case_id,urgency", "gzip"),
        (gzip.compress(b'{"format": 2}'), "later release"),
        (gzip.compress(json.dumps(document).encode()), "a record of consent"),
    ):
        response = restore(ward, damaged, replace=True)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True)
    assert ward.cases() == before


def test_an_unknown_list_has_no_backup(server):
    assert server.http.get("/v1/lists/never-made/backup").status_code == 404
