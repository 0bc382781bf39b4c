"""How many extra blocks, and whose, would reach a target, and which limit binds first."""

import datetime as dt
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.records import NOMINAL_MINUTES
from slotwise.explaining.words import counted
from slotwise.forecasting import levers
from slotwise.forecasting.answer import Extra, Goal, Limit, Remedy, in_words
from slotwise.forecasting.counts import count
from slotwise.forecasting.future import live
from slotwise.forecasting.model import NEVER, Model

THEATRE_TIME = "theatre time"
# Each step adds the blocks that would treat the cases still in excess, times the next of these:
# some of an extra block goes to others, who are ahead of them in turn.
_BOLDNESS = (1.0, 1.3, 2.0, 3.0, 5.0)
_HALVINGS = 2
_MOST_LIMITS = 3
MOST_TRIALS = 3 + len(_BOLDNESS) + _HALVINGS + _MOST_LIMITS
# A block that spares fewer cases than this is not asked for.
_LEAST_GAIN = 0.2
# A limit binds if a quarter more of it gains at least this share of the cases treated.
_NOTICEABLE = 0.05


class _Trial(NamedTuple):
    # By measure and team, on the last day. The first two measures are waiting and overdue.
    counts: NDArray[np.float64]
    turned_away: Counter[str]
    treated: float

    @property
    def totals(self) -> NDArray[np.float64]:
        totals: NDArray[np.float64] = self.counts.sum(axis=1)
        return totals


class _Search:
    def __init__(
        self, model: Model, goals: Mapping[str, int], futures: int, step: Callable[[], None]
    ) -> None:
        self.model, self._futures, self._step = model, futures, step
        self._bands = [int(name[5:]) for name in goals if name.startswith("over_")]
        self.measures = ["waiting", "overdue", *(f"over_{weeks}" for weeks in self._bands)]
        self.wanted = np.array([goals.get(name, NEVER) for name in self.measures]) + 0.5
        self.as_it_is = self.try_out(model)
        self.ample = self.as_it_is
        if (self.as_it_is.totals >= self.wanted).any():
            self.ample = self.try_out(levers.with_ample_time(model))
        # Where no amount of theatre time reaches the target, the aim is to come near what it can.
        least = self.ample.totals
        self._aim = np.where(least < self.wanted, self.wanted, least + np.sqrt(least))

    def try_out(self, model: Model) -> _Trial:
        counts, turned_away = np.zeros((len(self.measures), len(model.teams))), Counter[str]()
        treated = 0
        for number in range(self._futures):
            fates = live(model, number, None)
            last = range(model.days, model.days + 1)
            by_team = count(fates, last, self._bands, [3 + self.model.homes])[3:, :, 0].T
            counts[:, : by_team.shape[1]] += by_team / self._futures
            turned_away += fates.turned_away
            treated += int((fates.operated < NEVER).sum())
            self._step()
        return _Trial(counts, turned_away, treated / self._futures)

    def _excess(self, trial: _Trial) -> NDArray[np.float64]:
        """By team, the cases above the aim, shared by how many more time could spare each."""
        spared = np.maximum(0, trial.counts - self.ample.counts)
        shares = np.maximum(0, trial.totals - self._aim) / np.maximum(1e-9, spared.sum(axis=1))
        excess: NDArray[np.float64] = (spared * shares[:, None]).max(axis=0)
        return excess

    def blocks(self) -> tuple[levers.Blocks, _Trial]:
        blocks = short = np.zeros(len(self.model.teams))
        trial, to_a_block = self.as_it_is, levers.cases_to_a_block(self.model)
        for boldness in _BOLDNESS:
            if not (excess := self._excess(trial)).any():
                break
            more = (boldness * excess / to_a_block).round()
            if not more.any():
                more[excess.argmax()] = 1
            tried = self.try_out(levers.with_blocks(self.model, blocks + more))
            left = self._excess(tried)
            # Others may be ahead of them all, so only a step that helps nobody ends the search.
            gain = max(excess.sum() - left.sum(), trial.totals[0] - tried.totals[0])
            if gain < _LEAST_GAIN * more.sum() and left.any():
                break
            short, blocks, trial = blocks, blocks + more, tried
        for _ in range(_HALVINGS):
            between = np.diff(((short + blocks) / 2).cumsum().round(), prepend=0)
            if (blocks - short).sum() <= max(1, 0.1 * blocks.sum()):
                break
            tried = self.try_out(levers.with_blocks(self.model, between))
            if self._excess(tried).sum() > self._excess(trial).sum():
                short = between
            else:
                blocks, trial = between, tried
        left = self._excess(trial).sum()
        if left and self._excess(self.as_it_is).sum() - left < _LEAST_GAIN * blocks.sum():
            return np.zeros_like(blocks), self.as_it_is
        return blocks, trial

    def limits(self) -> list[Limit]:
        model = self.model
        own = np.bincount([session.team for session in model.sessions], minlength=len(model.teams))
        quarter = np.where(own, np.ceil(own / 4), levers.extra_weeks(model))
        eased = {THEATRE_TIME: levers.with_blocks(model, quarter, first_day=1)}
        for name, _ in self.as_it_is.turned_away.most_common(_MOST_LIMITS):
            eased[name] = levers.with_a_quarter_more(model, name)
        limits = []
        for name, each in eased.items():
            fewer = np.maximum(0, self.as_it_is.totals - self.try_out(each).totals).round()
            limits.append(Limit(name=name, fewer_waiting=fewer[0], fewer_overdue=fewer[1]))
        return sorted(limits, key=_gain, reverse=True)


