import asyncio
import datetime as dt

import pytest

from slotwise.domain.vocabulary import Cause, Rule
from slotwise.explaining import coordinator, files
from slotwise.gateway import explaining
from slotwise.gateway.problems import Problem
from slotwise.messages import hospital
from tests.support.ward import LIST, START, Ward, block, case, day


@pytest.fixture
def ward():
    with Ward() as ward:
        yield ward


def tick(days):
    return hospital.ClockTicked(now=START + dt.timedelta(days=days))


def test_a_patient_is_told_the_date_the_reason_and_what_to_do(ward):
    ward.open(block(1), block(5, minutes=240, start="08:30"), case("first"), case("a", minutes=60))
    assert ward.explain("a", "patient").text == (
        "We can offer you Saturday 9 January 2027 at 08:30 for your operation.\n"
        "On some earlier dates, we were fully booked."
        " On other earlier dates, we had no suitable theatre session.\n"
        "Please accept or decline the offer by 08:00 on Wednesday 6 January 2027."
        " It is not booked yet."
    )


def test_a_deadline_at_midnight_is_given_as_the_end_of_the_day_before(ward):
    ward.open(block(1), case("a"), timezone="Asia/Tokyo")
    assert "by the end of Monday 4 January 2027" in ward.explain("a", "patient").text


def test_an_operation_after_midnight_is_given_under_its_own_date(ward):
    night = block(2, minutes=300, start="23:00")
    ward.open(night, case("first", minutes=90), case("a", minutes=60))
    assert "Thursday 7 January 2027 at 00:30" in ward.explain("a", "patient").text
    assert "2027-01-07 at 00:30" in ward.explain("a").text


def test_a_swap_is_told_in_the_right_direction_and_without_the_other_patient(ward):
    ward.open(block(3), block(20), case("routine-1"), case("worse-2"), planner="lookahead")
    ward.accept("routine-1", "worse-2")
    ward.given(hospital.CaseChanged(case_id="worse-2", urgency=3))

    postponed, advanced = ward.explain("routine-1", "patient"), ward.explain("worse-2", "patient")
    assert "room for a more urgent patient.\nYou can say no." in postponed.text
    assert "17 days later than your present date, Thursday 7 January 2027" in postponed.text
    assert "earlier than your present date, Sunday 24 January 2027" in advanced.text
    assert "You keep your present date" in postponed.text
    for secret in ("worse-2", "b20"):
        assert secret not in postponed.model_dump_json()

    text = ward.explain("worse-2").text
    assert "17 days earlier than 2027-01-24" in text
    assert "urgency rose from 1 to 3" in text
    assert "by weighing everyone's urgency and wait" in text
    assert "27 for waiting" in ward.explain("worse-2", "engineer").text
    assert "only if the offers to routine-1 are accepted too" in text


def test_a_move_that_waits_for_approval_is_hidden_from_the_patient(ward):
    ward.open(block(3), case("a"), approval="manual")
    assert "2027" not in ward.explain("a", "patient").model_dump_json()
    assert "A move to 2027-01-07 in block b3 waits for approval" in ward.explain("a").text


def test_an_edited_draft_is_credited_to_the_person(ward):
    ward.open(block(3), block(4), case("a"), case("b"), block(5), approval="manual")
    draft_id = ward.facts("a").draft_reasoning.draft_id
    ward.given(hospital.DraftApproved(draft_id=draft_id, edits={"a": "b5"}))
    assert "A coordinator chose the date" in ward.explain("a").text
    assert "The booking team chose this date" in ward.explain("a", "patient").text
    assert "The fifo planner gave it" in ward.explain("b").text
    assert "approved by desk-1" in ward.explain("b").text


def test_an_override_does_not_inherit_the_planners_reasons(ward):
    ward.open(block(3), block(4), case("a"))
    ward.accept("a")
    ward.given(hospital.BookingOverridden(case_id="a", block_id="b4", reason="clinical_need"))
    text = ward.explain("a").text
    assert "1 day later than 2027-01-07" in text
    assert "because of clinical need. That was entered by desk-1" in text
    assert "fifo" not in text


def test_a_declined_move_leaves_the_booking_with_its_own_reasons(ward):
    ward.open(block(9), case("a", urgency=3), planner="lookahead")
    ward.accept("a")
    booked = ward.facts("a").reasoning
    ward.given(block(2))
    ward.answer(hospital.OfferDeclined, "a")
    assert ward.facts("a").reasoning == booked
    assert "You turned down our offer of Wednesday 6 January" in ward.explain("a", "patient").text


def test_a_booked_case_that_got_worse_is_told_why_it_has_not_moved(ward):
    ward.open(block(2), block(3), case("first"), case("a"))
    ward.accept("first", "a")
    ward.given(
        hospital.CaseWithdrawn(case_id="first"), hospital.CaseChanged(case_id="a", urgency=3)
    )
    assert f"Today: {Rule.PLANNER.text} (2027-01-06)" in ward.explain("a").text


def test_an_unplaced_case_is_explained_by_todays_horizon_not_that_of_its_listing(ward):
    ward.open(case("a"), horizon_days=7)
    ward.given(tick(100))
    assert f"there is no theatre block ({day(101)} to {day(107)})" in ward.explain("a").text


