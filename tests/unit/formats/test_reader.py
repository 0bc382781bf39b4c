import datetime as dt
import io
import zipfile

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from slotwise.formats.exports.spreadsheets import to_csv, to_xlsx
from slotwise.formats.tables.reader import read_tables
from slotwise.formats.tables.sheets import MAX_FILE_BYTES
from slotwise.formats.tables.table import Source
from slotwise.messages.mappings import Mapping

seeded = settings(derandomize=True, max_examples=25, deadline=None, database=None)
BLOCKS = "block_id,date,room,start,minutes\nam,2027-01-05,1,08:00,240\npm,2027-01-05,1,13:00,240\n"


def read(mapping=None, **files):
    sources = {
        kind: Source(kind, data.encode() if isinstance(data, str) else data)
        for kind, data in files.items()
    }
    return read_tables(sources, Mapping.model_validate(mapping or {}))


def sound(mapping=None, **files):
    result = read(mapping, **files)
    assert result.faults == []
    return result


def one_column(heading, *cells):
    rest = "" if heading.lower() in ("urgency", "priority", "category") else "urgency"
    rows = [[f"c{n}", cell, rest and 1] for n, cell in enumerate(cells)]
    return to_csv(["case_id", heading, rest], rows)


def workbook(*sheets, edit=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book.worksheets[0])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_separator_and_encoding_is_read_under_a_title(separator, encoding):
    lines = [
        "Waiting list, March",
        "",
        "Case No.~ URGENCY ~Consultant",
        "007~3~Müller",
        "~~",
        "Total~1",
    ]
    data = "\r\n".join(lines).replace("~", separator).encode(encoding)
    (case,) = sound(cases=data).cases
    assert (case.case_id, case.urgency, case.surgeon) == ("007", 3, "Müller")


