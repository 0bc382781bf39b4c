import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from slotwise.cli.main import main
from slotwise.domain.errors import InputError
from slotwise.marl.game import Game
from slotwise.marl.library import Library
from slotwise.marl.protocol import Outcome, View
from slotwise.marl.recipe import Hyperparameters, recipe_named
from slotwise.marl.recipes.rolling import rolling_list
from slotwise.marl.training.checkpoints import resume, save_checkpoint
from slotwise.marl.training.networks import Networks
from slotwise.marl.training.rollout import collect
from slotwise.marl.training.trainer import Trainer
from slotwise.marl.weights import load, shipped

# Training is slow where the processor is shared.
pytestmark = pytest.mark.timeout(1800)


def short(name, iterations):
    recipe = recipe_named(name)
    return replace(recipe, training=replace(recipe.training, iterations=iterations))


def test_a_short_run_learns_to_beat_the_papers_result(tmp_path, capsys):
    recipe = recipe_named("paper")
    untrained = recipe.score(Trainer(recipe, seed=0).agents())

    # Processors round differently, which acts like another seed: train until every seed settles.
    assert main(["train", "--iterations", "60", "--out", str(tmp_path)]) == 0

    scores = json.loads(capsys.readouterr().out)["scores"]
    assert untrained["awt_severe"] > 1.5
    assert untrained["overbooked"] > 3
    assert scores["awt_severe"] < 0.3
    assert scores["v_p"] < 0.05
    assert scores["overbooked"] < 0.5
    assert load(tmp_path / "paper.safetensors").scores == scores
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".csv", ".png", ".safetensors"]


@pytest.mark.parametrize("name", ["paper", "general", "rolling"])
def test_numpy_serves_what_torch_trained(name):
    weights, rng = shipped(name), np.random.default_rng(0)
    view = Game(rolling_list(rng, 8, 10, 14, "paper"), weights.rules, rng).observe()
    view = view._replace(active=rng.random(view.active.shape) < 0.7)
    networks = Networks.of(weights.tensors)
    features, category, active = (torch.tensor(np.ascontiguousarray(field)) for field in view)
    with torch.no_grad():
        chances = networks.actor(features.flatten(0, 1), category.flatten()).exp().numpy()
        values = networks.critic.values(features, active).numpy()

    assert weights.agents.probabilities(view).reshape(-1, 3) == pytest.approx(chances, abs=1e-4)
    assert weights.agents.values(view) == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("name", ["paper", "general", "rolling"])
def test_a_resumed_run_ends_with_the_same_weights(tmp_path, name):
    whole = Trainer(short(name, 3), seed=1)
    next(steps := whole.run())
    save_checkpoint(whole, tmp_path / "checkpoint")
    list(steps)

    resumed = Trainer(short(name, 3), seed=1)
    resume(resumed, tmp_path / "checkpoint")

    assert len(list(resumed.run())) == 2
    for key, tensor in whole.networks.tensors().items():
        assert (resumed.networks.tensors()[key] == tensor).all(), key
    with pytest.raises(InputError, match="differs in: seed"):
        resume(Trainer(short(name, 3), seed=2), tmp_path / "checkpoint")


def test_the_critic_sees_the_other_players_and_the_actors_do_not_share_a_head():
    torch.manual_seed(0)
    networks = Networks.of(shipped("paper").tensors)
    features = torch.rand(1, 3, shipped("paper").agents.features).repeat(3, 1, 1)
    features[1, 1] = features[2, 2] = 0
    with torch.no_grad():
        first_agent = networks.critic(features, torch.tensor([[True, True, False]] * 3))[:, 0]
        first_agent = first_agent.tolist()
        by_category = networks.actor(features[0, :1].repeat(2, 1), torch.tensor([0, 11]))

    assert first_agent[1] != pytest.approx(first_agent[0], abs=1e-4)
    assert first_agent[2] == pytest.approx(first_agent[0], abs=1e-6)
    assert not torch.allclose(by_category[0], by_category[1])


class OneStep:
    """Two games with a reward of 1, of which the first terminates and the second is truncated."""

    def __init__(self):
        self.active = np.array([[True, False]] * 2)

    def observe(self):
        return View(np.ones((2, 2, 1), np.float32), np.zeros((2, 2), int), self.active)

    def step(self, actions):
        self.active = np.zeros((2, 2), bool)
        return Outcome(np.ones((2, 2)), np.array([True, False]), np.array([False, True]))


def test_only_a_truncated_game_is_valued_beyond_its_end():
    networks = Networks(features=1, actions=2, categories=1, hidden=4)
    torch.nn.init.zeros_(networks.critic.value.weight)
    networks.critic.return_mean += 10

    rollout = collect(OneStep(), networks, Hyperparameters(discount=0.5), np.random.default_rng(0))

    assert rollout.returns[rollout.active].tolist() == [1, 1 + 0.5 * 10]


def test_rescaling_the_critic_leaves_its_values_alone():
    critic = Networks(features=2, actions=2, categories=1, hidden=4).critic
    seen = torch.rand(3, 2, 2), torch.ones(3, 2, dtype=torch.bool)
    before = critic.values(*seen)
    critic.track(torch.tensor([40.0, 90.0]))
    assert critic.return_mean > 1
    assert torch.allclose(critic.values(*seen), before, atol=1e-4)


def tune(capsys, directory, *arguments):
    assert main(["tune", "--dir", str(directory), *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_tuning_to_new_targets_halves_the_distance_and_is_promoted(tmp_path, capsys):
    # The shipped agents meet any targets, and would leave nothing to learn.
    Library(tmp_path).promote(untrained := Trainer(recipe_named("paper"), seed=0).weights())

    report = tune(capsys, tmp_path, "--targets", 2, 2, 2, 3, 3, 0, 0, "--iterations", 25)["paper"]

    assert report["after"]["distance"] < report["before"]["distance"] / 2
    assert Library(tmp_path).get("paper").settings["tuned_from"] == untrained.label


def test_targets_that_are_met_already_are_still_recorded(tmp_path, capsys):
    tune(capsys, tmp_path, "--targets", 1, 1, 1, 2, 2, 2, 3, "--iterations", 3)
    assert Library(tmp_path).get("paper").settings["target"] == [1, 1, 1, 2, 2, 2, 3]


def test_tuning_that_does_no_better_is_not_promoted(tmp_path, capsys, monkeypatch):
    weights = Trainer.weights

    def spoilt(trainer):
        torch.nn.init.normal_(trainer.networks.actor.common_head.weight)
        return weights(trainer)

    monkeypatch.setattr(Trainer, "weights", spoilt)
    report = tune(capsys, tmp_path, "--targets", 2, 2, 2, 2, 2, 1, 1, "--iterations", 1)["paper"]
    assert (report["promoted"], report["in_force"]) == (False, shipped("paper").label)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--iterations", "0"], "iterations must be at least 1"),
        (["train", "--seed", "-1"], "seed"),
        (["train", "--resume"], "no unfinished run"),
        (["train", "general", "--window", "3"], "do not apply"),
        (["train", "--targets", "0", "0"], "targets must"),
        (["tune"], "say what to tune to"),
        (["tune", "--edits", "missing.json"], "No such file"),
        (["tune", "--edits", "none.json"], "no edits"),
        (["tune", "--edits", "bad.json"], "proposed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "none.json").write_text('{"edits": []}')
    (tmp_path / "bad.json").write_text('{"edits": [{"on": "2027-01-04", "category": 1}]}')
    assert main(arguments) == 2
    assert cause in capsys.readouterr().err
