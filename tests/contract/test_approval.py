import pytest

from tests.support.server import block, case, day, event


@pytest.fixture
def ward(server):
    ward = server.new_list(approval="manual")
    ward.given(block(3), block(4), block(5), case("a"), case("b"))
    return ward


def decide(ward, verb, **fields):
    return event(f"draft.{verb}", draft_id=ward.get("/draft")["draft_id"], **fields)


def drafted(ward):
    return {move["case_id"]: move["to"]["date"] for move in ward.get("/draft")["moves"]}


def test_no_offer_goes_out_before_the_draft_is_approved(ward):
    assert ward.dates("offer") == {}
    assert drafted(ward) == {"a": day(3), "b": day(4)}
    ward.given(decide(ward, "approved"))
    assert ward.dates("offer") == {"a": day(3), "b": day(4)}
    assert ward.get("/schedule")["draft_id"] is None


def test_an_approval_covers_what_the_coordinator_saw_and_nothing_newer(ward):
    approval = decide(ward, "approved")
    ward.given(case("c"))
    ward.given(approval)
    assert ward.dates("offer") == {"a": day(3), "b": day(4)}
    assert drafted(ward) == {"c": day(5)}


def test_a_move_that_changed_since_it_was_read_is_not_approved(ward):
    approval = decide(ward, "approved")
    ward.given(event("case.withdrawn", case_id="a"))
    assert "no longer wait" in ward.refusal(approval)
    assert drafted(ward) == {"b": day(3)}


def test_a_rejected_draft_offers_nothing_until_the_next_change(ward):
    ward.given(decide(ward, "rejected"))
    assert (ward.dates("offer"), drafted(ward)) == ({}, {})
    ward.given(event("plan.requested"))
    assert drafted(ward) == {"a": day(3), "b": day(4)}


def test_a_rejected_move_is_planned_for_another_date(ward):
    ward.given(decide(ward, "rejected", only=["a"]))
    assert drafted(ward) == {"a": day(4), "b": day(3)}


def test_an_edit_is_offered_and_logged_for_tuning(ward):
    ward.given(decide(ward, "approved", edits={"a": "b5"}))
    assert ward.dates("offer") == {"a": day(5), "b": day(4)}
    (edit,) = ward.get("/edits")["edits"]
    assert (edit["proposed"], edit["chosen"]) == (day(3), day(5))


def test_an_edit_that_would_overbook_changes_nothing(ward):
    assert "full" in ward.refusal(decide(ward, "approved", edits={"a": "b5", "b": "b5"}))
    assert ward.dates("offer") == {}
    assert drafted(ward) == {"a": day(3), "b": day(4)}
