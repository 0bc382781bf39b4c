"""What a run is judged by."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from statistics import fmean, median, stdev
from typing import NamedTuple

from slotwise.cli.benchmark.clinic import Run
from slotwise.cli.benchmark.scenarios import Patient, Scenario
from slotwise.domain.records import Block
from slotwise.domain.values import DAY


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


def _stretches(patient: Patient, date: dt.date) -> tuple[int, int]:
    """Days waited before and after getting worse."""
    began = min(ready(patient), date)
    turned = max(began, min(patient.worsens or date, date))
    return (turned - began).days, (date - turned).days


def weighted_wait(scenario: Scenario, patient: Patient, date: dt.date) -> int:
    before, after = _stretches(patient, date)
    weight = scenario.settings.weight
    return weight(patient.case) * before + weight(patient.worse) * after


def days_past_due(patient: Patient, date: dt.date) -> int:
    return max(0, (date - patient.on(date).due).days)


def _mean(pairs: Iterable[tuple[float, float]]) -> float | None:
    listed = list(pairs)
    return fmean(*zip(*listed, strict=True)) if listed else None


def measure(scenario: Scenario, operations: Sequence[Operation]) -> Measures:
    settings, end = scenario.settings, scenario.end
    dated = [(patient, block.date if block else end, share) for patient, block, share in operations]

    def while_severe(patient: Patient, date: dt.date) -> int:
        before, after = _stretches(patient, date)
        return after + before * settings.is_severe(patient.case)

    weights = sorted({settings.weight(patient.case) for patient in scenario.patients})
    patients = len(scenario.patients)
    return Measures(
        weighted_wait=sum(weighted_wait(scenario, p, d) * s for p, d, s in dated) / patients,
        severe_wait=_mean(
            (while_severe(p, d), s) for p, d, s in dated if settings.is_severe(p.on(d))
        ),
        longest_wait=max(sum(_stretches(p, d)) for p, d, _ in dated),
        past_due_percent=100 * sum(s for p, d, s in dated if days_past_due(p, d)) / patients,
        places_used_percent=100 * _used(scenario, operations),
        unplaced_percent=100 * sum(s for _, block, s in operations if not block) / patients,
        wait_by_weight={
            weight: _mean(
                (sum(_stretches(p, d)), s) for p, d, s in dated if settings.weight(p.case) == weight
            )
            or 0
            for weight in weights
        },
    )


def _used(scenario: Scenario, operations: Sequence[Operation]) -> float:
    """Of the theatre time while patients were arriving, or of all of it if they came at once."""
    last = scenario.last_arrival if scenario.last_arrival > scenario.start else scenario.end
    blocks = [block for block in scenario.blocks if block.date <= last and block.limit]
    lengths = [patient.case.minutes for patient in scenario.patients if patient.case.minutes]
    minutes = {"cases": fmean(lengths or [1]), "minutes": 1}
    used = sum(
        block.size_of(patient.case) * share * minutes[block.unit]
        for patient, block, share in operations
        if block and block.date <= last
    )
    return used / (sum(block.limit * minutes[block.unit] for block in blocks) or 1)


def measure_run(scenario: Scenario, run: Run) -> Measures:
    blocks = {block.block_id: block for block in scenario.blocks}
    courses = [run.courses[patient.case.case_id] for patient in scenario.patients]
    operations = [
        Operation(patient, blocks[course.place.block_id] if course.place else None)
        for patient, course in zip(scenario.patients, courses, strict=True)
    ]
    notice = [(c.place.date - c.booked_on).days for c in courses if c.place and c.booked_on]
    return replace(
        measure(scenario, operations),
        postponed_per_100=100 * fmean(course.postponements for course in courses),
        offers_per_patient=fmean(course.offers for course in courses),
        median_notice_days=median(notice) if notice else None,
        planning_seconds=run.planning_seconds,
    )
