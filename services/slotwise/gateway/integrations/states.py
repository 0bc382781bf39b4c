"""A gateway's view of the two folds behind the integrations, and its way to write to them."""

import asyncio
import hmac
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from itertools import islice

from slotwise.domain.settings import LanguageCode
from slotwise.explaining.languages import language_of
from slotwise.formats.diary import Diary
from slotwise.formats.translation import Translation
from slotwise.gateway.access.config import AccessConfig
from slotwise.gateway.core import Gateway, poll
from slotwise.gateway.integrations.confirming import CONFIRMATIONS
from slotwise.gateway.integrations.outbox import OUTBOX, Outbox
from slotwise.gateway.integrations.site import SITE, Exchange, ReusedControlId, SiteView
from slotwise.gateway.letters.batches import Batch, Which, choose
from slotwise.gateway.letters.composing import Composer
from slotwise.messages.envelope import Payload
from slotwise.messages.feeds import DoubtfulOrder
from slotwise.messages.mappings import Mapping
from slotwise.messages.profiles import Profile
from slotwise.runtime.following import catch_up
from slotwise.runtime.handlers import Fold
from slotwise.runtime.replicas import Replicas
from slotwise.runtime.tables import parse_row

_CONFIRM_SECONDS = 20
_DISMISSED_SHOWN = 1000


class States:
    """Methods that are not async may block."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.sites = Replicas(gateway.backend, SITE.name, SiteView)
        self.outboxes = Replicas(gateway.backend, OUTBOX.name, Outbox)
        # Each import holds a whole file's records in memory.
        self.import_turn = asyncio.Semaphore(2)

    def keyed_hash(self, purpose: str, text: str) -> bytes:
        content = f"{purpose}\n{text}".encode(errors="replace")
        return hmac.digest(self._gateway.secret_key.encode(), content, "sha256")

    def patient_key(self, text: str) -> str:
        return self.keyed_hash("patient", text)[:16].hex()

    def site(self, list_id: str) -> AbstractContextManager[SiteView]:
        """With all that consent has decided so far."""
        catch_up(self._gateway.backend, list_id, {SITE.name: SITE.types})
        return self.sites.open(list_id)

    def outbox(self, list_id: str) -> AbstractContextManager[Outbox]:
        """Likewise."""
        catch_up(self._gateway.backend, list_id, {OUTBOX.name: OUTBOX.types})
        return self.outboxes.open(list_id)

    def mappings(self, list_id: str) -> dict[str, Mapping]:
        with self.sites.open(list_id) as site:
            return dict(sorted(site.mappings.items()))

    def profile(self, list_id: str) -> Profile:
        with self.sites.open(list_id) as site:
            return site.profile.value

    def reuses(self, list_id: str) -> list[ReusedControlId]:
        with self.sites.open(list_id) as site:
            return [site.reuses[key] for key in reversed(site.reuses)]

    def exchange(self, list_id: str, digest: str) -> Exchange | None:
        (row,) = self._gateway.backend.get(SITE.name, list_id, [f"exchange/{digest}"])
        return parse_row(Exchange, row)

    @contextmanager
    def translation(self, list_id: str, profile: Profile) -> Iterator[Translation]:
        with self.site(list_id) as site, self._gateway.horizon(list_id) as horizon:
            schedule, procedures = horizon.schedule, horizon.procedures
            yield Translation(
                schedule, horizon.closed, profile, self.patient_key, procedures, site.memory
            )

    @contextmanager
    def diary(self, list_id: str) -> Iterator[Diary]:
        """Open it before the horizon or the site, and never while one of them is open."""
        with self.outbox(list_id) as outbox:
            yield outbox.diary

    def addressees(
        self, list_id: str, which: Which, case_ids: Sequence[str] = (), offset: int = 0
    ) -> Batch:
        with self.outbox(list_id) as outbox, self._gateway.horizon(list_id) as horizon:
            return choose(horizon, outbox.stationery, which, case_ids, offset)

    def composer(self, list_id: str, code: LanguageCode, config: AccessConfig) -> Composer:
        with self.outboxes.open(list_id) as outbox:
            own = outbox.stationery.templates()
        return Composer(language_of(code), own, config.hospital_name, config.hospital_phone)

    def doubtful_count(self, list_id: str) -> int:
        with self.sites.open(list_id) as site:
            return len(site.memory.doubtful)

    def doubtful(self, list_id: str, *, dismissed: bool = False) -> list[DoubtfulOrder]:
        """The most urgent first, or the latest to be dismissed."""
        with self.site(list_id) as site:
            if dismissed:
                latest = islice(reversed(site.memory.dismissed), _DISMISSED_SHOWN)
                return [site.memory.dismissed[case_id] for case_id in latest]
            orders = list(site.memory.doubtful.values())
        return sorted(orders, key=lambda o: (-o.case.urgency, o.received, o.case.case_id))

    async def record(self, fold: Fold, list_id: str, data: Payload, actor: str) -> str:
        """Log a message, wait until the fold has it, and return its id."""
        message_id = await self._gateway.log(list_id, data, actor)
        backend, key = self._gateway.backend, f"{CONFIRMATIONS}/{message_id}"
        await poll(lambda: backend.get(fold.name, list_id, [key])[0], _CONFIRM_SECONDS)
        return message_id


@lru_cache(maxsize=8)
def states_of(gateway: Gateway) -> States:
    return States(gateway)