def _gain(limit: Limit) -> int:
    return limit.fewer_waiting + limit.fewer_overdue


def find(model: Model, goals: Mapping[str, int], futures: int, step: Callable[[], None]) -> Remedy:
    """Each trial is of so many futures, and `step` is called after each of those."""
    search = _Search(model, goals, futures, step)
    (blocks, trial), limits = search.blocks(), search.limits()
    before, after = (
        dict(zip(search.measures, each.totals.round(), strict=True))
        for each in (search.as_it_is, trial)
    )
    found = [
        Goal(measure=name, at_most=most, expected=before[name], with_extra=after[name])
        for name, most in goals.items()
    ]
    reached = all(goal.with_extra <= goal.at_most for goal in found)
    binds = _gain(limits[0]) >= max(1, _NOTICEABLE * search.as_it_is.treated)
    short_of = [] if reached else search.ample.turned_away.most_common(1)
    remedy = Remedy(
        summary="",
        goals=found,
        reached=reached,
        start=model.today + dt.timedelta(days=levers.first_extra_day(model)),
        extra=sorted(_extra(model, blocks), key=lambda each: -each.minutes_per_week),
        binds_first=limits[0].name if binds else None,
        binds_next=short_of[0][0] if short_of else None,
        limits=limits,
    )
    return remedy.model_copy(update={"summary": _summary(remedy)})


def _extra(model: Model, blocks: levers.Blocks) -> list[Extra]:
    lengths = model.cases["minutes"][model.cases["minutes"] > 0]
    slot = (lengths.mean() if len(lengths) else NOMINAL_MINUTES) + model.turnover
    extra = []
    for team, number in zip(model.teams, blocks.tolist(), strict=True):
        usual, weekly = team.usual, number / levers.extra_weeks(model)
        minutes = usual.longest if usual.minutes < NEVER else None
        extra += [
            Extra(
                **team.owner._asdict(),
                blocks=number,
                block_minutes=minutes,
                block_cases=usual.places if usual.places < NEVER else None,
                blocks_per_week=round(weekly, 2),
                minutes_per_week=round(weekly * (minutes or usual.places * slot)),
            )
        ] * (number > 0)
    return extra


def _summary(remedy: Remedy) -> str:
    total = sum(each.blocks for each in remedy.extra)
    blocks = f"{counted(total, 'extra block')}, from {remedy.start} on,"
    if remedy.reached:
        return f"{blocks} would reach the target." if total else "The target needs no extra blocks."
    missed = (goal for goal in remedy.goals if goal.with_extra > goal.at_most)
    left = " and ".join(f"{goal.with_extra:,} {in_words(goal.measure)}" for goal in missed)
    cause = "notice, refusals, or cases that are not ready or fit no block"
    return (
        f"{f'{blocks} would leave' if total else 'There would be'} about {left}. More theatre time "
        f"would do little for them: the limit is {remedy.binds_next or cause}."
    )
