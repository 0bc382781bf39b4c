"""For each kind of body, an ordinary one and the costliest that are known within its limits."""

import datetime as dt
import io
import random
import zipfile
import zlib
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import openpyxl
import orjson

from slotwise.domain.sizes import MAX_VALUES
from slotwise.formats.fhir.inbound import MAX_ELEMENTS
from slotwise.formats.hl7v2.message import MAX_DELIMITERS, MAX_GROUPS, MAX_SEGMENTS
from slotwise.formats.tables import workbooks
from slotwise.formats.tables.rows import MAX_COLUMNS
from slotwise.formats.tables.sheets import MAX_FILE_BYTES
from slotwise.gateway.bodies import MAX_JSON_BYTES, MAX_JSON_VALUES
from tests.support.hospital_messages import appointment, message, order, pid, service_request
from tests.support.server import case

Bodies = dict[str, Callable[[], Any]]
_MB = 2**20
_VALUES = MAX_VALUES - 100


class Kind(NamedTuple):
    # Under a list's own path.
    route: str
    ordinary: Callable[[], Any]
    worst: Bodies
    is_file: bool = False


ANY_JSON: Bodies = {
    "unknown keys": lambda: {f"{n:0>300}": 0 for n in range(_VALUES)},
    "empty arrays": lambda: [[]] * (MAX_JSON_VALUES // 2 - 1),
    "one long text": lambda: dict.fromkeys(["name", "question", "url"], "é " * 800_000),
}


def dated_cases(dates: int, form: str = "{}") -> list[Any]:
    rng, first = random.Random(0), dt.date(2027, 1, 1)
    days = [form.format(first + dt.timedelta(days=2 * n)) for n in range(30_000)]
    return [case(f"c{n}", unavailable=rng.sample(days, dates)) for n in range(1000)]


def _names(count: int, value: object) -> dict[str, object]:
    return {f"{n:0>20}": value for n in range(count)}


def _orders(shared: Iterable[str], own: Iterable[str] = (), count: int = MAX_GROUPS) -> str:
    groups = (line for n in range(count) for line in (f"ORC|NW|c{n}", *own))
    return str(message("ORM^O01", pid(), *shared, *groups))


def _observations(count: int) -> list[str]:
    return [f"OBX|1|NM|X{n}||1||||||C" for n in range(count)]


def workbook(rows: int = 20, **parts: Callable[[bytes], bytes]) -> bytes:
    """Each of `parts` rewrites the part whose name has that word."""
    book, plain, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in [("case_id", "urgency"), *((f"c{n}", "routine") for n in range(rows))]:
        book.worksheets[0].append(row)
    book.save(plain)
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            rewrite = next((parts[word] for word in parts if word in name), bytes)
            new.writestr(name, rewrite(old.read(name)))
    return changed.getvalue()


def _before(tag: bytes, piece: bytes, count: int) -> Callable[[bytes], bytes]:
    return lambda xml: xml.replace(tag, piece * count + tag, 1)


def _packed(start: bytes, piece: bytes) -> bytes:
    """The beginning of a gzip file, which unpacks to a gigabyte."""
    stream = zlib.compressobj(wbits=31)
    head, megabyte = (
        stream.compress(part) + stream.flush(zlib.Z_FULL_FLUSH)
        for part in (start, piece * (_MB // len(piece)))
    )
    return head + megabyte * 1000


_HEADINGS = b"case_id,urgency\n"
_RECORDS = b'{"format":1,"list_id":"a","folds":{"patient":{"epoch":0,"records":{'
_SEGMENTS = MAX_SEGMENTS - 10
_ELEMENTS = workbooks.MAX_ELEMENTS - 1000
_MERGE = b'<mergeCell ref="A1:A2"/>'
_NAME, _NAMES = b'<definedName name="a"/>', 290_000

# fmt: off
KINDS = {
    "Events": Kind("POST /events", lambda: [case(f"c{n}") for n in range(10)], {
        "1,000 cases of 400 dates": lambda: dated_cases(400),
        "1,000 cases of 300 ranges": lambda: dated_cases(300, "{0}/{0}"),
        "1,000 cases of 400 faults": lambda: [case("a", unavailable=[0] * 400)] * 1000,
        "a fault in the last": lambda: [*dated_cases(400)[1:], case("a", 9)],
        "unknown keys": lambda: [case("a", **_names(_VALUES, 0))] * 10,
    }),
    "A profile": Kind("PUT /profile", lambda: {"procedures": _names(20, 60)}, {
        "every code": lambda: {
            "procedures": _names(5000, 60),
            "codes": dict.fromkeys(
                ["room", "status", "reason", "surgeon", "specialty", "procedure", "needs", "ready",
                 "minutes"], _names(2000, "x")),
        },
        "every code wrong": lambda: {
            "codes": {f"k{n}": {f" {m}": [] for m in range(2000)} for n in range(12)}},
    }),
    "HL7": Kind("POST /hl7", lambda: order("a"), {
        "100 orders": lambda: _orders((), _observations(_SEGMENTS // MAX_GROUPS - 1)),
        "100 orders that share 1,890 segments": lambda: _orders(_observations(_SEGMENTS - 100)),
        "100 orders that share 99": lambda: _orders(_observations(98)),
        "5 orders that share 1,985": lambda: _orders(_observations(_SEGMENTS - 5), count=5),
        "100 orders that share a long code": lambda: _orders([f"OBX|1|ST|{'é' * 500_000}||1"]),
        "patient numbers": lambda: order("a", number="1~" * (MAX_DELIMITERS - 100)),
        "components": lambda: order("a", "NTE|" + "a&b^c~" * (MAX_DELIMITERS // 3 - 100)),
        "needs": lambda: order("a", "OBX|1|ST|NEEDS||" + "a " * 500_000),
        "services": lambda: appointment(
            "S12", "a", "202701070800", *(f"AIS|1||P{n}||||1|min" for n in range(_SEGMENTS))),
        "resources": lambda: appointment(
            "S12", "a", "202701070800", *(f"AIG|1||R{n}" for n in range(_SEGMENTS))),
        "merges": lambda: message("ADT^A40", *(
            line for n in range(MAX_GROUPS)
            for line in (pid(f"{n}"), *["MRG|" + "~".join(map(str, range(900, 920)))] * 18))),
    }),
    "FHIR": Kind("POST /fhir/ServiceRequest", lambda: service_request("a"), {
        "empty elements": lambda: service_request("a", identifier=[{}] * (MAX_ELEMENTS - 100)),
        "faulty elements": lambda: service_request("a", note=[{"a": 1}] * (MAX_ELEMENTS // 2 - 99)),
        "extensions": lambda: service_request(
            "a", extension=[{"url": "a"}] * (MAX_ELEMENTS // 2 - 100)),
        "codings": lambda: service_request(
            "a", code={"coding": [{"code": f"c{n}"} for n in range(MAX_ELEMENTS // 2 - 100)]}),
        "empty arrays": lambda: service_request("a", note=[[]] * 340_000),
        "one long code": lambda: service_request("a", code={"coding": [{"code": "a " * 500_000}]}),
    }),
    "A backup": Kind("PUT /backup?replace=true", bytes, {
        "a gigabyte of spaces": lambda: _packed(b"", b" "),
        "a gigabyte of arrays": lambda: _packed(b"[", b"[],"),
        "a gigabyte of empty records": lambda: _packed(_RECORDS, b'"a":"{}",'),
        "a gigabyte that passes for records": lambda: _packed(_RECORDS, rb'"a":"{\"a\":1}",'),
        "200 MB that is no gzip": lambda: bytes(200_000_000),
    }),
    "A CSV file": Kind("POST /imports", lambda: _HEADINGS + b"a,routine\n", {
        "empty lines": lambda: _HEADINGS + b"\n" * (MAX_FILE_BYTES - 99),
        "empty cells": lambda: _HEADINGS + (b"," * 255 + b"\n") * (MAX_FILE_BYTES // 256 - 1),
        "empty lines, then a row": lambda: _HEADINGS + b"\n" * 1_000_000 + b"a,routine\n",
        "one line": lambda: b"\xe9" * MAX_FILE_BYTES,
        "long headings": lambda: b"".join(
            b",".join(b"%d %d " % (row, n) * 60 for n in range(MAX_COLUMNS)) + b"\n"
            for row in range(60)),
        "faulty rows": lambda: _HEADINGS + b"a,?\n" * 249_000,
    }, is_file=True),
    "A workbook": Kind("POST /imports", workbook, {
        "empty rows": lambda: workbook(sheet1=_before(b"</sheetData>", b"<row/>", 1_000_000)),
        "styles": lambda: workbook(styles=_before(b"</cellXfs>", b"<xf/>", _ELEMENTS)),
        "named ranges": lambda: workbook(workbook=lambda xml: xml.replace(
            b"<definedNames />", b"<definedNames>%b</definedNames>" % (_NAME * _NAMES))),
        "merged cells": lambda: workbook(sheet1=_before(
            b"</worksheet>", b'<mergeCells>%b</mergeCells>' % (_MERGE * _ELEMENTS), 1)),
        "150 MB of merged cells": lambda: workbook(sheet1=_before(
            b"</worksheet>", _MERGE, 6_500_000)),
    }, is_file=True),
}
# fmt: on


def encoded(body: Any) -> bytes:
    if isinstance(body, bytes | str):
        return body.encode() if isinstance(body, str) else body
    text = orjson.dumps(body)
    assert len(text) <= MAX_JSON_BYTES
    return text
