"""A case's history outlasts its file, and goes when the case does."""

import pytest

from slotwise.domain.estimates import Estimate
from slotwise.explaining import changes, files
from slotwise.explanation import archive
from slotwise.messages import hospital
from tests.support.ward import LIST, Ward, case, send


@pytest.fixture
def ward(monkeypatch):
    monkeypatch.setattr(files, "CLOSED_FILES_KEPT", 1)
    monkeypatch.setattr(archive, "CLOSED_CASES_KEPT", 2)
    with Ward() as ward:
        ward.open(case("first-1"))
        ward.given(*(hospital.CaseChanged(case_id="first-1", minutes=n) for n in range(1, 31)))
        ward.given(hospital.CaseWithdrawn(case_id="first-1"))
        yield ward


def close_others(ward, count):
    for number in range(count):
        ward.given(case(f"c{number}"), hospital.CaseWithdrawn(case_id=f"c{number}"))


def history(ward):
    return files.read_history(ward.runtime, LIST, "first-1").moments


def test_a_case_that_closed_long_ago_keeps_its_history_and_comes_back_with_it(ward):
    before = history(ward)
    close_others(ward, 2)
    assert "closed/first-1" not in ward.records()
    assert history(ward) == before

    ward.given(hospital.CaseReinstated(case_id="first-1"))
    assert history(ward)[: len(before)] == before
    assert history(ward)[len(before)].kind == "reopened"


@pytest.mark.parametrize("erased", [True, False])
def test_nothing_stays_of_a_case_that_is_erased_or_no_longer_kept(ward, erased):
    close_others(ward, 2 if erased else 3)
    if erased:
        ward.given(hospital.CaseErased(case_id="first-1"))
    assert [key for key in ward.records() if "first-1" in key] == []


def test_an_event_from_a_sender_who_gave_no_name_is_still_traced(ward):
    send(ward.runtime, hospital.CaseReinstated(case_id="first-1"), id="from-kafka")
    ward.runtime.drain()
    assert [m.kind for m in history(ward) if m.event_id == "from-kafka"] == ["reopened"]


def test_a_learnt_length_is_not_put_down_to_whoever_acts_next(ward):
    ward.given(case("a", minutes=60))
    old = ward.entries()["a"]
    estimate = Estimate.model_construct(minutes=75, given=60)
    learnt = old.case.model_copy(update={"minutes": 75, "estimate": estimate, "urgency": 2})
    (change,) = changes.of_record(old, old.model_copy(update={"case": learnt}))
    assert str(change) == "Urgency: Routine → Soon"
