"""Reading a theatre's log."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slotwise.formats.exports.spreadsheets import to_xlsx
from slotwise.formats.history import read_log
from slotwise.formats.tables.faults import TableError
from slotwise.formats.tables.table import Source
from slotwise.messages.mappings import Mapping


def read(text, **mapping):
    return read_log(
        Source("log", text.encode() if isinstance(text, str) else text), Mapping(**mapping)
    )


def minutes(log):
    return [each.actual_minutes for each in log.cases]


@pytest.mark.parametrize(
    ("wheels_in", "wheels_out", "expected"),
    [
        ("08:05", "09:17", 72),
        ("0805", "917", 72),
        ("11:30 pm", "1:00 AM", 90),
        ("22:00", "24:00", 120),
        ("08:05:41", "09:17:02", 72),
        ("1/25/22 23:10", "1/26/22 2:15", 185),
        ("25.01.2022 23:10", "02:15", 185),
        ("2022-01-25 23:10", "2022-01-26", 50),
        ("2027-03-28T00:30:00+00:00", "2027-03-28T03:30:00+01:00", 120),
        ("44586.875", "44587.0625", 270),
    ],
)
def test_the_time_in_the_room_is_from_wheels_in_to_wheels_out(wheels_in, wheels_out, expected):
    row = f"hip;{wheels_in};1:00;1:01;{wheels_out}"
    text = f"Operation;Wheels In;Start Time;End Time;Wheels Out\n{row}"
    assert minutes(read(text)) == [expected]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.datetimes(dt.datetime(2020, 1, 1), dt.datetime(2030, 1, 1)), st.integers(1, 960))  # noqa: DTZ001
def test_a_length_is_the_same_however_its_times_are_written(began, length):
    ended = began + dt.timedelta(minutes=length)
    for form in ("%H:%M", "%I:%M %p", "%Y-%m-%d %H:%M:%S", "%d %b %Y %H:%M"):
        assert minutes(read(f"In room,Out of room\n{began:{form}},{ended:{form}}")) == [length]


def test_a_workbook_has_times_of_its_own():
    rows = [["hip", dt.date(2027, 1, 5), dt.time(23, 30), dt.time(1, 0)]]
    (only,) = read(
        to_xlsx("Log", ["Procedure", "Date", "Into theatre", "Out of theatre"], rows)
    ).cases
    assert (only.date, only.actual_minutes) == (dt.date(2027, 1, 5), 90)


def test_rows_that_cannot_be_believed_are_listed_and_left_out():
    good = ["hip,90,100,,"] * 6
    bad = {
        "hip,90,-45,,": "'-45' is not a duration",
        "hip,90,0,,": "cannot have taken 0 minutes",
        "hip,90,9999,,": "cannot have taken 9,999 minutes",
        "hip,90,1000,,": "took 1000 minutes, where 90 were planned",
        "hip,,2,,": "took 2 minutes, where 100 is usual",
        "hip,90,,10:00,09:00": "cannot have taken -60 minutes",
        "hip,90,,10:00,": "no actual length",
        "hip,90,,10:00,late": "'late' is not a time",
    }
    log = read("\n".join(["procedure,minutes,actual_minutes,wheels in,wheels out", *bad, *good]))
    assert minutes(log) == [100] * 6
    assert [fault.row for fault in log.left_out] == [*range(2, 10)]
    for fault, cause in zip(log.left_out, bad.values(), strict=True):
        assert cause in fault.cause


def test_any_number_of_bad_rows_leaves_the_good_ones():
    log = read("procedure,actual_minutes\n" + "hip,-1\n" * 1200 + "hip,60\n")
    assert (len(log.left_out), minutes(log)) == (1200, [60])


def test_a_vague_column_serves_only_for_want_of_a_better_and_that_is_said():
    log = read("Procedure,Duration (hours)\nhip,1.5")
    assert minutes(log) == [90]
    assert "taken as the actual time" in log.table.notes[0].cause
    (only,) = read("Procedure,Duration,Wheels in,Wheels out\nhip,50,08:00,09:00").cases
    assert (only.minutes, only.actual_minutes) == (None, 60)


def test_a_log_with_no_lengths_or_ambiguous_dates_is_refused_until_a_mapping_says():
    text = "Procedure,Took,Date\nhip,90,03/04/2027"
    with pytest.raises(TableError, match=r"history\.actual_minutes=HEADING"):
        read(text)
    history = {"columns": {"actual_minutes": "Took"}}
    with pytest.raises(TableError, match="date order"):
        read(text, history=history)
    assert read(text, history=history, date_order="mdy").cases[0].date == dt.date(2027, 3, 4)


def test_an_operation_has_the_same_key_in_any_file_and_twins_have_two():
    head = "date,actual_minutes\n"
    first = dict(read(head + "2027-01-04,60\n2027-01-05,60\n2027-01-05,60").keyed())
    second = dict(read(head + "2027-01-05,60\n2027-01-05,60\n2027-01-06,60").keyed())
    assert (len(first), len(first | second)) == (3, 4)
