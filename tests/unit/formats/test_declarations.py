"""A field or a kind of record takes its declaration, and nothing else."""

import os
import subprocess
import sys

import pytest

from tests.support.extended import VALUES, changed, new_values, serve_with_new_fields
from tests.support.hospital_messages import order
from tests.support.integrations import export, send_hl7, upload
from tests.support.server import case, event
from tools import field_tables

HEADINGS = "Case No;Urgency;Trial unit;" + ";".join(
    name.replace("_", " ") for name in [*VALUES][1:]
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serve_with_new_fields(tmp_path_factory.mktemp("extended")) as process:
        yield process


def test_a_new_field_is_listed_and_changed_in_json(server):
    ward = server.new_list()
    ward.given(case("a", **VALUES), event("case.changed", case_id="a", trial_grade=3))
    assert new_values(ward, "a") == VALUES | {"trial_grade": 3}


def test_a_new_field_is_read_as_people_write_it(server):
    ward = server.new_list()
    row = "a;1;East 2;0;1,1250;No;n;25/01/2027;None;robot, ward:3d"
    assert upload(ward, cases=f"{HEADINGS}\n{row}\n").status_code == 200
    assert new_values(ward, "a") == VALUES


def test_a_wrong_value_of_a_new_field_is_reported_at_its_column(server):
    row = "a;1;;1.5;1.125;perhaps;;soon;ether;"
    errors = upload(server.new_list(), cases=f"{HEADINGS}\n{row}\n").json()["errors"]
    causes = {error["column"].removeprefix("trial "): error["cause"] for error in errors}
    assert causes.keys() == {"grade", "score", "fit", "seen", "numbing"}
    assert causes["numbing"] == "'ether' must be one of general, local, none"


@pytest.mark.parametrize("file", ["cases.csv", "cases.xlsx"])
def test_a_new_field_survives_an_export_and_an_import(server, file):
    first, second = server.new_list(), server.new_list()
    first.given(case("a", **VALUES), case("plain"))
    assert upload(second, cases=export(first, file)).status_code == 200
    assert new_values(second, "a") == VALUES
    assert new_values(second, "plain") == new_values(first, "plain")


def test_a_new_field_is_an_observation_in_hl7(server):
    ward = server.new_list()
    texts = ["East 2", "0", "1.125", "N", "N", "20270125", "none", "robot ward:3d"]
    observed = [
        f"OBX|1|ST|{name.upper()}||{text}" for name, text in zip(VALUES, texts, strict=True)
    ]
    send_hl7(ward, order("a", *observed))
    assert new_values(ward, "a") == VALUES


_RECORD = """
class Pause(Record):
    pause_id: Name = about(..., "Pause id")
    first: Date = about(..., "From", alias="from", headings="Begins")
"""
_TABLE = """
    "pauses": TableKind("Pauses", "pause", "", Pause, ("pause_id",), Pause, lambda live: ()),"""
_READ = """
from slotwise.formats.tables.reader import read_tables
from slotwise.formats.tables.table import Source
from slotwise.messages.mappings import Mapping
file = Source("p.csv", b"Pause ID;Begins\\np;25.1.2027\\np;\\n")
read = read_tables({"pauses": file}, Mapping())
print(*(pause.first for pause in read.records["pauses"]), *read.faults, sep="\\n")
"""


def test_a_new_kind_of_record_is_read_from_a_file(tmp_path):
    env = changed(
        tmp_path,
        "messages/mappings.py",
        ("from slotwise.messages import hospital, theatre_time\n", _RECORD),
        ("\nKind = Literal[", '"pauses", '),
        ("TABLES: dict[Kind, TableKind] = {", _TABLE),
        (
            "    cases: TableMapping = TableMapping()\n",
            "    pauses: TableMapping = TableMapping()\n",
        ),
    )
    output = subprocess.check_output([sys.executable, "-c", _READ], env=os.environ | env, text=True)
    assert output.splitlines() == [
        "2027-01-25",
        "p.csv, row 3, column Begins: a value is required",
        "p.csv, row 3, column Pause ID: 'p' is repeated; it is also in row 2",
    ]


def test_the_manual_has_every_table_of_fields_as_it_is_declared():
    pages = [path.read_text(encoding="utf-8") for path in field_tables.DOCS.glob("*.md")]
    for marker, table in field_tables.tables().items():
        assert any(f"<!-- {marker} -->\n{table}<!--" in page for page in pages), "make field-tables"
