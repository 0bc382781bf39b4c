"""Every valid form of a CloudEvent is read, and an old log still folds as it did."""

import json

import pytest

from slotwise.messages.envelope import CLOCK_SOURCE, Topic, Undecodable, decode, structured
from slotwise.messages.hospital import EventUndone
from slotwise.runtime.ports import Outgoing
from tests.support.ward import LIST, START, Ward

NULLS = dict.fromkeys(["actor", "correlationid", "more", "schemaversion", "dataschema"])


def event(kind, event_id, data, **attributes):
    usual = {"specversion": "1.0", "source": "/pas", "subject": LIST, "time": START.isoformat()}
    return json.dumps(usual | {"id": event_id, "type": kind, "data": data} | attributes).encode()


def listed(case_id, **attributes):
    return event("case.listed", case_id, {"case_id": case_id, "urgency": 1}, **attributes)


def publish(ward, *values):
    ward.runtime.publish([Outgoing(Topic.HOSPITAL, LIST, value) for value in values])
    ward.runtime.drain()


def test_a_null_attribute_is_an_absent_one():
    with Ward() as ward:
        publish(ward, event("list.configured", "1", {"planner": "fifo"}), listed("a", **NULLS))
        assert list(ward.entries()) == ["a"]
    with pytest.raises(Undecodable, match="id: Field required"):
        decode(listed("a", id=None))
    with pytest.raises(Undecodable):
        decode(b"null")


def test_what_the_first_release_set_aside_has_no_effect_on_a_replay():
    with Ward() as ward:
        old_tick = event("clock.ticked", "2", {"now": START.isoformat()}, source=CLOCK_SOURCE)
        publish(ward, event("list.configured", "1", {"planner": "fifo"}), old_tick)
        publish(ward, listed("before", **NULLS))
        ward.open()
        publish(ward, listed("after", **NULLS))
        assert list(ward.entries()) == ["after"]


def test_headers_do_not_spoil_a_structured_event():
    assert structured([("ce_specversion", b"1.0")], listed("a")) == listed("a")
    assert structured([("traceparent", None)], b"{}") == b"{}"


def test_two_sources_may_use_one_id_and_each_repeat_is_still_dropped():
    with Ward() as ward:
        ward.open()
        both = listed("a", id="1"), listed("b", id="1", source="/theatres")
        publish(ward, *both, listed("clash", id="1"), listed("clash", id="1", source="/theatres"))
        assert sorted(ward.entries()) == ["a", "b"]

        for case_id, source in (("a", "/pas"), ("b", "/theatres")):
            publish(ward, event("case.withdrawn", "2", {"case_id": case_id}, source=source))
        publish(ward, *both, listed("a", id="1", source="/another-route"))
        ward.given(EventUndone(event_id="2"))
        assert ward.entries() == {}, "and an undo does not guess which was meant"
