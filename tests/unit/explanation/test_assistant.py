import asyncio
import json

import pytest

from slotwise.explaining import narratives
from slotwise.explanation.assistant import configured_assistant
from slotwise.gateway import asking
from slotwise.gateway.problems import Problem
from slotwise.messages import hospital
from slotwise.messages.envelope import Topic
from tests.support.explaining import ModelServer
from tests.support.ward import LIST, Ward, block, case

TRUE = (
    "C1 would be put back 17 days, from 7 January to 24 January, so that case C2 can be brought"
    " forward to Thursday 7 January. Neither date is booked until the draft is approved."
)


@pytest.fixture(scope="module")
def swap():
    with Ward() as ward:
        booked = case("routine-1", booked_block="b3"), case("worse-2", booked_block="b20")
        ward.open(block(3), block(20), *booked, planner="lookahead", approval="manual")
        ward.given(hospital.CaseChanged(case_id="worse-2", urgency=3))
        yield ward


@pytest.fixture
def model(swap, monkeypatch):
    monkeypatch.setattr("slotwise.gateway.explaining.ANSWER_SECONDS", 0)
    with ModelServer() as server:

        def turn_on(provider="openai", **switches):
            named = {f"SLOTWISE_LLM_{name.upper()}": "true" for name in switches}
            for name, value in (server.environment(provider) | named).items():
                monkeypatch.setenv(name, value)
            monkeypatch.setattr(swap.gateway, "assistant", configured_assistant())

        server.turn_on = turn_on
        yield server


@pytest.mark.parametrize("switches", [{}, {"narratives": True}])
def test_typed_text_reaches_no_model_unless_that_is_turned_on(swap, model, switches):
    model.turn_on(**switches)
    assert swap.ask("worse-2", "when is Mrs Example in").understood_by == "rules"
    assert model.requests == []


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_model_chooses_the_kind_and_the_date_and_slotwise_answers(swap, model, provider):
    chosen = {"kind": "why_not", "dates": ["2027-01-09", "soon"]}
    used = {"content": [{"type": "tool_use", "id": "t", "name": "answer", "input": chosen}]}
    reply = json.dumps(chosen) if provider == "openai" else (200, {}, json.dumps(used).encode())
    model.respond = lambda _: reply
    model.turn_on(provider, questions=True)
    answer = swap.ask("worse-2", "¿Y el sábado que viene, Mrs Example?")
    assert (answer.kind, answer.understood_by, answer.source) == ("why_not", "llm", "rules")
    assert "On 2027-01-09, there is no theatre block" in answer.text
    ((_, _, request),) = model.requests
    assert "why_not" in json.dumps(request.get("response_format") or request["tools"])
    assert "xample" not in repr(swap.runtime.fetch(Topic.EXPLANATIONS, 0, 99))


@pytest.mark.parametrize("reply", ["Come in today.", '{"kind": "cancel"}', (400, {}, b"{}")])
def test_the_rules_read_a_question_that_the_model_does_not(swap, model, reply):
    model.respond = lambda _: reply
    model.turn_on(questions=True)
    answer = swap.ask("worse-2", "will she breach")
    assert (answer.kind, answer.understood_by) == ("risk", "rules")


def test_a_narrative_is_off_by_default_marked_and_beside_the_rules_text(swap, model):
    model.turn_on(questions=True)
    with pytest.raises(Problem, match="narratives are off"):
        asking.narrate_draft(swap.gateway, LIST)

    model.respond = lambda _: TRUE
    model.turn_on(narratives=True)
    told = asking.narrate_draft(swap.gateway, LIST)
    assert told.narrative.startswith("routine-1 would be put back 17 days")
    assert "It postpones 1 case (routine-1)" in told.text
    assert told.note.startswith("Written by a language model")
    assert "routine-1" not in repr(model.requests)

    model.respond = lambda _: TRUE.replace("put back", "brought forward")
    told = asking.narrate_draft(swap.gateway, LIST)
    assert (told.narrative, told.fault) == (None, "direction")


@pytest.mark.parametrize(
    ("true", "false", "fault"),
    [
        ("C2", "C3", "id"),
        ("case C2", "patient W0164", "id"),
        ("24 January", "25 January", "date"),
        ("Thursday", "Friday", "date"),
        ("Thursday 7 January", "tomorrow", "date"),
        ("17 days", "7 days", "number"),
        ("17 days", "two weeks", "number"),
        ("from 7 January to 24 January", "from 24 January to 7 January", "direction"),
        ("brought forward", "postponed", "direction"),
        ("Neither date is booked until the draft is approved", "Nobody is postponed", "direction"),
        ("Neither date is booked until the draft is approved", "The draft is approved", "status"),
        ("can be brought forward to", "is now booked for", "status"),
        ("would be put back", "was cancelled and put back", "status"),
        (TRUE[: TRUE.index("case C2")], "", "omission"),
        ("can be brought forward to Thursday 7 January", "remains with no date", "status"),
        ("17 days", "by a 17-day delay", None),
        ("Neither", "<b>Neither</b>", "form"),
    ],
)
def test_the_check_finds_each_kind_of_slip_in_a_true_narrative(swap, true, false, fault):
    with swap.gateway.horizon(LIST) as horizon:
        story = narratives.of_draft(horizon)
    assert narratives.fault_in(story, TRUE) is None
    assert narratives.fault_in(story, TRUE.replace(true, false)) == fault


def test_a_trace_is_told_through_the_chain_and_checked_step_by_step(swap, model):
    with Ward() as ward:
        ward.open(block(2), block(3), case("first"), case("a"), planner="mappo")
        story = narratives.of_trace(ward.facts("a"))
        assert narratives.fault_in(story, story.sheet) is None
        true = "The agent settled on 7 January, which is now offered."
        model.respond = lambda _: true
        model.turn_on(narratives=True)
        ward.gateway.assistant = swap.gateway.assistant
        assert asyncio.run(asking.narrate_trace(ward.gateway, LIST, "a")).narrative == true
    assert len(model.requests) == 4
    assert narratives.fault_in(story, true.replace("offered", "booked")) == "status"
    assert narratives.fault_in(story, f"{true} Its reward was 77.5.") == "number"
    assert narratives.fault_in(story, f"{true} In step 9 it stayed.") == "id"
