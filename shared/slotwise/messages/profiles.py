"""How one site's systems speak HL7 v2 and FHIR."""

import re
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from slotwise.domain.fields import columns_of
from slotwise.domain.records import Case
from slotwise.domain.values import CaseMinutes, Name, Record, Urgency
from slotwise.messages.mappings import Encoding

CASE_FIELDS = {name: field for name, field in columns_of(Case).items() if "hl7" not in field.omit}
if TYPE_CHECKING:
    CaseField = str
else:
    CaseField = Literal[*CASE_FIELDS]
MappedField = CaseField | Literal["case_id", "procedure", "start", "room"]

# SEGMENT-field.component.subcomponent. OBX[CODE] is the observation with that code in OBX-3.
PATH = re.compile(
    r"([A-Z][A-Z0-9]{2})(?:\[([^\]]{1,64})\])?-([1-9]\d?)(?:\.([1-9]\d?))?(?:\.([1-9]\d?))?"
)
_PERSONAL_SEGMENTS = ("PID", "PD1", "MRG", "NK1", "GT1", "IN1", "IN2", "IN3", "NTE")


def _path(text: str) -> str:
    if not (found := PATH.fullmatch(text)):
        raise ValueError("must be a path such as OBR-5, TQ1-9.1 or OBX[ASA]-5")
    if found[1] in _PERSONAL_SEGMENTS:
        raise ValueError(f"{found[1]} holds personal details or free text, which are never stored")
    return text


_Paths = Annotated[tuple[Annotated[str, AfterValidator(_path)], ...], Field(max_length=10)]
_Codes = Annotated[dict[Name, Name | int], Field(max_length=2000)]


class Defaults(Record):
    """For a new case whose order does not say."""

    # Both standards take an order without a priority as routine. Null refuses it instead.
    urgency: Urgency | None = 1
    minutes: CaseMinutes | None = None
    surgeon: Name | None = None
    specialty: Name | None = None


class Profile(Record):
    version: Literal[1] = 1
    orm: dict[MappedField, _Paths] = Field({}, description="Where orders hold each field.")
    siu: dict[MappedField, _Paths] = Field({}, description="Where appointments do.")
    adt: dict[CaseField, _Paths] = Field({}, description="Where patient updates do.")
    codes: dict[CaseField | Literal["room", "status", "reason"], _Codes] = Field(
        {}, description="By field, the site's codes and our value for each."
    )
    defaults: Defaults = Defaults()
    procedures: dict[Name, CaseMinutes | None] = Field(
        {}, max_length=5000, description="The only codes that this list takes, with their minutes."
    )
    patient_authority: Name | None = Field(
        None, description="Whose patient number to use: PID-3.4, or a FHIR identifier's system."
    )
    order_system: Name | None = Field(
        None, description="The system of the ServiceRequest identifier that is the case's id."
    )
    s15_withdraws: bool = Field(False, description="S15 ends the case, not only its booking.")
    patient_reasons: tuple[Name, ...] = Field(
        ("PAT", "PATIENT"), max_length=100, description="SCH-6 codes for the patient's own wish."
    )
    death_withdraws: bool = True
    processing_ids: tuple[Literal["P", "T", "D"], ...] = Field(
        ("P",), min_length=1, description="MSH-11: production, training or debugging."
    )
    encoding: Encoding = Field("utf-8", description="Of messages whose MSH-18 is empty.")

    @model_validator(mode="after")
    def _urgencies_are_ours(self) -> Self:
        if not set(self.codes.get("urgency", {}).values()) <= {1, 2, 3}:
            raise ValueError("codes.urgency must map each code to 1, 2 or 3")
        return self
