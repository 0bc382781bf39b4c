"""The few constants of booking in turn that no list can learn."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # A team's own severe cases count for as much as the whole list's once it has had this many.
    own_evidence: float = 15

    # A week's reserve is the severe minutes expected, plus this many standard deviations.
    deviations: float = 2.5
    # Spare room is wasted if nobody fills it late. So the reserve stops at this share of the
    # week's time plus this many operations,
    ample_share: float = 0.26
    ample_cases: float = 0.85
    # and lower by this share for each day that filling takes, and by this with no volunteers,
    slowness: float = 0.07
    scarcity: float = 0.1
    # but never below this many deviations.
    least_deviations: float = 0.25

    # A crowded team books this many days ahead of the notice and the time that filling takes.
    lead_days: int = 2
    # In packing, a minute counts half for a case this many days behind the first in turn,
    patience_days: float = 100
    # and this much more for the first, or for one whose due date will not wait for next week.
    first_bonus: float = 0.1
    due_bonus: float = 0.5
    # What a minute taken from the reserve costs. It is more than any case gains by one.
    overshoot: float = 1.6
