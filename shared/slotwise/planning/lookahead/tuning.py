"""The few constants of booking in turn that no list can learn. See benchmarks/tuning.py."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # A team's own severe cases count for as much as the whole list's once it has had this many.
    own_evidence: float = 15.0

    # A week's reserve is the severe minutes expected, plus this many standard deviations.
    deviations: float = 2.5
    # Spare room is wasted if nobody fills it late. So the reserve stops at this share of the
    # week's time plus this many operations,
    ample_share: float = 0.285
    ample_cases: float = 0.88
    # and lower by this share for each day that filling takes, and by this with no volunteers,
    slowness: float = 0.09
    scarcity: float = 0.1
    # but never below this many deviations.
    least_deviations: float = 0.25

    # A crowded team books this many days ahead of the notice and the time that filling takes.
    lead_days: int = 2
    # In packing, a minute counts half for a case this many days behind the first in turn,
    patience_days: float = 150.0
    # and this much more for the first, or for one whose due date will not wait for next week.
    first_bonus: float = 0.05
    due_bonus: float = 0.2
    # What a minute taken from the reserve costs. No case gains as much by one.
    overshoot: float = 1.3
