"""Explanations over HTTP, on whichever runtime the suite runs."""

import datetime as dt
import random
from collections import Counter

import pytest

from tests.support.server import block, case, day, event, override

AUDIENCES = ("patient", "operator", "engineer")


def explain(waiting_list, case_id, audience="operator"):
    return waiting_list.get(f"/cases/{case_id}/explanation", audience=audience)


def ask(waiting_list, path, question):
    return waiting_list.http.post(
        f"{waiting_list.path}{path}/question", json={"question": question}
    )


def in_words(date):
    date = dt.date.fromisoformat(date)
    return f"{date.day} {date:%B %Y}"


def check_all_levels(waiting_list, view, other_ids):
    held = view["offer"] or view["booking"]
    for audience in AUDIENCES:
        explanation = explain(waiting_list, view["case_id"], audience)
        facts, text = explanation["facts"], explanation["text"]
        assert (facts["status"], facts["date"]) == (view["status"], held and held["date"])
        if audience == "patient":
            assert in_words(held["date"]) in text if held else "a date" in text
            assert not any(other in str(explanation) for other in other_ids)
        else:
            assert held["date"] in text if held else "no date" in text
            assert facts["reasoning"] or view["status"] == "review"
        if audience == "operator" and view["status"] == "waiting":
            assert view["reason"] in text


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_every_offer_move_and_unplaced_case_of_a_month_has_all_three_levels(server, planner):
    waiting_list = server.new_list(planner=planner, horizon_days=6)
    rng, seen, last, ever_booked = random.Random(3), Counter(), {}, set()
    waiting_list.given(*(block(offset) for offset in range(1, 37) if offset % 7 not in (5, 6)))
    waiting_list.given(*(case(f"backlog-{number}") for number in range(6)))
    for today in range(30):
        booked = sorted(c for c, view in last.items() if view["booking"])
        news = [event("clock.ticked", now=f"{day(today)}T09:00:00Z")]
        if today % 2:
            news.append(case(f"case-{today:02}", rng.randint(1, 2)))
        if booked and today % 3 == 0:
            news.append(event("case.changed", case_id=booked[-1], urgency=3))
        if booked and today % 7 == 2:
            news.append(event("block.cancelled", block_id=last[booked[-1]]["booking"]["block_id"]))
        if today % 7 == 3:
            news.append(block(today + 2))
        answers = [
            event(
                rng.choices(["offer.accepted", "offer.declined"], [5, 1])[0],
                case_id=c,
                offer_id=view["offer"]["offer_id"],
            )
            for c, view in last.items()
            if view["offer"]
        ]
        waiting_list.post(*answers, *news)

        now = waiting_list.cases()
        for case_id, view in now.items():
            if view != last.get(case_id):
                check_all_levels(waiting_list, view, now)
                seen["move" if view["offer"] and case_id in ever_booked else view["status"]] += 1
        ever_booked |= {case_id for case_id, view in now.items() if view["booking"]}
        last = now
    assert all(seen[kind] for kind in ("offered", "booked", "waiting", "move")), seen


def test_an_offers_reasons_outlive_its_acceptance(server):
    waiting_list = server.new_list()
    waiting_list.given(block(1), block(2), case("first"), case("a"))
    offered = explain(waiting_list, "a")
    waiting_list.accept("a")
    booked = explain(waiting_list, "a")
    assert booked["facts"]["reasoning"] == offered["facts"]["reasoning"]
    assert booked["text"].startswith(f"Case a is booked for {day(2)}")
    assert f"the theatre time is full ({day(1)})" in booked["text"]


def test_why_not_earlier_is_confirmed_by_trying_each_earlier_date(server):
    waiting_list = server.new_list()
    waiting_list.given(
        block(1),
        block(2, specialty="eye"),
        block(3),
        block(4),
        event("surgeon.set", surgeon="s", date=day(4), minutes=0),
        block(5),
        case("first"),
        case("a", specialty="hip", surgeon="s", unavailable=[day(3)]),
    )
    explanation = explain(waiting_list, "a")
    for offset in range(1, 5):
        earlier = override("a", f"b{offset}")
        refusal = waiting_list.refusal(earlier).removeprefix("the booking was refused: ")
        assert f"{refusal} ({day(offset)})" in explanation["text"]

    assert "more room in a full block" in explanation["text"]
    waiting_list.given(block(1, cases=2), override("a", "b1"))


