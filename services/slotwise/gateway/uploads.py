"""Reading uploaded files, and the mapping that says how to read them."""

import asyncio
from collections.abc import AsyncGenerator, Collection
from typing import TypeVar

from fastapi import Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from slotwise.formats.tables.sheets import MAX_FILE_BYTES
from slotwise.formats.tables.table import Source
from slotwise.gateway.bodies import parse_model, read_body
from slotwise.gateway.core import Gateway
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.messages.mappings import Mapping

M = TypeVar("M", bound=BaseModel)

_MAX_FORM_BYTES = MAX_FILE_BYTES + 8 * 2**20


def form_body(files: Collection[str], others: Collection[str]) -> dict[str, object]:
    """For OpenAPI."""
    parts = {name: {"type": "string", "format": "binary"} for name in files}
    form = {"type": "object", "properties": parts | {name: {"type": "string"} for name in others}}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}}}


async def read_parts(
    request: Request, files: Collection[str], others: Collection[str]
) -> dict[str, Source]:
    """At least one of the files must be there."""
    usage = "send multipart/form-data with any of the files " + ", ".join(files)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise Problem(415, usage)
    body, most = await read_body(request, _MAX_FORM_BYTES), len(files) + len(others)

    async def chunks() -> AsyncGenerator[bytes]:
        for start in range(0, len(body), 2**20):
            yield body[start : start + 2**20]

    try:
        form = await MultiPartParser(
            request.headers, chunks(), max_files=most, max_fields=most
        ).parse()
    except (MultiPartException, ValueError):
        raise Problem(422, f"the form is malformed, or has too many parts; {usage}") from None
    try:
        parts = {
            name: Source((part.filename or name)[-200:], await part.read())
            if isinstance(part, UploadFile)
            else Source(name, part.encode())
            for name, part in form.items()
        }
    finally:
        await form.close()
    repeated = len(parts) < len(form.multi_items())
    if repeated or parts.keys() - {*files, *others} or not parts.keys() & files:
        raise Problem(422, f"{usage}, each at most once")
    return parts


def json_part(parts: dict[str, Source], name: str, model: type[M]) -> M:
    return parse_model(parts[name].data, model, name) if name in parts else model()


async def saved_mapping(gateway: Gateway, list_id: str, name: str) -> Mapping:
    mappings = await asyncio.to_thread(states_of(gateway).mappings, list_id)
    if name not in mappings:
        raise Problem(404, f"this list has no mapping called {name[:64]}")
    return mappings[name]


async def mapping_for(
    gateway: Gateway, list_id: str, name: str | None, parts: dict[str, Source]
) -> Mapping:
    saved = await saved_mapping(gateway, list_id, name) if name else None
    if saved and "mapping" in parts:
        raise Problem(422, "give a mapping by name or in the form, not both")
    return saved or json_part(parts, "mapping", Mapping)
