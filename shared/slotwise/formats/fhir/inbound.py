"""A received resource, checked, and the elements that several kinds of resource have."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import orjson
from pydantic import ValidationError

from slotwise.domain.values import DAY_MINUTES, parse_instant
from slotwise.formats import patients
from slotwise.formats.fhir.resources import EXTENSION, Resource
from slotwise.formats.patients import Patient
from slotwise.formats.translation import Refusal, Translation, Written, number_key

MAX_RESOURCE_BYTES = 2**20
MAX_DEPTH = 32
MAX_ELEMENTS = 10_000
WRITABLE = ("ServiceRequest", "AppointmentResponse", "Appointment")

_MODIFIERS = ("modifierExtension", "implicitRules")
# The labels of data that is for testing or training.
_NOT_REAL = {"HTEST", "TRAIN"}
_REFERENCE = re.compile(r"(?:^|/)([A-Z][A-Za-z]+)/([A-Za-z0-9.-]{1,64})(?:/_history/[^/]+)?$")


def _check_shape(resource: Resource) -> None:
    level: list[Any] = [resource]
    elements = 0
    for _ in range(MAX_DEPTH):
        nodes = [node for node in level if isinstance(node, dict | list)]
        if any(isinstance(node, dict) and None in node.values() for node in nodes):
            raise Refusal("structure", "FHIR has no null values; leave the element out")
        for name in _MODIFIERS:
            if any(isinstance(node, dict) and node.get(name) for node in nodes):
                raise Refusal("code", "it may change the meaning, and is not known", name)
        level = [v for node in nodes for v in (node.values() if isinstance(node, dict) else node)]
        if (elements := elements + len(level)) > MAX_ELEMENTS:
            break
        if not level:
            return
    raise Refusal("structure", f"a resource may have {MAX_ELEMENTS:,} elements, {MAX_DEPTH} deep")


def read_resource(data: bytes, kind: str) -> Resource:
    # Imported here, as the models are slow to load. R4B left these resources as in R4.
    from fhir.resources.R4B import get_fhir_model_class

    if kind not in WRITABLE:
        raise Refusal(
            "unsupported", f"{kind[:40]} cannot be written; only {', '.join(WRITABLE)} can"
        )
    try:
        resource = orjson.loads(data.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        cause = f"the body is not JSON (line {error.lineno}, column {error.colno})"
        raise Refusal("structure", cause) from None
    if not isinstance(resource, dict) or resource.get("resourceType") != kind:
        raise Refusal("structure", f"the body must be a {kind}", "resourceType")
    resource = {k: v for k, v in resource.items() if k not in ("text", "contained")}
    _check_shape(resource)
    try:
        model = get_fhir_model_class(kind).model_validate(resource)
    except ValidationError as error:
        # The models' own words may quote the value.
        fault = error.errors(include_input=False)[0]
        where = ".".join(
            [kind, *(f"[{p}]" if isinstance(p, int) else p[:40] for p in fault["loc"])]
        )
        missing = "missing" in fault["type"] or "required" in fault["msg"]
        cause = "is required" if missing else "is not valid FHIR R4"
        raise Refusal("required" if missing else "value", cause, where.replace(".[", "[")) from None
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Refusal("structure", f"the body is not a valid {kind}") from None
    # The models also take numbers and text in place of other types: use what they made of them.
    valid: Resource = orjson.loads(model.model_dump_json())
    return valid


def target(reference: Resource) -> tuple[str | None, str | None]:
    found = _REFERENCE.search(reference.get("reference", "")[-300:])
    return (found[1], found[2]) if found else (reference.get("type"), None)


def codings(concept: Resource) -> list[tuple[str, str]]:
    return [(each.get("code", ""), each.get("system", "")) for each in concept.get("coding", ())]


def extensions(resource: Resource, known: Sequence[str]) -> Iterator[tuple[str, Any]]:
    """The names and values of ours."""
    for extension in resource.get("extension", ()):
        if extension.get("url", "").startswith(EXTENSION):
            name = extension["url"].removeprefix(EXTENSION)
            values = [value for key, value in extension.items() if key.startswith("value")]
            if name not in known or len(values) != 1 or isinstance(values[0], dict):
                cause = f"ours are {', '.join(known)}, each with a plain value"
                raise Refusal("code", cause, f"{resource['resourceType']}.extension")
            yield name, values[0]


def actual_minutes(told: Mapping[str, Any]) -> int | None:
    minutes = told.get("actual_minutes")
    if minutes is not None and not (type(minutes) is int and 1 <= minutes <= DAY_MINUTES):
        raise Refusal("value", f"actual_minutes must be from 1 to {DAY_MINUTES}", "extension")
    return minutes


def check_purpose(translation: Translation, resource: Resource) -> None:
    """FHIR's counterpart of HL7's processing id."""
    meta = resource.get("meta", {})
    labels = {each.get("code") for each in (*meta.get("security", ()), *meta.get("tag", ()))}
    if labels & _NOT_REAL and translation.profile.processing_ids == ("P",):
        cause = "this is test data; see the profile's processing_ids"
        raise Refusal("processing", cause, f"{resource['resourceType']}.meta")


def written(resource: Resource) -> Written | None:
    """A resource that comes from another server says when it last changed there."""
    try:
        at = parse_instant(resource.get("meta", {}).get("lastUpdated"))
    except ValueError:
        return None
    return Written("FHIR", at, at)


def patient_of(translation: Translation, reference: Resource) -> Patient:
    identifier, wanted = reference.get("identifier", {}), translation.profile.patient_authority
    identities, keys = [], []
    if identifier.get("value"):
        key, system = (
            number_key(translation.patient_key, identifier["value"]),
            identifier.get("system"),
        )
        is_ours = wanted in (None, system)
        if is_ours or system:
            # A system should be a URI, but some senders put HL7's name there.
            name, universal = ("", system) if ":" in (system or "") else (system or "", "")
            identities.append(patients.identity(translation, key, name, universal))
        keys += [key] * is_ours
    kind, record = target(reference)
    if kind == "Patient" and record:
        key = f"r-{translation.patient_key(record)}"
        server = reference["reference"].rpartition("Patient/")[0]
        own = patients.identity(translation, key, universal=server if ":" in server else "")
        identities.insert(len(keys), own)
        keys.append(key)
    return Patient(tuple(identities), tuple(keys))