def test_a_lost_booking_is_explained_and_kept_in_the_history(server):
    waiting_list = server.new_list()
    waiting_list.given(block(2), case("2027/1"))
    waiting_list.accept("2027/1")
    waiting_list.given(event("block.cancelled", block_id="b2"))
    text = explain(waiting_list, "2027%2F1", "patient")["text"]
    assert f"{in_words(day(2))} was cancelled because the theatre session was cancelled" in text
    moments = waiting_list.get("/cases/2027%2F1/history")["moments"]
    assert [m["kind"] for m in moments] == ["listed", "offered", "booked", "released", "unplaced"]
    assert (
        moments[3]["text"] == f"The booking for {day(2)} was lost because its block was cancelled."
    )


def test_the_history_tells_a_pin_from_its_removal(server):
    waiting_list = server.new_list()
    waiting_list.given(block(2), case("a", booked_block="b2"))
    waiting_list.given(*(event("case.changed", case_id="a", pinned=pin) for pin in (True, False)))
    texts = [moment["text"] for moment in waiting_list.get("/cases/a/history")["moments"]]
    assert texts[-2:] == ["Changed: the pin (set).", "Changed: the pin (removed)."]


def test_an_agents_trace_is_kept_under_its_draft(server):
    waiting_list = server.new_list(planner="mappo")
    waiting_list.given(block(2), block(3), case("a"))
    first = waiting_list.get("/cases/a/trace")
    assert set(first["steps"][0]) == {"date", "beliefs", "desire", "intention"}
    waiting_list.decline("a")
    assert waiting_list.get("/cases/a/trace")["draft_id"] != first["draft_id"]
    assert waiting_list.get("/cases/a/trace", draft_id=first["draft_id"]) == first


def test_a_coordinator_can_ask_about_a_draft_and_about_its_cases(server):
    waiting_list = server.new_list(approval="manual")
    assert ask(waiting_list, "/draft", "Why?").json()["text"] == "No draft waits for approval."
    waiting_list.given(block(1), block(2), case("c-1"), case("c-2", due=day(1)))
    answer = ask(waiting_list, "/draft", "Is anyone overdue?").json()
    assert "past due for 1 case (c-2)" in answer["text"]
    assert answer["facts"]["first_dates"] == ["c-1", "c-2"]
    for path in ("/draft", "/cases/c-2"):
        text = ask(waiting_list, path, "Why is c-2 not earlier?").json()["text"]
        assert f"the theatre time is full ({day(1)})" in text


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_each_kind_of_question_is_answered_from_the_schedule(server, planner):
    waiting_list = server.new_list(planner=planner, horizon_days=7)
    waiting_list.given(*(block(offset) for offset in range(2, 60, 7)))
    waiting_list.given(case("first"), case("second"), case("a", due=day(10)), case("last"))

    def answer(question, kind, audience="operator"):
        url = f"{waiting_list.path}/cases/last/question?audience={audience}"
        body = waiting_list.http.post(url, json={"question": question}).json()
        assert (body["kind"], body["understood_by"]) == (kind, "rules")
        return body

    likely = answer("When is she likely to be done?", "when")["facts"]["likely"]
    assert likely["earliest"] <= day(23) <= likely["latest"]
    assert set(answer("Who is ahead of her?", "position")["facts"]["ahead"]) == {
        "first",
        "second",
        "a",
    }
    told = answer("how many b4 me", "position", "patient")
    assert "3 patients ahead of you" in told["text"]
    assert "second" not in str(told)
    assert f"On {day(3)}, there is no theatre block" in answer("y not thurs", "why_not")["text"]
    tried = answer("what would bring it forward", "sooner")["facts"]["tried"]
    assert any(each["change"] == "extra_block" and each["helps"] for each in tried)
    assert "chance of missing that is low" in answer("will she breach", "risk")["text"]
    assert answer("How many times have we moved him?", "history")["facts"]["counts"]["later"] == 0
    assert "clinical team" in answer("should she stop her warfarin", "unknown")["text"]


def test_bad_requests_are_refused_with_their_cause(server):
    waiting_list = server.new_list()
    waiting_list.given(case("a"), case("erased"), event("case.erased", case_id="erased"))

    def status(path):
        return server.http.get(f"{waiting_list.path}{path}").status_code

    assert status("/cases/a/explanation?audience=press") == 422
    assert status("/cases/erased/explanation") == status("/cases/erased/history") == 404
    assert status("/cases/a/narrative") == status("/draft/narrative") == 404
    assert status("/cases/a/trace") == status("x/cases/a/explanation") == 404
    for question in (" ", "why " * 200, 7):
        assert ask(waiting_list, "/cases/a", question).status_code == 422
