"""Procedures, pre-op statuses, beds and equipment, as hospitals' files write them."""

import datetime as dt

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotwise.domain.records import Resource
from slotwise.domain.resources import Calendar, deciding_parts
from slotwise.formats.exports.spreadsheets import to_csv
from tests.unit.formats.test_reader import read, seeded, sound

RESOURCES = "Resource,Quantity\nWard,9\nICU,2\nHDU beds,2\nDa Vinci robot,1\nC-arm,1\nnurse,4\n"
PROCEDURES = (
    "Code,Procedure,Duration,Bed,Nights,Equipment\n"
    "M61,Prostatectomy,3:00,Ward,2,da vinci robot\n"
    'H33,Resection,4 h,"ICU 1 night, ward 4 nights",,\n'
)


def files(**cells):
    row = {"case_id": "a", "urgency": "1"} | {k.replace("_", " "): v for k, v in cells.items()}
    cases = to_csv([*row], [[*row.values()]])
    return {"cases": cases, "resources": RESOURCES, "procedures": PROCEDURES}


@pytest.mark.parametrize(
    ("cells", "needs"),
    [
        ({"Bed": "ward", "Length_of_stay": "3"}, "Ward:3d"),
        ({"Bed": "ITU", "Nights": "2 nights"}, "ICU:2d"),
        ({"Bed": "HDU", "LOS": "1.5"}, "HDU-beds:2d"),
        ({"Bed": "Ward", "Nights": "0"}, "Ward:1d"),
        ({"Bed": "ICU 1 night then ward", "LOS": "5"}, "ICU:1d Ward:4d+1"),
        ({"Bed": "icu:1d ward:4d+1"}, "ICU:1d Ward:4d+1"),
        ({"Bed": "Day case", "LOS": "1"}, ""),
        ({"Nights": "2"}, "Ward:2d"),
        ({"Equipment": "DA VINCI ROBOT, c arm and 2 nurses"}, "Da-Vinci-robot C-arm nurse nurse"),
        ({"Equipment": "Nurse x2 / C-Arm"}, "nurse nurse C-arm"),
        ({"needs": "ward:3d nurse", "Equipment": "nurse; c-arm"}, "nurse C-arm Ward:3d"),
        ({"Procedure": "M61", "Bed": "ICU", "Nights": "1"}, "Da-Vinci-robot ICU:1d"),
        ({"Procedure": "prostatectomy", "Bed": "Day case"}, "Da-Vinci-robot"),
        ({"Procedure": "M61", "Equipment": "None"}, "Ward:2d"),
        ({"Procedure": "M61", "Bed": "none", "Equipment": "none"}, "none"),
        ({"Procedure": "M61", "needs": "None"}, "none"),
        ({"Procedure": "H33", "Nights": "7"}, "ICU:1d Ward:6d+1"),
        # These say only what is usual, so the case follows the catalogue.
        ({"Procedure": "H33", "Bed": "ICU", "Equipment": ""}, ""),
        ({"Procedure": "M61", "Bed": "Ward", "Nights": "2"}, ""),
    ],
)
def test_beds_and_equipment_become_needs(cells, needs):
    assert " ".join(map(str, sound(**files(**cells)).cases[0].needs)) == needs


@pytest.mark.parametrize(
    ("cells", "column", "cause"),
    [
        ({"Equipment": "C-arm, Holmium laser"}, "Equipment", "'Holmium laser' is unknown"),
        ({"Equipment": "nurse 2"}, "Equipment", "'2' is unknown"),
        ({"needs": "wrd:3d"}, "needs", "'wrd' is unknown"),
        ({"needs": "nurse ward:3"}, "needs", "'ward:3' is not a need"),
        ({"needs": "ward:3d+"}, "needs", "'ward:3d+' is not a need"),
        ({"Bed": "PICU"}, "Bed", "'PICU' is unknown"),
        ({"Bed": "ICU then ward", "LOS": "5"}, "Bed", "how long each bed"),
        ({"Bed": "Day case", "Nights": "1"}, "Bed", "needs no bed"),
        ({"Bed": "Ward", "LOS": "2-3"}, "LOS", "'2-3' is not a number"),
        ({"Bed": "Ward", "LOS (hours)": "23"}, "LOS (hours)", "days or nights"),
        ({"Pre-op_status": "Seen"}, "Pre-op status", "'Seen' is not a pre-op status"),
        ({"Short_notice": "Ring first"}, "Short notice", "yes or no"),
    ],
)
def test_a_doubtful_cell_is_named_and_its_column_can_be_left_out(cells, column, cause):
    [fault] = read(**files(**cells)).faults
    assert (fault.file, fault.row, fault.column) == ("cases", 2, column)
    assert cause in fault.cause
    field = fault.cause.split("--column ")[1].split("=")[0]
    sound({"cases": {"columns": {field: ""}}}, **files(**cells))


