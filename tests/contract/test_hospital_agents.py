"""The hospital's agents on a served list."""

from dataclasses import replace

import numpy as np

from slotwise.hosting.weights import promote
from slotwise.marl.hospital.own_list import CaseMix
from slotwise.marl.weights import shipped
from tests.support.server import block, case, day, until

SHIPPED, BIAS = shipped("hospital"), "critic.value.bias"


def backlog(server):
    ward = server.new_list(planner="mappo")
    ward.given(
        *(block(offset, minutes=480) for offset in range(1, 29, 4)),
        *(case(f"c{n}", minutes=90, listed=day(-n)) for n in range(1, 25)),
    )
    return ward


def engineers_view(ward, case_id):
    def told():
        answer = ward.get(f"/cases/{case_id}/explanation", audience="engineer")
        return answer["facts"]["trace"] and answer

    return until(told)


def test_promoted_weights_plan_that_list_alone_and_the_trace_tells_of_bids(server):
    own = replace(SHIPPED, tensors={**SHIPPED.tensors, BIAS: SHIPPED.tensors[BIAS] + np.float32(1)})
    promoted, other = backlog(server), backlog(server)
    promote(server.url, promoted.id, server.token, own, replaces=None)
    for ward, weights in ((promoted, own), (other, SHIPPED)):
        ward.given(case("urgent", 3, minutes=30))
        told = engineers_view(ward, "urgent")
        assert told["facts"]["weights"] == weights.label
        assert told["facts"]["trace"][-1]["beliefs"]["severe"] == 1
        assert 'intention was "bid"' in told["text"]


def test_a_list_gives_its_case_mix_once_it_has_a_history(server, ward):
    (team,) = CaseMix.model_validate(backlog(server).get("/case-mix")).teams
    assert (set(team.lengths), team.urgent, len(team.week)) == ({90}, 0, 2)
    answer = ward.http.get(f"{ward.path}/case-mix")
    assert (answer.status_code, "20 cases listed" in answer.json()["detail"]) == (409, True)
