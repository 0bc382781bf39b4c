"""A received message, read by paths such as ORC-2.1."""

import codecs
import datetime as dt
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import hl7

from slotwise.domain.values import FIRST_YEAR, LAST_YEAR
from slotwise.formats.translation import Refusal
from slotwise.messages.profiles import PATH

MAX_MESSAGE_BYTES = 2**20
MAX_SEGMENTS = 2000
MAX_GROUPS = 100
# Groups, times the segments before them, which each of them reads.
MAX_SHARED = 10_000
# The parser makes an object for each of these.
MAX_DELIMITERS = 50_000
# HL7's way to say "delete this value".
NULL = '""'

_HEADER = re.compile(rb"MSH([^\w\s])([^\w\s]{2,5}?)\1")
_TIMESTAMP = re.compile(r"\d{8}(\d\d(\d\d(\d\d(\.\d{1,6})?)?)?)?([+-]\d{4})?", re.ASCII)
_CHARACTER_SETS = {
    "ASCII": "utf-8",
    "UNICODE": "utf-8",
    "UNICODE UTF-8": "utf-8",
    "UTF-8": "utf-8",
    **{f"8859/{part}": f"iso8859-{part}" for part in (*range(1, 10), 15)},
}


class _Segment:
    """Each group of a message may read it, so it remembers what has been read."""

    def __init__(self, fields: Any, escapes: dict[str, str], encoding: str) -> None:
        self.fields = fields
        self.name = str(fields[0])
        self._escapes, self._encoding = escapes, encoding
        self._values: dict[tuple[int, int, int], list[str]] = {}

    @cached_property
    def code(self) -> str | None:
        return _leaf(self.fields[3], 1, 1, 1).casefold() if len(self.fields) > 3 else None

    def values(self, place: tuple[int, int, int]) -> list[str]:
        if (values := self._values.get(place)) is None:
            field, *parts = place
            repeats = self.fields[field] if field < len(self.fields) else ()
            values = self._values[place] = [
                self._unescape(_leaf(repeat, *parts)).strip() for repeat in repeats
            ]
        return values

    def _unescape(self, text: str) -> str:
        if self._escapes["E"] not in text:
            return text

        # The library's own unescaping logs any field that it cannot read, names included.
        def plain(found: re.Match[str]) -> str:
            if re.fullmatch(r"X([0-9A-Fa-f]{2})+", found[1]):
                return bytes.fromhex(found[1][1:]).decode(self._encoding, "replace")
            return self._escapes.get(found[1], found[0])

        mark = re.escape(self._escapes["E"])
        return re.sub(f"{mark}([^{mark}]*){mark}", plain, text)


class Segments:
    """A message, or one group of it. Where a segment repeats, a path reads the first."""

    def __init__(self, segments: Iterable[_Segment], encoding: str) -> None:
        self._segments = list(segments)
        self._named: dict[str, list[_Segment]] = {}
        for segment in self._segments:
            self._named.setdefault(segment.name, []).append(segment)
        self.encoding = encoding

    def get(self, path: str) -> str:
        return next(self.repeats(path), "")

    def first(self, paths: Iterable[str]) -> tuple[str, str]:
        """The first of these paths that has a value, and that value."""
        return next(((path, value) for path in paths if (value := self.get(path))), ("", ""))

    def repeats(self, path: str) -> Iterator[str]:
        name, code, place = _parts_of(path)
        for segment in self._named.get(name, ()):
            if code is None or segment.code == code:
                return iter(segment.values(place))
        return iter(())

    def groups(self, head: str, *, required: bool = False) -> list["Segments"]:
        """Each run of segments that begins with `head`, followed by those before the first run."""
        common: list[_Segment] = []
        runs: list[list[_Segment]] = []
        for segment in self._segments:
            if segment.name == head:
                runs.append([])
            (runs[-1] if runs else common).append(segment)
        if required and not runs:
            raise Refusal("required", "the segment is missing", head)
        if len(runs) > MAX_GROUPS:
            raise Refusal("structure", f"a message may hold up to {MAX_GROUPS} of these", head)
        if len(runs) * len(common) > MAX_SHARED:
            cause = f"{len(runs)} of these may follow at most {MAX_SHARED // len(runs)} segments"
            raise Refusal("structure", cause, head)
        return [self._only(run + common) for run in runs]

    def each(self, name: str) -> list["Segments"]:
        """Every such segment, by itself."""
        return [self._only([segment]) for segment in self._named.get(name, ())]

    def without(self, is_void: Callable[[str, "Segments"], bool]) -> "Segments":
        """`is_void` is asked of each segment in turn, with its name."""
        return self._only(s for s in self._segments if not is_void(s.name, self._only([s])))

    def _only(self, segments: Iterable[_Segment]) -> "Segments":
        return Segments(segments, self.encoding)

    def content(self) -> str:
        """Everything but the time of sending, which some senders renew when they send again."""
        header, *others = (segment.fields for segment in self._segments)
        fields = [str(field) for number, field in enumerate(header) if number != 7]
        return "\r".join(["|".join(fields), *map(str, others)])


