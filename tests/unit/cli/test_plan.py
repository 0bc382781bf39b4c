import csv
import io

import pytest
from icalendar import Calendar

from slotwise.cli.main import main

BLOCKS = "block_id,date,room,start,minutes\nb1,2027-01-04,1,08:00,120\nb2,2027-06-01,1,08:00,60\n"


@pytest.fixture
def plan(tmp_path, capsys):
    def run(cases, *options):
        (tmp_path / "cases.csv").write_text(cases)
        (tmp_path / "blocks.csv").write_text(BLOCKS)
        files = [str(tmp_path / "cases.csv"), "--blocks", str(tmp_path / "blocks.csv")]
        status = main(["plan", *files, "--today", "2027-01-03", "--planner", "fifo", *options])
        out, err = capsys.readouterr()
        return status, list(csv.reader(io.StringIO(out))), err

    return run


def test_every_case_has_a_row_in_input_order_and_planning_runs_to_the_last_block(plan):
    status, rows, _ = plan("case_id,urgency,minutes\nz,1,120\ny,3,60\nx,1,60\n")
    assert status == 0
    assert rows == [
        ["case_id", "status", "date", "block_id", "start", "reason"],
        ["z", "placed", "2027-01-04", "b1", "08:00", ""],
        ["y", "placed", "2027-06-01", "b2", "08:00", "after its due date, 2027-02-02"],
        ["x", "unplaced", "", "", "", "the theatre time is full"],
    ]


def test_nobody_is_planned_into_a_closure(plan, tmp_path):
    (tmp_path / "leave.csv").write_text("Date,Holiday\n4 Jan 2027,Founders' day\n")
    cases = "case_id,urgency,minutes\na,1,60\n"
    _, rows, _ = plan(cases, "--closures", str(tmp_path / "leave.csv"))
    assert rows[1][2] == "2027-06-01"


def test_a_booking_that_breaks_a_rule_is_reported_and_its_case_planned_afresh(plan):
    cases = "case_id,urgency,minutes,booked_block,booked_start\na,1,60,b1,08:00\nb,1,60,b1,08:30\n"
    _, rows, err = plan(cases)
    assert [row[3:5] for row in rows[1:]] == [["b1", "08:00"], ["b1", "09:00"]]
    assert "row 3, case b: the booking in b1 is not kept: it overlaps case a" in err


def test_a_procedure_gives_its_minutes_and_a_reason_names_the_bed(plan, tmp_path):
    (resources := tmp_path / "r.csv").write_text("resource,capacity,to\nward,1,2027-03-01\n")
    (procedures := tmp_path / "p.csv").write_text("procedure,minutes,needs\nHip,60,ward:2d\n")
    files = "--resources", str(resources), "--procedures", str(procedures)
    _, rows, _ = plan("case_id,urgency,procedure\na,1,hip\nb,1,HIP\n", *files)
    assert (rows[1][4], rows[2][5]) == ("08:00", "there is no ward bed on 4 January")
    status, _, err = plan("case_id,urgency,needs\na,1,icu:1d\n", *files)
    assert (status, "row 2, column needs: the resource 'icu' is unknown" in err) == (2, True)


def test_notice_is_given_by_urgency_and_must_fit_the_horizon(plan):
    cases = "case_id,urgency,minutes,Short notice\na,1,60,\nb,1,60,Y\n"
    _, rows, _ = plan(cases, "--notice-days", "routine=21", "--no-treat-in-turn")
    assert [row[3] for row in rows[1:]] == ["b2", "b1"]
    status, _, err = plan(cases, "--notice-days", "2=200")
    assert (status, "notice_days for urgency 2 is 200, longer than" in err) == (2, True)


def test_bad_input_exits_2_with_file_row_column_and_cause(plan):
    status, rows, err = plan("case_id,urgency\na,7\n")
    assert (status, rows) == (2, [])
    assert "cases.csv, row 2, column urgency: '7' must be from 1 to 3" in err


def test_other_columns_are_carried_through_as_text(plan, tmp_path):
    mapping = tmp_path / "site.toml"
    mapping.write_text('[cases.columns]\ncase_id = "Ticket"\n')
    options = ("--keep-columns", "--mapping", str(mapping), "--default", "urgency=P3")
    _, rows, _ = plan("Ticket,Status,minutes\na,=1+1,60\n", *options)
    assert [row[6:] for row in rows] == [["Status (input)", "minutes"], ["'=1+1", "60"]]


def test_a_plan_can_be_a_calendar_but_never_overwrites_its_input(plan, tmp_path):
    cases, out = "case_id,urgency,minutes\na,1,60\n", tmp_path / "plan.ics"
    plan(cases, "--out", str(out), "--timezone", "Europe/Berlin")
    (event,) = Calendar.from_ical(out.read_bytes()).events
    assert event.end.isoformat() == "2027-01-04T09:00:00+01:00"
    assert plan(cases, "--out", str(tmp_path / "cases.csv"))[0] == 2
