"""Passes a model's text only if it says what its brief says, and nothing else.

A list of forbidden claims can never be complete. So the text is parsed instead: it must be the
brief's statements, in their order, each in a wording that is known to mean the same. A true text
in other words fails too, which costs no more than serving the rules' text.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from slotwise.explaining.briefs import PLACEHOLDER, plain, prose, wordings
from slotwise.messages.explanations import Brief, Statement

MAX_TEXT_CHARACTERS = 4000

# Not plain text; a word, number or placeholder from elsewhere; a fact left out; a fact altered.
Fault = Literal["form", "foreign", "missing", "altered"]
_Words = tuple[str, ...]

# Each phrase on the right stands for the one on its left.
_SAME = {
    "operation": ("surgery", "procedure"),
    "theatre": ("operating theatre", "operating theater", "operating room", "theater"),
    "booked": ("scheduled",),
    "cancelled": ("canceled", "called off"),
    "earlier": ("sooner",),
    "present": ("current", "existing"),
    "previous": ("former", "old"),
    "decline": ("refuse",),
    "declined": ("refused",),
    "answer": ("reply", "respond", "response"),
    "chose": ("picked", "selected"),
    "enough": ("sufficient",),
    "suitable": ("appropriate",),
    "approval": ("sign-off",),
    "it": ("this", "that"),
    "is": ("is now", "is currently"),
    "are": ("are now", "are currently"),
    "was": ("has been", "has now been"),
    "were": ("have been", "have now been"),
    "can": ("are able to", "can now"),
    "cannot": ("can not", "can't", "are unable to", "are not able to"),
    "not available": ("unavailable",),
    "not booked yet": ("not yet booked",),
    "do not": ("don't",),
    "did not": ("didn't",),
    "does not": ("doesn't",),
    "could not": ("couldn't", "were unable to"),
    "is not": ("isn't",),
    "was not": ("wasn't",),
    "were not": ("weren't",),
    "we will": ("we'll",),
    "we are": ("we're",),
    "you are": ("you're",),
    "it is": ("it's",),
}
_MEANS = {phrase: meaning for meaning, phrases in _SAME.items() for phrase in phrases}
_PHRASE = re.compile(rf"\b({'|'.join(sorted(_MEANS, key=len, reverse=True))})\b")
_IDLE = frozenset({"the", "a", "an", "please", "kindly", "unfortunately"})
_TOKEN = re.compile(r"\[\w+\]|[\w'-]+|[.;!]")
_PLAIN_TEXT = re.compile(r"""(\[[A-Z_]+\]|[A-Za-z0-9 \n.,;:!'"_-])+""")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\xa0\t\r", "''\"\"   ")
_GREETING = re.compile(r"\A(dear patient|hello)[,.!]\s*", re.IGNORECASE)
_THANKS = re.compile(
    r"(?<=[.!])\s+thank you( for your (patience|understanding))?[.!]\Z", re.IGNORECASE
)
# An "and" after one of these could make the next statement a part of its cause or condition.
_CLAUSE_OPENERS = frozenset({"because", "if", "when", "until", "after", "since", "but", "as"})
_STOP = "."


class Verdict(NamedTuple):
    # Tidied, and with placeholders for all values.
    text: str
    fault: Fault | None


def check(brief: Brief, text: str, values: Mapping[str, str] | None = None) -> Verdict:
    """With `values`, one that is written out in full counts as its placeholder."""
    if len(text) > MAX_TEXT_CHARACTERS:
        return Verdict("", "form")
    if values:
        text = _with_placeholders(brief, text, values)
    text = text.translate(_TYPOGRAPHY).strip()
    text = re.sub(r" *\n\s*", "\n", re.sub(" +", " ", text))
    if not _PLAIN_TEXT.fullmatch(text):
        return Verdict("", "form")
    body = _THANKS.sub("", _GREETING.sub("", text)) if brief.audience == "patient" else text
    words = _words(body)
    if _parses(words, brief.statements):
        return Verdict(text, None)
    return Verdict("", _diagnose(words, brief.statements))


def _with_placeholders(brief: Brief, text: str, values: Mapping[str, str]) -> str:
    """Each value once, in the brief's order, as two placeholders may have the same value."""
    start = 0
    for name in PLACEHOLDER.findall(prose(brief.statements)):
        value = re.escape(values.get(name, f"[{name}]"))
        if found := re.compile(rf"\[{name}\]|(?<![\w-]){value}(?![\w-])").search(text, start):
            text = f"{text[: found.start()]}[{name}]{text[found.end() :]}"
            start = found.start() + len(name) + 2
    return text


def _words(text: str) -> _Words:
    text = _PHRASE.sub(lambda found: _MEANS[found[1]], " ".join(text.lower().split()))
    return tuple(_STOP if w in ";!" else w for w in _TOKEN.findall(text) if w not in _IDLE)


def _turned(sentence: str) -> Iterator[str]:
    """The sentence, and the same with its cause or its opening phrase at the other end."""
    yield sentence
    if match := re.fullmatch(r"((?:If|On|When|To) [^,]+), (.+)", sentence):
        yield f"{match[2]} {match[1]}"
    if match := re.fullmatch(r"(.+) (because .+|by \[DEADLINE\])", sentence):
        yield f"{match[2]} {match[1]}"


@lru_cache(maxsize=1024)
def _readings(statement: Statement) -> frozenset[_Words]:
    sentences = (wording.removesuffix(_STOP) for wording in wordings(statement))
    return frozenset(_words(turned) for sentence in sentences for turned in _turned(sentence))


def _parses(words: _Words, statements: tuple[Statement, ...]) -> bool:
    # Where in the text the next statement may begin.
    positions = {0}
    for statement in statements:
        after = {
            end
            for position in positions
            for reading in _readings(statement)
            if words[position : position + len(reading)] == reading
            for end in _past_the_join(words, position + len(reading), reading)
        }
        positions = after if statement.required else positions | after
    return len(words) in positions and words[-1:] == (_STOP,)


def _past_the_join(words: _Words, position: int, reading: _Words) -> Iterator[int]:
    following = words[position : position + 1]
    if following == (_STOP,) or (following == ("and",) and _CLAUSE_OPENERS.isdisjoint(reading)):
        yield position + 1


def _diagnose(words: _Words, statements: tuple[Statement, ...]) -> Fault:
    known = {word for each in statements for reading in _readings(each) for word in reading}
    if not set(words) <= known | {_STOP, "and"}:
        return "foreign"
    needed = [each for each in statements if each.required]
    placeholders = {word for each in needed for word in _words(plain(each)) if word[0] == "["}
    least = sum(min(map(len, _readings(each))) + 1 for each in needed)
    return "missing" if len(words) < least or not placeholders <= set(words) else "altered"
