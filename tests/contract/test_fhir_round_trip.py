"""A FHIR client reads an order, changes what it must, and puts the whole of it back."""

import pytest

from tests.support.server import case, day


def put_back(ward, **changes):
    url = f"{ward.path}/fhir/ServiceRequest/a"
    response = ward.http.put(url, json=ward.http.get(url).json() | changes)
    assert response.status_code == 200, response.text
    return ward.case("a")["case"]


@pytest.mark.parametrize("urgency", [1, 2, 3])
def test_an_order_that_is_put_back_as_it_was_read_changes_nothing(server, urgency):
    ward = server.new_list()
    ward.given(case("a", urgency, earliest=day(5)))
    before = ward.case("a")["case"]
    assert put_back(ward) == before


@pytest.mark.parametrize("urgency", [1, 2])
def test_a_raised_priority_brings_the_due_date_forward_although_the_old_is_repeated(
    server, urgency
):
    ward = server.new_list()
    ward.given(case("a", urgency))
    after = put_back(ward, priority="urgent")
    assert (after["urgency"], after["due"]) == (3, day(30))
