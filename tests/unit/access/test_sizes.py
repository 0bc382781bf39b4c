"""Sizes are checked before contents, and only so many faults are collected."""

import gzip
import json
import random

import pytest
from pydantic import TypeAdapter, ValidationError

from benchmarks.worst_bodies import workbook
from slotwise.domain.errors import InputError
from slotwise.domain.values import Spans, format_span
from slotwise.formats.hl7v2.message import read_message
from slotwise.formats.tables.faults import Unreadable
from slotwise.formats.tables.sheets import sheets_of
from slotwise.formats.translation import Refusal
from slotwise.messages.envelope import Undecodable, decode
from slotwise.runtime.backups import Backup
from tests.support.hospital_messages import message

ADMIN = {"Authorization": "Bearer admin-token"}
CASE = {"case_id": "a", "urgency": 1}
TOO_LARGE = {
    "entries": (CASE | {"unavailable": [0] * 400_000}, "more than 25,000 values"),
    "unknown keys": (dict.fromkeys(map(str, range(60_000)), 0), "more than 25,000 values"),
    "nesting": (CASE | {"due": json.loads("[" * 100 + "]" * 100)}, "more than 32 deep"),
}


def listed(data):
    return {"id": "1", "type": "case.listed", "data": data}


def test_every_kind_of_excess_is_refused_by_its_size_alone(start_gateway):
    api = start_gateway()
    assert api.put("/v1/lists/ward", json={}, headers=ADMIN).is_success
    for data, cause in TOO_LARGE.values():
        for answer in (
            api.post("/v1/lists/ward/events", json=[listed(data)], headers=ADMIN),
            api.patch("/v1/lists/ward", json=data, headers=ADMIN),
            api.post("/v1/tokens", json=data, headers=ADMIN),
        ):
            (fault,) = answer.json()["errors"]
            assert answer.status_code == 422
            assert cause in fault["cause"]

    def refusal(batch):
        return api.post("/v1/lists/ward/events", json=batch, headers=ADMIN).json()

    assert "more than 500,000 values" in refusal([[0] * 600_000])["detail"]
    many = refusal([listed(CASE | {"unavailable": [0] * 400})] * 1000)
    assert len(many["errors"]) == 100
    assert "at least 99 more" in many["detail"]
    assert len(json.dumps(refusal([listed(CASE | {"k" * 1_000_000: 0})]))) < 1000


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_message_from_kafka_has_the_same_limits(kind):
    data, cause = TOO_LARGE[kind]
    event = listed(data) | {"specversion": "1.0", "source": "/pas", "subject": "ward"}
    with pytest.raises(Undecodable, match=cause):
        decode(json.dumps(event).encode())


def test_many_dates_read_at_once_are_read_as_each_would_be():
    rng, spans = random.Random(0), TypeAdapter(Spans)
    sound = ["2027-01-04", "2027-01-05", "2027-01-09/2027-02-01", "2027-01-20", "2200-12-31"]
    wrong = ["2027-02-30", "1899-12-31", "2027-01-04/2201-01-01", "2027-01-20/2027-01-10", 7, ""]
    wrong += ["2027-01-04 2027-01-08", "20270104", "2027-01-04\n"]
    for _ in range(200):
        given = rng.choices(sound, k=rng.randint(2, 5))
        read = spans.validate_python(given)
        assert read == spans.validate_python(tuple(given))
        assert spans.dump_python(read) == tuple(map(format_span, read))
        with pytest.raises(ValidationError):
            spans.validate_python([*given, rng.choice(wrong)])


def test_a_small_file_that_unpacks_to_anything_but_records_is_no_backup():
    with pytest.raises(InputError, match="does not hold records"):
        Backup.from_bytes(gzip.compress(b"[" + b"[]," * 4_000_000, 1))


def test_orders_may_share_only_so_many_segments():
    def groups(shared):
        text = message("ORM^O01", *["NTE|1"] * shared, *["ORC|NW|a"] * 100)
        return read_message(text.encode(), "utf-8").groups("ORC")

    assert len(groups(99)) == 100
    with pytest.raises(Refusal, match="100 of these may follow at most 100 segments"):
        groups(100)


@pytest.mark.parametrize("part", ["styles", "sheet1"])
def test_a_workbook_of_too_many_elements_is_refused_before_it_is_loaded(part):
    with pytest.raises(Unreadable, match="too large once unpacked"):
        sheets_of(workbook(**{part: lambda xml: xml + b"<a/>" * 300_001}), None)
