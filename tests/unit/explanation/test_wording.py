"""The model inside the service: what it is told, how often, and what comes of its failures."""

import datetime as dt
import re

import pytest
from prometheus_client import REGISTRY

from slotwise.explanation import prompts, wording
from slotwise.explanation.models import ModelFailed
from slotwise.explanation.writer import FAILURES_BEFORE_PAUSE, PAUSE_SECONDS, Writer
from slotwise.gateway import explaining
from slotwise.messages import hospital
from slotwise.messages.envelope import Message
from slotwise.messages.explanations import Brief, Statement, WordingRequested
from tests.support.explaining import ScriptedModel, faithful
from tests.support.ward import LIST, Ward, block, case

BRIEF = Brief(audience="patient", statements=(Statement(subject="state", pattern="It is [DATE]."),))


def down(_):
    raise ModelFailed("HTTP 500")


def counted(name):
    samples = (s for metric in REGISTRY.collect() for s in metric.samples)
    return sum(s.value for s in samples if s.name == f"slotwise_llm_{name}_total")


def test_a_faithful_text_is_served_with_the_cases_own_dates():
    with Ward(ScriptedModel()) as ward:
        ward.open(block(2), block(3), case("a"), case("b"), planner="mappo")
        patient = ward.explain("b", "patient")
        assert patient.source == "llm"
        assert re.match("We can offer you .* January 2027 for your surgery", patient.text)
        assert ward.explain("b", "operator").source == ward.explain("b", "engineer").source == "llm"


def test_a_models_text_is_not_served_for_a_later_state():
    model = ScriptedModel()
    with Ward(model) as ward:
        ward.open(block(2), case("a"))
        model.respond = down
        ward.accept("a")
        explanation = ward.explain("a", "patient")
        assert (explanation.source, explanation.text[:24]) == ("rules", "Your operation is booked")


def test_switching_the_model_off_stops_its_stored_texts(monkeypatch):
    with Ward(ScriptedModel()) as ward:
        ward.open(block(2), case("a"))
        monkeypatch.setenv("SLOTWISE_LLM_PROVIDER", "none")
        assert ward.explain("a", "patient").source == "rules"


def test_a_lie_is_counted_and_the_rules_text_is_served():
    before = counted("rejected")
    with Ward(ScriptedModel(lambda prompt: faithful(prompt) + " It is today.")) as ward:
        ward.open(block(2), case("a"))
        explanation = ward.explain("a", "patient")
    assert explanation.source == "rules"
    assert "today" not in explanation.text
    assert counted("rejected") == before + 3


def test_prompts_and_stored_texts_hold_no_id_or_date():
    model = ScriptedModel()
    with Ward(model) as ward:
        secret = case("secret-case", surgeon="secret-surgeon", patient="secret-key", minutes=30)
        ward.open(block(2, block_id="secret-block"), secret, case("secret-2"), planner="mappo")
        ward.given(block(3))
        ward.given(
            hospital.BookingOverridden(
                case_id="secret-case", block_id="secret-block", reason="other"
            )
        )
        everything = repr(model.calls) + repr(ward.records("explanation-wordings"))
    assert "beliefs:" in everything
    assert not re.search("secret|desk-1|2027-|January", everything)


def test_like_cases_share_one_call_for_each_level():
    model = ScriptedModel()
    with Ward(model) as ward:
        ward.open(block(2, cases=40), *(case(f"c{number}") for number in range(40)))
        assert ward.explain("c39", "patient").source == "llm"
    assert len(model.calls) == 3


def test_a_model_that_keeps_getting_a_text_wrong_is_not_asked_for_it_again():
    model = ScriptedModel(lambda _: "No.")
    with Ward(model) as ward:
        ward.open(block(2, cases=40), *(case(f"c{number}") for number in range(40)))
    assert len(model.calls) == 3 * wording.REJECTIONS_BEFORE_REST


def test_a_backlog_is_shed_without_calling_the_model(monkeypatch):
    monkeypatch.setattr(wording, "MAX_BACKLOG", 0)
    model = ScriptedModel()
    with Ward(model) as ward:
        ward.open(block(1), block(3), case("a"), case("b"), case("c"))
        assert [ward.explain(c, "patient").source for c in "abc"] == ["rules", "rules", "llm"]
    assert len(model.calls) == 3


def test_the_chain_goes_from_the_setting_to_one_agents_reasoning():
    model = ScriptedModel()
    writer = Writer(model, 100)
    brief = BRIEF.model_copy(update={"audience": "engineer", "log": "step 1"})
    assert writer.write(brief).fault is None
    asked = [turn.text for turn in model.calls[-1] if turn.role == "user"]
    assert asked == [link.text for link in prompts.chain(brief)]
    assert len(model.calls) == 5
    writer.write(brief.model_copy(update={"log": "another agent"}))
    assert len(model.calls) == 7, "the three prompts that never change are asked once"
    assert "step 1" not in repr(model.calls[-1])


def test_a_failing_model_is_left_alone_for_a_while_and_then_tried_again():
    model, now, before = ScriptedModel(down), [0], counted("failed")
    writer = Writer(model, 100, clock=lambda: now[0])
    for _ in range(10):
        with pytest.raises(ModelFailed):
            writer.write(BRIEF)
    assert len(model.calls) == counted("failed") - before == FAILURES_BEFORE_PAUSE
    model.respond, now[0] = faithful, PAUSE_SECONDS
    assert writer.write(BRIEF).text == "It is [DATE]."


def test_calls_stay_within_the_limit_for_a_minute():
    model, now = ScriptedModel(), [0]
    writer = Writer(model, 2, clock=lambda: now[0])
    writer.write(BRIEF)
    writer.write(BRIEF)
    with pytest.raises(ModelFailed, match="limit"):
        writer.write(BRIEF)
    now[0] = 60
    writer.write(BRIEF)
    assert len(model.calls) == 3


def test_a_question_that_nobody_waits_for_any_more_is_not_put_to_the_model():
    model = ScriptedModel()
    request = WordingRequested(brief=BRIEF, expires_at=dt.datetime(2001, 1, 1, tzinfo=dt.UTC))
    with Ward() as ward:
        answering = wording.Answering(ward.runtime, Writer(model, 100))
        assert answering.handle(Message(list_id=LIST, data=request, id="q", source="/t")) == ()
    assert model.calls == []


def test_a_question_is_answered_by_the_rules_when_the_service_does_not_reply(monkeypatch):
    monkeypatch.setattr(explaining, "ANSWER_SECONDS", 0.01)
    with Ward(ScriptedModel()) as ward:
        ward.open(block(2), case("a"))
        answer = ward.ask("a", "Who decided?")
    assert answer.source == "rules"
    assert "fifo" in answer.text
