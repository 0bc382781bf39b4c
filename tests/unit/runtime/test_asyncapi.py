"""A sender who follows the AsyncAPI document is understood, and a reader is not surprised."""

import json
import re
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest

from slotwise.hosting.wiring import wire
from slotwise.messages.envelope import Topic
from slotwise.runtime.asyncapi import document
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.ports import Outgoing

MANUAL = Path(__file__).parents[3] / "docs" / "messages.md"


@pytest.fixture(scope="module")
def api():
    return document()


def is_valid(api, channel, event):
    assert event["type"] in api["channels"][channel]["messages"]
    schema = {"$ref": f"#/components/messages/{event['type']}/payload", **api}
    return jsonschema.Draft7Validator(schema).is_valid(event)


def examples():
    blocks = re.findall(r"```json\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    return [json.loads(event) for event in re.split(r"\n(?=\{)", blocks[0])]


def test_every_reference_resolves(api):
    references = set(re.findall(r'"\$ref": "#/([^"]+)"', json.dumps(api)))
    assert "components/messages/case.listed" in references
    for reference in references:
        node = api
        for name in reference.split("/"):
            assert name in node, reference
            node = node[name]


def test_the_manuals_examples_and_all_that_they_cause_match_the_document(api):
    assert all(is_valid(api, "hospital.events", event) for event in examples())
    with closing(Embedded(None, wire(["patient", "consent", "policy"]))) as runtime:
        raws = [(event["subject"], json.dumps(event).encode()) for event in examples()]
        runtime.publish([Outgoing(Topic.HOSPITAL, *raw) for raw in raws])
        runtime.drain()
        told = [json.loads(raw.value) for raw in runtime.fetch(Topic.EVENTS, 0, 100)]
    assert "offer.made" in {event["type"] for event in told}
    assert all(is_valid(api, "schedule.events", event) for event in told)


def test_what_slotwise_would_set_aside_does_not_match_it(api):
    listed = examples()[-1]
    assert not is_valid(api, "hospital.events", listed | {"subject": "two words"})
    assert not is_valid(api, "hospital.events", listed | {"data": {"case_id": "a", "urgency": 4}})
    assert not is_valid(api, "hospital.events", listed | {"data": listed["data"] | {"name": "x"}})
