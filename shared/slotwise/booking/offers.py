"""An offer's life: made, then accepted, declined, expired or taken back."""

import datetime as dt
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

from slotwise.booking import counting
from slotwise.booking.desk import Desk, handles
from slotwise.domain import rules
from slotwise.domain.decision import Move
from slotwise.domain.entry import Booking, Entry, Offer, Placement
from slotwise.domain.errors import Rejected
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Cause
from slotwise.messages import events
from slotwise.messages.hospital import OfferAccepted, OfferDeclined

_REACHED: dict[str, Any] = {"silences": 0, "unanswered_calls": 0, "last_called_at": None}


def make_offers(desk: Desk, moves: Sequence[Move], draft_id: str) -> bool:
    """Offer a group of moves if every one of them still holds, else none."""
    schedule = desk.schedule
    places = {move.case_id: move.to for move in moves}
    if not all(is_current(desk, move) for move in moves):
        return False
    if rules.check_offers(schedule, schedule.ledger, places):
        return False
    for move in moves:
        close_offer(desk, move.case_id, Cause.HEALTH_CHANGED)
        entry = schedule.entries[move.case_id]
        seed = f"{desk.message.list_id} {desk.message.id} {desk.now} {move.case_id}"
        partners = tuple(case_id for case_id in places if case_id != move.case_id)
        offer = Offer(
            place=move.to,
            revision=move.revision,
            offer_id=f"o-{blake2b(seed.encode(), digest_size=8).hexdigest()}",
            made_at=desk.now,
            expires_at=deadline(desk, entry, move.to),
            partners=partners,
            for_urgent=schedule.edition >= 2 and is_for_urgent(schedule, entry, move.to, partners),
        )
        fields: dict[str, Any] = {}
        if entry.booking and not entry.wants_earlier:
            fields = {"cause": Cause.REPLANNED, "correlation_id": desk.message.correlation_id}
        desk.announce(
            events.OfferMade,
            desk.update(
                move.case_id, offer=offer, offers=entry.offers + 1, unplaced=None, **fields
            ),
            offer=offer,
            block=schedule.blocks[move.to.block_id],
            draft_id=draft_id,
            decision=move.decision,
            triggers=desk.horizon.replanning.value.requested_for,
        )
    return True


def is_for_urgent(schedule: Schedule, entry: Entry, to: Placement, partners: Iterable[str]) -> bool:
    """Whether this move would put a booking off for a patient who is more urgent."""
    if entry.booked_on is None or to.date < entry.booked_on:
        return False
    own, weight = schedule.chain(entry.case_id), schedule.settings.weight
    others = (schedule.entries[case_id] for case_id in partners)
    return any(weight(other.case) > weight(entry.case) for other in others if other not in own)


def deadline(desk: Desk, entry: Entry, offered: Placement) -> dt.datetime:
    settings = desk.schedule.settings
    in_time = desk.now + dt.timedelta(hours=settings.offer_hours)
    return min(in_time, settings.instant(_first_date(entry, offered)))


def _first_date(entry: Entry, offered: Placement) -> dt.date:
    """An offer ends when this begins: an operation due today can no longer be put off."""
    return min(offered.date, entry.booking.place.date) if entry.booking else offered.date


def is_current(desk: Desk, move: Move) -> bool:
    entry = desk.schedule.entries.get(move.case_id)
    return (
        entry is not None and entry.case.revision == move.revision and entry.booked == move.booked
    )


@handles(OfferAccepted)
def accept(desk: Desk, answer: OfferAccepted) -> str | None:
    entry, offer = _open_offer(desk, answer)
    if offer.accepted:
        raise Rejected("this offer has been accepted already")
    if not entry.booking:
        counting.answer(desk, offer, accepted=True)
    entries = desk.schedule.entries
    if not all((other := entries[case_id].offer) and other.accepted for case_id in offer.partners):
        agreed = offer.model_copy(update={"accepted": True})
        desk.announce(events.OfferAgreed, desk.update(entry.case_id, offer=agreed, **_REACHED))
        return "the booking waits for other patients' answers, as their moves depend on each other"
    for case_id in sorted((entry.case_id, *offer.partners)):
        if made := entries[case_id].offer:
            booking = Booking(place=made.place, revision=made.revision, offer_id=made.offer_id)
            book(desk, case_id, booking)
            desk.asked.add(case_id)
    # A new booking can be moved where an offer could not, which may help whoever still waits.
    desk.needs_replan |= bool(desk.schedule.waiting or desk.schedule.escalated)
    return None


