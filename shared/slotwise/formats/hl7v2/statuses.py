"""What an SIU says has become of an appointment, and of each of its resources."""

from typing import Literal

from slotwise.formats.hl7v2.message import Segments
from slotwise.formats.translation import Translation

Status = Literal[
    "booked", "pending", "waiting", "complete", "blocked",
    "cancelled", "unbooked", "stopped", "no_show",
]  # fmt: skip

# These triggers decide: senders often leave the status as booked.
_TRIGGERS: dict[str, Status] = {
    "S15": "cancelled", "S16": "stopped", "S17": "unbooked", "S26": "no_show",
}  # fmt: skip
# HL7 table 0278, with the words that senders use in its place.
_WORDS: dict[Status, str] = {
    "booked": "booked overbook started scheduled confirmed arrived rescheduled",
    "pending": "pending proposed tentative",
    "waiting": "waitlist waitlisted",
    "complete": "complete completed fulfilled",
    "blocked": "blocked",
    "cancelled": "cancelled canceled",
    "unbooked": "deleted",
    "stopped": "dc discontinued",
    "no_show": "noshow dna",
}
_STATUSES = {word: status for status, words in _WORDS.items() for word in words.split()}
_GONE = ("cancelled", "unbooked", "stopped")
_STATUS_PATHS = {"AIS": "AIS-10", "AIG": "AIG-14", "AIL": "AIL-12", "AIP": "AIP-12"}


def _meaning(translation: Translation, text: str) -> Status | None:
    word = str(translation.profile.codes.get("status", {}).get(text, text))
    return _STATUSES.get("".join(filter(str.isalpha, word.lower())))


def standing(translation: Translation, message: Segments, *, by_status: bool) -> Segments:
    """Without the resources that the message deletes (HL7 table 0206), or says are off."""
    group_is_deleted = False

    def is_void(name: str, segment: Segments) -> bool:
        nonlocal group_is_deleted
        if name == "RGS":
            group_is_deleted = segment.get("RGS-2").upper() == "D"
        if name not in _STATUS_PATHS:
            return False
        action, status = segment.get(f"{name}-2").upper(), segment.get(_STATUS_PATHS[name])
        is_off = by_status and _meaning(translation, status) in _GONE
        return is_off or action == "D" or (group_is_deleted and action != "A")

    return message.without(is_void)


def status_of(translation: Translation, message: Segments, trigger: str) -> Status:
    if trigger in _TRIGGERS:
        return _TRIGGERS[trigger]
    if text := message.get("SCH-25").strip('"'):
        if (status := _meaning(translation, text)) is None:
            translation.warn("SCH-25 is not known, and was taken as booked; see codes.status")
        return status or "booked"
    # The services speak for the appointment if they agree. A room that is off ends nothing.
    kept = standing(translation, message, by_status=False)
    for name, path in _STATUS_PATHS.items():
        said = {_meaning(translation, each.get(path)) for each in kept.each(name)}
        if len(said) == 1 and (status := said.pop()) and (name == "AIS" or status not in _GONE):
            return status
    return "booked"
