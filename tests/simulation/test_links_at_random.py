"""After any events, the link that a case was first given shows its true state, and nobody else."""

import random
import re
from collections import Counter

import pytest
from fastapi.testclient import TestClient

from slotwise.booking.choosing import open_places
from slotwise.domain import rules
from slotwise.explaining.words import long_day
from slotwise.gateway import routes
from slotwise.gateway.app import create_app
from slotwise.gateway.patient_page import finding
from slotwise.gateway.routes import access, patient
from slotwise.messages.hospital import CaseTold
from slotwise.messages.patients import DateChosen
from tests.simulation.random_hospital import SEEDS, START, RandomHospital
from tests.support.invariants import check_schedule
from tests.support.patients import Tab
from tests.support.ward import LIST, Ward

STEPS = 120
# The ids of cases, blocks, surgeons and rooms.
IDS = re.compile(r"\b[cbsr]\d+\b")


def truth(horizon, case_id, serial):
    """What the heading must say, and the dates in boxes."""
    entry, closed = horizon.entries.get(case_id), horizon.closed.get(case_id)
    if (record := entry or closed) is None or record.case.serial != serial:
        return "no longer in use", []
    if entry is None and closed.outcome == "withdrawn":
        return "no longer on our waiting list", []
    if entry is None:
        return "has passed" if closed.is_assumed else "You have had", []
    booked, offer = entry.booked_on, entry.offer
    if offer and offer.accepted:
        return "not confirmed yet", [offer.place.date]
    if offer and booked and offer.place.date >= booked:
        return "May we move", [booked, offer.place.date]
    if offer:
        return "We can offer", [offer.place.date]
    if booked:
        return ("has passed", []) if entry.awaiting else ("is booked", [booked])
    return "talk to you" if entry.review else "on our waiting list|cancelled|not go ahead", []


def check(tab, heading, dates, booked, lost):
    assert re.search(heading, tab.heading)
    assert [box.get_text() for box in tab.soup.select(".day")] == list(map(long_day, dates))
    assert not IDS.search(tab.text)
    assert "None" not in tab.text
    assert booked is None or long_day(booked) in tab.text
    if lost:
        assert re.search(f"{long_day(lost)} (has been cancelled|did not go)|As you asked", tab.text)
    if booked:
        assert "cancelled" not in tab.text


def chosen(horizon, rng):
    """A date that some patient is shown, once every rule has been tried against it."""
    schedule = horizon.schedule
    for case_id in rng.sample(sorted(horizon.entries), len(horizon.entries)):
        if places := open_places(horizon, case_id):
            assert len(places) <= 3
            for place in places:
                assert not rules.check_places(schedule, schedule.ledger, {case_id: place})
            return DateChosen(case_id=case_id, date=rng.choice(places).date)
    return None


@pytest.mark.parametrize("seed", SEEDS[: max(1, len(SEEDS) // 3)])
@pytest.mark.parametrize("planner", ["fifo", "lookahead"])
def test_a_link_always_shows_its_own_cases_true_state(planner, seed, monkeypatch):
    monkeypatch.setattr(routes, "modules", lambda: [access, patient])
    monkeypatch.setenv("SLOTWISE_RATE_LIMIT_PATIENTS", "0")
    rng = random.Random(f"{planner} {seed}")
    hospital, seen, links, last, booked = RandomHospital(rng, planner), Counter(), {}, {}, {}
    # Every case here began under this release.
    monkeypatch.setattr(finding, "read_file", lambda *_: (None, False))
    with Ward(start=START) as ward:
        http = TestClient(create_app(ward.gateway), headers={"User-Agent": "preview"})
        ward.given(hospital.settings())
        for _ in range(STEPS):
            with ward.gateway.horizon(LIST) as horizon:
                event = (rng.random() < 0.1 and chosen(horizon, rng)) or hospital.event(horizon)
            ward.given(event)
            with ward.gateway.horizon(LIST) as live:
                horizon = live.copy()
            check_schedule(horizon.schedule, rng)
            # What the page says of a lost date must outlast the task to tell the patient.
            ward.given(*(CaseTold(case_id=key) for key in sorted(horizon.tasks) if key[-1] < "7"))
            if isinstance(event, DateChosen):
                assert horizon.entries[event.case_id].booked_on == event.date
            for case_id, entry in horizon.entries.items():
                url = finding.url_of(ward.gateway, LIST, entry, "")
                assert links.setdefault((case_id, entry.case.serial), url) == url
            for key, url in links.items():
                entry = horizon.entries.get(key[0])
                entry = entry if entry and entry.case.serial == key[1] else None
                was, booked[key] = booked.get(key), entry and entry.booked_on
                is_lost = entry and not booked[key] and event.TYPE != "event.undone"
                now = (*truth(horizon, *key), booked[key], was if is_lost else None)
                if last.get(key) != (last_seen := (now, entry)):
                    check(Tab(http, http.get(url)), *now)
                    seen[now[0]] += 1
                    seen["lost"] += bool(now[-1])
                last[key] = last_seen
    assert len(+seen) >= 5, seen
    assert seen["lost"]
