"""Records as compressed JSON, cut into pieces that each fit in one message."""

import base64
import zlib
from collections.abc import Iterable
from typing import Any

import orjson

from slotwise.messages.envelope import MAX_MESSAGE_BYTES
from slotwise.runtime.ports import Changes

MAX_UNPACKED_BYTES = 2**30
# Each unpacks to at most a thousand times as much.
_STEP_BYTES = 16_384
# Room for the few records that are one long text, such as weights.
_UNTRIED_BYTES = 8 * 2**20
_PIECE_BYTES = MAX_MESSAGE_BYTES * 2 // 3


def as_text(records: Changes) -> dict[str, str]:
    return {key: value.decode() for key, value in records.items() if value is not None}


def as_bytes(records: dict[str, str]) -> dict[str, bytes]:
    return {key: value.encode() for key, value in records.items()}


def compress(document: object) -> bytes:
    """A gzip file, whose checksum shows damage."""
    return zlib.compress(orjson.dumps(document), level=1, wbits=31)


def decompress(packed: bytes, *, is_own: bool = False) -> Any:
    """Raises `ValueError`, with the cause, for anything but a whole and sound file."""
    stream = zlib.decompressobj(wbits=31)
    text, allowed = bytearray(), MAX_UNPACKED_BYTES if is_own else _UNTRIED_BYTES
    for at in range(0, len(packed), _STEP_BYTES):
        try:
            piece = stream.decompress(packed[at : at + _STEP_BYTES])
        except zlib.error:
            raise ValueError("it is damaged, or not compressed with gzip") from None
        text += piece
        # Records are JSON within JSON. A small file of anything else could fill the memory.
        if allowed < MAX_UNPACKED_BYTES:
            allowed += 1000 * piece.count(b'\\"')
        if len(text) > MAX_UNPACKED_BYTES:
            raise ValueError(f"it holds more than {MAX_UNPACKED_BYTES:,} bytes")
        if len(text) > allowed:
            raise ValueError("it does not hold records")
        if stream.eof:
            break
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
    return decompress(b"".join(base64.b64decode(piece) for piece in pieces), is_own=True)
