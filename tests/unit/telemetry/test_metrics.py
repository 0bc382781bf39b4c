import datetime as dt
import math
import socket
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from prometheus_client import REGISTRY, CollectorRegistry

from slotwise.domain.decision import Draft
from slotwise.gateway.app import create_app
from slotwise.gateway.core import Gateway
from slotwise.hosting.wiring import wire
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.events import EventSettled, ReplanRequested
from slotwise.messages.inputs import DraftProposed
from slotwise.runtime import telemetry, trail
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.handlers import Emit
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Unavailable
from tests.support.metrics import scrape
from tests.support.server import (
    START,
    block,
    case,
    day,
    event,
    new_list,
    override,
    until,
)


@pytest.fixture(scope="module")
def gateway():
    with closing(Embedded(None, wire())) as runtime:
        runtime.start()
        clock = dt.datetime.fromisoformat(START)
        yield Gateway(runtime, admin_token="token", secret_key="key", manual_clock=clock)


@pytest.fixture(scope="module")
def http(gateway):
    headers = {"Authorization": "Bearer token"}
    with TestClient(create_app(gateway), headers=headers, raise_server_exceptions=False) as client:
        yield client


def comes_to(ward, expected):
    """An event's result can be read a moment before it is counted."""
    until(lambda: expected.items() <= scrape(ward).items())


def total(name, **labels):
    return REGISTRY.get_sample_value(f"slotwise_{name}", labels)


def test_a_new_list_has_every_counter_at_zero_and_no_made_up_wait(http):
    values = scrape(new_list(http))
    assert values["offers_total guard"] == values["postponements_total"] == 0
    assert values["cases severe waiting"] == 0
    assert math.isnan(values["average_wait_days severe"])
    assert math.isnan(values["max_days_since_listing other"])


def test_the_reports_headlines_cover_four_weeks_and_follow_a_correction(http):
    ward = new_list(http)
    assert math.isnan(scrape(ward)["report_time_used_ratio"])
    ward.given(block(2, minutes=240), case("a", minutes=60, booked_block="b2"))
    ward.tick(3)
    comes_to(ward, {"report_time_used_ratio": 0.25, "report_assumed": 1, "report_no_shows": 0})
    ward.given(event("case.missed", case_id="a", reason="did_not_attend"))
    comes_to(ward, {"report_time_used_ratio": 0, "report_assumed": 0, "report_no_shows": 1})
    ward.tick(30)
    comes_to(ward, {"report_no_shows": 0})


def test_waits_count_from_listing_and_lateness_from_the_due_date(http):
    ward = new_list(http)
    ward.given(
        block(2, cases=2),
        case("overdue", 3, listed=day(-40)),
        case("due-today", 3, listed=day(-30)),
        case("routine", listed=day(-5)),
    )
    comes_to(
        ward,
        {
            "mean_days_since_listing severe": 35,
            "max_days_since_listing severe": 40,
            "max_days_since_listing other": 5,
            "cases_past_due severe": 1,
            "cases_placed_late severe": 2,
            "cases_past_due other": 0,
            "cases severe offered": 2,
            "cases other waiting": 1,
        },
    )


def test_use_of_theatres_is_a_share_of_the_limits_in_each_unit(http):
    ward = new_list(http)
    ward.given(
        block(2, cases=4, target=2),
        block(3, minutes=200),
        block(99, cases=50),
        case("a", booked_block="b2"),
        case("b", minutes=120, booked_block="b3"),
    )
    comes_to(ward, {"theatre_use_ratio cases": 0.25, "theatre_use_ratio minutes": 0.6})


def test_each_offer_ends_in_one_way_and_a_repeated_answer_is_not_counted(http):
    ward = new_list(http, offer_hours=1)
    ward.given(block(5, cases=4), *(case(name) for name in "abcd"))
    decline = ward.answer("b", "declined")
    ward.accept("a")
    ward.post(decline, decline)
    ward.given(event("case.withdrawn", case_id="c"))
    ward.tick(0, "10:00")
    outcomes = ("accepted", "declined", "expired", "taken_back")
    comes_to(ward, {f"offers_closed_total {outcome}": 1 for outcome in outcomes})


def test_only_a_move_to_a_later_date_is_a_postponement(http):
    ward = new_list(http)
    ward.given(block(2), block(3), block(4), case("a", booked_block="b3"))
    for block_id in ("b2", "b4"):
        ward.given(override("a", block_id))
    ward.given(event("block.cancelled", block_id="b4"))
    comes_to(ward, {"postponements_total": 1, "bookings_released_total": 1})


