import pytest

from slotwise.explaining import questions
from slotwise.messages import hospital
from slotwise.messages.envelope import Topic
from tests.support.ward import Ward, block, case, day


@pytest.fixture
def ward(monkeypatch):
    """No service runs by itself here, so none would reword an answer."""
    monkeypatch.setattr("slotwise.gateway.explaining.ANSWER_SECONDS", 0)
    with Ward() as ward:
        yield ward


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Why not earlier?", "the theatre time is full (2027-01-06)"),
        ("Who decided this?", "The fifo planner gave it"),
        ("When does the offer expire?", "expires at 2027-01-06 08:00"),
        ("Is it overdue?", "due by 2028-01-04"),
        ("Why?", "after the case was listed"),
        ("What did the agent believe?", "No agent's trace"),
        ("Could it be 7 January?", "On 2027-01-07, the patient is unavailable"),
        ("And Jan 6th, 2027?", "On 2027-01-06, the theatre time is full"),
        ("why not tomorrow", "On 2027-01-05, there is no theatre block"),
        ("why not 2027-01-08?", "It does have 2027-01-08"),
        ("can she have the 9th", "you could book it by hand"),
        ("why not 1 Jan", "too late for 2027-01-01"),
        ("why not 1 May", "planned only up to 2027-02-01"),
        ("why not 31 February", "not on the calendar"),
        ("where is she in the queue", "number 2"),
    ],
)
def test_an_answer_begins_with_the_question_and_answers_it(ward, question, answer):
    ward.open(*map(block, (2, 3, 4, 5)), case("first"), case("a", unavailable=["2027-01-07"]))
    text = ward.ask("a", question).text
    assert text.startswith("You asked about case a: ")
    assert answer in text


def test_a_question_that_is_not_understood_is_not_answered_or_kept(ward):
    answer = ward.open(block(2), case("a")).ask("a", "Has Mrs Example's tumour spread?")
    assert answer.kind == "unknown"
    assert answer.text.startswith("I did not understand")
    (logged,) = ward.runtime.fetch(Topic.EXPLANATIONS, 0, 9)
    assert "xample" not in answer.model_dump_json() + repr(logged)


def test_moves_and_answers_are_counted_over_the_whole_history(ward):
    ward.open(block(2), block(3), block(4), case("a"))
    ward.answer(hospital.OfferDeclined, "a")
    ward.accept("a")
    ward.given(*(hospital.CaseChanged(case_id="a", minutes=30 + n) for n in range(25)))
    ward.given(hospital.BlockCancelled(block_id="b3"))
    ward.accept("a")
    ward.given(hospital.BookingOverridden(case_id="a", block_id="b2", reason="other"))
    ward.given(hospital.EventUndone(event_id=f"e{ward.sent}"))
    text = ward.ask("a", "How many times have we moved him?").text
    assert "moved once to a later day. The hospital has cancelled it once." in text
    assert "3 offers (2 accepted and 1 declined)" in text


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_a_change_that_is_said_to_help_does_help_and_no_other_is(ward, planner):
    blocks = block(3, surgeon="s"), block(20, surgeon="t", cases=3)
    waiting = case("a", surgeon="s"), case("beyond-help", surgeon="nobody")
    ward.open(*blocks, *waiting, planner=planner, notice_days={"1": 14})
    before = ward.entries()
    tried = {each["change"]: each for each in ward.ask("a", "can we expedite").facts["tried"]}
    assert ward.entries() == before
    assert tried["short_notice"]["offered"] == str(day(3))
    assert tried["other_surgeon"]["offered"] == str(day(20))
    other = ward.ask("beyond-help", "can we expedite").facts["tried"]
    assert not next(each for each in other if each["change"] == "short_notice")["helps"]
    ward.given(hospital.CaseChanged(case_id="a", short_notice=True))
    assert ward.entries()["a"].place.date == day(3)


def test_who_would_have_to_move_is_told_to_staff_alone_and_is_nobody_more_urgent(ward):
    booked = [
        case(name, urgency, booked_block=f"b{offset}")
        for name, urgency, offset in (("soon-1", 2, 2), ("routine-1", 1, 3), ("a", 1, 9))
    ]
    ward.open(*map(block, (2, 3, 9, 12)), *booked)
    question = "Who would have to move for her to go sooner?"
    assert "2027-01-07 in block b3 if routine-1 moved to" in ward.ask("a", question).text
    assert "soon-1" not in ward.ask("a", question).text
    assert "routine-1" not in ward.ask("a", question, "patient").model_dump_json()


def test_no_answer_tells_a_patient_of_a_move_that_waits_for_approval(ward):
    booked = case("a", booked_block="b9")
    ward.open(block(2), block(9), booked, planner="lookahead", approval="manual")
    ward.given(hospital.CaseChanged(case_id="a", urgency=3))
    assert "2027-01-06" in ward.ask("a", "when").text
    for question in ("when", "why", "why not earlier", "sooner?", "history", "position", "risk"):
        said = ward.ask("a", question, "patient").model_dump_json()
        assert "2027-01-06" not in said
        assert " 6 January" not in said


def test_a_closed_case_is_said_to_be_closed(ward):
    ward.open(case("a"), hospital.CaseWithdrawn(case_id="a"))
    assert "no longer on the list" in ward.ask("a", "when will it be").text


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("Why is c-1's date so late?", "c-1"),
        ("Why case 7?", "7"),
        ("Are 7 moves a lot?", None),
        ("Why c-1 and c-2?", None),
    ],
)
def test_a_question_about_a_draft_may_name_one_of_its_cases(question, named):
    assert questions.case_named(question, {"c-1", "c-2", "7", "a"}) == named
