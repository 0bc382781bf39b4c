import json

import pytest

from slotwise.cli.main import main
from slotwise.explanation.prompts import Link
from slotwise.explanation.sensitivity import masking
from slotwise.explanation.sensitivity.analysis import analyse
from slotwise.explanation.sensitivity.similarity import compare
from tests.support.explaining import ModelServer, ScriptedModel, faithful


def test_the_measures_match_values_worked_out_by_hand():
    # One shared term of weight 1, and one each of weight 1 + ln 1.5.
    assert compare("red apple", "red pear").cosine == pytest.approx(1 / (1 + 1.405465**2))
    assert compare("Red apple, red", "red pear").jaccard == pytest.approx(1 / 3)
    assert compare("kitten", "sitting").levenshtein == pytest.approx(1 - 3 / 7)
    assert compare("", "") == (1, 1, 1)
    assert compare("the same", "the same") == pytest.approx((1, 1, 1))
    assert compare("", "word") == (0, 0, 0)


@pytest.mark.parametrize(
    "reply",
    [
        "Reward, planning horizon",
        "Here are the key concepts:\n1. **Reward**\n2) Planning horizon.",
        '```\n["reward", "planning horizon"]\n```',
        "['reward', 'planning horizon', 'reward', 'the']",
        "- reward\n- and planning horizon\nI hope that this long sentence was helpful to you",
    ],
)
def test_a_list_is_read_however_the_model_writes_it(reply):
    assert masking.phrases_in(reply) == ["reward", "planning horizon"]


def test_code_in_a_reply_is_never_run(tmp_path):
    code = f"{{'agent': [open({str(tmp_path / 'ran')!r}, 'w')]}}"
    model = ScriptedModel(lambda _: code)
    (result,) = analyse(model, [Link("one", "An agent moves.")], concepts=5, repeats=2)
    assert result.concepts[0].words == ["agent"]
    assert list(tmp_path.iterdir()) == []


def test_only_whole_words_that_the_prompt_has_are_masked():
    text = "An Agent bids; agents and the reagent wait."
    words = masking.words_of(text, "agent", "bids, rewards, the")
    hard = masking.replace(text, dict.fromkeys(words, masking.MASK))
    assert hard == "An [MASK] [MASK]; agents and the reagent wait."


def test_a_guess_that_gives_the_word_back_is_no_soft_mask():
    reply = "[BLANK 1]: Player\n2. bids\n7: stray"
    assert masking.fillings(["agent", "bids", "day"], reply) == {"agent": "player"}


def analyst(prompt):
    """Its answers depend on the word "guard" alone."""
    if "key concepts" in prompt:
        return "guard, agent"
    if "Text:" in prompt:
        return "1: helper"
    return "Bids are corrected." if "guard" in prompt else "No idea."


def test_masking_the_word_that_matters_falls_below_the_noise_floor():
    link = Link("one", "A guard corrects each agent.")
    (result,) = analyse(ScriptedModel(analyst), [link], concepts=5, repeats=2)
    guard, agent = result.concepts
    assert guard.soft.prompt == "A helper corrects each agent."
    assert guard.hard.similarity.cosine == guard.soft.similarity.cosine == 0
    assert agent.hard.similarity == result.noise_floor == pytest.approx((1, 1, 1))


def test_the_noise_floor_is_how_alike_repeated_answers_are():
    answers = iter(["", "one two", "one three"])
    (result,) = analyse(ScriptedModel(lambda _: next(answers)), [Link("one", "Hi.")], 5, 2)
    assert result.noise_floor.jaccard == pytest.approx(1 / 3)


@pytest.fixture
def server(monkeypatch):
    with ModelServer(analyst) as server:
        for name, value in server.environment("openai").items():
            monkeypatch.setenv(name, value)
        yield server


def test_the_command_writes_the_table_and_its_picture(server, tmp_path, capsys):
    assert main(["sensitivity", "--concepts", "1", "--repeats", "2", "--out", str(tmp_path)]) == 0
    table = capsys.readouterr().out
    assert table == (tmp_path / "sensitivity.md").read_text()
    assert table.count("noise floor") == 5
    assert "|  | guard | 0.00 | 0.00 |" in table
    assert (tmp_path / "sensitivity.png").read_bytes().startswith(b"\x89PNG")
    assert len(json.loads((tmp_path / "sensitivity.json").read_text())["prompts"]) == 5


def test_a_models_pass_rate_is_reported_by_job(server, tmp_path, capsys):
    server.respond = lambda prompt: "It is today." if "coordinator" in prompt else faithful(prompt)
    assert main(["check-model", "--texts", "1", "--out", str(tmp_path)]) == 0
    rows = capsys.readouterr().out.splitlines()[2:5]
    assert rows == ["| patient | 1 | 1 | 0 |", "| operator | 1 | 0 | 0 |", "| chain | 1 | 1 | 1 |"]


def test_the_command_says_so_when_it_has_no_model_or_the_model_fails(
    server, tmp_path, monkeypatch, capsys
):
    server.respond = lambda _: (401, {}, b"{}")
    assert main(["sensitivity", "--out", str(tmp_path)]) == 2
    assert "the model failed: HTTP 401" in capsys.readouterr().err
    monkeypatch.delenv("SLOTWISE_LLM_PROVIDER")
    assert main(["sensitivity", "--out", str(tmp_path)]) == 2
    assert "SLOTWISE_LLM_PROVIDER" in capsys.readouterr().err
