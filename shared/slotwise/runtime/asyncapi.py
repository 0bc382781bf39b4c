"""An AsyncAPI 3.0 document, generated from the message models."""

import inspect
from importlib import metadata
from typing import Any

from pydantic.json_schema import models_json_schema

from slotwise.messages import hospital
from slotwise.messages.envelope import CloudEvent, Payload, Topic, payload_types

_SCHEMAS = "#/components/schemas/"
_MEDIA_TYPE = "application/cloudevents+json"
# Set by Slotwise on its own messages. A hospital system leaves them out.
_INTERNAL_ATTRIBUTES = ("causationid", "origin", "receipt", "recipient")
_CHANNELS = {
    Topic.HOSPITAL: "What hospital systems report. Publish here, with the list as the key.",
    Topic.EVENTS: (
        "What was decided, in order for each list. An event may come twice with the same id."
        " Pass over types that are not listed here."
    ),
    Topic.DEAD_LETTERS: "Messages that could not be read.",
}
_MODULES = {
    "slotwise.messages.events": Topic.EVENTS,
    "slotwise.messages.dead_letters": Topic.DEAD_LETTERS,
}


def _public_topic(payload: type[Payload]) -> Topic | None:
    """None for what only Slotwise's own services say to each other."""
    if issubclass(payload, hospital.HospitalEvent | hospital.ListConfigured):
        sets_time = payload in (hospital.ClockTicked, hospital.ClockCorrected)
        return None if sets_time else Topic.HOSPITAL
    return _MODULES.get(payload.__module__)


def _envelope(topic: Topic) -> dict[str, Any]:
    schema = CloudEvent.model_json_schema()
    if topic is Topic.HOSPITAL:
        for name in (*_INTERNAL_ATTRIBUTES, "slotwiseedition", "slotwiseformat"):
            del schema["properties"][name]
    return schema


def _message(payload: type[Payload], data: dict[str, Any], envelope: str) -> dict[str, Any]:
    own = {"type": "object", "properties": {"type": {"const": payload.TYPE}, "data": data}}
    key = {"type": "string", "description": "The list: the same as `subject`."}
    message = {
        "name": payload.TYPE,
        "payload": {"allOf": [{"$ref": _SCHEMAS + envelope}, own]},
        "bindings": {"kafka": {"key": key}},
    }
    return message | ({"description": inspect.cleandoc(payload.__doc__)} if payload.__doc__ else {})


def document(namespace: str = "") -> dict[str, Any]:
    public = {
        payload: topic
        for _, payload in sorted(payload_types().items())
        if (topic := _public_topic(payload))
    }
    references, schemas = models_json_schema(
        [(payload, "validation") for payload in public], ref_template=_SCHEMAS + "{model}"
    )
    envelopes = {"Report": _envelope(Topic.HOSPITAL), "Announcement": _envelope(Topic.EVENTS)}
    messages = {
        payload.TYPE: _message(
            payload,
            references[payload, "validation"],
            "Report" if topic is Topic.HOSPITAL else "Announcement",
        )
        for payload, topic in public.items()
    }
    channels, operations = {}, {}
    for topic, description in _CHANNELS.items():
        types = [payload.TYPE for payload in public if public[payload] is topic]
        channels[topic.value] = {
            "address": f"{namespace}.{topic}" if namespace else topic.value,
            "description": description,
            "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in types},
        }
        action = "receive" if topic is Topic.HOSPITAL else "send"
        operations[f"{action}.{topic}"] = {
            "action": action,
            "channel": {"$ref": f"#/channels/{topic}"},
            "messages": [{"$ref": f"#/channels/{topic}/messages/{name}"} for name in types],
        }
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "Slotwise",
            "version": metadata.version("slotwise"),
            "description": "Slotwise's Kafka topics. Messages are CloudEvents 1.0, in JSON.",
        },
        "defaultContentType": _MEDIA_TYPE,
        "channels": channels,
        "operations": operations,
        "components": {"messages": messages, "schemas": envelopes | schemas["$defs"]},
    }
