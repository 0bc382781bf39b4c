"""What a run is judged by."""

import datetime as dt
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean, median, stdev
from typing import NamedTuple

from slotwise.domain.records import Block, ListedCase
from slotwise.domain.values import DAY
from slotwise.lab.simulation import Course
from slotwise.lab.world import Patient, World


class Operation(NamedTuple):
    """A patient's date. Hindsight may split a patient over several, each with a `share`."""

    patient: Patient
    block: Block | None
    share: float = 1


@dataclass(frozen=True)
class Measures:
    """Of one planner on one seed. What hindsight has no counterpart of is None there."""

    weighted_wait: float
    severe_wait: float | None
    longest_wait: float
    past_due_percent: float
    places_used_percent: float
    unplaced_percent: float
    # The mean wait in days, by the patient's weight on arrival.
    wait_by_weight: Mapping[int, float]
    postponed_per_100: float | None = None
    offers_per_patient: float | None = None
    median_notice_days: float | None = None
    planning_seconds: float | None = None


class Estimate(NamedTuple):
    mean: float
    # Half the width of the 95% confidence interval; None from one seed.
    margin: float | None


def estimate(values: Sequence[float]) -> Estimate:
    if len(values) < 2:
        return Estimate(values[0], None)
    from scipy.special import stdtrit

    spread = stdev(values) / sqrt(len(values))
    return Estimate(fmean(values), float(stdtrit(len(values) - 1, 0.975)) * spread)


def ready(patient: Patient) -> dt.date:
    """The wait counts from here: no planner can shorten what came before."""
    return max(patient.arrives, (patient.case.earliest or patient.arrives + DAY) - DAY)


def _stretches(patient: Patient, date: dt.date) -> Iterator[tuple[ListedCase, int]]:
    """The days waited in each state of health."""
    case, since = patient.case, min(ready(patient), date)
    for turns, worse in patient.worse:
        turned = max(since, min(turns, date))
        yield case, (turned - since).days
        case, since = worse, turned
    yield case, (date - since).days


def _wait(patient: Patient, date: dt.date) -> int:
    return max(0, (date - ready(patient)).days)


def weighted_wait(world: World, patient: Patient, date: dt.date) -> int:
    return sum(world.settings.weight(case) * days for case, days in _stretches(patient, date))


def days_past_due(patient: Patient, date: dt.date) -> int:
    return max(0, (date - patient.on(date).due).days)


def _mean(pairs: Iterable[tuple[float, float]]) -> float | None:
    listed = list(pairs)
    return fmean(*zip(*listed, strict=True)) if listed else None


def measure(world: World, operations: Sequence[Operation]) -> Measures:
    settings, end = world.settings, world.end
    dated = [(patient, block.date if block else end, share) for patient, block, share in operations]

    def while_severe(patient: Patient, date: dt.date) -> int:
        return sum(days for case, days in _stretches(patient, date) if settings.is_severe(case))

    weights = sorted({settings.weight(patient.case) for patient in world.patients})
    patients = len(world.patients)
    return Measures(
        weighted_wait=sum(weighted_wait(world, p, d) * s for p, d, s in dated) / patients,
        severe_wait=_mean(
            (while_severe(p, d), s) for p, d, s in dated if settings.is_severe(p.on(d))
        ),
        longest_wait=max(_wait(p, d) for p, d, _ in dated),
        past_due_percent=100 * sum(s for p, d, s in dated if days_past_due(p, d)) / patients,
        places_used_percent=100 * _used(world, operations),
        unplaced_percent=100 * sum(s for _, block, s in operations if not block) / patients,
        wait_by_weight={
            weight: _mean(
                (_wait(p, d), s) for p, d, s in dated if settings.weight(p.case) == weight
            )
            or 0
            for weight in weights
        },
    )


def _used(world: World, operations: Sequence[Operation]) -> float:
    """Of the theatre time while patients were arriving, or of all of it if they came at once."""
    last = world.last_arrival if world.last_arrival > world.start else world.end
    blocks = [block for block in world.blocks if block.date <= last and block.limit]
    lengths = [patient.case.minutes for patient in world.patients if patient.case.minutes]
    minutes = {"cases": fmean(lengths or [1]), "minutes": 1}
    used = sum(
        block.size_of(patient.case) * share * minutes[block.unit]
        for patient, block, share in operations
        if block and block.date <= last
    )
    return used / (sum(block.limit * minutes[block.unit] for block in blocks) or 1)


def measure_run(world: World, courses: Mapping[str, Course]) -> Measures:
    blocks = {block.block_id: block for block in world.blocks}
    booked = {c: blocks[at.block_id] for c, (entry, _) in courses.items() if (at := entry.booked)}
    operations = [Operation(p, booked.get(p.case.case_id)) for p in world.patients]
    notice = [(block.date - courses[case_id].booked_on).days for case_id, block in booked.items()]
    entries, patients = [course.entry for course in courses.values()], len(world.patients)
    return replace(
        measure(world, operations),
        postponed_per_100=100 * (sum(entry.postponements for entry in entries) / patients),
        offers_per_patient=sum(entry.offers for entry in entries) / patients,
        median_notice_days=median(notice) if notice else None,
    )
