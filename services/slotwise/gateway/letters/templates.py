"""A hospital's own wording: plain text with names in braces, and nothing that runs."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import get_args

from slotwise.explaining.languages import N_, Language
from slotwise.explaining.words import series
from slotwise.messages.patients import Medium, Occasion

OCCASIONS: tuple[Occasion, ...] = get_args(Occasion)
MEDIA: tuple[Medium, ...] = get_args(Medium)
MAX_CHARACTERS: dict[Medium, int] = {"letter": 4000, "sms": 480}
MAX_FIELDS = 20

_FIELD = re.compile(r"\{(\w{1,40})\}")
_BRACED = re.compile(r"\{+[^{}\n]{0,30}\}*|\}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_ALWAYS = ("message", "link", "hospital", "phone", "place", "reference")
FIELDS: dict[Occasion, tuple[str, ...]] = {
    "offer": (*_ALWAYS, "date", "arrive", "answer_by"),
    "postponement": (*_ALWAYS, "date", "arrive", "answer_by", "old_date"),
    "booking": (*_ALWAYS, "date", "arrive"),
    "cancellation": (*_ALWAYS, "date"),
    "other": _ALWAYS,
}
_USUAL: dict[Medium, str] = {
    "letter": N_(
        "Dear patient,\n\n{message}\n\n"
        "You can check where you stand, answer us or tell us when you cannot come at this link."
        " Please keep it to yourself:\n{link}\n\n"
        "If you would rather talk to us, please call {phone}.\n\n"
        "Yours sincerely,\nThe booking team"
    ),
    "sms": N_("{hospital}: {message} {link}"),
}


def usual(medium: Medium, language: Language) -> str:
    return language.gettext(_USUAL[medium])


def tidied(template: str) -> str:
    return re.sub(r"\r\n?", "\n", template).strip()


def fields_in(template: str) -> list[str]:
    return _FIELD.findall(template)


def faults(template: str, occasion: Occasion, medium: Medium) -> Iterator[str]:
    if len(template) > (most := MAX_CHARACTERS[medium]):
        yield f"it has {len(template):,} characters, and may have {most:,}"
        return
    known, used = FIELDS[occasion], fields_in(template)
    if _CONTROL.search(template):
        yield "it holds a control character; paste it again as plain text"
    for found in _BRACED.finditer(template):
        name = found[0].strip("{} ")
        if found[0] != f"{{{name}}}" or name not in known:
            line = template.count("\n", 0, found.start()) + 1
            near = get_close_matches(name.lower(), known, 1, 0.75)
            advice = (
                f"write {{{near[0]}}}" if near else f"it has {series(f'{{{k}}}' for k in known)}"
            )
            yield f"line {line}: {found[0]} is not a field of this template; {advice}"
            return
    if len(used) > MAX_FIELDS:
        yield f"it has {len(used)} fields, and may have {MAX_FIELDS}"
    if medium == "sms" and "link" not in used:
        yield "it needs {link}, or the patient cannot answer"
    needed = [name for name in ("date", "answer_by") if name in known]
    if "message" not in used and not (needed and set(needed) <= set(used)):
        instead = f", or else {series(f'{{{name}}}' for name in needed)}" if needed else ""
        yield f"it needs {{message}}{instead}, to say where the patient stands"


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that a value which looks like a field stays as it is."""
    return _FIELD.sub(lambda field: values[field[1]], template)
