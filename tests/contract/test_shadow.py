"""Shadow mode through the API, the console and the metrics."""

from tests.support.server import block, case, day, event, until


def test_a_shadow_planner_is_compared_books_nothing_and_forgets_an_erased_case(server, ward):
    ward.given(block(2), block(9), case("case-to-erase"), case("urgent", 3, due=day(5)))
    before = ward.cases()
    assert "no shadow_planner" in ward.refusal(event("comparison.requested"))

    assert server.http.patch(ward.path, json={"shadow_planner": "lookahead"}).status_code == 200

    (latest,) = until(lambda: ward.get("/shadow")["days"], 300)
    waits = [latest[side]["measures"]["urgent_wait_days"] for side in ("live", "shadow")]
    assert (waits, latest["differing"]) == ([9, 2], 2)
    assert ward.cases() == before
    console = f"/console/lists/{ward.id}"
    page = server.http.get(f"{console}/planners").text
    assert f'href="{console}/cases/case-to-erase"' in page
    assert "What this cannot show" in page

    ward.given(event("case.erased", case_id="case-to-erase"))
    assert [each["case_id"] for each in ward.get("/shadow")["differences"]] == ["urgent"]
