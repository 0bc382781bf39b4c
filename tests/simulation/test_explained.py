"""Random events of every kind: whatever state a case is in, its explanations agree with it."""

import random
import re
from collections import Counter

import pytest

from slotwise.domain.values import DAY
from slotwise.explaining.asking import answers
from slotwise.explaining.asking.dates import Span
from slotwise.explaining.asking.kinds import KINDS
from slotwise.explaining.asking.reply import Question, Reply
from slotwise.explaining.briefs import PLACEHOLDER, prose
from slotwise.explaining.check import check
from slotwise.explaining.dossiers import read_dossier
from slotwise.explaining.files import read_file
from slotwise.explaining.history import describe
from slotwise.explaining.levels import LEVELS
from slotwise.messages.envelope import Topic
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.ward import LIST, Ward

STEPS = 120


def check_an_answer(ward, entry, rng):
    dossier = read_dossier(ward.runtime, LIST, entry.case_id)
    today, audience = dossier.facts.today, rng.choice(["operator", "patient"])
    first = today + rng.randrange(-1, 12) * DAY
    spans = rng.choice([[], [Span(first, first)], [Span(first, first + 6 * DAY)]])
    question = Question(rng.choice(KINDS), spans, is_about_agent=True)
    reply = Reply(question, dossier, dossier.file.moments, audience)
    with ward.gateway.horizon(LIST) as horizon:
        before = dict(horizon.entries)
        answers.answer(reply, horizon)
        assert horizon.schedule.entries == before
        secrets = {*before, *horizon.blocks} if audience == "patient" else set()
    assert reply.script.text.startswith(("You asked", "I did not understand"))
    assert secrets.isdisjoint(re.findall(r"[\w-]+", f"{reply.script.text} {reply.shown}"))
    if likely := reply.shown.get("likely"):
        dates = [likely[name] for name in ("earliest", "date", "latest") if likely[name]]
        assert dates == sorted(dates)
        assert entry.place or all(date > str(today) for date in dates)
    return reply.script


def check_case(ward, entry, rng):
    facts = ward.facts(entry.case_id)
    assert (facts.status, facts.date) == (entry.status, entry.place and entry.place.date)
    if entry.offer or (entry.booking and not entry.booking.override):
        assert facts.reasoning
        assert all(each.last < facts.date for each in facts.reasoning.why_not_earlier)
    if entry.offer and entry.booking:
        assert (facts.direction == "earlier") == (facts.date < entry.booking.place.date)

    scripts = [level.script(facts) for level in LEVELS.values()]
    for script in (*scripts, check_an_answer(ward, entry, rng)):
        assert not PLACEHOLDER.search(script.text)
        assert "None" not in script.text
        required = prose(each for each in script.statements if each.required)
        assert check(script.brief(), required).fault is None, required
    assert "None" not in describe(read_file(ward.runtime, LIST, entry.case_id)[0].moments[-1])


@pytest.mark.parametrize("seed", SEEDS[: max(1, len(SEEDS) // 3)])
@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_every_state_that_a_case_gets_into_is_explained(planner, seed):
    hospital = RandomHospital(random.Random(f"{planner} {seed}"), planner)
    seen, last, rng = Counter(), {}, random.Random(seed)
    with Ward(start=START) as ward:
        ward.given(hospital.settings())
        for _ in range(STEPS):
            with ward.gateway.horizon(LIST) as horizon:
                event = hospital.event(horizon)
            ward.given(event)
            entries = ward.entries()
            for case_id, entry in entries.items():
                if entry != last.get(case_id):
                    check_case(ward, entry, rng)
                    seen[entry.status] += 1
            last = entries
        assert ward.runtime.fetch(Topic.DEAD_LETTERS, 0, 1) == []
        assert {key[5:] for key in ward.records() if key.startswith("open/")} == set(last)
    assert {"waiting", "offered", "booked"} <= set(seen)
