"""Outcomes, undo, previews and tasks, as a program meets them on either runtime."""

import random

import pytest

from tests.support.access import client, link_to, new_token
from tests.support.integrations import send_notices_to, upload, webhook_receiver
from tests.support.server import block, case, day, event, override, until


def preview(ward, *events):
    response = ward.http.post(f"{ward.path}/events?preview=true", json=list(events))
    assert response.status_code == 200, response.text
    return response.json()


def undo(done):
    return event("event.undone", event_id=done["id"])


def to_tell(ward):
    return {task["case_id"]: task for task in ward.get("/to-tell")["cases"]}


def told(place):
    return place and (place["operation_date"], place["block_id"], place["room"], place["start"])


def morning(offset, **fields):
    return block(offset, **{"start": "08:00", "minutes": 180, "room": "T1"} | fields)


@pytest.fixture
def full(server):
    """Three cases of an hour fill a morning, and there is no other."""
    ward = server.new_list(planner="fifo")
    ward.given(morning(3), *(case(name, minutes=60) for name in "abc"))
    ward.links = {name: link_to(ward, name) for name in "abc"}
    ward.accept(*"abc")
    return ward


def test_an_assumed_completion_is_corrected_and_changed_in_one_batch(ward):
    ward.given(block(1), block(9), case("a", listed=day(-40), booked_block="b1"))
    before = ward.case("a")
    ward.tick(2)
    assert ward.case("a")["assumed"]
    assert "no record yet" in ward.get("/cases/a/explanation", audience="patient")["text"]
    missed = event("case.missed", case_id="a", reason="no_bed")
    ward.given(missed, event("case.changed", case_id="a", minutes=45))
    ward.given(event("case.changed", case_id="a", surgeon="s"))
    after = ward.case("a")
    assert (after["listed"], after["due"]) == (before["listed"], before["due"])
    assert (after["case"]["minutes"], after["case"]["surgeon"]) == (45, "s")
    assert after["offer"]["date"] == day(9)
    (visit,) = ward.get("/outcomes", date=day(1))["cases"]
    assert (visit["outcome"], visit["reason"]) == ("missed", "no_bed")
    kinds = [moment["kind"] for moment in ward.get("/cases/a/history")["moments"]]
    assert kinds[:5] == ["listed", "overridden", "assumed", "reopened", "missed"]


def test_settings_and_imports_are_previewed_too(full):
    before = full.cases()
    answer = full.http.patch(f"{full.path}?preview=true", json={"turnover_minutes": 20}).json()
    assert [(a["case_id"], a["after"] and a["after"]["start"]) for a in answer["affected"]] == [
        ("b", "09:20"),
        ("c", None),
    ]
    cases = "case_id,urgency,minutes\nc,1,90\n"
    report = upload(full, params={"preview": "true"}, cases=cases).json()
    assert [(a["case_id"], a["after"]) for a in report["affected"]] == [("c", None)]
    assert (full.cases(), to_tell(full)) == (before, {})
    assert upload(full, cases=cases).json()["affected"] == report["affected"]
    assert set(to_tell(full)) == {"c"}


def test_a_task_ends_when_the_link_has_shown_the_change(server, full):
    full.given(morning(3, start="13:00", minutes=120), block(5, minutes=60), override("b", "b5"))
    assert {name: told(task["before"])[3] for name, task in to_tell(full).items()} == {
        "a": "08:00",
        "b": "09:00",
        "c": "10:00",
    }
    with client(server) as patient:
        retimed, moved = (patient.get(full.links[name]).text for name in "ab")
    assert "no longer <strong>Thursday 7 January 2027 at 8am" in retimed
    assert "Planned to start at 1pm" in retimed
    assert "Your operation is booked" in moved
    assert "Saturday 9 January" in moved
    full.given(event("call.unanswered", case_id="c"))
    assert {name: task["unanswered_calls"] for name, task in to_tell(full).items()} == {"c": 1}
    full.given(event("case.told", case_id="c"))
    assert to_tell(full) == {}


def test_a_patient_can_answer_again_after_their_answer_is_undone(server, ward):
    ward.given(block(3), case("a"))
    link = link_to(ward, "a")
    with client(server) as patient:
        patient.post(f"{link}/accept")
        (line,) = [m for m in ward.get("/cases/a/history")["moments"] if m["undoable"]]
        ward.given(event("event.undone", event_id=line["event_id"]))
        assert ward.case("a")["status"] == "offered"
        patient.post(f"{link}/accept")
    assert ward.case("a")["status"] == "booked"


def test_a_yes_to_a_move_that_falls_through_has_a_notice_and_shows_on_the_link(server):
    ward = server.new_list(planner="lookahead")
    pair = case("a", booked_block="b9"), case("b", after="a", booked_block="b9")
    ward.given(block(9, cases=2), *pair, block(2, cases=2))
    ward.given(event("case.changed", case_id="a", urgency=3))
    link = link_to(ward, "a")
    ward.accept("a")
    with webhook_receiver() as hospital:
        send_notices_to(ward, hospital.url)
        ward.decline("b")
        until(lambda: hospital.notices)
    ward.http.delete(f"{ward.path}/destinations/hospital")
    assert [(n["type"], n["data"]["case_id"]) for n in hospital.notices] == [
        ("offer.withdrawn", "a")
    ]
    assert (list(to_tell(ward)), to_tell(ward)["a"]["after"]["date"]) == (["a"], day(9))
    with client(server) as patient:
        page = patient.get(link).text
    assert "Your operation is booked" in page
    assert "which you accepted, cannot go ahead" in page
    assert to_tell(ward) == {}