def test_pre_op_statuses_say_who_is_ready():
    said = ["Fit", "PASSED", "", "Seen", "Pending", "Not fit", "Awaiting assessment", "Expired"]
    rows = [[f"c{n}", 1, status] for n, status in enumerate(said)]
    cases = to_csv(["case_id", "urgency", "Pre-op status"], rows)
    result = sound({"ready_labels": {"seen": True}}, cases=cases)
    assert [case.ready for case in result.cases] == [True] * 4 + [False] * 4
    assert "row 4, column Pre-op status: it is empty for 1 case" in str(result.notes[0])


def test_ready_for_surgery_is_a_date_or_a_status():
    [dated] = sound(**files(Ready_for_surgery="2027-02-01")).cases
    [refused] = sound(**files(Ready_for_surgery="No")).cases
    assert (dated.earliest, dated.ready) == (dt.date(2027, 2, 1), True)
    assert (refused.earliest, refused.ready) == (None, False)


def test_a_list_without_resources_reads_as_it_did_before_them():
    cells = {"Bed": "12", "Kit": "Tray 4", "Operation": "x" * 200, "Procedure_name": "Hip"}
    result = sound(cases=files(**cells)["cases"])
    assert result.cases[0].needs == ()
    assert "the list has no resources" in result.notes[0].cause


def test_a_procedure_that_is_not_in_the_catalogue_is_noted():
    [note] = sound(**files(Procedure="M16")).notes
    assert (note.row, note.column) == (2, "Procedure")
    assert "'M16' is not in the catalogue" in note.cause


def test_a_plan_knows_only_which_cases_share_a_patient():
    cases = sound(cases="case_id,urgency,MRN\na,1,H77\nb,1,H78\nc,1,H77\n").cases
    assert [case.patient for case in cases] == ["patient-0", None, "patient-0"]


@pytest.mark.parametrize("block", ["", "mon"])
def test_a_booking_past_midnight_is_given_by_its_own_date(block):
    blocks = "block_id,date,start,minutes\nmon,2027-01-04,23:00,240\ntue,2027-01-05,23:00,240\n"
    cases = f"case_id,urgency,booked_date,booked_start,booked_block\na,1,2027-01-05,00:30,{block}\n"
    assert sound(cases=cases, blocks=blocks).cases[0].booked_block == "mon"


_DAYS = [dt.date(2027, 1, day) for day in range(1, 12)]
_ENDS = st.none() | st.sampled_from(_DAYS[1:-1])


@seeded
@given(st.lists(st.tuples(st.integers(1, 3), _ENDS, _ENDS), min_size=1, max_size=6))
def test_the_latest_row_decides_and_each_date_is_sent_once(rows):
    def covers(record, date):
        return (record.first or date) <= date <= (record.last or date)

    records, calendar = [], Calendar(resource="ward")
    for capacity, *ends in rows:
        dates = dict(zip(("from", "to"), sorted(ends) if all(ends) else ends, strict=True))
        records.append(Resource(resource="ward", capacity=capacity, **dates))
        calendar = calendar.with_record(records[-1])
    parts = [part for _, part in deciding_parts(records)]
    for date in _DAYS:
        latest = [record.capacity for record in records if covers(record, date)][-1:]
        assert [part.capacity for part in parts if covers(part, date)] == latest
        assert calendar.capacity(date) == sum(latest)
    assert all(calendar.has(part, since=_DAYS[0]) for part in parts)