def book(desk: Desk, case_id: str, booking: Booking, **fields: Any) -> None:
    entry = desk.schedule.entries[case_id]
    previous = entry.booked
    if desk.schedule.edition >= 2:
        booking = booking.model_copy(update={"told_on": _told_on(desk, entry, booking)})
    if previous:
        desk.needs_replan = True
        is_later = booking.place.date > previous.date
        fields.setdefault("postponements", entry.postponements + is_later)
    entry = desk.update(
        case_id, booking=booking, offer=None, unplaced=None, follows=None, **_REACHED, **fields
    )
    block = desk.schedule.blocks[booking.place.block_id]
    desk.announce(events.BookingMade, entry, booking=booking, block=block, previous=previous)


def _told_on(desk: Desk, entry: Entry, booking: Booking) -> dt.date | None:
    if entry.booking and entry.booked_on == booking.place.date:
        return entry.booking.told_on
    if entry.offer and entry.offer.place.date == booking.place.date:
        return desk.schedule.settings.date_of(entry.offer.made_at)
    return None if booking.override in ("imported", "correction") else desk.schedule.today


@handles(OfferDeclined)
def decline(desk: Desk, answer: OfferDeclined) -> None:
    entry, offer = _open_offer(desk, answer)
    settings = desk.schedule.settings
    counts = decline_counts(desk.schedule, entry, offer)
    declines = entry.declines + counts
    declined = (*entry.declined, offer.place.date)
    _refuse(desk, entry, offer, Cause.DECLINED, declined=declined, declines=declines, **_REACHED)
    if offer.accepted:
        desk.seen_to.add(entry.case_id)
    _close_partners(desk, offer)
    if counts and settings.max_declines is not None and declines >= settings.max_declines:
        desk.announce(events.CaseReferred, desk.update(entry.case_id, review="declines"))


def decline_counts(schedule: Schedule, entry: Entry, offer: Offer) -> bool:
    """Keeping the date that one has is no refusal of treatment, and nor is one at short notice."""
    notice_days = (offer.place.date - schedule.settings.date_of(offer.made_at)).days
    return not entry.booking and notice_days >= schedule.settings.reasonable_notice_days


def expire(desk: Desk) -> None:
    entries, limit, now = desk.schedule.entries, desk.schedule.settings.max_expiries, desk.now
    today = desk.schedule.today
    due = [
        (entries[case_id], offer)
        for case_id in desk.schedule.offered
        if (offer := entries[case_id].offer)
        # The date can begin sooner than `expires_at` if the list's time zone was corrected.
        and (offer.expires_at <= now or _first_date(entries[case_id], offer.place) <= today)
    ]
    due.sort(key=lambda pair: pair[0].case_id)
    for entry, offer in due:
        if not offer.accepted:
            _refuse(desk, entry, offer, Cause.EXPIRED, silences=entry.silences + 1)
            if limit is not None and entry.silences + 1 >= limit:
                desk.announce(events.CaseReferred, desk.update(entry.case_id, review="silence"))
    for entry, offer in due:
        # One who has accepted waits for the partners' answers, but only until the date begins.
        if not offer.accepted or _first_date(entry, offer.place) <= today:
            _close(desk, entry.case_id, Cause.PARTNER_CHANGED)
            _close_partners(desk, offer)


def close_offer(desk: Desk, case_id: str, cause: Cause) -> None:
    """Take back the case's offer, if it has one, and the offers that depend on it."""
    if offer := desk.schedule.entries[case_id].offer:
        _close(desk, case_id, cause)
        _close_partners(desk, offer)


def _open_offer(desk: Desk, answer: OfferAccepted | OfferDeclined) -> tuple[Entry, Offer]:
    entry = desk.open_case(answer.case_id)
    if entry.offer and entry.offer.offer_id == answer.offer_id:
        return entry, entry.offer
    if entry.booking and entry.booking.offer_id == answer.offer_id:
        raise Rejected("this offer has been accepted already")
    raise Rejected("this offer is not open: it has expired, been answered or been taken back")


def _refuse(desk: Desk, entry: Entry, offer: Offer, cause: Cause, **fields: Any) -> None:
    fields["follows"] = None
    if not entry.booking:
        counting.answer(desk, offer, accepted=False)
    elif offer.place.date >= entry.booking.place.date:
        # Whoever would not give way once is not asked again.
        fields["refused_postponement"] = True
    _close(desk, entry.case_id, cause, **fields)


def _close_partners(desk: Desk, offer: Offer) -> None:
    for case_id in offer.partners:
        _close(desk, case_id, Cause.PARTNER_CHANGED)


def _close(desk: Desk, case_id: str, cause: Cause, **fields: Any) -> None:
    if offer := desk.schedule.entries[case_id].offer:
        correlation_id = desk.message.correlation_id
        entry = desk.update(
            case_id, offer=None, cause=cause, correlation_id=correlation_id, **fields
        )
        desk.announce(events.OfferClosed, entry, offer=offer, cause=cause)
        desk.needs_replan = True
