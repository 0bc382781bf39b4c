"""The rules that say whether a case may have a block at all, whoever else is in it."""

import datetime as dt
from typing import Any

from slotwise.domain.rulebook.shapes import BlockGate, CaseGate, DateGate
from slotwise.domain.vocabulary import Rule, Stage, Wording

_NO_THEATRE = "{we had no suitable theatre session|no suitable theatre session was available}"
_MORE_TIME = "a new block that suits the case"


def _days_ahead(schedule: Any, date: dt.date) -> int:
    days: int = (date - schedule.today).days
    return days


CaseGate(
    "in_review",
    Wording("the case is waiting for review", "a coordinator's review of the case"),
    reads=("review",),
    bars=lambda _, review: review,
    binds_override=False,
)
CaseGate(
    "queried",
    Wording(
        "the last file says that the case has left the list",
        "keeping the case, under To check",
        "the booking team was checking your details",
    ),
    reads=("queried",),
    bars=lambda _, queried: queried,
    binds_override=False,
    since=2,
)
CaseGate(
    "offer_open",
    Wording("an offer is waiting for its answer", "an answer to the open offer"),
    reads=("offer", "wants_earlier"),
    # An offer holds until it is answered, unless the patient has got worse since it was made.
    bars=lambda _, offer, wants_earlier: offer and (offer.partners or not wants_earlier),
    binds_override=False,
)
CaseGate(
    "pinned",
    Wording("the booking is pinned", "unpinning the booking"),
    reads=("booking", "pinned"),
    bars=lambda _, booking, pinned: booking and pinned,
    binds_override=False,
)
CaseGate(
    "frozen",
    Wording("the booking is too close to be moved", "a booking by hand"),
    reads=("booked_on",),
    bars=lambda schedule, on: on and _days_ahead(schedule, on) <= schedule.settings.frozen_days,
    binds_override=False,
)
CaseGate(
    "locked",
    reads=("booked",),
    bars=lambda schedule, booked: booked and booked.block_id in schedule.locked,
    binds_override=False,
    since=2,
)
CaseGate(
    "partner_missing",
    Wording(
        "the case that it must follow is not on the list",
        "listing the case that it follows",
        "we had to plan your operation together with another one",
    ),
    reads=("leader",),
    bars=lambda schedule, leader: leader and leader not in schedule.entries,
    binds_override=False,
)
CaseGate(
    "not_ready",
    Wording(
        "the patient is not yet ready for surgery",
        "marking the patient as ready for surgery",
        "we were still waiting to hear that you are ready for your operation",
    ),
    reads=("ready",),
    bars=lambda _, ready: not ready,
)

Rule.define("no_block", Stage.BLOCK, Wording("there is no theatre block", _MORE_TIME, _NO_THEATRE))
BlockGate(
    "specialty",
    Wording("the theatre time belongs to another specialty", _MORE_TIME, _NO_THEATRE),
    reads_block=("specialty",),
    reads=("specialty",),
    bars=lambda owner, specialty: owner and specialty and owner != specialty,
)
BlockGate(
    "surgeon",
    Wording("the theatre time belongs to another surgeon", _MORE_TIME, _NO_THEATRE),
    reads_block=("surgeon",),
    reads=("surgeon",),
    bars=lambda owner, surgeon: owner and surgeon and owner != surgeon,
)
BlockGate(
    "no_duration",
    Wording(
        "the case has no minutes, and the theatre time is counted in minutes",
        "giving the case its minutes",
        "we still needed some details of your operation",
    ),
    reads_block=("cases",),
    reads=("minutes",),
    bars=lambda cases, minutes: cases is None and minutes is None,
)
BlockGate(
    "too_long",
    Wording("the operation is longer than the theatre time", "a longer block", _NO_THEATRE),
    reads_block=("minutes",),
    reads=("minutes",),
    bars=lambda length, minutes: length is not None and minutes is not None and minutes > length,
)


def _is_outside_horizon(
    schedule: Any, date: dt.date, booked_on: dt.date | None, follows_to: dt.date | None
) -> bool:
    """A patient who gives way, or whose block has moved, may be offered a date beyond it."""
    days = _days_ahead(schedule, date)
    if days <= schedule.settings.horizon_days:
        return days < 1
    gives_way = booked_on is not None and date > booked_on
    return not (schedule.edition >= 2 and (gives_way or date == follows_to))


DateGate(
    "horizon",
    Wording("the theatre time is outside the planning horizon", "a longer horizon"),
    reads=("booked_on", "follows_to"),
    bars=_is_outside_horizon,
    binds_override=False,
)
DateGate(
    "notice",
    Wording(
        "the notice would be too short",
        "the patient agreeing to short notice",
        "{we could not give you enough notice|the notice was too short}",
    ),
    reads=("urgency", "short_notice", "follows_to"),
    # A patient whose block has moved was expecting the operation already.
    bars=lambda schedule, date, urgency, short_notice, follows_to: (
        _days_ahead(schedule, date)
        < schedule.settings.notice(urgency, short_notice or date == follows_to)
    ),
    binds_override=False,
)
DateGate(
    "earliest",
    Wording(
        "the theatre time is before the case's earliest date",
        "bringing the case's earliest date forward",
        "it was too soon for your operation",
    ),
    reads=("earliest",),
    bars=lambda _, date, earliest: earliest and date < earliest,
)
DateGate(
    "unavailable",
    Wording(
        "the patient is unavailable",
        "a change in the patient's availability",
        "you were not available",
    ),
    reads=("unavailable",),
    bars=lambda _, date, away: away and any(first <= date <= last for first, last in away),
)
DateGate(
    "declined",
    Wording(
        "the patient has declined the date",
        "releasing a date that the patient declined",
        "you had told us that the day did not suit you",
    ),
    reads=("declined",),
    bars=lambda _, date, declined: date in declined,
    binds_override=False,
)
DateGate(
    "vetoed",
    Wording(
        "the hospital has ruled the date out",
        "releasing the date, or a review",
        "we were not able to go ahead",
    ),
    reads=("vetoed",),
    bars=lambda _, date, vetoed: date in vetoed,
    binds_override=False,
)
DateGate(
    "postponements",
    Wording("the patient may not be postponed again", "a postponement by hand"),
    reads=("booked_on", "postponements", "refused_postponement"),
    bars=lambda schedule, date, booked_on, count, refused: (
        booked_on and date > booked_on and (refused or not schedule.settings.may_postpone(count))
    ),
    binds_override=False,
)
