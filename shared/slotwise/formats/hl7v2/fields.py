"""Where messages hold a case's fields, unless a site's profile says otherwise."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from slotwise.domain.values import Holds
from slotwise.formats.hl7v2.message import NULL, Segments, read_time
from slotwise.formats.procedures import Service
from slotwise.formats.tables.urgency import urgency_of
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages.profiles import CASE_FIELDS

Paths = Mapping[str, tuple[str, ...]]

# Any message may carry a field as an observation named after it.
_OBSERVED = {name: (f"OBX[{name.upper()}]-5",) for name in CASE_FIELDS}
_STANDARD: dict[str, Paths] = {
    "orm": {
        "case_id": ("ORC-2", "OBR-2", "ORC-3", "OBR-3"),
        "procedure": ("OBR-4",),
        "urgency": ("TQ1-9", "ORC-7.6", "OBR-27.6", "OBR-5"),
        "listed": ("ORC-9",),
        "earliest": ("TQ1-7", "ORC-7.4", "OBR-27.4"),
        "due": ("TQ1-8", "ORC-7.5", "OBR-27.5"),
        "minutes": ("TQ1-13",),
    },
    "siu": {
        "case_id": ("SCH-26", "SCH-1", "SCH-2"),
        "procedure": ("AIS-3",),
        "urgency": ("TQ1-9", "SCH-11.6"),
        "start": ("TQ1-7", "SCH-11.4", "AIS-4", "AIL-6", "AIP-6", "AIG-8"),
        "room": ("AIL-3.2", "AIL-3.1"),
    },
    "adt": {},
}
# Stat, as soon as possible and routine, from HL7 table 0485.
_PRIORITIES = {"S": 3, "A": 3, "R": 1}
_UNITS = {"s": 1 / 60, "sec": 1 / 60, "": 1, "m": 1, "min": 1, "mins": 1, "h": 60, "hr": 60}
_FLAGS = {"1": 1, "Y": 1, "0": 0, "N": 0}
# HL7 table 0085. The rest are wrong (W), deleted (D), not asked, pending or unobtainable.
_CORRECTED = ("A", "C")
_STANDING = ("", "B", "F", "O", "P", "R", "S", "U", "V", *_CORRECTED)


def paths_for(translation: Translation, family: str) -> Paths:
    standard = _STANDARD[family]
    names = standard.keys() | _OBSERVED.keys()
    paths = {name: _OBSERVED.get(name, ()) + standard.get(name, ()) for name in names}
    own: Paths = getattr(translation.profile, family)
    return {**paths, **own}


def minutes_of(amount: str, unit: str, where: str) -> int:
    unit = unit.lower()
    unit = {"second": "s", "minute": "m", "hour": "h"}.get(unit.removesuffix("s"), unit)
    if not re.fullmatch(r"\d{1,6}(\.\d{1,6})?", amount) or unit not in _UNITS:
        raise Refusal("value", "must be a number of seconds, minutes or hours", where)
    return round(float(amount) * _UNITS[unit])


def checked(text: str, where: str) -> str:
    if "\ufffd" in text:
        raise Refusal("value", "is not in the character set of MSH-18, or of the profile", where)
    return text


def _unit_path(path: str) -> str:
    if path.startswith("OBX") and path.endswith("-5"):
        return path.removesuffix("5") + "6"
    return {"AIS-7": "AIS-8", "SCH-9": "SCH-10"}.get(path, path.split(".")[0] + ".2")


def duration_at(group: Segments, path: str) -> int:
    unit = "" if "." in path else group.get(_unit_path(path))
    return minutes_of(group.get(path), unit, path)


def _urgency(text: str, path: str) -> int:
    if path.startswith("OBX[URGENCY]") and text in ("1", "2", "3"):
        return int(text)
    if urgency := _PRIORITIES.get(text.upper()) or urgency_of(text, {}):
        return urgency
    if text.isdecimal():
        cause = "a bare number is ambiguous, as 1 is the most urgent on most scales but not on ours"
    else:
        cause = f"priority {text} is not known" if len(text) <= 4 else "the priority is not known"
    raise Refusal("code", f"{cause}; add it to codes.urgency in the list's profile", path)


def _value(translation: Translation, group: Segments, name: str, path: str) -> Any:
    text = checked(group.get(path), path)
    holds, coded = CASE_FIELDS[name].holds, translation.profile.codes.get(name, {}).get(text)
    if coded is not None and holds is not Holds.WORDS:
        return coded
    match holds:
        case Holds.URGENCY:
            return _urgency(text, path)
        case Holds.DATE:
            return read_time(text, ZoneInfo(translation.schedule.settings.timezone), path).date()
        case Holds.MINUTES:
            return duration_at(group, path)
        case Holds.FLAG:
            if text.upper() not in _FLAGS:
                raise Refusal("code", f"{name} must be 1, 0, Y or N", path)
            return _FLAGS[text.upper()]
        case Holds.WORDS:
            own = translation.profile.codes.get(name, {})
            words = (word for repeat in group.repeats(path) for word in repeat.split())
            return [own.get(word, word) for word in words]
        case Holds.COUNT | Holds.NUMBER if re.fullmatch(r"-?\d{1,9}(\.\d{1,9})?", text):
            return float(text) if "." in text else int(text)
    return text


def case_fields(translation: Translation, group: Segments, paths: Paths) -> dict[str, Any]:
    """The fields that the message gives, but for its procedure. HL7's null clears one."""
    fields: dict[str, Any] = {}
    for name in CASE_FIELDS:
        path, text = group.first(paths[name])
        if text == NULL:
            if CASE_FIELDS[name].nullable and name != "listed":
                fields[name] = None
            elif CASE_FIELDS[name].holds is Holds.WORDS:
                fields[name] = ()
        elif text and name != "procedure":
            fields[name] = _value(translation, group, name, path)
    return fields


