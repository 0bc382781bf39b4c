"""Weights that are promoted for one list: who plays them, and the way back."""

import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from slotwise.domain.errors import InputError
from slotwise.domain.list_weights import MAX_FILE_BYTES, VERSIONS_KEPT
from slotwise.hosting.weights import promote, weights_in_force
from slotwise.marl.weights import shipped
from tests.support.access import client, new_token
from tests.support.server import event, until

GENERAL = shipped("general")
BIAS = "critic.value.bias"


def retrained(number, **changes):
    tensors = {**GENERAL.tensors, BIAS: GENERAL.tensors[BIAS] + np.float32(number)}
    return replace(GENERAL, **{"tensors": tensors} | changes)


def with_tensor(name, tensor):
    return replace(GENERAL, tensors={**GENERAL.tensors, name: tensor}).to_bytes()


def upload(ward, file, http=None):
    return (http or ward.http).post(f"{ward.path}/weights", content=file)


def kept(ward):
    answer = ward.get("/weights")
    return answer["in_force"], [each["version"] for each in answer["versions"]]


def test_promoted_weights_are_read_back_with_their_scores_and_can_be_rolled_back(server, ward):
    there, own = (server.url, ward.id, server.token), retrained(1)
    own = replace(own, scores={"urgent_wait": 4.5, "urgent_wait_before": 6.0})
    assert weights_in_force(*there) is None

    assert promote(*there, own, replaces=None) == 1

    assert weights_in_force(*there).to_bytes() == own.to_bytes()
    (version,) = ward.get("/weights")["versions"]
    assert version["label"] == own.label
    assert version["scores"] == [{"name": "urgent_wait", "value": 4.5, "before": 6.0}]
    until(lambda: own.label in json.dumps(ward.get("/audit")))
    assert kept(server.new_list()) == (0, [])
    with pytest.raises(InputError, match="changed by someone else"):
        promote(*there, retrained(2), replaces=None)

    ward.given(event("weights.chosen", version=0))
    assert weights_in_force(*there) is None
    assert "no version 7" in ward.refusal(event("weights.chosen", version=7))


def test_a_few_versions_are_kept_and_always_the_one_that_was_last_replaced(ward):
    for number in (1, 1, *range(2, VERSIONS_KEPT + 1)):
        assert upload(ward, retrained(number).to_bytes()).status_code == 200
    ward.given(event("weights.chosen", version=1))
    upload(ward, retrained(9).to_bytes())
    assert kept(ward) == (6, [6, 5, 4, 3, 1])


def test_the_largest_file_goes_through_the_log_and_a_backup(server, ward):
    padding = "x" * (MAX_FILE_BYTES - len(GENERAL.to_bytes()) - 100)
    file = retrained(1, settings={**GENERAL.settings, "note": padding}).to_bytes()
    assert upload(ward, file).status_code == 200

    backup, copy = server.http.get(f"{ward.path}/backup").content, f"{ward.path}-restored"
    assert server.http.put(f"{copy}/backup", content=backup).status_code == 204

    assert server.http.get(f"{copy}/weights").json()["in_force"] == 1
    assert server.http.get(f"{copy}/weights/1").content == file


def test_a_file_that_cannot_be_played_is_refused_with_its_fault(ward):
    first, later = GENERAL.tensors["actor.first.weight"], {"slotwise": '{"format": 9}'}
    endless = {"rules": {**GENERAL.settings["rules"], "max_steps": 10**9}}
    faults = [
        (b"", "is damaged"),
        (GENERAL.to_bytes()[:-9], "is damaged"),
        (safetensors.numpy.save({"a": first}), "not written by `slotwise train`"),
        (safetensors.numpy.save({"a": first}, later), "format 9"),
        (b"x" * (MAX_FILE_BYTES + 1), "larger than 600,000 bytes"),
        (shipped("grid").to_bytes(), "'grid' weights"),
        (with_tensor("actor.first.weight", first * np.nan), "not finite"),
        (with_tensor("actor.first.weight", first * np.float32(1e37)), "could overflow"),
        (with_tensor("actor.first.weight", first.astype(np.float64)), "must hold float32"),
        (with_tensor("actor.first.weight", first[:, :5].copy()), "has the shape (64, 5)"),
        (with_tensor("actor.first.bias", first[0, :1].copy()), "has the shape (1,)"),
        (with_tensor("more", first), "see more"),
        (retrained(1, settings=endless).to_bytes(), "other rules"),
        (retrained(1, scores={"wait": float("nan")}).to_bytes(), "'wait' must be a finite"),
    ]
    for file, fault in faults:
        answer = upload(ward, file)
        assert answer.status_code in (413, 422), fault
        assert fault in answer.json()["detail"]
    assert kept(ward) == (0, [])


def test_an_admin_promotes_and_a_coordinator_goes_back(server, ward):
    roles = ("integration", "coordinator", "admin")
    system, coordinator, admin = (client(server, new_token(server, r)["token"]) for r in roles)
    file, back = retrained(1).to_bytes(), [event("weights.chosen", version=0)]
    assert [upload(ward, file, each).status_code for each in (coordinator, admin)] == [403, 200]
    forged = [event("weights.promoted", label="general@0", file_base64="")]
    assert admin.post(f"{ward.path}/events", json=forged).status_code == 422
    assert system.post(f"{ward.path}/events", json=back).status_code == 403
    assert coordinator.post(f"{ward.path}/events?wait=true", json=back).status_code == 200
    assert kept(ward) == (0, [1])
