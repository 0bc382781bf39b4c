"""Both sides of a back-test, measured in the same way."""

import datetime as dt
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from slotwise.domain.settings import ListSettings
from slotwise.domain.values import DAY
from slotwise.lab.backtest.past import Past, Patient, Session
from slotwise.lab.backtest.rerun import Run

LONG_OVERRUN = 30
_SETTINGS = ListSettings()
# By block, who was operated on.
Lists = Mapping[str, Sequence[Patient]]


@dataclass(frozen=True)
class Score:
    """None is what the log cannot show."""

    done: int
    waiting: int
    cancelled: int | None
    sessions: int
    empty: int
    overran: int | None
    overran_long: int | None
    overrun_hours: float | None
    idle_hours: float | None
    # The sessions and their overruns together.
    theatre_hours: float
    operating_hours: float
    operating_percent: float
    mean_wait: float | None
    urgent_wait: float | None
    late: int | None
    # Of the minutes that were planned with, and of the estimates' range of 80%.
    length_error: float | None
    in_range_percent: float | None


def hospitals_lists(past: Past) -> Lists:
    return {session.block.block_id: session.patients for session in past.sessions}


def slotwises_lists(run: Run) -> Lists:
    return {key: [each.patient for each in own] for key, own in run.lists.items()}


def finishes(past: Past, sessions: Iterable[Session], lists: Lists) -> list[int]:
    """For each session that was used, the minutes by which it ended late."""
    return [
        sum(each.done.actual_minutes + past.turnover for each in own)
        - past.turnover
        - (session.block.minutes or 0)
        for session in sessions
        if (own := lists.get(session.block.block_id))
    ]


def _mean(values: Iterable[float]) -> float | None:
    return fmean(found) if (found := [*values]) else None


def score(past: Past, sessions: Sequence[Session], run: Run | None) -> Score:
    """The hospital's own, if there is no run. Whoever is left waits until after the last day."""
    lists = slotwises_lists(run) if run else hospitals_lists(past)
    blocks = {session.block.block_id: session.block for session in sessions}
    patients = [patient for session in sessions for patient in session.patients]
    dates = {
        patient.case.case_id: session.block.date
        for session in past.sessions
        for patient in lists.get(session.block.block_id, ())
    }
    late = finishes(past, sessions, lists)
    overrun = sum(max(0, minutes) for minutes in late)
    empty = [block.minutes or 0 for key, block in blocks.items() if not lists.get(key)]
    operating = sum(each.done.actual_minutes for key in blocks for each in lists.get(key, ()))
    taken = sum(block.minutes or 0 for block in blocks.values()) + overrun
    is_judged = run is not None or past.shows_overruns

    def date(patient: Patient) -> dt.date:
        return dates.get(patient.case.case_id, past.end + DAY)

    waits = [
        (each.case.urgency, (date(each) - each.case.listed).days)
        for each in patients
        if each.has_listing and each.case.listed
    ]
    dues = [(each, due) for each in patients if (due := _due(each))]
    errors, in_range = _lengths(patients, run)
    return Score(
        done=(done := sum(each.case.case_id in dates for each in patients)),
        waiting=len(patients) - done,
        cancelled=sum(key in blocks for key in run.cancelled) if run else None,
        sessions=len(sessions),
        empty=len(empty),
        overran=sum(minutes > 0 for minutes in late) if is_judged else None,
        overran_long=sum(minutes > LONG_OVERRUN for minutes in late) if is_judged else None,
        overrun_hours=overrun / 60 if is_judged else None,
        idle_hours=(sum(empty) + overrun - sum(late)) / 60 if is_judged else None,
        theatre_hours=taken / 60,
        operating_hours=operating / 60,
        operating_percent=100 * operating / taken,
        mean_wait=_mean(days for _, days in waits),
        urgent_wait=_mean(days for urgency, days in waits if urgency == 3),
        late=sum(date(each) > due for each, due in dues) if dues else None,
        length_error=_mean(errors),
        in_range_percent=_mean(100 * each for each in in_range),
    )


def _due(patient: Patient) -> dt.date | None:
    case = patient.case
    if case.due or not (patient.has_listing and patient.has_urgency and case.listed):
        return case.due
    return case.listed + _SETTINGS.target(case.urgency)


def _lengths(patients: Sequence[Patient], run: Run | None) -> tuple[list[int], list[bool]]:
    if run is None:
        return [abs(p.done.actual_minutes - m) for p in patients if (m := p.done.minutes)], []
    own = {patient.case.case_id for patient in patients}
    pairs = [
        (patient.done.actual_minutes, estimate)
        for operations in run.lists.values()
        for patient, estimate in operations
        if estimate and patient.case.case_id in own
    ]
    errors = [abs(actual - estimate.minutes) for actual, estimate in pairs]
    return errors, [estimate.p10 <= actual <= estimate.p90 for actual, estimate in pairs]