def test_a_case_in_review_says_who_must_act(ward):
    ward.open(block(2), block(3), case("a"), max_declines=1)
    ward.answer(hospital.OfferDeclined, "a")
    assert "declined too many offers" in ward.explain("a").text
    assert "To arrange a date, please contact" in ward.explain("a", "patient").text


def test_every_cause_and_rule_has_words():
    assert set(coordinator.CAUSES) == set(Cause)
    assert all(rule.text and rule.remedy and rule.wording.patient for rule in Rule)


def test_an_id_that_looks_like_a_placeholder_stays_text(ward):
    ward.open(block(2, block_id="{a|b}[CASE]"), case("[DUE]"))
    assert ward.explain("[DUE]").text.startswith(
        "Case [DUE] has been offered 2027-01-06 in block {a|b}[CASE]."
    )


def test_the_engineer_sees_the_agents_own_steps(ward):
    ward.open(block(2), block(3), case("a"), case("b", urgency=3), planner="mappo")
    trace, explanation = ward.facts("a").reasoning.trace, ward.explain("a", "engineer")
    assert explanation.facts["weights"] in explanation.text
    assert len(explanation.facts["trace"]) == len(trace.steps) > 0
    for shown, step in zip(explanation.facts["trace"], trace.steps, strict=True):
        assert tuple(shown["beliefs"].values()) == step.beliefs
        assert shown["desire"] == {"reward": step.reward, "value": step.value}
        assert shown["intention"]["action"] == trace.action_names[step.action]
        assert sum(shown["intention"]["probabilities"].values()) == pytest.approx(1, abs=0.01)


def test_an_older_state_is_never_served_while_the_files_are_behind(ward, monkeypatch):
    monkeypatch.setattr(explaining, "CATCH_UP_SECONDS", 0.01)
    ward.open(block(2), case("a"))
    offer_id = ward.entries()["a"].offer.offer_id
    ward.send(hospital.OfferAccepted(case_id="a", offer_id=offer_id))
    ward.runtime.advance("patient")
    ward.runtime.advance("consent")
    text = ward.explain("a").text
    assert text.startswith("Case a is booked for 2027-01-06")
    assert "no theatre block (2027-01-05)" in text, "the accepted offer's reasons are on file"

    ward.send(block(4), hospital.BlockCancelled(block_id="b2"))
    for name in ("patient", "consent", "policy", "consent"):
        ward.runtime.advance(name)
    text = ward.explain("a").text
    assert text.startswith("Case a has been offered 2027-01-08")
    assert "The reasons for this date are not available" in text
    ward.runtime.drain()
    assert "because its block was cancelled" in ward.explain("a").text


def test_the_patients_page_gets_the_text_of_its_own_offer_only(ward):
    ward.open(block(2), block(3), case("a"))
    first = ward.entries()["a"].offer.offer_id
    reason = explaining.patient_reason(ward.gateway, LIST, "a", first)
    assert reason == "On earlier dates, we had no suitable theatre session."
    ward.answer(hospital.OfferDeclined, "a")
    assert explaining.patient_reason(ward.gateway, LIST, "a", first) is None
    assert explaining.patient_reason(ward.gateway, LIST, "nobody", first) is None


def test_an_erased_case_leaves_nothing_behind(ward):
    ward.open(block(3), block(20), case("routine-1"), case("worse-2"), planner="lookahead")
    ward.accept("routine-1", "worse-2")
    ward.given(hospital.CaseChanged(case_id="worse-2", urgency=3))
    ward.given(hospital.CaseErased(case_id="worse-2"))
    assert "worse-2" not in repr(ward.records())
    ward.given(hospital.CaseErased(case_id="routine-1"))
    assert set(ward.records()) == {"marks/", "progress/"}
    with pytest.raises(Problem, match="no such case"):
        ward.explain("worse-2")


def test_what_is_kept_of_closed_cases_levels_off(ward, monkeypatch):
    monkeypatch.setattr(files, "CLOSED_FILES_KEPT", 3)
    ward.open(block(2))
    sizes = []
    for number in range(8):
        ward.given(case(f"c{number}"))
        ward.given(hospital.CaseWithdrawn(case_id=f"c{number}"))
        sizes.append(sum(not key.startswith("shelved/") for key in ward.records()))
    assert len(set(sizes[2:])) == 1
    assert ward.explain("c0").text == "Case c0 was withdrawn, and is no longer on the list."


def test_a_cases_decisions_level_off_and_its_history_is_whole(ward):
    ward.open(*map(block, range(1, 28)), case("a"))
    for _ in range(15):
        ward.answer(hospital.OfferDeclined, "a")
    history = asyncio.run(explaining.history(ward.gateway, LIST, "a"))
    assert (len(history.moments), history.omitted) == (32, 0)
    assert sum(key.startswith("grounds/") for key in ward.records()) == files.DECISIONS_KEPT


def test_a_case_listed_again_keeps_its_history(ward):
    ward.open(block(2), case("a"))
    ward.given(hospital.CaseWithdrawn(case_id="a"))
    ward.given(case("a"))
    history = asyncio.run(explaining.history(ward.gateway, LIST, "a"))
    assert [moment.kind for moment in history.moments][-3:] == ["withdrawn", "listed", "offered"]
