"""The coded reasons that decisions are recorded in."""

from enum import StrEnum


class Rule(StrEnum):
    """Why a case cannot have a place.

    From NO_BLOCK on, the order is that of the checks: a later rule means a nearer miss.
    """

    IN_REVIEW = "in_review"
    OFFER_OPEN = "offer_open"
    PINNED = "pinned"
    FROZEN = "frozen"
    STALE = "stale"
    PARTNER_MISSING = "partner_missing"
    NO_BLOCK = "no_block"
    SPECIALTY = "specialty"
    SURGEON = "surgeon"
    NO_DURATION = "no_duration"
    TOO_LONG = "too_long"
    HORIZON = "horizon"
    NOTICE = "notice"
    EARLIEST = "earliest"
    UNAVAILABLE = "unavailable"
    DECLINED = "declined"
    VETOED = "vetoed"
    POSTPONEMENTS = "postponements"
    FULL = "full"
    SURGEON_MINUTES = "surgeon_minutes"
    OVERLAP = "overlap"
    LINKED = "linked"
    # No hard rule stands in the way of these: they are the planner's choice.
    HELD = "held"
    TARGET = "target"
    PREFERENCE = "preference"
    PLANNER = "planner"

    @property
    def text(self) -> str:
        return _RULE_TEXT[self]

    @property
    def nearness(self) -> int:
        return _NEARNESS[self]

    @property
    def is_hard(self) -> bool:
        return self.nearness < Rule.HELD.nearness


_NEARNESS = {rule: index for index, rule in enumerate(Rule)}
_RULE_TEXT = {
    Rule.IN_REVIEW: "the case is waiting for review",
    Rule.OFFER_OPEN: "an offer is waiting for its answer",
    Rule.PINNED: "the booking is pinned",
    Rule.FROZEN: "the booking is too close to be moved",
    Rule.STALE: "the case or the block has changed since this was planned",
    Rule.PARTNER_MISSING: "the case that it must follow is not on the list",
    Rule.NO_BLOCK: "there is no theatre block",
    Rule.SPECIALTY: "the theatre time belongs to another specialty",
    Rule.SURGEON: "the theatre time belongs to another surgeon",
    Rule.NO_DURATION: "the case has no minutes, and the theatre time is counted in minutes",
    Rule.TOO_LONG: "the operation is longer than the theatre time",
    Rule.HORIZON: "the theatre time is outside the planning horizon",
    Rule.NOTICE: "the notice would be too short",
    Rule.EARLIEST: "the theatre time is before the case's earliest date",
    Rule.UNAVAILABLE: "the patient is unavailable",
    Rule.DECLINED: "the patient has declined the date",
    Rule.VETOED: "a coordinator has turned the date down",
    Rule.POSTPONEMENTS: "the patient may not be postponed again",
    Rule.FULL: "the theatre time is full",
    Rule.SURGEON_MINUTES: "the surgeon has too few minutes left",
    Rule.OVERLAP: "the room and the surgeon are not both free for long enough",
    Rule.LINKED: "it cannot be placed together with its linked case",
    Rule.HELD: "the free room is held for more urgent patients",
    Rule.TARGET: "there is room, but only above the theatre time's target",
    Rule.PREFERENCE: "there is room, but the patient prefers other weekdays",
    Rule.PLANNER: "there is room, but the planner did not choose it",
}


class Cause(StrEnum):
    """What last made a case need a date, or a new one."""

    LISTED = "listed"
    HEALTH_CHANGED = "health_changed"
    CASE_CHANGED = "case_changed"
    DECLINED = "declined"
    EXPIRED = "expired"
    BLOCK_CANCELLED = "block_cancelled"
    BLOCK_CHANGED = "block_changed"
    SURGEON_CHANGED = "surgeon_changed"
    SETTINGS_CHANGED = "settings_changed"
    PARTNER_CHANGED = "partner_changed"
    PATIENT_CANCELLED = "patient_cancelled"
    HOSPITAL_CANCELLED = "hospital_cancelled"
    REVIEWED = "reviewed"
    REPLANNED = "replanned"
    OVERRIDDEN = "overridden"
    CASE_CLOSED = "case_closed"


# A booking lost for one of these is the hospital's cancellation, not the patient's.
HOSPITAL_CAUSES = frozenset(
    {
        Cause.BLOCK_CANCELLED,
        Cause.BLOCK_CHANGED,
        Cause.SURGEON_CHANGED,
        Cause.SETTINGS_CHANGED,
        Cause.HOSPITAL_CANCELLED,
    }
)
