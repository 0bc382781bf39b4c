"""Who a message is about. An identity is a number with its authority, and a patient has several.

A case stores one key, which is the bare number's unless another authority's patient has that. Its
identities are in its `Source`. A case without any, as from a file, is known by its key alone.
"""

from collections.abc import Iterable
from typing import NamedTuple

from slotwise.domain.records import Case
from slotwise.formats.translation import Refusal, Translation
from slotwise.messages import hospital
from slotwise.messages.feeds import Identity

MAX_IDENTITIES = 20
# Senders use these types of number alike for a hospital's own.
_HOSPITAL_NUMBERS = {"MR", "MRN", "PI", "PT"}


class Patient(NamedTuple):
    identities: tuple[Identity, ...] = ()
    # What a file would have stored for this patient, the likeliest first.
    keys: tuple[str, ...] = ()


def identity(
    translation: Translation, number: str, name: str = "", universal: str = "", kind: str = ""
) -> Identity:
    """`number` is a key already. `universal` is an OID or a URI."""
    universal = universal.casefold().removeprefix("urn:oid:").rstrip("/")
    is_uri = ":" in universal
    given = {
        "name": name.casefold(),
        "uri" if is_uri else "oid": universal.removeprefix("https:").removeprefix("http:"),
    }
    hidden = {way: translation.patient_key(text)[:12] for way, text in given.items() if text}
    kind = kind.upper()[:5]
    return Identity(number=number, kind="MR" if kind in _HOSPITAL_NUMBERS else kind, **hidden)


def _same_authority(one: Identity, other: Identity) -> bool | None:
    """None if they are not named in a way that can be compared."""
    pairs = ((one.oid, other.oid), (one.uri, other.uri), (one.name, other.name))
    return next((ours == theirs for ours, theirs in pairs if ours and theirs), None)


def _is_same(one: Identity, other: Identity) -> bool:
    kinds_differ = one.kind and other.kind and one.kind != other.kind
    return (
        one.number == other.number and not kinds_differ and _same_authority(one, other) is not False
    )


def _shared(known: Iterable[Identity], patient: Patient) -> list[tuple[Identity, Identity]]:
    return [(one, other) for one in known for other in patient.identities if _is_same(one, other)]


def _noted(translation: Translation, case: Case) -> tuple[Identity, ...]:
    source = translation.source(case.case_id)
    return source.identities if source.patient == case.patient else ()


def identities_of(translation: Translation, case: Case) -> tuple[Identity, ...]:
    return _noted(translation, case) or ((Identity(number=case.patient),) if case.patient else ())


def check_patient(translation: Translation, case_id: str, patient: Patient, where: str) -> None:
    """Two senders may use one order number. Their patients must never be taken for one."""
    case = translation.case(case_id)
    known = identities_of(translation, case) if case else ()
    # A key's first letter says what was hashed; a number and a reference cannot be compared.
    comparable = {one.number[:2] for one in known} & {key[:2] for key in patient.keys}
    if comparable and not _shared(known, patient):
        raise Refusal("conflict", f"case {case_id} belongs to another patient", where)


def _cases_with(translation: Translation, keys: set[str | None]) -> list[Case]:
    entries, orders = translation.schedule.entries, translation.memory.doubtful
    cases = [order.case for order in orders.values() if order.case.patient in keys]
    cases = [case for case in cases if translation.doubtful(case.case_id)]
    cases += [entry.case for entry in entries.values() if entry.case.patient in keys]
    return sorted(cases, key=lambda case: case.case_id)


def cases_of(translation: Translation, patient: Patient) -> list[Case]:
    """The open cases and the doubtful orders."""
    holders = (translation.memory.holders(one.number) for one in patient.identities)
    theirs = {
        case.patient
        for case in map(translation.case, set[str]().union(*holders))
        if case and _shared(_noted(translation, case), patient)
    }
    cases = _cases_with(translation, {*theirs, *patient.keys} - {None})
    others = {case.patient for case in cases if _noted(translation, case)} - theirs
    return [case for case in cases if case.patient not in others]


def key_for(translation: Translation, patient: Patient) -> str | None:
    if not patient.keys:
        return None
    if cases := cases_of(translation, patient):
        return cases[0].patient
    key = patient.keys[0]
    if _cases_with(translation, {key}):
        return key[:2] + translation.patient_key(patient.identities[0].model_dump_json())
    return key


def learn(
    translation: Translation, case: Case, patient: Patient, known: Iterable[Identity]
) -> None:
    """The case is this patient's. What is known of an authority is added to, and never lost."""
    identities = list(known)
    for new in patient.identities if case.patient else ():
        at = next((at for at, old in enumerate(identities) if _is_same(old, new)), None)
        if at is None:
            identities.append(new)
        else:
            identities[at] = new.model_copy(update={k: v for k, v in identities[at] if v})
    if patient.identities and identities:
        kept = tuple(identities[:MAX_IDENTITIES])
        translation.remember(case.case_id, patient=case.patient, identities=kept)


def learn_if_sure(translation: Translation, case: Case, patient: Patient) -> None:
    """For news that names no case, where a number without its authority could be anyone's."""
    known = _noted(translation, case)
    if any(_same_authority(*pair) for pair in _shared(known, patient)):
        learn(translation, case, patient, known)


def merge(translation: Translation, prior: Patient, into: Patient, *, was_wrong: bool) -> None:
    """`was_wrong` says that the prior number is not this patient's, and may be another's."""
    moved, staying = cases_of(translation, prior), cases_of(translation, into)
    if not moved and not staying:
        translation.warn("neither patient has an open case on this list, so nothing changed")
        return
    kept = [case for case in staying if case not in moved]
    key = (kept[0].patient if kept else key_for(translation, into)) or into.keys[0]
    entries = translation.schedule.entries
    listed = [case for case in (*moved, *staying) if case.case_id in entries]
    # Merging a key into itself still marks its cases for the coordinator.
    for old in sorted({case.patient or "" for case in listed} - {key}) or [key] * bool(listed):
        translation.events.append(hospital.PatientMerged(patient=old, into=key))
    for case in {case.case_id: case for case in (*moved, *staying)}.values():
        known = identities_of(translation, case)
        wrong = {one for one, _ in _shared(known, prior)} if was_wrong else set()
        merged = case.model_copy(update={"patient": key})
        both = Patient(into.identities + (() if was_wrong else prior.identities))
        learn(translation, merged, both, (one for one in known if one not in wrong))
        if order := translation.doubtful(case.case_id):
            translation.revise_doubtful(order, patient=key)


def _deaths(translation: Translation, patient: Patient) -> list[Identity]:
    noted = (translation.memory.deaths.get(one.number) for one in patient.identities)
    return [death for death, _ in _shared(filter(None, noted), patient)]


def is_known_dead(translation: Translation, patient: Patient) -> bool:
    return bool(_deaths(translation, patient))


def note_alive(translation: Translation, patient: Patient) -> None:
    translation.notes.deaths.update({one.number: None for one in _deaths(translation, patient)})
