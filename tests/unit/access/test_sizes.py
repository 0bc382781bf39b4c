"""Sizes are checked before contents, and only so many faults are collected."""

import json

import pytest

from slotwise.messages.envelope import Undecodable, decode

ADMIN = {"Authorization": "Bearer admin-token"}
CASE = {"case_id": "a", "urgency": 1}
TOO_LARGE = {
    "entries": (CASE | {"unavailable": [0] * 400_000}, "more than 25,000 values"),
    "unknown keys": (dict.fromkeys(map(str, range(60_000)), 0), "more than 25,000 values"),
    "nesting": (CASE | {"due": json.loads("[" * 100 + "]" * 100)}, "more than 32 deep"),
}


def listed(data):
    return {"id": "1", "type": "case.listed", "data": data}


def test_every_kind_of_excess_is_refused_by_its_size_alone(start_gateway):
    api = start_gateway()
    assert api.put("/v1/lists/ward", json={}, headers=ADMIN).is_success
    for data, cause in TOO_LARGE.values():
        for answer in (
            api.post("/v1/lists/ward/events", json=[listed(data)], headers=ADMIN),
            api.patch("/v1/lists/ward", json=data, headers=ADMIN),
            api.post("/v1/tokens", json=data, headers=ADMIN),
        ):
            (fault,) = answer.json()["errors"]
            assert answer.status_code == 422
            assert cause in fault["cause"]

    def refusal(batch):
        return api.post("/v1/lists/ward/events", json=batch, headers=ADMIN).json()

    assert "more than 500,000 values" in refusal([[0] * 600_000])["detail"]
    many = refusal([listed(CASE | {"unavailable": [0] * 400})] * 1000)
    assert len(many["errors"]) == 100
    assert "at least 99 more" in many["detail"]
    assert len(json.dumps(refusal([listed(CASE | {"k" * 1_000_000: 0})]))) < 1000


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_message_from_kafka_has_the_same_limits(kind):
    data, cause = TOO_LARGE[kind]
    event = listed(data) | {"specversion": "1.0", "source": "/pas", "subject": "ward"}
    with pytest.raises(Undecodable, match=cause):
        decode(json.dumps(event).encode())