def test_the_guards_changes_are_those_of_the_decision_records(http):
    ward = new_list(http, planner="mappo")
    decisions = []

    def record(handled):
        if handled.message.list_id == ward.id:
            decisions.extend(e.data for e in handled.emitted if e.data.TYPE == "offer.made")

    trail.watchers.append(record)
    try:
        # Room by the day's total, which is all that an agent sees, but in blocks too short to use.
        ward.given(
            *(block(2, f"short-{n}", minutes=100) for n in range(6)),
            block(6, minutes=600),
            *(case(f"c{n}", 3, minutes=60) for n in range(10)),
        )
        until(lambda: len(decisions) == 10)
    finally:
        trail.watchers.remove(record)
    moved = [each for each in decisions if each.decision.choice.decided_by == "guard"]
    bids = [(each.offer.place.date, each.decision.choice.bid) for each in moved]
    assert moved
    expected = {
        "offers_total guard": len(moved),
        "offers_total agent": 10 - len(moved),
        "guard_shift_days_total": sum(abs((date - bid).days) for date, bid in bids if bid),
    }
    comes_to(ward, expected)


def test_a_shadow_planner_is_reported_beside_the_live_one_and_no_label_names_a_case(http):
    ward = new_list(http)
    ward.given(block(2), block(9), case("first-case"), case("urgent-case", 3))
    assert not [name for name in scrape(ward) if name.startswith("shadow")]
    http.patch(ward.path, json={"shadow_planner": "mappo"})
    until(lambda: "shadow_cases" in scrape(ward), 300)
    values = scrape(ward)
    waits = [values[f"shadow_urgent_wait_days {who}"] for who in ("fifo live", "mappo shadow")]
    assert (waits, values["shadow_failing"]) == ([9, 2], 0)
    assert not [name for name in values if "-case" in name]


def test_a_list_that_is_no_longer_owned_leaves_no_series(gateway, http):
    kept, lost = new_list(http), new_list(http)
    owned = [kept.id, lost.id]
    registry = CollectorRegistry()
    registry.register(telemetry.ListGauges(horizons(gateway.backend), lambda: owned))

    def lists():
        return {sample.labels["list"] for each in registry.collect() for sample in each.samples}

    assert lists() == {kept.id, lost.id}
    owned.remove(lost.id)
    assert lists() == {kept.id}


def test_metrics_are_still_served_while_the_store_is_away(gateway, http, monkeypatch):
    def away(*_):
        raise Unavailable("the store is away")

    monkeypatch.setattr(gateway.backend, "lists", away)
    text = http.get("/metrics").text
    assert "slotwise_kl_divergence_bits" not in text
    assert "slotwise_events_total" in text


def test_under_a_steady_stream_each_plans_latency_starts_at_its_own_oldest_event(http, monkeypatch):
    start = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)
    settled = EventSettled(event_id="e", event_type="case.listed", status="applied")
    draft = DraftProposed(number=1, run="r", part=0, is_last=True, draft=Draft())
    request = ReplanRequested(number=1)

    def handle(now, stamped, data, *emitted):
        clock = type("Clock", (), {"time": staticmethod(lambda: start.timestamp() + now)})
        monkeypatch.setattr(telemetry.activity, "time", clock)
        time = start + dt.timedelta(seconds=stamped)
        message = Message(list_id="stream", data=data, id="m", source="/test", time=time)
        emits = [Emit(Topic.EVENTS, each) for each in emitted]
        trail.announce([trail.Handled("consent", message, emits)])
        return total("event_latency_seconds_sum", stage="planned")

    before = handle(1, 0, settled, settled, request)
    handle(3, 2, settled, settled)
    handle(4, 3, settled, settled)
    # Every draft carries the time of the stream's first event.
    assert handle(5, 0, draft, request) - before == pytest.approx(5)
    assert handle(9, 0, draft) - before == pytest.approx(5 + 7)


def test_requests_are_counted_by_class_and_probes_are_not(gateway, http, monkeypatch):
    def counts():
        return [total("http_requests_total", status=f"{digit}xx") for digit in (2, 4, 5)]

    before = counts()
    http.get("/healthz")
    http.get("/v1/me")
    http.get("/v1/lists/none/schedule")
    monkeypatch.setattr(gateway, "horizon", None)
    assert http.get("/v1/lists/none/schedule").status_code == 500
    assert [now - then for now, then in zip(counts(), before, strict=True)] == [1, 1, 1]


def test_notices_that_cannot_be_delivered_are_reported_for_their_list(http):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ward, url = new_list(http), f"http://127.0.0.1:{closed.getsockname()[1]}/"
        http.put(f"{ward.path}/destinations/sms", json={"url": url}).raise_for_status()
        assert "notices_failing" not in scrape(ward)
        ward.given(block(2), case("a"))
        comes_to(ward, {"notices_failing": 1})
        http.delete(f"{ward.path}/destinations/sms").raise_for_status()


def test_metrics_can_be_kept_from_whoever_comes_through_a_proxy(gateway, http, monkeypatch):
    proxied = {"X-Forwarded-For": "192.0.2.1"}
    assert http.get("/metrics", headers=proxied).status_code == 200
    monkeypatch.setenv("SLOTWISE_METRICS_VIA_PROXY", "false")
    guarded = TestClient(create_app(gateway))
    assert guarded.get("/metrics", headers=proxied).status_code == 404
    assert guarded.get("/metrics").status_code == 200
