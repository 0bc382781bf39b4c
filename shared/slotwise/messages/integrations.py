"""What gateways must remember of hospitals' systems.

These travel on `schedule.events`, so that each has its place in order among consent's decisions.
"""

from typing import Literal

from slotwise.domain.values import Instant, Name, Record
from slotwise.messages.envelope import Payload
from slotwise.messages.feeds import Notes
from slotwise.messages.mappings import Mapping
from slotwise.messages.profiles import Profile


class MappingSaved(Payload):
    TYPE = "mapping.saved"

    name: Name
    # Null deletes it.
    mapping: Mapping | None


class ProfileSaved(Payload):
    TYPE = "profile.saved"

    profile: Profile


class Hl7Received(Payload):
    """A message came, and is about to be applied. Its content is not here."""

    TYPE = "hl7.received"

    sender: str
    control_id: str
    # A keyed hash of the content.
    digest: str
    # How many events it makes. Null if it was refused.
    events: int | None
    notes: Notes | None = None


class Destination(Record):
    url: str
    # The signing secret is derived from this and the gateway's own, and is never logged.
    salt: str
    # Where the admin reached the gateway. Links use it if no public URL is set.
    link_base: str


class DestinationSet(Payload):
    TYPE = "destination.set"

    name: Name
    # Null removes it, with its undelivered notices.
    destination: Destination | None


class NoticesClaimed(Payload):
    """A gateway asks to be the one that sends these. The log's order decides between gateways."""

    TYPE = "notices.claimed"

    threads: tuple[str, ...]
    at: Instant
    until: Instant


class Attempt(Record):
    thread: str
    # "unsure" is a failure after which the receiver may have the notice all the same.
    outcome: Literal["delivered", "failed", "unsure"]
    cause: str = ""


class NoticesTried(Payload):
    TYPE = "notices.tried"

    # The id of the message that claimed them.
    claim: str
    at: Instant
    attempts: tuple[Attempt, ...]
