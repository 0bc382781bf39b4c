"""A message's patient, and news of patients (ADT)."""

from itertools import islice

from slotwise.formats import endings, orders, patients
from slotwise.formats.hl7v2 import fields
from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.patients import MAX_IDENTITIES, Patient
from slotwise.formats.translation import Refusal, Translation, number_key

# Of HL7 table 0203: these number an account, a visit or a policy, which patients may share.
_NOT_A_PERSON = ("AN", "VN", "MB", "SN", "BA", "ACSN", "PLAC", "FILL")
# "Expired", in HL7 table 0112.
_DISCHARGED_DEAD = "20"


def patient_of(translation: Translation, group: Segments, path: str = "PID-3") -> Patient:
    """The key is of the profile's authority's number, else the medical record's, else the first."""
    parts = (group.repeats(f"{path}.{part}") for part in ("1", "4.1", "4.2", "5"))
    wanted = translation.profile.patient_authority
    numbers = [each for each in zip(*parts, strict=True) if each[0].strip('"')]
    numbers.sort(key=lambda each: (wanted not in (None, *each[1:3]), each[3] != "MR"))
    identities, keys = [], []
    for at, (number, name, universal, kind) in enumerate(islice(numbers, MAX_IDENTITIES)):
        is_ours = wanted in (None, name, universal)
        if at and ("\ufffd" in number or kind.upper() in _NOT_A_PERSON):
            continue
        key = number_key(translation.patient_key, fields.checked(number, path))
        if is_ours or name or universal:
            identities.append(patients.identity(translation, key, name, universal, kind))
        if is_ours and (kind == "MR" or not at):
            keys.append(key)
    return Patient(tuple(identities), tuple(keys))


def _required(translation: Translation, group: Segments, path: str) -> Patient:
    if not any(number.strip('"') for number in group.repeats(path)):
        raise Refusal("required", "there is no patient number", path)
    return patient_of(translation, group, path)


def has_died(group: Segments) -> bool:
    # Some senders fill the date of death with zeros, or a stand-in such as 19000101.
    indicator, date = group.get("PID-30").upper(), group.get("PID-29")
    signs = date.startswith("20") or group.get("PV1-36") == _DISCHARGED_DEAD
    return indicator == "Y" or (indicator != "N" and signs)


def is_ended_by_death(translation: Translation, message: Segments, case_id: str) -> bool:
    """Any message may be the first to tell of a death. Its other news is then of no use."""
    is_listed = case_id in translation.schedule.entries or case_id in translation.closed
    return is_listed and has_died(message) and translation.profile.death_withdraws


def _follow(translation: Translation, group: Segments, patient: Patient) -> bool:
    if group.get("PID-30").upper() == "N":
        patients.note_alive(translation, patient)
    for case in patients.cases_of(translation, patient):
        patients.learn_if_sure(translation, case, patient)
    if died := has_died(group):
        endings.patient_died(translation, patient)
    return died


def update(translation: Translation, message: Segments) -> None:
    patient = _required(translation, message, "PID-3")
    died = _follow(translation, message, patient)
    if not (cases := patients.cases_of(translation, patient)):
        # A feed tells of every patient in the hospital. Refusing the others would block it.
        translation.warn("the patient has no open case on this list, so nothing changed")
        return
    if died and translation.profile.death_withdraws:
        return
    message = fields.standing_observations(translation, message)
    paths = fields.paths_for(translation, "adt")
    given = fields.case_fields(translation, message, paths)
    services = fields.service_of(message, paths["procedure"])
    if not (given or services):
        translation.warn("the message has no field that this list keeps, so nothing changed")
        return
    for case in cases:
        orders.place(translation, orders.Order(case.case_id, "ADT", given, services=services))


def merge(translation: Translation, message: Segments) -> None:
    was_wrong = (message.get("MSH-9.2") or message.get("EVN-1")).upper() == "A47"
    for pair in message.groups("PID", required=True):
        patient = _required(translation, pair, "PID-3")
        for merged in pair.each("MRG")[:MAX_IDENTITIES] or [pair]:
            prior = _required(translation, merged, "MRG-1")
            if prior.identities[:1] == patient.identities[:1] and patient.identities:
                raise Refusal("conflict", "the prior patient number is the surviving one", "MRG-1")
            if patient.keys:
                patients.merge(translation, prior, patient, was_wrong=was_wrong)
            elif patients.cases_of(translation, prior):
                cause = f"there is no patient number from {translation.profile.patient_authority}"
                raise Refusal("required", cause, "PID-3")
        if has_died(pair):
            # The prior record's cases are this patient's too, though the list cannot know it yet.
            numbers = [patient_of(translation, each, "MRG-1") for each in pair.each("MRG")]
            for each in (patient, *numbers[:MAX_IDENTITIES]):
                endings.patient_died(translation, each)


def other(translation: Translation, message: Segments) -> None:
    """Acknowledged without a word, unless it tells of a death or is an older kind of merge."""
    if message.get("MSH-9.2").upper() in ("A30", "A36", "A39") and message.get("MRG-1"):
        merge(translation, message)
        return
    for group in message.groups("PID"):
        _follow(translation, group, patient_of(translation, group))
