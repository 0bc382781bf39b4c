"""A list's saved mappings and profile, what became of each HL7 message, and its notes on feeds."""

import datetime as dt
import re

from slotwise.domain.values import Record
from slotwise.formats.memory import Memory
from slotwise.gateway.integrations.confirming import ConfirmingState
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.events import CaseForgotten, EventSettled
from slotwise.messages.feeds import FeedNoted, OrderDismissed
from slotwise.messages.hospital import CaseListed, CaseSet
from slotwise.messages.integrations import Hl7Received, MappingSaved, ProfileSaved
from slotwise.messages.mappings import Mapping
from slotwise.messages.profiles import Profile
from slotwise.runtime.handlers import Fold
from slotwise.runtime.ports import Changes

MAX_MAPPINGS = 100
HL7_MESSAGES_KEPT = 50_000
_REUSES_KEPT = 200
# How the patient service begins to say that an id has come before with other content.
_ID_CLASH = "this id was used before"
_LISTINGS = (CaseListed.TYPE, CaseSet.TYPE)
_EVENT_ID = re.compile(r"hl7-(\w+)-(\d{1,9})-(\d{1,9})")


class Exchange(Record):
    """One message, however often it is sent. Only a refused one gets another attempt."""

    attempt: int
    events: int | None
    # By each settled event's position, why it was rejected, or null.
    results: dict[int, str | None] = {}
    shares_control_id: bool = False

    @property
    def is_settled(self) -> bool:
        return len(self.results) >= (self.events or 0)

    @property
    def is_accepted(self) -> bool:
        return self.events is not None and self.is_settled and not any(self.results.values())


class ReusedControlId(Record):
    sender: str
    control_id: str
    at: dt.datetime | None


class _FirstUse(Record):
    digest: str


def hl7_event_id(digest: str, attempt: int, position: int) -> str:
    return f"hl7-{digest}-{attempt}-{position}"


class Site(ConfirmingState):
    def __init__(self) -> None:
        super().__init__()
        self.mappings = self.table("mapping", Mapping)
        self.profile = self.cell("profile", Profile())
        self.exchanges = self.recent("exchange", Exchange, HL7_MESSAGES_KEPT)
        self.reuses = self.recent("reuse", ReusedControlId, _REUSES_KEPT)
        self._controls = self.recent("control", _FirstUse, HL7_MESSAGES_KEPT)
        self.memory = Memory(self)

    def apply(self, message: Message) -> None:
        match data := message.data:
            case MappingSaved() if data.mapping is None:
                self.mappings.pop(data.name, None)
            case MappingSaved() if data.mapping is not None:
                self.mappings[data.name] = data.mapping
            case ProfileSaved():
                self.profile.update(**dict(data.profile))
            case Hl7Received():
                self._receive(data, message.time)
            case EventSettled():
                self._settle(data)
                if data.case_id and data.status == "applied" and data.event_type in _LISTINGS:
                    self.memory.drop_order(data.case_id)
            case FeedNoted():
                self.memory.take(data)
            case OrderDismissed():
                self.memory.dismiss(data.case_id)
            case CaseForgotten():
                self.memory.erase(data.case_id)

    def _receive(self, received: Hl7Received, at: dt.datetime | None) -> None:
        known = self.exchanges.get(received.digest)
        under_way = known and not known.is_settled and known.events == received.events
        if known and (known.is_accepted or under_way):
            return
        if received.notes:
            self.memory.take(received.notes)
        control = f"{received.sender}|{received.control_id}"
        first = self._controls.get(control)
        # A corrected message may keep the control id of the one that was refused.
        rival = self.exchanges.get(first.digest) if first else None
        shared = bool(
            first
            and first.digest != received.digest
            and rival
            and (rival.is_accepted or not rival.is_settled)
        )
        if shared:
            self.reuses[received.digest] = ReusedControlId(
                sender=received.sender, control_id=received.control_id, at=at
            )
        else:
            self._controls[control] = _FirstUse(digest=received.digest)
        self.exchanges[received.digest] = Exchange(
            attempt=known.attempt + 1 if known else 0,
            events=received.events,
            shares_control_id=shared,
        )

    def _settle(self, settled: EventSettled) -> None:
        found = _EVENT_ID.fullmatch(settled.event_id)
        exchange = self.exchanges.get(found[1]) if found else None
        if found and exchange and exchange.attempt == int(found[2]):
            reason = (settled.reason or "rejected") if settled.status == "rejected" else None
            # The id stems from the message, which the list has thus had, however it read it then.
            if reason and reason.startswith(_ID_CLASH) and self.edition >= 2:
                reason = None
            # A repeat's result comes after the original's, which stands.
            results = {int(found[3]): reason} | exchange.results
            self.exchanges[found[1]] = exchange.model_copy(
                update={"results": dict(sorted(results.items()))}
            )


class SiteView(Site):
    """For gateways, which look cases up by their patients' numbers."""

    def load(self, records: Changes) -> None:
        super().load(records)
        self.memory.index(k.removeprefix("source/") for k in records if k.startswith("source/"))


_READ = (
    MappingSaved, ProfileSaved, Hl7Received, EventSettled, FeedNoted, OrderDismissed, CaseForgotten,
)  # fmt: skip
SITE = Fold("site", Topic.EVENTS, Site, frozenset(payload.TYPE for payload in _READ))
