import math

import pytest

from tests.support.metrics import scrape
from tests.support.server import ServeProcess, block, case, day, event, until


def assert_problem(response, status, cause):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert cause in response.json()["detail"]


def test_a_repeated_event_has_no_second_effect(ward):
    listing = case("a")
    ward.given(listing, event("case.withdrawn", case_id="a"))
    assert [result["status"] for result in ward.post(listing, listing)] == ["duplicate"] * 2
    assert ward.cases() == {}


def test_an_id_used_again_for_other_content_is_rejected(ward):
    ward.given(event("case.listed", id="same", case_id="a", urgency=1))
    assert "other content" in ward.refusal(event("case.listed", id="same", case_id="b", urgency=1))
    assert list(ward.cases()) == ["a"]


def test_the_repeat_of_a_rejected_event_says_that_it_was_rejected(ward):
    withdrawal = event("case.withdrawn", case_id="nobody")
    reason = ward.refusal(withdrawal)
    (repeat,) = ward.post(withdrawal)
    assert repeat["status"] == "duplicate"
    assert reason in repeat["reason"]


def test_a_full_cloud_event_is_the_same_event_as_its_short_form(ward):
    short = case("a")
    ward.given(short | {"specversion": "1.0", "source": "/pas", "traceparent": "00-0"})
    assert ward.post(short)[0]["status"] == "duplicate"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (case("b", urgency=4), "[1].data.urgency"),
        (case("b", urgency=True), "[1].data.urgency"),
        (case("b", minutes=0), "minutes"),
        (case("b", due="2027-02-30"), "due"),
        (case("b", due="9999-12-31"), "year"),
        (case("b", due=20270104), "due"),
        (case("b", unavailable=["2027-02-02/2027-02-01"]), "ends before"),
        (case("b", preferred=[1]), "weekday"),
        (case("b", name="a person"), "name"),
        (case("b\n"), "control"),
        (event("case.changed", case_id="a", urgency=None), "urgency"),
        (event("block.set", block_id="b", date=day(1)), "`minutes`, `cases` or both"),
        (block(1, target=2), "above"),
        (event("clock.ticked", now="2027-01-05T08:00:00"), "offset"),
        (event("list.configured"), "is not one of"),
        (event("draft.proposed"), "is not one of"),
        ({"type": "case.withdrawn", "data": {"case_id": "a"}}, "[1].id"),
        ("text", "must be an object"),
    ],
)
def test_a_malformed_batch_is_refused_whole_with_its_cause(ward, bad, cause):
    good = case("a")
    assert_problem(ward.http.post(f"{ward.path}/events", json=[good, bad]), 422, cause)
    ward.given(good)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 422, "not JSON"),
        (b"\xff", 422, "not JSON"),
        (b"[" * 5000 + b"]" * 5000, 422, "not JSON"),
        (b"{}", 422, "array"),
        (b"[" + b"{}," * 1000 + b"{}]", 422, "at most 1,000"),
        (b" " * 8_000_001, 413, "larger than"),
    ],
    ids=["cut short", "not text", "too deep", "no array", "too many", "too large"],
)
def test_a_body_beyond_the_limits_is_refused(ward, body, status, cause):
    assert_problem(ward.http.post(f"{ward.path}/events", content=body), status, cause)


def test_without_waiting_a_rejection_can_be_looked_up(ward):
    response = ward.http.post(f"{ward.path}/events", json=[event("block.cancelled", block_id="x")])
    assert response.status_code == 202
    (rejection,) = until(lambda: ward.get("/rejections")["rejections"])
    assert rejection["reason"] == "there is no such block"


def test_an_unknown_list_is_not_created_by_an_event(server):
    assert_problem(server.http.post("/v1/lists/absent/events", json=[case("a")]), 404, "absent")
    assert_problem(server.http.get("/v1/lists/absent/schedule"), 404, "absent")


def test_put_replaces_the_settings_and_patch_changes_them(server):
    ward = server.new_list(horizon_days=7, target_days={"3": 14})
    patched = ward.http.patch(ward.path, json={"offer_hours": 6}).json()
    assert (patched["horizon_days"], patched["offer_hours"]) == (7, 6)
    assert patched["target_days"] == {"1": 365, "2": 90, "3": 14}
    assert ward.http.put(ward.path, json={}).json()["horizon_days"] == 28
    assert_problem(ward.http.put(ward.path, json={"timezone": "Mars"}), 422, "timezone")


def test_pages_hold_every_case_once(ward):
    ward.given(*(case(f"c{number}") for number in range(7)))
    page, seen = ward.get("/schedule", limit=3), []
    while True:
        seen += [view["case_id"] for view in page["cases"]]
        if page["next"] is None:
            break
        page = ward.http.get(page["next"]).json()
    assert seen == [f"c{number}" for number in range(7)]


@pytest.mark.parametrize("case_id", ["2027/0042", "50%2F50", "Tübingen ?#1"])
def test_any_id_can_stand_in_a_path(ward, case_id):
    ward.given(case(case_id))
    assert ward.case(case_id)["case_id"] == case_id


def test_an_overloaded_list_gets_a_valid_plan_and_reasons_for_the_rest(ward):
    ward.given(block(3, cases=5), *(case(f"c{number}") for number in range(900)))
    views = ward.cases().values()
    assert sum(view["offer"] is not None for view in views) == 5
    assert all(view["offer"] or view["reason"] for view in views)


def test_the_schedule_and_prometheus_give_the_papers_metrics(server, ward):
    ward.given(block(1, cases=2), block(3, cases=2), case("a", 3), case("b"), case("c"))
    kl = 2 / 3 * math.log2(4 / 3) + 1 / 3 * math.log2(2 / 3)
    expected = {"kl": kl, "v_p": 0.25, "awt_severe": 1, "awt_other": 2}
    assert ward.get("/schedule")["metrics"] == pytest.approx(expected)
    # On Kafka the gauges come from the consent worker that owns the list.
    if isinstance(server, ServeProcess):
        values = scrape(ward)
        assert values["kl_divergence_bits"] == pytest.approx(kl)
        assert values["target_violation_ratio"] == 0.25
        assert (values["average_wait_days severe"], values["average_wait_days other"]) == (1, 2)


def test_only_the_probes_and_metrics_go_without_a_token(server, ward):
    wrong = {"Authorization": "Bearer wrong"}
    assert_problem(server.http.get(f"{ward.path}/schedule", headers=wrong), 401, "token")
    for path in ("/healthz", "/readyz", "/metrics"):
        assert server.http.get(path, headers=wrong).status_code == 200


def test_every_reference_in_the_openapi_document_resolves(server):
    response = server.http.get("/openapi.json")
    schemas = response.json()["components"]["schemas"]
    references = [part.split('"')[0] for part in response.text.split('"$ref":"')[1:]]
    assert "#/components/schemas/CaseListed" in references
    assert {ref.removeprefix("#/components/schemas/") for ref in references} <= set(schemas)