def test_a_place_that_a_click_frees_is_kept_for_two_minutes(ward):
    ward.given(block(3), case("a"), case("b"))

    def click():
        answer = ward.answer("a", "declined")
        ward.http.post(f"{ward.path}/events?wait=true&keep_places=true", json=[answer])
        assert ward.dates("offer") == {}
        return answer

    assert ward.post(undo(click()))[0]["reason"] is None
    assert ward.dates("offer") == {"a": day(3)}
    again = click()
    ward.tick(0, "08:02")
    assert ward.dates("offer") == {"b": day(3)}
    assert "has gone, but the case keeps its turn" in ward.post(undo(again))[0]["reason"]
    assert (ward.dates("offer"), ward.case("a")["declined"]) == ({"b": day(3)}, [])


def test_undoing_needs_the_role_that_the_event_needed(server, ward):
    booking = override("a", "b3")
    ward.given(block(3), case("a"), booking)
    with client(server, new_token(server, "integration")["token"]) as http:
        assert http.post(f"{ward.path}/events", json=[undo(booking)]).status_code == 403


def test_a_form_opened_before_anothers_change_does_not_overwrite_it(full):
    seen = full.case("a")["case"]["revision"]
    full.given(event("case.changed", case_id="a", minutes=50, expected_revision=seen))
    stale = event("case.changed", case_id="a", minutes=40, expected_revision=seen)
    assert "changed by someone else" in full.refusal(stale)
    seen = full.get("/blocks")["blocks"][0]["revision"]
    full.given(morning(3, minutes=200, expected_revision=seen))
    assert "changed by someone else" in full.refusal(morning(3, expected_revision=seen))
    form = {"offer_hours": 9, "expected_revision": full.get("")["revision"]}
    assert [full.http.patch(full.path, json=form).status_code for _ in range(2)] == [200, 409]


def random_event(rng, cases, today):
    name, offset = rng.choice("abcdefgh"), today + rng.randint(1, 3)
    offers = [(c["case_id"], c["offer"]["offer_id"]) for c in cases.values() if c["offer"]]
    answered = dict(zip(("case_id", "offer_id"), rng.choice(offers or [("a", "o")]), strict=True))
    return rng.choice(
        [
            *[event("offer.accepted", **answered)] * 3,
            event("offer.declined", **answered),
            event("case.changed", case_id=name, minutes=rng.choice([30, 90, 150])),
            event("case.withdrawn", case_id=name),
            event("case.missed", case_id=name, reason="no_time"),
            event("case.reinstated", case_id=name),
            event("booking.cancelled", case_id=name, by="hospital"),
            event("block.cancelled", block_id=f"b{offset}"),
            morning(offset, start=rng.choice(["08:00", "09:00"]), room=rng.choice(["T1", "T2"])),
            override(name, f"b{offset}"),
        ]
    )


def test_random_events_lose_nobody_and_each_is_previewed_told_and_can_be_undone(server):
    rng, ward, today = random.Random(4), server.new_list(planner="fifo", outcomes="recorded"), 0
    ward.given(*map(morning, range(1, 5)), *(case(name, minutes=60) for name in "abcdefgh"))
    tasks_seen = undos_seen = 0

    def places(cases, kind):
        return {name: told(each[kind]) for name, each in cases.items() if each[kind]}

    def wait_for_notice(name, *kinds):
        def last():
            about = [n for n in hospital.notices if n["data"]["case_id"] == name]
            return [n["type"] for n in about if "booking" in n["type"]][-1:]

        until(lambda: {*last()} & {*kinds})

    with webhook_receiver() as hospital:
        send_notices_to(ward, hospital.url)
        ward.accept(*"abcde")
        for step in range(45):
            if step == 25:
                ward.tick(today := 2)
            before = ward.cases()
            # A booking that is cancelled before the hospital hears of it is never mentioned.
            for name in places(before, "booking"):
                wait_for_notice(name, "booking.made", "booking.changed")
            change = random_event(rng, before, today)
            foreseen, (result,) = preview(ward, change), ward.post(change)
            after, subject = ward.cases(), change["data"].get("case_id")
            assert foreseen["results"] == [result]
            withdrawn = {subject} if change["type"] == "case.withdrawn" else set()
            assert before.keys() - after.keys() <= withdrawn

            old, new = places(before, "booking"), places(after, "booking")
            moved = {name for name in old if old[name] != new.get(name)}
            named = {a["case_id"]: a for a in foreseen["affected"] if a["held"] == "booking"}
            assert {n: told(a["after"]) for n, a in named.items()} == {n: new.get(n) for n in moved}
            unasked = set() if change["type"] == "offer.accepted" else moved - withdrawn
            assert unasked == to_tell(ward).keys()
            tasks_seen += len(unasked)

            is_new_block = change["type"] == "block.set" and not foreseen["affected"]
            if result["status"] == "applied" and not is_new_block and rng.random() < 0.5:
                (undone,) = ward.post(undo(change))
                assert undone["status"] == "applied"
                if undone["reason"] is None:
                    undos_seen += 1
                    now = ward.cases()
                    assert (places(now, "booking"), to_tell(ward)) == (old, {})
                    if subject in before and before[subject]["status"] != "waiting":
                        assert now[subject] == before[subject]
                unasked = set()
            for name in unasked:
                wait_for_notice(name, f"booking.{'changed' if name in new else 'cancelled'}")
            ward.given(*(event("case.told", case_id=name) for name in to_tell(ward)))
    ward.http.delete(f"{ward.path}/destinations/hospital")
    assert min(tasks_seen, undos_seen) >= 3, "too little happened to prove anything"
