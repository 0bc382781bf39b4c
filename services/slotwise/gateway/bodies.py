"""Request bodies, read only after the caller is known and never beyond a limit."""

from typing import Any, TypeVar

import orjson
from fastapi import Request
from pydantic import BaseModel, ValidationError

from slotwise.domain.errors import causes
from slotwise.gateway.problems import Problem, malformed

M = TypeVar("M", bound=BaseModel)

MAX_JSON_BYTES = 8_000_000


async def read_body(request: Request, limit: int) -> bytes:
    too_large = Problem(413, f"the body is larger than {limit:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def read_json(request: Request, empty: Any = None) -> Any:
    body = (await read_body(request, MAX_JSON_BYTES)).removeprefix(b"\xef\xbb\xbf")
    if not body and empty is not None:
        return empty
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Problem(422, f"the body is not JSON: {error.msg} at {where}") from None


async def read_model(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate(await read_json(request, empty={}))
    except ValidationError as error:
        raise malformed(causes(error)) from None


def documented(schema: dict[str, Any]) -> dict[str, Any]:
    """`openapi_extra` for a route that reads its own JSON body."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
