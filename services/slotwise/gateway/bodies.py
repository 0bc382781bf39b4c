"""Request bodies, read only after the caller is known and never beyond a limit."""

import io
from typing import Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError

from slotwise.domain.errors import InputError, causes
from slotwise.domain.sizes import check_size
from slotwise.gateway.problems import Problem, malformed

M = TypeVar("M", bound=BaseModel)

MAX_JSON_BYTES = 8_000_000
MAX_JSON_VALUES = 500_000


async def read_body(request: Request, limit: int) -> bytes:
    too_large = Problem(413, f"the body is larger than {limit:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    # Unlike a bytearray, it gives its bytes without a second copy.
    body = io.BytesIO()
    async for chunk in request.stream():
        body.write(chunk)
        if body.tell() > limit:
            raise too_large
    return body.getvalue()


async def read_json(request: Request, empty: Any = None) -> Any:
    return _parse_json(await read_body(request, MAX_JSON_BYTES), empty)


def _parse_json(raw: bytes, empty: Any) -> Any:
    body = raw.removeprefix(b"\xef\xbb\xbf")
    if not body and empty is not None:
        return empty
    # Every value follows one of these. Millions of empty arrays are slow even to parse.
    if sum(map(body.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise Problem(422, f"the body holds more than {MAX_JSON_VALUES:,} values")
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Problem(422, f"the body is not JSON: {error.msg} at {where}") from None


async def read_model(request: Request, model: type[M]) -> M:
    return parse_model(await read_body(request, MAX_JSON_BYTES), model)


def parse_model(raw: bytes, model: type[M], part: str = "") -> M:
    """`part` names it, if it is not the whole body."""
    document = _parse_json(raw, empty={})
    try:
        check_size(document)
        return model.model_validate(document)
    except InputError as error:
        raise malformed([(part or "body", str(error))]) from None
    except ValidationError as error:
        faults = [(".".join(filter(None, (part, field))), cause) for field, cause in causes(error)]
        raise malformed(faults) from None


def documented(schema: dict[str, Any]) -> dict[str, Any]:
    """`openapi_extra` for a route that reads its own JSON body."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
