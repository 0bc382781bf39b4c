import csv
import json
import subprocess
import sys
from dataclasses import replace

import pytest

from slotwise.cli.main import main
from slotwise.marl.weights import SHIPPED, shipped

MEASURES = {"kl", "v_p", "awt_severe", "awt_other", "overbooked"}


@pytest.fixture
def evaluate(capsys):
    def run(*arguments):
        assert main(["evaluate", *map(str, arguments)]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in arguments else printed

    return run


def saved(directory, name="paper", **changes):
    path = directory / "changed.safetensors"
    replace(shipped("paper"), name=name, **changes).save(path)
    return path


def test_the_shipped_agents_beat_the_paper_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None; from slotwise.cli.main import main; "
        "sys.exit(main(['evaluate', '--json', '--episodes', '1000']))"
    )

    results = json.loads(subprocess.check_output([sys.executable, "-c", code]))

    assert all(set(row) == MEASURES for row in results.values())
    fifo, agents, mappo, best = (results[each] for each in ("fifo", "agents", "mappo", "optimum"))
    assert agents["awt_severe"] <= 0.2
    assert agents["v_p"] <= 0.03
    assert agents["kl"] <= 0.003
    assert 0 < agents["overbooked"] <= 0.3
    assert mappo["overbooked"] == 0
    assert best["awt_severe"] <= mappo["awt_severe"] <= best["awt_severe"] + 0.05
    assert mappo["awt_other"] > fifo["awt_other"]
    for rival in ("random_guarded", "untrained_guarded"):
        assert results[rival]["overbooked"] == 0
        assert results[rival]["awt_severe"] > mappo["awt_severe"] + 1


@pytest.mark.parametrize("game", ["grid", "linked"])
def test_in_the_further_games_the_guarded_agents_come_near_the_optimum(evaluate, game):
    results = evaluate(game, "--json", "--episodes", 200)

    mappo = results["mappo"]
    assert mappo["overbooked"] == mappo.get("broken_pairs", 0) == 0
    assert mappo["awt_severe"] < results["optimum"]["awt_severe"] + 0.25
    assert mappo["awt_severe"] < results["fifo"]["awt_severe"] / 3


def test_the_seed_alone_decides_the_results(evaluate):
    first, again, other = (evaluate("--json", "--episodes", 30, "--seed", n) for n in (5, 5, 6))

    assert first == again != other


def test_the_weights_that_are_named_play_for_the_targets_that_they_record(evaluate, tmp_path):
    own = shipped("paper")
    idle = {name: tensor * 0 for name, tensor in own.tensors.items()}
    path = saved(tmp_path, tensors=idle, settings={**own.settings, "target": [12, 0, 0]})

    results = evaluate("--json", "--episodes", 20, "--weights", path)

    assert results["fifo"]["awt_other"] == 0
    assert results["agents"]["overbooked"] > 6


def test_the_tables_show_zero_shot_intervals_and_what_the_others_pay(evaluate, tmp_path):
    printed = evaluate("--episodes", 200, "--weights", saved(tmp_path, name="[/odd]"))

    for expected in ("Zero-shot", "±", "Others, over", "untrained_guarded", "[/odd]@"):
        assert expected in printed


@pytest.mark.parametrize("experiment", ["table", "rescheduling", "grid", "linked", "sweep"])
def test_each_experiment_writes_its_figures_and_a_picture(evaluate, tmp_path, experiment):
    results = evaluate(experiment, "--json", "--episodes", 2, "--out", tmp_path)

    with (tmp_path / f"{experiment}.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["measure"] == "awt_other"]
    assert {row["planner"]: float(row["value"]) for row in rows} == {
        planner: row["awt_other"] for planner, row in results.items()
    }
    assert (tmp_path / f"{experiment}.png").read_bytes().startswith(b"\x89PNG")


def test_without_retraining_window_and_alpha_change_the_reward_and_nothing_else(evaluate):
    rows = evaluate("sweep", "--json", "--episodes", 20).values()

    assert len({row.pop("paper_reward") for row in rows}) == 9
    assert len({json.dumps(row) for row in rows}) == 1
    assert not any(row["retrained"] for row in rows)


def test_a_sweep_has_a_row_for_every_file_even_with_the_same_settings(evaluate):
    path = SHIPPED / "paper.safetensors"

    results = evaluate("sweep", "--json", "--episodes", 20, "--weights", path, path)

    assert list(results) == ["turn w=5", "turn w=5 #2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--episodes", 0], "--episodes must be from 1"),
        (["--seed", -1], "--seed must be from 0"),
        (["--targets", 3, -1], "none negative"),
        (["--patients", 50], "--patients does not apply"),
        (["grid", "--targets", 1, 1], "--targets does not apply"),
        (["rescheduling", "--targets", 0, 0], "add up to between 1"),
        (["rescheduling", "--declining", 0.7, 0.3], "lower first"),
        (["rescheduling", "--declining", 0.5, 1], "from 0 to 0.95"),
        (["rescheduling", "--declining", "nan", "nan"], "from 0 to 0.95"),
        (["--weights", "a", "b"], "only a sweep"),
        (["--weights", SHIPPED / "missing"], "cannot read"),
        (["--weights", __file__], "damaged"),
        (["--weights", SHIPPED / "grid.safetensors"], "cannot play the paper's game"),
        (["linked", "--weights", SHIPPED / "paper.safetensors"], "cannot play the game of linked"),
        (["--out", __file__], "cannot write"),
    ],
)
def test_bad_input_is_refused_with_its_cause(capsys, arguments, cause):
    assert main(["evaluate", *map(str, arguments)]) == 2

    printed = capsys.readouterr()
    assert cause in printed.err
    assert not printed.out


@pytest.mark.parametrize("settings", [{}, {"rules": {"colour": 1}}, {"rules": {}, "target": "3 2"}])
def test_weights_whose_record_makes_no_sense_are_refused(tmp_path, settings):
    assert main(["evaluate", "--weights", str(saved(tmp_path, settings=settings))]) == 2
