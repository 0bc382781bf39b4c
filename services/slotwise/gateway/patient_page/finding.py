"""Finds the case that a link belongs to."""

import re
from functools import lru_cache

from slotwise.domain.entry import ClosedCase, Entry, Loss
from slotwise.domain.vocabulary import Cause
from slotwise.explaining.files import read_file
from slotwise.gateway.access.links import CaseLink, OfferLink, case_link, seal_of
from slotwise.gateway.access.state import Ending
from slotwise.gateway.access.trail import ACCESS_FOLD, read_trail
from slotwise.gateway.core import Gateway
from slotwise.messages.events import OfferClosed
from slotwise.messages.hospital import CaseListed
from slotwise.runtime.following import catch_up
from slotwise.runtime.horizon import Horizon
from slotwise.runtime.tables import parse_row

# After a case has left the list.
DAYS_SHOWN = 35

Link = CaseLink | OfferLink
Record = Entry | ClosedCase


def entry_of(record: Record) -> Entry:
    return record if isinstance(record, Entry) else record.as_entry()


def record_of(horizon: Horizon, case_id: str) -> Record | None:
    """The case, for as long as its link works."""
    if entry := horizon.entries.get(case_id):
        return entry
    closed = horizon.closed.get(case_id)
    return closed if closed and (horizon.schedule.today - closed.on).days <= DAYS_SHOWN else None


def url_of(gateway: Gateway, list_id: str, entry: Entry, base: str) -> str:
    case = entry.case
    return case_link(
        gateway.secret_key, list_id, case.case_id, case.serial, entry.link_renewals, base
    )


def find(gateway: Gateway, horizon: Horizon, link: Link) -> Record | None:
    if isinstance(link, CaseLink):
        for record in _with_serial(horizon, link.serial):
            case_id, renewals = record.case.case_id, entry_of(record).link_renewals
            if link.seal == seal_of(gateway.secret_key, link.list_id, case_id, renewals):
                return record
        return None
    if found := _with_offer(horizon, link.offer_id):
        return None if entry_of(found).link_renewals else found
    own = _in_the_trail(gateway, link) if horizon.schedule.today <= link.last_day else None
    return find(gateway, horizon, own) if own else None


def with_earlier_loss(gateway: Gateway, list_id: str, record: Record) -> Record:
    """Of a booking that was lost under the first release, only the explanation's file knows."""
    if isinstance(record, ClosedCase) or record.booking or record.lost_booking:
        return record
    file, _ = read_file(gateway.backend, list_id, record.case_id)
    lost = file.lost_booking if file and file.entry == record else None
    if not (lost and lost.date and lost.cause):
        return record
    return record.model_copy(update={"lost_booking": Loss(date=lost.date, cause=lost.cause)})


def ending(gateway: Gateway, link: Link) -> Cause | None:
    """All that the first release kept of an offer that nobody answered through its link."""
    if not isinstance(link, OfferLink):
        return None
    catch_up(gateway.backend, link.list_id, {ACCESS_FOLD: [OfferClosed.TYPE]})
    (row,) = gateway.backend.get(ACCESS_FOLD, link.list_id, [f"ending/{link.offer_id}"])
    return ended.cause if (ended := parse_row(Ending, row)) else None


def _with_serial(horizon: Horizon, serial: int) -> list[Record]:
    opened: list[Record] = [e for e in horizon.entries.values() if e.case.serial == serial]
    # Closed cases stay serialised, and parsing them all would take a second.
    written = re.compile(rb'"serial":%d\b' % serial)
    closed = (key for key in horizon.closed if written.search(horizon.closed.dump(key) or b""))
    return opened or [record for key in closed if (record := record_of(horizon, key))]


def _with_offer(horizon: Horizon, offer_id: str) -> Record | None:
    opened = (e for e in horizon.entries.values() if e.offers and offer_id in e.offer_ids)
    if entry := next(opened, None):
        return entry
    keys = horizon.closed.holding(offer_id, whole=True)
    return record_of(horizon, keys[0]) if keys else None


@lru_cache(maxsize=4096)
def _in_the_trail(gateway: Gateway, link: OfferLink) -> CaseLink | None:
    """The first release forgot an offer once it had ended, but its audit trail did not."""
    listed_since = set()
    for row in read_trail(gateway.backend, link.list_id):
        if row.case_id and link.offer_id in f"{row.event_id} {row.detail}":
            with gateway.horizon(link.list_id) as horizon:
                record = None if row.case_id in listed_since else record_of(horizon, row.case_id)
            seal = seal_of(gateway.secret_key, link.list_id, row.case_id, 0)
            return CaseLink(link.list_id, link.code, record.case.serial, seal) if record else None
        if (row.action, row.status) == (CaseListed.TYPE, "applied"):
            listed_since.add(row.case_id)
    return None