def case_id_of(translation: Translation, group: Segments, paths: Iterable[str]) -> tuple[str, str]:
    """Where the id is, and the id: whichever of the message's is a known case, else the first."""
    paths = list(paths)
    given = [(path, checked(text, path)) for path in paths if (text := group.get(path).strip('"'))]
    if not given:
        raise Refusal("required", f"there is no id in {', '.join(paths)}", next(iter(paths), ""))
    # A filler's number comes from another series, and may equal some other order's.
    placer = given[:1] if given[0][0] in ("ORC-2", "OBR-2") else given
    found = [pair for pair in placer if pair[1] in translation.schedule.entries]
    return next(iter(found or [pair for pair in placer if translation.case(pair[1])]), given[0])


def service_of(group: Segments, paths: Iterable[str]) -> list[Service]:
    """The procedure at the first of these paths that has one. A coded field has two codings."""
    for path in paths:
        if "." in path:
            service = Service([(group.get(path).strip('"'), "")])
        else:
            code, text, system, *other = (group.get(f"{path}.{n}").strip('"') for n in range(1, 7))
            service = Service([(code, system), (other[0], other[2])], [text, other[1]])
        if service.codes or any(service.texts):
            return [service]
    return []


def standing_observations(translation: Translation, group: Segments) -> Segments:
    """Without those that OBX-11 takes back, or that a later one corrects."""

    def status(observation: Segments) -> str:
        return observation.get("OBX-11").upper()

    corrections = Counter(
        each.get("OBX-3").casefold() for each in group.each("OBX") if status(each) in _CORRECTED
    )

    def is_void(name: str, segment: Segments) -> bool:
        if name != "OBX":
            return False
        code = segment.get("OBX-3").casefold()
        if status(segment) not in _STANDING:
            if code in CASE_FIELDS:
                translation.warn(f"the observation of {code} was not used, because of its OBX-11")
            return True
        corrections[code] -= status(segment) in _CORRECTED
        return corrections[code] > 0

    return group.without(is_void)
