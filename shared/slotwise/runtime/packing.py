"""Records as compressed JSON, cut into pieces that each fit in one message."""

import base64
import zlib
from collections.abc import Iterable
from typing import Any

import orjson

from slotwise.messages.envelope import MAX_MESSAGE_BYTES
from slotwise.runtime.ports import Changes

MAX_UNPACKED_BYTES = 2**30
_PIECE_BYTES = MAX_MESSAGE_BYTES * 2 // 3


def as_text(records: Changes) -> dict[str, str]:
    return {key: value.decode() for key, value in records.items() if value is not None}


def as_bytes(records: dict[str, str]) -> dict[str, bytes]:
    return {key: value.encode() for key, value in records.items()}


def compress(document: object) -> bytes:
    """A gzip file, whose checksum shows damage."""
    return zlib.compress(orjson.dumps(document), level=1, wbits=31)


def decompress(packed: bytes) -> Any:
    """Raises `ValueError`, with the cause, for anything but a whole and sound file."""
    stream = zlib.decompressobj(wbits=31)
    try:
        text = stream.decompress(packed, MAX_UNPACKED_BYTES)
    except zlib.error:
        raise ValueError("it is damaged, or not compressed with gzip") from None
    if stream.unconsumed_tail:
        raise ValueError(f"it holds more than {MAX_UNPACKED_BYTES:,} bytes")
    if not stream.eof:
        raise ValueError("it is cut short")
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        raise ValueError("it does not hold JSON") from None


def pack(document: object) -> list[str]:
    packed = compress(document)
    starts = range(0, len(packed), _PIECE_BYTES)
    return [base64.b64encode(packed[at : at + _PIECE_BYTES]).decode() for at in starts]


def unpack(pieces: Iterable[str]) -> Any:
    return decompress(b"".join(base64.b64decode(piece) for piece in pieces))
