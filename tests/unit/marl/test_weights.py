import sys
from dataclasses import replace

import numpy as np
import pytest

from slotwise.cli.main import main
from slotwise.domain.errors import InputError
from slotwise.marl.library import Library
from slotwise.marl.weights import FORMAT, load, shipped, write_tensors


def variant(nudge, **tensors):
    general = shipped("general")
    bias = {"actor.category_bias": general.tensors["actor.category_bias"] + np.float32(nudge)}
    return replace(general, tensors={**general.tensors, **bias, **tensors})


def test_weights_keep_their_record(tmp_path):
    weights = shipped("paper")
    weights.save(tmp_path / "copy")
    copy = load(tmp_path / "copy")
    assert (copy.label, copy.seed, copy.scores) == (weights.label, weights.seed, weights.scores)
    assert copy.settings["training"]["iterations"] > 0


def cut_short(path):
    variant(0).save(path)
    path.write_bytes(path.read_bytes()[:-100])


DAMAGE = {
    "damaged": cut_short,
    "not written by": lambda path: path.write_text("weights"),
    "has format 2": lambda path: write_tensors(path, {}, {"format": FORMAT + 1}),
    "not finite": lambda path: variant(np.nan).save(path),
    "not a whole set": lambda path: variant(
        0, **{"actor.second.weight": np.zeros((3, 3), np.float32)}
    ).save(path),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, cause):
    DAMAGE[cause](tmp_path / "bad")
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "bad")


@pytest.mark.parametrize("damage", [*DAMAGE.values(), lambda path: shipped("paper").save(path)])
def test_a_bad_file_leaves_the_last_good_weights_in_force(tmp_path, caplog, damage):
    serving = Library(tmp_path)
    path = Library(tmp_path).promote(variant(1))
    serving.get("general")
    damage(path)
    assert [serving.get("general").label for _ in range(2)] == [variant(1).label] * 2
    assert len(caplog.records) == 1


def test_a_running_service_follows_promotions_and_their_undoing(tmp_path):
    serving, operator = Library(tmp_path), Library(tmp_path)
    seen = [serving.get("general").label]
    for nudge in (1, 2):
        operator.promote(variant(nudge))
        seen.append(serving.get("general").label)
    for _ in range(2):
        assert main(["tune", "--undo", "general", "--dir", str(tmp_path)]) == 0
        seen.append(serving.get("general").label)

    assert seen == [variant(nudge).label for nudge in (0, 1, 2, 1, 0)]
    with pytest.raises(InputError, match="nothing to undo"):
        operator.go_back("general")


@pytest.mark.parametrize("command", [["train"], ["tune", "--targets", "6", "6"]])
def test_without_torch_training_says_how_to_get_it(monkeypatch, capsys, command):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main(command) == 2
    assert "slotwise[train]" in capsys.readouterr().err
