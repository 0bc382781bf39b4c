"""The envelope around every message, and its form on the wire."""

import datetime as dt
import pkgutil
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib import import_module
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import orjson
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import from_json

from slotwise.domain.editions import EDITION, Edition, upcast
from slotwise.domain.errors import InputError, describe
from slotwise.domain.sizes import check_size
from slotwise.domain.values import Instant, ListId, Record

# What other programs send and read. It stays the same while messages only gain fields.
SCHEMA_VERSION = 1
# Below Kafka's default limit of 1 MB, with room for its own framing.
MAX_MESSAGE_BYTES = 900_000
# Compression lets a sender past that. Slotwise itself never writes half as much as this.
_MAX_READ_BYTES = 2_000_000
CLOCK_SOURCE = "/slotwise/clock"

# How `encode` begins a message.
_OWN_TYPE = re.compile(
    rb'\{"specversion":"1\.0","id":"[^"\\]*","source":"[^"\\]*","type":"([a-z._]+)"'
)

EventId = Annotated[str, Field(min_length=1, max_length=256)]


class Topic(StrEnum):
    HOSPITAL = "hospital.events"
    INPUTS = "schedule.inputs"
    EVENTS = "schedule.events"
    EXPLANATIONS = "explanations"
    SNAPSHOTS = "snapshots"
    DEAD_LETTERS = "dead-letters"


_payloads: dict[str, type["Payload"]] = {}


class Payload(Record):
    """The `data` of one type of message. Any module of this package may define more."""

    TYPE: ClassVar[str]
    # Whether a field left out means "unchanged", and so must stay left out.
    PARTIAL: ClassVar[bool] = False
    # Of an event from outside: how it completes "The plan was set off by".
    WORDING: ClassVar[str] = ""
    # What the audit trail adds, with fields in braces. Never health data or a case id.
    DETAIL: ClassVar[str] = ""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "TYPE" in vars(cls) and _payloads.setdefault(cls.TYPE, cls) is not cls:
            raise TypeError(f"two payloads are called {cls.TYPE}")

    def to_json(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, exclude_unset=self.PARTIAL)

    def given(self) -> dict[str, Any]:
        """The fields that the sender set."""
        return {name: getattr(self, name) for name in self.model_fields_set}


@cache
def payload_types() -> Mapping[str, type[Payload]]:
    for module in pkgutil.iter_modules(import_module("slotwise.messages").__path__):
        import_module(f"slotwise.messages.{module.name}")
    return _payloads


def wording_of(type_name: str) -> str:
    return payload_types().get(type_name, Payload).WORDING or type_name


class Origin(NamedTuple):
    """Which output of which input a fold's message is. A replay gives the same one."""

    epoch: int
    offset: int
    ordinal: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    list_id: str
    data: Payload
    id: str
    source: str
    time: dt.datetime | None = None
    actor: str = ""
    correlation_id: str = ""
    # The id of the event from outside that this message stems from.
    causation_id: str = ""
    origin: Origin | None = None
    # The key under which a waiting caller will look for the result.
    receipt: str = ""
    # More of the same batch follows, so replanning should wait for it.
    more: bool = False
    # The one consumer that is to read it, if not all.
    recipient: str = ""
    # Of the rules that its sender worked by.
    edition: int = EDITION
    # It came in a form that the first release set aside: with null attributes, or in binary mode.
    had_nulls: bool = False


def is_own(source: str) -> bool:
    return source.startswith("/slotwise/")


class Undecodable(ValueError):
    """Not a message that this release can read. The text names the cause, never the content."""


class CloudEvent(BaseModel):
    """The attributes on the wire. Other extensions are allowed, and dropped."""

    specversion: Literal["1.0"]
    id: EventId
    source: str = Field(min_length=1, max_length=256)
    type: str = Field(max_length=128)
    subject: ListId = Field(description="The list. It is also the Kafka key.")
    data: dict[str, Any]
    time: Instant | None = None
    schemaversion: Literal[1] = 1
    actor: str = Field("", max_length=256)
    correlationid: str = Field("", max_length=256)
    causationid: str = Field("", max_length=256)
    origin: str = Field("", pattern=r"^([0-9]{1,19}-[0-9]{1,19}-[0-9]{1,9})?$")
    receipt: str = Field("", max_length=128)
    more: bool = False
    recipient: str = Field("", max_length=128)
    slotwiseedition: Edition = Field(1, description="Of the rules that its sender worked by.")
    slotwiseformat: Edition = Field(1, description="The edition of the release that wrote it.")


