"""The operation that a message names, what the list knows of it, and whether it is one at all."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from slotwise.formats.investigations import names_a_test
from slotwise.formats.translation import Refusal, Translation

# Anything else may be free text, and is stored only if the list has it already.
_CODE = re.compile(r"[A-Za-z0-9][A-Za-z0-9._/+:-]{0,31}")
_LOINC = re.compile(r"[0-9]{3,6}-[0-9]")
_CPT_TEST = re.compile(r"[78][0-9]{4}")
_LOINC_SYSTEMS = ("LN", "LOINC", "HTTP://LOINC.ORG")
_CPT_SYSTEMS = ("C4", "CPT", "CPT4", "HTTP://WWW.AMA-ASSN.ORG/GO/CPT")


class Service(NamedTuple):
    """One procedure, in all the ways that the message names it."""

    # Each is a code and its system.
    codings: Sequence[tuple[str, str]] = ()
    texts: Sequence[str] = ()

    @property
    def codes(self) -> list[str]:
        return [code for code, _ in self.codings if code]


def _taken(translation: Translation, service: Service) -> str | None:
    return next((code for code in service.codes if code in translation.profile.procedures), None)


def name_of(translation: Translation, service: Service) -> str | None:
    """What to store: the site's own word for it, else the catalogue's, else its code."""
    own = translation.profile.codes.get("procedure", {})
    if mapped := next((own[code] for code in service.codes if code in own), None):
        return str(mapped)
    for name in (*service.codes, *service.texts):
        if procedure := translation.procedure(name):
            return procedure.procedure
    return _taken(translation, service) or next(filter(_CODE.fullmatch, service.codes), None)


def is_catalogued(translation: Translation, service: Service) -> bool:
    return translation.procedure(name_of(translation, service)) is not None


def usual_fields(translation: Translation, services: Sequence[Service]) -> dict[str, Any]:
    """For a new case. What the catalogue says of a single procedure, the list fills in itself."""
    profile = translation.profile
    taken = [_taken(translation, service) for service in services]
    if profile.procedures and not any(taken):
        code = next((code for service in services for code in service.codes), "(none)")
        shown = code[:20] if _CODE.fullmatch(code) else "(none)"
        raise Refusal("code", f"procedure {shown} is not one that this list takes")
    usual = profile.defaults.model_dump(exclude_none=True)
    found = [translation.procedure(name_of(translation, service)) for service in services]
    own = [profile.procedures.get(code or "") for code in taken]
    lengths = [mine or (each and each.minutes) or 0 for mine, each in zip(own, found, strict=True)]
    if len(services) == 1 and lengths[0] and not own[0]:
        usual.pop("minutes", None)
    elif lengths and all(lengths):
        usual["minutes"] = sum(lengths)
    elif any(lengths):
        usual["minutes"] = sum(minutes or usual.get("minutes", 0) for minutes in lengths)
        translation.warn("one of the procedures has no known length, so check the case's")
    if needs := [need for each in found[1:] if each for need in each.needs]:
        first = found[0].needs if found[0] else ()
        usual["needs"] = (*first, *dict.fromkeys(need for need in needs if need not in first))
    return usual


def doubt_of(
    translation: Translation, services: Sequence[Service], sign: str | None, *, has_length: bool
) -> str | None:
    """Why this may be no operation. `sign` is one that the message's own format gives."""
    if translation.profile.procedures or any(is_catalogued(translation, s) for s in services):
        return None
    if sign or not services:
        return sign
    codings = [(code, system.upper()) for code, system in services[0].codings if code]
    if codings and all(
        system in _LOINC_SYSTEMS or (not system and _LOINC.fullmatch(code))
        for code, system in codings
    ):
        return "its code is from LOINC, which names tests"
    if any(system in _CPT_SYSTEMS and _CPT_TEST.fullmatch(code) for code, system in codings):
        return "its CPT code is for imaging or a laboratory test"
    if all(names_a_test(each.codes, each.texts, has_length=has_length) for each in services):
        return "its name is that of a test"
    if translation.procedures and codings and not has_length:
        return "its procedure is not in the catalogue, and it gives no length"
    return None
