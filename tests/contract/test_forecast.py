import html
import io
import json

import openpyxl
import pytest

from slotwise.cli.main import main
from tests.support.server import block, case, day, event, until


def growing(server):
    """Fourteen are referred a week, and eight treated."""
    waiting_list = server.new_list()
    waiting_list.given(
        *(block(1 + 7 * n, cases=8, surgeon="<b>Hip team") for n in range(5)),
        *(case(f"c{n}", listed=day(-1 - n // 2), surgeon="<b>Hip team") for n in range(80)),
    )
    return waiting_list


@pytest.fixture(scope="module")
def waiting_list(server):
    return growing(server)


def finished(waiting_list, **query):
    def ask():
        response = waiting_list.http.get(f"{waiting_list.path}/forecast", params=query)
        if response.status_code == 202:
            assert 0 <= response.json()["progress"] <= 1
            return None
        return [response]

    return until(ask, 200)[0]


def test_it_gives_every_seventh_date_with_ranges_and_changes_nothing(waiting_list):
    before = waiting_list.cases()
    found = finished(waiting_list, until=day(63)).json()
    assert [week["date"] for week in found["weeks"]] == [day(7 * n) for n in range(10)]
    assert found["weeks"][0]["waiting"] == {"p10": 80, "p50": 80, "p90": 80}
    last = found["weeks"][-1]
    assert last["waiting"]["p10"] < 80 + 9 * 6 < last["waiting"]["p90"]
    assert last["overdue"] == {"p10": 0, "p50": 0, "p90": 0}
    assert list(last["over_weeks"]) == ["18", "52", "65"]
    assert found["extra_minutes_per_week"] > 0
    assert [each["surgeon"] for each in found["target"]["extra"]] == ["<b>Hip team"]
    assert waiting_list.cases() == before


def test_the_command_and_the_console_show_the_same_forecast(
    server, waiting_list, capsys, monkeypatch
):
    found = finished(waiting_list, until=day(63)).json()
    monkeypatch.setenv("SLOTWISE_ADMIN_TOKEN", server.token)
    options = ["--list", waiting_list.id, "--url", server.url, "--until", day(63), "--json"]
    assert main(["forecast", *options]) == 0
    assert json.loads(capsys.readouterr().out) == found

    path, query = f"/console/lists/{waiting_list.id}/forecast", {"until": day(63), "blocks": ""}
    page = until(lambda: "Week by week" in (t := server.http.get(path, params=query).text) and t)
    assert f"<strong>{found['weeks'][-1]['waiting']['p50']}</strong>" in page
    assert "<b>Hip" not in page
    assert "<b>Hip team" in html.unescape(page)
    book = openpyxl.load_workbook(io.BytesIO(server.http.get(f"{path}.xlsx", params=query).content))
    assert book["Forecast"]["E11"].value == found["weeks"][-1]["waiting"]["p50"]


def test_a_change_to_the_list_is_in_the_next_forecast(server):
    waiting_list = growing(server)
    query = {"until": day(14), "referrals": 0}
    assert finished(waiting_list, **query).json()["weeks"][-1]["waiting"]["p90"] < 80
    closed = {"closure_id": "x", "from": day(1), "to": day(14)}
    waiting_list.given(event("closure.set", **closed))
    # Another gateway may still hold one that was begun before the change, and says so.
    found = until(lambda: not (f := finished(waiting_list, **query).json())["outdated"] and f)
    assert found["weeks"][-1]["waiting"] == {"p10": 80, "p50": 80, "p90": 80}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"until": day(-1)}, "must be from today"),
        ({"until": day(800)}, "731 days"),
        ({"until": "soon"}, "until"),
        ({"target": "late:3"}, "must be like overdue:0"),
        ({"add_referrals": "nan"}, "add_referrals"),
        ({"add_blocks": "Knee team:1"}, "no blocks are for a surgeon or specialty 'Knee team'"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(waiting_list, query, cause):
    response = finished(waiting_list, **query)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