@lru_cache(maxsize=4096)
def _parts_of(path: str) -> tuple[str, str | None, tuple[int, int, int]]:
    found = PATH.fullmatch(path)
    assert found, path
    name, code, *numbers = found.groups()
    field, component, subcomponent = (int(number or 1) for number in numbers)
    return name, code and code.casefold(), (field, component, subcomponent)


def _leaf(node: Any, *positions: int) -> str:
    """The parser leaves out the levels that a value does not use."""
    for position in positions:
        parts = [node] if isinstance(node, str) else node
        node = parts[position - 1] if position <= len(parts) else ""
    return str(node)


def _lines(data: bytes) -> list[bytes]:
    bare = data.strip(b"\x0b\x1c \r\n").removeprefix(codecs.BOM_UTF8).lstrip()
    return [line for line in bare.splitlines() if line.strip()]


def _parse(lines: list[bytes], encoding: str, errors: str) -> Segments:
    header = _HEADER.match(lines[0]) if lines else None
    if header is None:
        raise Refusal("structure", "a message must begin with MSH and its delimiters", "MSH-1")
    field, given = header[1].decode("latin-1"), header[2].decode("latin-1")
    # With three characters, a sender has left out either the escape or the subcomponent mark.
    marks = given[:2] + ("\\&" if given[2:] in ("", "&") else (given[2:] + "&")[:2])
    if len({field, *marks}) < 5 or not (field + marks).isascii():
        raise Refusal("structure", "the delimiters must be five different characters", "MSH-2")
    rest = b"\r".join([lines[0][header.end() :], *lines[1:]]).decode(encoding, errors)
    if sum(map(rest.count, field + marks)) > MAX_DELIMITERS:
        raise Refusal("structure", f"the message has more than {MAX_DELIMITERS:,} parts")
    escapes = dict(zip("FSRET", field + marks, strict=True))
    parsed = hl7.parse(f"MSH{field}{marks}{field}{rest}")
    return Segments((_Segment(each, escapes, encoding) for each in parsed), encoding)


def read_header(data: bytes) -> Segments | None:
    """As much as is needed to address an answer, even to a message that is refused."""
    try:
        # Latin-1 keeps every byte, whatever the character set turns out to be.
        return _parse(_lines(data[:4096])[:1], "latin-1", "strict")
    except Refusal:
        return None


def encoding_of(header: Segments | None, default: str) -> str | None:
    declared = header.get("MSH-18").upper() if header else ""
    return _CHARACTER_SETS.get(declared) if declared else default


def read_message(data: bytes, default_encoding: str) -> Segments:
    if len(data) > MAX_MESSAGE_BYTES:
        raise Refusal("structure", f"the message is larger than {MAX_MESSAGE_BYTES:,} bytes")
    lines = _lines(data)
    if len(lines) > MAX_SEGMENTS:
        raise Refusal("structure", f"the message has more than {MAX_SEGMENTS:,} segments")
    starts = [line.removeprefix(codecs.BOM_UTF8)[:3] for line in lines]
    if starts.count(b"MSH") > 1 or starts[:1] in ([b"FHS"], [b"BHS"]):
        raise Refusal("structure", "this is a batch; send one message at a time")
    if (encoding := encoding_of(read_header(data), default_encoding)) is None:
        raise Refusal("code", "the character set must be UNICODE UTF-8, ASCII or 8859/n", "MSH-18")
    # A name in another encoding is never read, and must not cost the patient their order.
    message = _parse(lines, encoding, "replace")
    for path, what in (("MSH-9", "message type"), ("MSH-10", "control id")):
        if not message.get(path):
            raise Refusal("required", f"the {what} is missing", path)
    return message


def read_time(text: str, zone: ZoneInfo, where: str) -> dt.datetime:
    """In `zone`. A time without an offset, and a date without a time, are already local."""
    try:
        if not _TIMESTAMP.fullmatch(text) or not FIRST_YEAR <= int(text[:4]) <= LAST_YEAR:
            raise ValueError
        moment: dt.datetime = hl7.parse_datetime(text if has_time(text) else text[:8])
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except ValueError:
        raise Refusal("value", "must be a time such as 202701310830", where) from None


def has_time(text: str) -> bool:
    return text[8:10].isdecimal()