class _WithoutNulls(CloudEvent):
    pass


def encode(message: Message) -> bytes:
    optional = {
        "time": message.time,
        "actor": message.actor,
        "correlationid": message.correlation_id,
        "causationid": message.causation_id,
        "origin": message.origin and "-".join(map(str, message.origin)),
        "receipt": message.receipt,
        "more": message.more,
        "recipient": message.recipient,
    }
    encoded = orjson.dumps(
        {
            "specversion": "1.0",
            "id": message.id,
            "source": message.source,
            "type": message.data.TYPE,
            "subject": message.list_id,
            "schemaversion": SCHEMA_VERSION,
            "slotwiseedition": message.edition,
            "slotwiseformat": EDITION,
            **{name: value for name, value in optional.items() if value},
            "data": orjson.Fragment(message.data.to_json()),
        }
    )
    # orjson keeps its whole buffer, which is several times the size of most messages.
    return bytes(memoryview(encoded))


def structured(headers: Iterable[tuple[str, bytes | None]], value: bytes) -> bytes:
    """A record in CloudEvents' binary mode as one JSON document. Any other is left as it is."""
    attributes: dict[str, Any] = {
        name[3:]: text.decode(errors="replace")
        for name, text in headers
        if name.startswith("ce_") and text is not None
    }
    if "specversion" not in attributes or b'"specversion"' in value:
        return value
    if attributes.get("schemaversion") == str(SCHEMA_VERSION):
        attributes["schemaversion"] = SCHEMA_VERSION
    # Only a fold's outputs have an origin, and the null makes this one of those that `had_nulls`.
    return orjson.dumps(attributes | {"origin": None, "data": orjson.Fragment(value or b"{}")})


def decode(raw: bytes) -> Message:
    return _open(_envelope(raw))


def decode_if(raw: bytes, wanted: Container[str] | None) -> Message | None:
    """As `decode`, but a known type that is not wanted is passed over with its data unread."""
    if wanted is None:
        return decode(raw)
    if is_plainly_unwanted(raw, wanted):
        return None
    event = _envelope(raw)
    return None if _is_unwanted(event.type, wanted) else _open(event)


def is_plainly_unwanted(raw: bytes, wanted: Container[str]) -> bool:
    """Most readers of a topic want few of its messages, and can tell without parsing them."""
    own = _OWN_TYPE.match(raw)
    return own is not None and _is_unwanted(own[1].decode(), wanted)


def _is_unwanted(type_name: str, wanted: Container[str]) -> bool:
    return type_name not in wanted and type_name in payload_types()


def _envelope(raw: bytes) -> CloudEvent:
    if len(raw) > _MAX_READ_BYTES:
        raise Undecodable(f"a message may hold at most {MAX_MESSAGE_BYTES:,} bytes")
    try:
        return CloudEvent.model_validate_json(raw)
    except ValidationError as error:
        if any(fault["input"] is not None or not fault["loc"] for fault in error.errors()):
            raise Undecodable(describe(error)) from None
    # CloudEvents says that a null attribute is an absent one.
    given = {name: value for name, value in from_json(raw).items() if value is not None}
    try:
        return _WithoutNulls.model_validate({"data": {}} | given)
    except ValidationError as error:
        raise Undecodable(describe(error)) from None


def _open(event: CloudEvent) -> Message:
    payload = payload_types().get(event.type)
    if payload is None:
        raise Undecodable("type: not a known type of event")
    try:
        if not is_own(event.source):
            check_size(event.data)
        data = payload.model_validate(upcast(payload, event.data, event.slotwiseformat))
    except InputError as error:
        raise Undecodable(f"data: {error}") from None
    except ValidationError as error:
        raise Undecodable(f"data: {describe(error)}") from None
    return Message(
        list_id=event.subject,
        data=data,
        id=event.id,
        source=event.source,
        time=event.time,
        actor=event.actor,
        correlation_id=event.correlationid,
        causation_id=event.causationid,
        origin=Origin(*map(int, event.origin.split("-"))) if event.origin else None,
        receipt=event.receipt,
        more=event.more,
        recipient=event.recipient,
        edition=event.slotwiseedition,
        had_nulls=isinstance(event, _WithoutNulls),
    )
