"""Random events of every kind: whatever state a case is in, its explanations agree with it."""

import random
from collections import Counter

import pytest

from slotwise.explaining import questions
from slotwise.explaining.briefs import PLACEHOLDER, prose
from slotwise.explaining.check import check
from slotwise.explaining.files import read_file
from slotwise.explaining.history import describe
from slotwise.explaining.levels import LEVELS
from slotwise.messages.envelope import Topic
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.ward import LIST, Ward

STEPS = 120


def check_case(ward, entry):
    facts = ward.facts(entry.case_id)
    assert (facts.status, facts.date) == (entry.status, entry.place and entry.place.date)
    if entry.offer or (entry.booking and not entry.booking.override):
        assert facts.reasoning
        assert all(each.last < facts.date for each in facts.reasoning.why_not_earlier)
    if entry.offer and entry.booking:
        assert (facts.direction == "earlier") == (facts.date < entry.booking.place.date)

    scripts = [level.script(facts) for level in LEVELS.values()]
    for script in (
        *scripts,
        questions.about_case(facts, "why did the agent not bid for tomorrow?"),
    ):
        assert not PLACEHOLDER.search(script.text)
        assert "None" not in script.text
        required = prose(each for each in script.statements if each.required)
        assert check(script.brief(), required).fault is None, required
    assert "None" not in describe(read_file(ward.runtime, LIST, entry.case_id)[0].moments[-1])


@pytest.mark.parametrize("seed", SEEDS[: max(1, len(SEEDS) // 3)])
@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_every_state_that_a_case_gets_into_is_explained(planner, seed):
    hospital = RandomHospital(random.Random(f"{planner} {seed}"), planner)
    seen, last = Counter(), {}
    with Ward(start=START) as ward:
        ward.given(hospital.settings())
        for _ in range(STEPS):
            with ward.gateway.horizon(LIST) as horizon:
                event = hospital.event(horizon)
            ward.given(event)
            entries = ward.entries()
            for case_id, entry in entries.items():
                if entry != last.get(case_id):
                    check_case(ward, entry)
                    seen[entry.status] += 1
            last = entries
        assert ward.runtime.fetch(Topic.DEAD_LETTERS, 0, 1) == []
        assert {key[5:] for key in ward.records() if key.startswith("open/")} == set(last)
    assert {"waiting", "offered", "booked"} <= set(seen)
