import datetime as dt

import pytest

from slotwise import api
from slotwise.domain.doubts import Doubts
from slotwise.formats.tables.doubting import doubts_about
from tests.unit.formats.test_reader import sound, workbook

TODAY = dt.date(2027, 1, 4)
BLOCKS = "date,room,start,minutes,surgeon,specialty\n2027-01-05,Theatre 1,08:00,240,Hip team,T&O\n"
HEADINGS = "case_id,urgency,minutes,surgeon,specialty,listed\n"


def doubts(mapping=None, **files):
    return [str(doubt) for doubt in doubts_about(sound(mapping, **files), TODAY)]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("b,soon,60,Hip taem,,", "column surgeon: no coming block is for surgeon 'Hip taem'"),
        ("b,soon,60,,Eyes,", "column specialty: no coming block is for specialty 'Eyes'"),
        ("b,soon,,,,", "column minutes: it has no minutes"),
        ("b,soon,600,,,", "column minutes: it is longer than any of its blocks"),
        ("b,soon,60,,,2027-12-01", "column listed: the listing date is in the future"),
        ("b,soon,60,,,2016-12-01", "column listed: the listing date is ten years ago"),
        ("A7,soon,60,,,", "column case_id: the id differs from 'a007'"),
        ("b,1,60,,,", "column urgency: 3 is taken as the most urgent"),
    ],
)
def test_a_row_that_cannot_be_planned_or_is_probably_wrong_is_warned_of(row, words):
    cases = f"{HEADINGS}a007,soon,60,HIP  TEAM.,t & o,2026-12-01\n"
    assert doubts(cases=cases, blocks=BLOCKS) == []
    assert f"cases, row 3, {words}" in "\n".join(doubts(cases=cases + row, blocks=BLOCKS))


def test_theatre_time_that_no_case_is_for_is_warned_of_once_for_each_name():
    blocks = BLOCKS + "2027-01-06,1,08:00,240,Knee team,\n2027-01-07,1,08:00,240,Knee team,\n"
    days = "surgeon,date,minutes\nHand team,2027-01-05,0\nhipteam,2027-01-05,0\n"
    first, second = doubts(cases=f"{HEADINGS}a,soon,60,Hip team,,", blocks=blocks, surgeons=days)
    assert first.endswith("row 3, column surgeon: no case is for surgeon 'Knee team' (also row 4)")
    assert "'Hand team', so this limits nobody" in second


@pytest.mark.parametrize(
    ("start", "end", "minutes", "warned"),
    [
        ("8:30", "5:00", 510, True),
        ("08:30", "05:00", 510, True),
        ("13:30", "5:00", 210, True),
        ("8:30", "5:00 am", 1230, True),
        ("20:00", "8:00", 720, False),
        ("22:00", "2:00", 240, False),
        ("8:00", "8:00", 1440, False),
    ],
)
def test_an_end_with_no_pm_does_not_make_a_block_run_all_night(start, end, minutes, warned):
    blocks = f"date,start,end\n2027-01-05,{start},{end}\n"
    assert (sound(blocks=blocks).blocks[0].minutes, bool(doubts(blocks=blocks))) == (
        minutes,
        warned,
    )


def test_a_hidden_row_is_read_and_mentioned():
    def hide(sheet):
        sheet.row_dimensions[3].hidden = True

    book = workbook(("Cases", [["case_id", "urgency"], ["a", "soon"], ["b", "soon"]]), edit=hide)
    assert len(sound(cases=book).cases) == 2
    assert "row 3: hidden" in doubts(cases=book)[0]


@pytest.mark.parametrize(
    "line",
    [
        ",Total: 1 patient,,",
        "Total patients,1,,",
        "TOTAL (n=1),,,90",
        ",,Total,90",
        "Hip team total,,,90",
        "1 patient waiting,,,",
        ",,,90",
    ],
)
def test_a_totals_line_is_skipped_but_a_total_hip_is_not(line):
    cases = f"procedure,case_id,urgency,minutes\nTotal hip replacement,1,2,90\n{line}\n"
    assert [case.case_id for case in sound(cases=cases).cases] == ["1"]


def test_a_case_that_was_removed_and_listed_again_is_waiting():
    result = sound(cases="case_id,urgency,Status\na,soon,Removed\na,urgent,Active\nb,,Treated\n")
    assert ([case.urgency for case in result.cases], [*result.closed]) == ([3], ["b"])


def test_a_programs_own_records_are_doubted_too():
    block = api.Block(block_id="b", date=TODAY + dt.timedelta(days=1), minutes=240)
    made = api.make_list([api.Case(case_id="a", urgency=1)], [block])
    assert api.plan(made, today=TODAY, planner="fifo").notes[0].startswith("case a: it has no min")


def test_an_id_is_no_longer_doubted_once_its_twin_has_gone():
    seen = Doubts()
    for ids, twins in ((["7", "07", "007"], ["007", "07"]), (["7"], []), (["7", "07"], ["07"])):
        seen.see(TODAY, {}, ids)
        assert seen.twins_of("7") == twins
