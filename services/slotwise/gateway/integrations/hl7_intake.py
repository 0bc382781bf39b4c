"""Takes one HL7 message, over HTTP or MLLP, and answers once its events are applied."""

import asyncio
import datetime as dt
import logging
import uuid

from slotwise.formats.hl7v2.inbound import is_passing_news, translate
from slotwise.formats.hl7v2.message import Segments, read_header, read_message
from slotwise.formats.hl7v2.outbound import acknowledge
from slotwise.formats.translation import Refusal, Translation
from slotwise.gateway.core import Event, Gateway, poll
from slotwise.gateway.doubting import all_warnings
from slotwise.gateway.integrations.site import SITE, Exchange, hl7_event_id
from slotwise.gateway.integrations.states import states_of
from slotwise.gateway.problems import Problem
from slotwise.messages.feeds import Notes
from slotwise.messages.hospital import AboutCase
from slotwise.messages.integrations import Hl7Received
from slotwise.messages.profiles import Profile
from slotwise.runtime.folding import report_fault
from slotwise.runtime.ports import Unavailable

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 20
_SHARED_CONTROL_ID = "another message had this control id (MSH-10); this one was not dropped"


def answer(
    data: bytes, refusal: Refusal | None, warnings: list[str], encoding: str = "utf-8"
) -> bytes:
    return acknowledge(
        read_header(data),
        refusal,
        warnings,
        control_id=uuid.uuid4().hex[:20],
        now=dt.datetime.now(dt.UTC),
        default_encoding=encoding,
    )


async def receive(gateway: Gateway, list_id: str, data: bytes, actor: str) -> bytes:
    """The acknowledgement, whatever happens."""
    intake = _Intake(gateway, list_id, actor)
    refusal = None
    try:
        await intake.take(data)
    except Refusal as refused:
        refusal = refused
    except (Problem, Unavailable) as error:
        refusal = Refusal("unavailable", f"{error}; sending the message again is safe")
    except Exception as error:
        refusal = Refusal("unavailable", report_fault("the HL7 intake", error))
    return answer(data, refusal, intake.warnings, intake.profile.encoding)


class _Intake:
    def __init__(self, gateway: Gateway, list_id: str, actor: str) -> None:
        self._gateway, self._list_id, self._actor = gateway, list_id, actor
        self._states = states_of(gateway)
        self.profile = Profile()
        self.warnings: list[str] = []

    def _translate(self, data: bytes) -> tuple[Segments, Translation | Refusal, Notes]:
        self.profile = self._states.profile(self._list_id)
        message = read_message(data, self.profile.encoding)
        with self._states.translation(self._list_id, self.profile) as translation:
            try:
                translate(translation, message)
            except Refusal as refusal:
                return message, refusal, translation.lasting_notes
        return message, translation, translation.notes

    async def take(self, data: bytes) -> None:
        message, outcome, notes = await asyncio.to_thread(self._translate, data)
        if isinstance(outcome, Refusal) and outcome.reason in ("unsupported", "processing"):
            raise outcome
        events = None if isinstance(outcome, Refusal) else outcome.events
        # These would crowd out the messages whose repeats must be recognised.
        if events == [] and notes.is_empty and is_passing_news(message):
            return
        # A message is known by its content, as senders reuse control ids.
        digest = self._states.keyed_hash("hl7", message.content())[:16].hex()
        received = Hl7Received(
            sender=f"{message.get('MSH-3')[:64]}^{message.get('MSH-4')[:64]}",
            control_id=message.get("MSH-10")[:199],
            digest=digest,
            events=None if events is None else len(events),
            notes=None if notes.is_empty else notes,
        )
        before = await asyncio.to_thread(self._states.exchange, self._list_id, digest)
        # Whatever effect of an earlier copy the translation saw is in the log before this.
        await self._states.record(SITE, self._list_id, received, self._actor)
        exchange = await poll(lambda: self._states.exchange(self._list_id, digest), _WAIT_SECONDS)
        if exchange.shares_control_id:
            logger.warning("list %s: two HL7 messages share a control id", self._list_id)
            self.warnings.append(_SHARED_CONTROL_ID)
        if exchange.is_accepted and (exchange.events or (before and before.is_accepted)):
            self.warnings.append("this message was received before, and is not applied again")
            return
        if isinstance(outcome, Refusal):
            raise outcome

        def settled() -> Exchange | None:
            latest = self._states.exchange(self._list_id, digest)
            return latest if latest and latest.is_settled and latest.events is not None else None

        if outcome.events:
            ids = (hl7_event_id(digest, exchange.attempt, i) for i in range(len(outcome.events)))
            batch = [Event(*pair) for pair in zip(ids, outcome.events, strict=True)]
            # The horizon must have them too, before the sender's next message is read against it.
            await self._gateway.apply(self._list_id, batch, self._actor, until="applied")
            exchange = await poll(settled, _WAIT_SECONDS)
        self.warnings += outcome.warnings
        if not exchange.is_accepted:
            raise Refusal("conflict", _rejections(outcome, exchange))
        self.warnings += await all_warnings(self._gateway, self._list_id, outcome.events)


def _rejections(translation: Translation, exchange: Exchange) -> str:
    lines = []
    for position, event in enumerate(translation.events):
        subject = f" for case {event.case_id}" if isinstance(event, AboutCase) else ""
        reason = exchange.results.get(position)
        lines.append(f"{event.TYPE}{subject}: {reason or 'applied'}")
    return "; ".join(lines)
