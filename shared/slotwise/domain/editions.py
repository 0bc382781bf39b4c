"""Editions of the rules and of what is stored, and reading what an earlier one wrote."""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, get_args, get_origin

import orjson
from pydantic import AfterValidator, BaseModel, Field

from slotwise.domain.errors import Unavailable

# Each release that adds or changes a field, an event or a rule has the next number.
EDITION = 2

M = TypeVar("M", bound=BaseModel)
Upcaster = Callable[[dict[str, Any]], dict[str, Any]]

# The first edition's records have none.
_STAMP = re.compile(rb'\{"_edition":(\d+),?')
_upcasters: list[tuple[int, type[BaseModel], Upcaster]] = []


class LaterEdition(Unavailable):
    """Nothing is wrong with it, so it waits for the release that can read it."""


def readable(edition: int) -> int:
    if edition > EDITION:
        raise LaterEdition(
            f"a later release of Slotwise wrote this, in format {edition};"
            f" this one reads up to {EDITION}, so upgrade it"
        )
    return edition


Edition = Annotated[int, Field(ge=1), AfterValidator(readable)]


def upcasts(model: type[BaseModel], *, since: int) -> Callable[[Upcaster], Upcaster]:
    """Declares how the model's earlier JSON becomes that of `since`, wherever it is nested."""

    def register(upcaster: Upcaster) -> Upcaster:
        _upcasters.append((since, model, upcaster))
        return upcaster

    return register


def upcast(model: type[BaseModel], data: Any, edition: int) -> Any:
    for step in sorted({since for since, _, _ in _upcasters if since > edition}):
        data = _step(model, data, step)
    return data


def _step(kind: Any, data: Any, step: int) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if isinstance(data, dict) and not origin and isinstance(kind, type(BaseModel)):
        for since, model, upcaster in _upcasters:
            if since == step and model in kind.__mro__:
                data = upcaster(data)
        kinds = {name: field.annotation for name, field in kind.model_fields.items()}
        return {name: _step(kinds.get(name), value, step) for name, value in data.items()}
    if isinstance(data, dict) and origin is dict:
        return {key: _step(inner[1], value, step) for key, value in data.items()}
    if isinstance(data, list) and origin in (tuple, list):
        return [_step(inner[0], item, step) for item in data]
    for option in inner:
        data = _step(option, data, step)
    return data


def dump_record(record: BaseModel, *, lean: bool = False) -> bytes:
    """`lean` leaves the defaults out, which is slower and far shorter."""
    rest = record.__pydantic_serializer__.to_json(record, exclude_defaults=lean)[1:]
    return b'{"_edition":%d%b%b' % (EDITION, b"" if rest == b"}" else b",", rest)


def load_record(model: type[M], raw: bytes) -> M:
    edition = 1
    if stamp := _STAMP.match(raw):
        edition, raw = readable(int(stamp[1])), b"{" + raw[stamp.end() :]
    if edition < EDITION and _upcasters:
        raw = orjson.dumps(upcast(model, orjson.loads(raw), edition))
    return model.model_validate_json(raw)
