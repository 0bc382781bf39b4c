"""Learnt lengths against the planned ones, and how often blocks filled to a risk overrun."""

import argparse
import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import get_args

import numpy as np

from benchmarks.records import Cell, figure, record
from slotwise import api
from slotwise.domain.estimates import PastCase
from slotwise.domain.settings import PlannerName
from slotwise.domain.values import DAY
from slotwise.formats.files import source_of
from slotwise.formats.history import read_log
from slotwise.lab.theatre_log import simulate_log
from slotwise.messages.mappings import Mapping
from slotwise.planning.lengths.learning import learn

_TODAY = dt.date(2027, 1, 3)
_RISK, _BLOCKS, _MINUTES, _TURNOVER, _SURGEONS = 0.2, 100, 480, 15, 6


def _folds(log: Sequence[PastCase], count: int) -> Iterator[tuple[list[PastCase], list[PastCase]]]:
    folds = np.random.default_rng(0).permutation(len(log)) % count
    for fold in range(count):
        pairs = [*zip(log, folds, strict=True)]
        yield [e for e, own in pairs if own != fold], [e for e, own in pairs if own == fold]


def _accuracy(log: Sequence[PastCase]) -> dict[str, Cell]:
    rows = []
    for known, held_out in _folds([each for each in log if each.minutes], 5):
        lengths, seen = learn(known), defaultdict(list)
        assert lengths
        for each in known:
            seen[each.procedure].append(each.actual_minutes)
        medians = {name: median(all_) for name, all_ in seen.items()}
        of_any = median(each.actual_minutes for each in known)
        for each in held_out:
            actual, ours = each.actual_minutes, lengths.estimate(each)
            blind = lengths.estimate(each.model_copy(update={"minutes": None})).minutes
            guesses = ours.minutes, each.minutes or 0, blind, medians.get(each.procedure, of_any)
            rows.append([*(abs(g - actual) for g in guesses), ours.p10 <= actual <= ours.p90])
    error, planned, blind_error, by_median, covered = np.mean(rows, axis=0)
    return {
        "Operations": len(rows),
        "Error, minutes": figure(error, 1),
        "÷ the planned minutes'": figure(error / planned, 3),
        "In the 80% range, %": figure(100 * covered, 1),
        "With no planned minutes, ÷ the median's": figure(blind_error / by_median, 3),
    }


def _overruns(log: Sequence[PastCase], planner: PlannerName, *, by_surgeon: bool) -> Cell:
    busiest = [name for name, _ in Counter(each.surgeon for each in log).most_common(_SURGEONS)]
    blocks = [
        api.Block(
            block_id=str(n),
            date=_TODAY + (1 + n // _SURGEONS) * DAY,
            minutes=_MINUTES,
            surgeon=busiest[n % len(busiest)] if by_surgeon else None,
        )
        for n in range(_BLOCKS)
    ]
    overran = []
    for known, held_out in _folds(log, 2):
        asked = {"procedure", "surgeon", "minutes"}
        cases = [
            api.Case(case_id=str(n), urgency=1, **each.model_dump(include=asked))
            for n, each in enumerate(held_out)
        ]
        plan = api.plan(
            api.make_list(cases, blocks),
            today=_TODAY,
            planner=planner,
            turnover_minutes=_TURNOVER,
            history=known,
            overrun_risk=_RISK,
        )
        taken: Counter[str] = Counter()
        for each, outcome in zip(held_out, plan.outcomes.values(), strict=True):
            if outcome.appointment:
                taken[outcome.appointment.block_id] += each.actual_minutes + _TURNOVER
        overran += [minutes - _TURNOVER > _MINUTES for minutes in taken.values()]
    return figure(100 * fmean(overran), 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="*", help="each is named after its folder")
    paths = parser.parse_args().logs
    logs = {path.parent.name: read_log(source_of(path), Mapping()).cases for path in paths}
    logs["simulated"] = simulate_log(0, 2000)
    accuracy = {name: _accuracy(log) for name, log in logs.items()}
    overruns = {
        name + ", surgeons' own blocks" * own: {
            planner: _overruns(log, planner, by_surgeon=own) for planner in get_args(PlannerName)
        }
        for name, log in logs.items()
        for own in (False, True)[: 1 + any(each.surgeon for each in log)]
    }
    for name, row in (*accuracy.items(), *overruns.items()):
        print(name, *(f"{title}: {cell}" for title, cell in row.items()), sep="\n  ")
    record("lengths", 'make bench-lengths LOGS="FILE FILE"', accuracy=accuracy, overruns=overruns)
