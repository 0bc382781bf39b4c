"""Simulates many futures of a model, and sums them up."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count as count_from
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.errors import InputError
from slotwise.forecasting import levers, remedy, waste
from slotwise.forecasting.answer import Forecast, Series
from slotwise.forecasting.counts import count, weeks_of
from slotwise.forecasting.future import live
from slotwise.forecasting.model import Model, Numbers, Past
from slotwise.forecasting.question import Question

MOST_NAMES = 100
_URGENCIES = ("Routine", "Soon", "Urgent")
# As many futures as this many steps pay for, within these bounds.
_STEPS = 1_100_000
_FEWEST_FUTURES, _MOST_FUTURES = 30, 150
# About three minutes' work.
_MOST_STEPS = 150_000_000


class Study(NamedTuple):
    """All that has been learnt of a list, with no case's id."""

    question: Question
    model: Model
    past: Past | None
    assumptions: list[str]
    warning: str | None


def _groups(
    names: Sequence[str | None], owners: Numbers, first: int
) -> tuple[dict[str, int], Numbers]:
    """The number of each name's group, and that of each owner. The longest queues come first."""
    queues = Counter[str | None]()
    for name, cases in zip(names, np.bincount(owners, minlength=len(names)), strict=True):
        queues[name] += cases
    kept = sorted((name for name in queues if name), key=lambda name: (-queues[name], name))
    numbers = {name: first + n for n, name in enumerate(kept[:MOST_NAMES])}
    rest = first + len(numbers)
    groups = np.array([numbers.get(name or "", rest) for name in names], int)
    if (groups == rest).any():
        numbers["(others)" if kept[MOST_NAMES:] else "(not named)"] = rest
    return numbers, groups


def work_out(study: Study, show: Callable[[float], None] = lambda _: None) -> Forecast:
    """The same study gives the same forecast. `show` is told what share of it is done."""
    question, model, bands = study.question, study.model, sorted(set(study.question.bands))
    if study.past:
        model = waste.with_waste(model, *waste.learn(study.past))
    scenarios = levers.scenarios(model, question)
    steps = 1 + live(model, 0, 0.5).steps
    futures = min(max(_STEPS // steps, _FEWEST_FUTURES), _MOST_FUTURES)
    # Middling futures differ little, and the less so the longer the list is.
    to_a_trial = max(2, futures // 25)
    done, total = count_from(1), futures * (1 + len(scenarios)) + to_a_trial * remedy.MOST_TRIALS
    if steps * total > _MOST_STEPS:
        raise InputError("this is too much to simulate: ask for fewer weeks or scenarios")

    def step() -> None:
        show(next(done) / total)

    surgeons, by_surgeon = _groups([o.surgeon for o in model.owners], model.cases["owner"], 3)
    specialties, by_specialty = _groups(
        [o.specialty for o in model.owners], model.cases["owner"], 3 + len(surgeons)
    )

    def simulate(model: Model) -> NDArray[np.int32]:
        counts, days = [], range(0, model.days + 1, 7)
        for number in range(futures):
            fates = live(model, number, (number + 0.5) / futures)
            counts.append(count(fates, days, bands, [by_surgeon, by_specialty]))
            step()
        return np.array(counts)

    def whole(name: str, counts: NDArray[np.int32]) -> Series:
        return Series(name=name, weeks=weeks_of(counts[:, :3].sum(axis=1), model.today, bands))

    def parts(numbers: dict[str, int]) -> list[Series]:
        return [
            Series(name=name, weeks=weeks_of(counts[:, number], model.today, bands))
            for name, number in numbers.items()
        ]

    counts = simulate(model)
    compared = [whole(name, simulate(each)) for name, each in scenarios.items()]
    target = remedy.find(model, question.goals(len(model.cases)), to_a_trial, step)
    unused = (
        f"Even with a queue, {model.habits.waste[0]:.0%} of theatre time goes unused, beside gaps "
        f"that no case fits. That {'best fits the last weeks' if study.past else 'is presumed'}."
    )
    return Forecast(
        today=model.today,
        until=model.today + dt.timedelta(days=model.days),
        warning=study.warning,
        weeks=whole("", counts).weeks,
        extra_minutes_per_week=sum(each.minutes_per_week for each in target.extra),
        target=target,
        by_surgeon=parts(surgeons),
        by_specialty=parts(specialties),
        by_urgency=parts({name: n for n, name in reversed(list(enumerate(_URGENCIES)))}),
        scenarios=compared,
        assumptions=[*study.assumptions, unused],
        futures=futures,
    )