def test_empty_rows_at_the_end_are_not_read_but_a_row_after_a_gap_is(monkeypatch):
    def format_far_down(sheet):
        sheet["A9"], sheet["B9"] = "b", "soon"
        sheet["A5000"].number_format = "0.0"

    rows = [["case_id", "urgency"], ["a", "routine"]]
    files = [workbook(("Cases", rows), edit=format_far_down)]
    files.append("case_id;urgency\na;routine\n;\n\nb;soon" + "\r\n;" * 5000)
    monkeypatch.setattr("slotwise.formats.tables.sheets.MAX_LINES", 100)
    monkeypatch.setattr("slotwise.formats.tables.workbooks.MAX_LINES", 100)
    for file in files:
        assert [case.case_id for case in sound(cases=file).cases] == ["a", "b"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rows_keep_their_numbers_past_empty_ones_and_empty_lines_within_a_cell(end):
    lines = ["", "case_id,urgency,notes", ",,", 'a,routine,"x', "", ",", 'y"', " ", ", ,", "b,?"]
    (fault,) = read(cases=end.join(lines)).faults
    assert (fault.row, fault.column) == (7, "urgency")


@pytest.mark.parametrize("name", ["Иванов", "Łódź", "手术室"])
def test_utf_8_is_never_taken_for_another_encoding(name):
    cases = sound(cases=one_column("surgeon", name, name)).cases
    assert {case.surgeon for case in cases} == {name}


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_one_bad_byte_never_garbles_the_other_names(mark):
    data = mark + one_column("surgeon", "Müller", "X").encode().replace(b"X", b"\xff")
    (named,) = read({"encoding": "utf-8"}, cases=data).faults
    assert (named.row, named.ask, "is not utf-8" in named.cause) == (3, "encoding", True)
    (unnamed,) = read(cases=data).faults
    assert (unnamed.row, unnamed.column, "encoding" in unnamed.cause) == (2, "surgeon", True)


@pytest.mark.parametrize(
    ("saved", "named"),
    [("utf-8-sig", "utf-8"), ("utf-16-be", "utf-16-be"), ("utf-16", "utf-16"), ("cp850", "cp850")],
)
def test_a_named_encoding_is_the_one_that_is_used(saved, named):
    data = '"case_id",urgency,surgeon\na,1,Müller\n'.encode(saved)
    assert sound({"encoding": named}, cases=data).cases[0].surgeon == "Müller"


@pytest.mark.parametrize("name", ["é", "JOÃO", "Åström", "D’Souza", "Œ", "Ñúñez", "Weiß"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_one_accent_in_a_short_file_is_read_right(name, encoding):
    assert sound(cases=one_column("surgeon", name).encode(encoding)).cases[0].surgeon == name


def test_the_mapping_names_any_other_encoding():
    data = one_column("surgeon", "Łódź").encode("cp1250")
    assert sound({"encoding": "cp1250"}, cases=data).cases[0].surgeon == "Łódź"


@pytest.mark.parametrize(
    "text",
    [
        *("2027-01-25", "25/01/2027", "1/25/27", "25.1.2027", "2027/1/25", "20270125", "46412"),
        *("25-Jan-27", "Monday, January 25, 2027", "25th January 2027", "25. Januar 2027"),
        *("25JAN2027", "2027-01-25T23:30:00+01:00", "1/25/2027 1:00 PM"),
    ],
)
def test_a_date_is_read_in_any_usual_form(text):
    assert sound(cases=one_column("due", text)).cases[0].due == dt.date(2027, 1, 25)


@pytest.mark.parametrize(
    "cells",
    [["03/04/2027", "05/05/2027"], ["13/04/2027", "04/13/2027"], ["27-01-05", "27-01-20"]],
)
def test_an_open_order_of_day_and_month_is_asked_for_once(cells):
    (fault,) = read(cases=one_column("due", *cells)).faults
    assert (fault.row, fault.column, fault.ask) == (2, "due", "date_order")


def test_one_clear_date_or_the_mapping_settles_the_order():
    assert sound(cases=one_column("due", "03/04/2027", "13/04/2027")).cases[0].due.month == 4
    assert (
        sound({"date_order": "mdy"}, cases=one_column("due", "03/04/2027")).cases[0].due.month == 3
    )


@pytest.mark.parametrize(
    ("label", "urgency"),
    [("P1a", 3), ("P2", 3), ("p3", 2), ("P4", 1), ("Cat 1", 3), ("Category 3", 1), ("Routine", 1),
     ("Semi-urgent", 2), ("Non-urgent", 1), ("Cat 2 - Semi-urgent", 2), ("P3 (<3 months)", 2)],
)  # fmt: skip
def test_labels_map_to_urgency(label, urgency):
    assert sound(cases=one_column("Priority", label)).cases[0].urgency == urgency


@pytest.mark.parametrize("heading", ["Priority", "Category"])
def test_a_bare_number_under_priority_is_never_guessed(heading):
    (fault,) = read(cases=one_column(heading, "1", "2")).faults
    assert fault.ask == "urgency_scale"
    cases = sound({"urgency_scale": "1-highest"}, cases=one_column(heading, "1", "3")).cases
    assert [case.urgency for case in cases] == [3, 1]


def test_an_urgency_column_that_says_one_is_highest_is_not_taken_for_ours():
    (fault,) = read(cases="case_id,Urgency (1 = highest)\na,1\n").faults
    assert fault.ask == "urgency_scale"


@pytest.mark.parametrize(
    ("heading", "text", "minutes"),
    [("minutes", "90.0", 90), ("Duration", "1:30", 90), ("Duration", "1h30", 90),
     ("Duration (hrs)", "1,5", 90), ("Booked Time (min)", "90 min", 90),
     ("minutes", "1,200", 1200)],
)  # fmt: skip
def test_a_duration_is_read_with_its_unit(heading, text, minutes):
    assert sound(cases=one_column(heading, text)).cases[0].minutes == minutes


@pytest.mark.parametrize(
    "text",
    [
        "2027-01-14/2027-01-16 2027-02-01",
        "14/01/2027 - 16/01/2027; 01/02/2027",
        "14.1.2027-16.1.2027, 1.2.2027",
        "Jan 14, 2027 to Jan 16, 2027, Feb 1, 2027",
    ],
)
def test_unavailable_ranges_are_read_as_people_write_them(text):
    case = sound(cases=one_column("unavailable", text)).cases[0]
    assert case.model_dump()["unavailable"] == ("2027-01-14/2027-01-16", "2027-02-01")


@pytest.mark.parametrize(
    ("heading", "text"),
    [("minutes", "1.000"), ("minutes", "1.5"), ("minutes", "-5"), ("minutes", "#N/A"),
     ("minutes", "5000"), ("due", "2027-02-30"), ("due", "Jan 27"), ("urgency", "4"),
     ("urgency", "P4 (urgent)"), ("pinned", "maybe"), ("preferred", "1"),
     ("preferred", "month end"), ("after", "1.2E+11"), ("booked_start", "8:75")],
)  # fmt: skip
def test_a_doubtful_cell_is_an_error_at_its_row_and_column(heading, text):
    (fault,) = read(cases=one_column(heading, text)).faults
    assert (fault.row, fault.column) == (2, heading)


def test_all_errors_of_all_files_come_at_once():
    cases = "case_id,urgency,after,booked_block\na,1,,\na,1,,\nb,,,\nc,1,x,nowhere\n"
    cases += "d,1,e,\ne,1,d,\nf,1,a,\ng,1,a,\n"
    faults = read(cases=cases, blocks=BLOCKS + "x,2027-01-06,1,,\n").faults
    assert [(f.file, f.row, f.column) for f in faults] == [
        ("cases", 3, "case_id"),
        ("cases", 4, "urgency"),
        ("cases", 5, "booked_block"),
        ("cases", 5, "after"),
        ("cases", 6, "after"),
        ("cases", 7, "after"),
        ("cases", 9, "after"),
        ("blocks", 4, "minutes"),
    ]


@pytest.mark.parametrize(
    "data",
    ['case_id,urgency,note\na,1,"open\nb,2,x\n', "case_id,urgency,surgeon\na,1,Smith, J\n",
     "case_id,urgency,Deadline,Due date\na,1,,\n", "", "a,1\nb,2\n"],
)  # fmt: skip
def test_a_broken_table_never_loses_rows_silently(data):
    assert read(cases=data).faults


def test_a_file_of_headings_alone_is_an_empty_list():
    assert sound(cases="case_id,urgency\n").cases == []


def test_a_misspelt_heading_is_pointed_out():
    (note,) = sound(cases=one_column("unavailble", "2027-01-05")).notes
    assert "is it `unavailable`?" in note.cause


def test_a_surgeon_is_one_person_however_each_file_types_the_name():
    surgeons = "surgeon,date,minutes\nO'Neil,2027-01-05,0\n"
    result = sound(cases=one_column("surgeon", "O’NEIL"), surgeons=surgeons)
    assert result.cases[0].surgeon == "O'Neil"


def test_a_booking_by_date_room_and_time_finds_its_block():
    cases = "case_id,urgency,TCI date,Theatre\na,1,2027-01-05 14:00,1\n"
    (case,) = sound(cases=cases, blocks=BLOCKS).cases
    assert (case.booked_block, case.booked_start) == ("pm", dt.time(14))
    (fault,) = read(cases=cases.replace(" 14:00", ""), blocks=BLOCKS).faults
    assert "several blocks" in fault.cause


def test_a_block_may_be_given_by_its_end_and_without_an_id():
    (block,) = sound(blocks="Date,Theatre,From,To\n2027-01-10,A,10 pm,2:00\n").blocks
    assert (block.block_id, block.minutes) == ("A-2027-01-10-2200", 240)


def test_a_workbooks_typed_and_merged_cells_are_read_as_they_are_shown():
    def edit(sheet):
        sheet["A2"].number_format = "00000"
        sheet.merge_cells("E2:E3")

    rows = [
        ["case_id", "urgency", "due", "minutes", "surgeon"],
        [42, 3.0, dt.date(2027, 3, 4), dt.time(1, 30), "s"],
        ["b", 1],
    ]
    first, second = sound(cases=workbook(("List", rows), ("Notes", [["x"]]), edit=edit)).cases
    assert (first.case_id, first.due, first.minutes) == ("00042", dt.date(2027, 3, 4), 90)
    assert second.surgeon == "s"


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (b'<family val="2"', b'<family val="34"'),
        (b'<color theme="1"', b'<color rgb="red"'),
        (b"<fill>", b"<fill/><fill>"),
        (b'xfId="0" builtinId', b'xfId="99" builtinId'),
    ],
)
def test_a_style_that_no_reader_needs_does_not_keep_a_workbook_out(usual, odd):
    rows = [["case_id", "urgency", "due"], ["a", 1, dt.date(2027, 3, 4)]]
    source, file = zipfile.ZipFile(io.BytesIO(workbook(("List", rows)))), io.BytesIO()
    assert usual in source.read("xl/styles.xml")
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(usual, odd, "styles" in name))
    assert sound(cases=file.getvalue()).cases[0].due == dt.date(2027, 3, 4)


