import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from slotwise.cli.main import main
from slotwise.hosting.weights import promote, weights_in_force
from slotwise.marl.hospital.game import HospitalGame
from slotwise.marl.hospital.teams import Team
from slotwise.marl.recipes import hospital
from slotwise.marl.training.checkpoints import resume, save_checkpoint
from slotwise.marl.training.networks import Networks
from slotwise.marl.training.trainer import Trainer
from slotwise.marl.weights import load, shipped
from tests.support.server import ServeProcess, block, case, day

pytestmark = pytest.mark.timeout(1800)
SHIPPED = shipped("hospital")


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    for name, value in (("_GAMES", 16), ("_DAYS", 42), ("_HELD_OUT_GAMES", 12)):
        monkeypatch.setattr(hospital, name, value)


def test_numpy_bids_what_torch_trained():
    call = HospitalGame([Team()] * 4, np.random.default_rng(0)).observe()
    with torch.no_grad():
        bids = Networks.of(SHIPPED.tensors).actor.logits(*map(torch.tensor, call[:2]))[0]
    assert SHIPPED.agents.bids(*call[:2]) == pytest.approx(bids.numpy(), abs=1e-3)


def test_a_seed_gives_the_same_weights_through_lessons_and_a_resumed_run(tmp_path):
    recipe = hospital.recipe()
    recipe = replace(recipe, lessons=2, training=replace(recipe.training, iterations=3))
    whole, resumed = Trainer(recipe, seed=1), Trainer(recipe, seed=1)
    next(steps := whole.run())
    save_checkpoint(whole, tmp_path / "checkpoint")
    list(steps)
    resume(resumed, tmp_path / "checkpoint")
    list(resumed.run())
    assert resumed.weights().label == whole.weights().label


def trained(capsys, folder, *arguments):
    assert main(["train", "--out", str(folder), *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_live_lists_weights_are_replaced_only_by_better_ones(tmp_path, capsys, monkeypatch):
    with ServeProcess(tmp_path / "data") as server:
        monkeypatch.setenv("SLOTWISE_ADMIN_TOKEN", server.token)
        ward = server.new_list()
        ward.given(
            *(block(offset, minutes=480) for offset in range(1, 29, 4)),
            *(case(f"c{n}", 1 + n % 2, minutes=90, listed=day(-n // 2)) for n in range(90)),
        )
        there, options = (
            (server.url, ward.id, server.token),
            ("--list", ward.id, "--url", server.url),
        )

        # Agents that seldom bid have much to learn.
        tensors = {name: tensor * 0.3 for name, tensor in SHIPPED.tensors.items()}
        tensors |= {name: tensor for name, tensor in SHIPPED.tensors.items() if "critic" in name}
        tensors["actor.common_head.bias"] = tensors["actor.common_head.bias"] - 1
        promote(*there, shy := replace(SHIPPED, tensors=tensors), replaces=None)
        report = trained(capsys, tmp_path, *options, "--iterations", 8)
        assert (report["present"], report["promoted"], report["version"]) == (shy.label, True, 2)
        assert report["scores"]["reward"] > report["scores"]["reward_before"]
        assert weights_in_force(*there).label == report["label"]

        monkeypatch.setattr(Trainer, "agents", lambda trainer: shy.agents)
        assert not trained(capsys, tmp_path, *options, "--iterations", 1)["promoted"]
        assert weights_in_force(*there).label == report["label"]


def test_agents_are_fitted_to_files(tmp_path, capsys):
    cases = [f"c{n},{('routine', 'urgent')[n % 9 == 0]},60,{day(-n // 2)}" for n in range(60)]
    (tmp_path / "cases.csv").write_text("\n".join(["case_id,urgency,minutes,listed", *cases]))
    blocks = [f"b{n},{day(n)},240" for n in range(1, 29, 3)]
    (tmp_path / "blocks.csv").write_text("\n".join(["block_id,date,minutes", *blocks]))
    (tmp_path / "settings.json").write_text('{"notice_days": {"1": 14}}')
    files = [
        f"--{name.split('.')[0]}={tmp_path / name}"
        for name in ("cases.csv", "blocks.csv", "settings.json")
    ]

    report = trained(capsys, tmp_path, *files, "--iterations", 1)

    assert report["promoted"] is False
    assert load(tmp_path / "hospital.safetensors").settings["tuned_from"] == SHIPPED.label


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--list hips", "--list and --url go together"),
        ("--cases cases.csv", "--cases and --blocks go together"),
        ("--settings settings.json", "go with --cases"),
        ("paper --cases a --blocks b", "only 'hospital'"),
        ("--cases examples/cases.csv --blocks examples/blocks.csv", "20 cases listed"),
    ],
)
def test_bad_input_is_refused_with_its_cause(capsys, arguments, cause):
    assert main(["train", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
