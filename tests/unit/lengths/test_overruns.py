"""The limit on a block's chance of overrunning, and the commands that take a history."""

import csv
import io
from collections import defaultdict
from statistics import NormalDist, fmean

import pytest

from slotwise import api
from slotwise.cli.main import main
from slotwise.domain.estimates import Length
from slotwise.domain.overruns import Finish
from slotwise.domain.rulebook.shapes import rulebook_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.settings import ListSettings
from slotwise.lab.theatre_log import simulate_log
from slotwise.planning.lengths.learning import learn
from tests.support.ward import day

TURNOVER = 15


@pytest.fixture(scope="module")
def log():
    return simulate_log(3, 1200)


@pytest.mark.parametrize("planner", ["fifo", "mappo", "lookahead"])
def test_blocks_filled_to_one_in_five_overrun_about_that_often(log, planner):
    history, later = log[:700], log[700:]
    asked = {"procedure", "surgeon", "minutes"}
    cases = [
        api.Case(case_id=str(n), urgency=1, **each.model_dump(include=asked))
        for n, each in enumerate(later)
    ]
    blocks = [api.Block(block_id=f"b{n}", date=day(1 + n // 5), minutes=480) for n in range(70)]
    plan = api.plan(
        api.make_list(cases, blocks),
        today=day(0),
        planner=planner,
        turnover_minutes=TURNOVER,
        history=history,
        overrun_risk=0.2,
    )
    lists, lengths = defaultdict(list), learn(history)
    for case_id, outcome in plan.outcomes.items():
        if outcome.appointment:
            lists[outcome.appointment.block_id].append(later[int(case_id)])
    assert len(lists) == len(blocks)
    for cases in lists.values():
        total = sum(NormalDist(e.mean, e.sd) + TURNOVER for e in map(lengths.estimate, cases))
        assert 1 - (total - TURNOVER).cdf(480) <= 0.2
    taken = [sum(c.actual_minutes + TURNOVER for c in cases) - TURNOVER for cases in lists.values()]
    assert 0.10 <= fmean(minutes > 480 for minutes in taken) <= 0.25


def test_the_search_leaves_the_urgent_first_and_no_gap_in_a_list():
    cases = [api.Case(case_id=str(n), urgency=1 + 2 * (n > 5), minutes=100) for n in range(9)]
    blocks = [api.Block(block_id=f"b{n}", date=day(n), minutes=400, start="08:00") for n in (1, 2)]
    plan = api.plan(
        api.make_list(cases, blocks), today=day(0), treat_in_turn=False, overrun_risk=0.2
    )
    placed = {key: at for key, outcome in plan.outcomes.items() if (at := outcome.appointment)}
    assert {key for key, at in placed.items() if at.block_id == "b1"} == {"6", "7", "8"}
    assert sorted(f"{at.start:%H:%M}" for at in placed.values())[::2] == ["08:00", "09:40", "11:20"]
    assert "too likely to overrun" in plan.outcomes["5"].reason


def test_a_list_with_a_gap_ends_no_sooner_than_its_last_booked_start_allows():
    hour = Length(60, 10)
    assert Finish([(0, hour), (70, hour)], 10).expected == 130
    late = Finish([(0, hour), (400, hour)], 10)
    assert (late.expected, late.chance_after(460)) == (460, 0.5)
    assert late.chance_after(late.latest(0.2)) == pytest.approx(0.2)


def test_a_list_without_the_setting_never_meets_the_rule():
    def codes(**settings):
        rules = rulebook_of(Schedule(ListSettings(**settings), day(0)))
        return {rule.code for rule in (*rules.quotas.all, *rules.endings.all)}

    assert codes(overrun_risk=0.2) - codes() == {"overrun"}


@pytest.fixture
def run(tmp_path, capsys):
    def run(command, cases, history, *options):
        files = {"cases": cases, "history": "procedure,minutes,actual_minutes\n" + history}
        files["blocks"] = f"block_id,date,start,minutes\nb,{day(1)},08:00,245\n"
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        if command == "plan":
            options = ("--blocks", str(tmp_path / "blocks"), "--today", str(day(0)), *options)
        given = [str(tmp_path / "cases"), "--history", str(tmp_path / "history")]
        status, (out, err) = main([command, *given, *options]), capsys.readouterr()
        return status, [*csv.DictReader(io.StringIO(out))], err

    return run


HIPS = "".join(f"hip,60,{minutes}\n" for minutes in range(90, 151))


def test_estimate_gives_a_row_for_each_case_which_needs_no_urgency(run):
    cases = "case_id,procedure,minutes,Priority\nz,hip,60,?\na,hip,,?\nm,new,,?\n"
    status, rows, err = run("estimate", cases, HIPS + "hip,60,-5\n")
    assert (status, [*rows[0]]) == (0, ["case_id", "minutes", "p10", "p90"])
    assert [row["case_id"] for row in rows] == ["z", "a", "m"]
    for row in rows[:2]:
        assert 85 < int(row["p10"]) < 115 < int(row["minutes"]) < 125 < int(row["p90"]) < 155
    assert "row 63, column actual_minutes" in err
    assert "(1 of 3 cases): m" in err


def test_too_little_history_gets_a_message_and_no_figure(run):
    cases = "case_id,urgency,procedure,minutes\na,routine,hip,60\nb,routine,hip,60\n"
    status, rows, err = run("estimate", cases, "hip,60,120\n" * 3)
    assert (status, rows) == (2, [])
    assert "too little history" in err
    status, rows, err = run("plan", cases, "hip,60,120\n" * 3)
    assert (status, rows[1]["start"]) == (0, "09:00")
    assert "keep their own minutes" in err


def test_plan_uses_learnt_lengths_also_for_a_case_with_none_unless_it_says_not_to(run):
    cases = "case_id,urgency,procedure,minutes,lengths\n"
    cases += "a,routine,hip,,\nb,routine,hip,60,\nc,routine,hip,60,\n"
    _, rows, err = run("plan", cases, HIPS)
    assert [row["status"] for row in rows] == ["placed", "placed", "unplaced"]
    assert "no minutes" not in err
    _, rows, _ = run("plan", cases, HIPS, "--overrun-risk", "0.2")
    assert [row["status"] for row in rows] == ["placed", "unplaced", "unplaced"]
    _, rows, _ = run("plan", cases.replace("60,\n", "60,given\n"), HIPS)
    assert [row["status"] for row in rows] == ["placed"] * 3


def test_a_case_that_is_too_risky_even_alone_is_pointed_out(run):
    cases = "case_id,urgency,procedure,minutes\na,routine,hip,115\n"
    _, (row,), err = run("plan", cases, HIPS, "--overrun-risk", "0.1")
    assert (row["status"], "only an override" in err) == ("unplaced", True)