def test_a_formula_without_a_saved_result_is_not_an_empty_cell():
    rows = [["case_id", "urgency", "due"], ["a", 1, "=TODAY()+30"]]
    (fault,) = read(cases=workbook(("List", rows))).faults
    assert (fault.row, fault.column) == (2, "due")


def test_two_sheets_that_could_be_the_list_are_asked_about():
    sheets = [(name, [["case_id", "urgency"], [name, 1]]) for name in ("ENT", "Eyes")]
    assert read(cases=workbook(*sheets)).faults[0].ask == "sheet"
    assert sound({"cases": {"sheet": "eyes"}}, cases=workbook(*sheets)).cases[0].case_id == "Eyes"


@pytest.mark.parametrize("part", ["xl/worksheets/sheet1.xml", "xl/styles.xml"])
def test_a_small_workbook_that_unpacks_to_a_huge_one_is_refused(part):
    source, file = zipfile.ZipFile(io.BytesIO(workbook(("List", [["case_id"]])))), io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name in source.namelist():
            filling = b"<c/>" * 3_000_000 if name == part else b""
            archive.writestr(name, source.read(name).replace(b"</", filling + b"</", 1))
    assert "too large" in read(cases=file.getvalue()).faults[0].cause


def test_an_oversized_file_is_refused():
    assert "larger than" in read(cases=bytes(MAX_FILE_BYTES + 1)).faults[0].cause


@seeded
@example("'=")
@example("a;=1")
@example('="007"')
@given(
    st.text("=+-@'\",; aü1\\|", min_size=1, max_size=8)
    .map(lambda t: " ".join(t.split()))
    .filter(bool)
)
def test_any_id_survives_export_and_import_and_is_never_a_formula(case_id):
    grid = (["case_id", "urgency"], [[case_id, 1]])
    book = to_xlsx("Cases", *grid)
    assert openpyxl.load_workbook(io.BytesIO(book)).active["A2"].data_type == "s"
    assert not to_csv(*grid).split("\n")[1].lstrip('"').startswith(("=", "+", "@"))
    for data in (to_csv(*grid), book):
        assert sound(cases=data).cases[0].case_id == case_id


@seeded
@given(st.lists(st.text('0123456789/.-:,T "\n\x00ahé²', max_size=12), min_size=7, max_size=7))
def test_any_row_gives_a_case_or_a_fault(cells):
    headings = "case_id,urgency,due,minutes,unavailable,preferred,booked_start,booked_date\n"
    result = read(cases=headings + ",".join(["a", *cells]))
    assert result.cases or result.faults
