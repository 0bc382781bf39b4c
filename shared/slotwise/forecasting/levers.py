"""What a manager can change, as changes to the model: theatre time, resources and referrals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from slotwise.domain.errors import InputError
from slotwise.domain.names import name_key
from slotwise.forecasting.model import NEVER, SURGEONS_DAYS, Model, Session
from slotwise.forecasting.question import Question, amount

Blocks = NDArray[np.float64]

_USUAL_FILL = 0.9


def first_extra_day(model: Model) -> int:
    """No sooner than every patient can be given notice, if that leaves a week."""
    return max(1, min(max(7, *(notice for notice, _ in model.notices[1:])), model.days - 6))


def extra_weeks(model: Model) -> float:
    return max(1, model.days - first_extra_day(model) + 1) / 7


def cases_to_a_block(model: Model) -> Blocks:
    """By team, how many of its average case an extra block treats."""
    cases = np.concatenate([model.cases, model.referrals.kinds])
    cases = cases[cases["minutes"] > 0]
    teams, size = model.homes[cases["owner"]], len(model.teams)
    minutes = np.bincount(teams, cases["minutes"] + model.turnover, size)
    slots = np.maximum(1, minutes / np.maximum(1, np.bincount(teams, minlength=size)))
    usual = np.array([(team.usual.minutes, team.usual.places) for team in model.teams])
    treated: Blocks = np.minimum(_USUAL_FILL * usual[:, 0] / slots, usual[:, 1])
    return treated.clip(1)


def with_blocks(model: Model, blocks: Blocks, first_day: int | None = None) -> Model:
    """So many more in all for each team, spread evenly over the weeks."""
    first = first_day or first_extra_day(model)
    extra = [
        model.teams[team].usual._replace(day=day)
        for team, count in enumerate(blocks.round().astype(int).tolist())
        for day in _days_for(model, team, count, first)
    ]
    return _with_sessions(model, [*model.sessions, *extra])


def _days_for(model: Model, number: int, count: int, first: int) -> Iterator[int]:
    team, weeks = model.teams[number], []
    for start in range(first, model.days + 1, 7) if count else ():
        days = (start + (each - model.today.weekday() - start) % 7 for each in team.weekdays)
        if week := [day for day in days if day <= model.days and day not in team.days_closed]:
            weeks.append(week)
    shares = np.diff(np.linspace(0, count, len(weeks) + 1).round().astype(int))
    for week, share in zip(weeks, shares.tolist(), strict=True):
        yield from (week[each % len(week)] for each in range(share))


def _with_sessions(model: Model, sessions: Sequence[Session]) -> Model:
    """The first are the model's own, in their order, and its bookings follow them."""
    order = np.argsort(list(map(attrgetter("day"), sessions)), kind="stable")
    cases = model.cases.copy()
    is_placed = cases["session"] >= 0
    cases["session"][is_placed] = order.argsort()[cases["session"][is_placed]]
    return replace(model, cases=cases, sessions=[sessions[each] for each in order])


def with_ample_time(model: Model) -> Model:
    """Each team has two more blocks a week, and those are never full."""
    teams = [
        team._replace(usual=team.usual._replace(minutes=NEVER, places=_ample(team.usual.places)))
        for team in model.teams
    ]
    return with_blocks(replace(model, teams=teams), np.full(len(teams), 2 * extra_weeks(model)))


def _ample(places: int) -> int:
    """A block that counts cases goes on doing so, as it takes those with no length."""
    return NEVER - (places < NEVER)


def with_units(model: Model, resource: str, units: int) -> Model:
    number, pools = model.resources.index(resource), np.array(model.pools)
    pools[number * model.span : (number + 1) * model.span] += units * model.units[number]
    return replace(model, pools=pools.tolist())


def with_a_quarter_more(model: Model, limit: str) -> Model:
    if limit == SURGEONS_DAYS:
        first = len(model.resources) * model.span
        longer = (minutes + max(0, minutes) // 4 for minutes in model.pools[first:])
        return replace(model, pools=[*model.pools[:first], *longer])
    number = model.resources.index(limit)
    most = max(model.pools[number * model.span : (number + 1) * model.span]) / model.units[number]
    return with_units(model, limit, max(1, round(most / 4)))


def with_referrals(model: Model, factor: float) -> Model:
    return replace(model, referrals=replace(model.referrals, daily=model.referrals.daily * factor))


def _weekly_blocks(model: Model, texts: Sequence[str]) -> Blocks:
    queues = np.bincount(model.homes[model.cases["owner"]], minlength=len(model.teams))
    queues, weekly = (queues + 0.01) / cases_to_a_block(model), np.zeros(len(model.teams))
    for whose, number in map(amount, texts):
        names = [{name_key(n) for n in (*t.owner, t.owner.name) if n} for t in model.teams]
        shares = queues * [not whose or name_key(whose) in own for own in names]
        if not shares.any():
            raise InputError(f"add_blocks: no blocks are for a surgeon or specialty {whose!r}")
        weekly += number * shares / shares.sum()
    return weekly


def _with_resources(model: Model, texts: Sequence[str]) -> Model:
    for name, units in map(amount, texts):
        known = (each for each in model.resources if each.casefold() == str(name).casefold())
        if (resource := name if name in model.resources else next(known, None)) is None:
            raise InputError(f"add_resource: no case needs a resource called {name!r}")
        model = with_units(model, resource, int(units))
    return model


def scenarios(model: Model, question: Question) -> dict[str, Model]:
    """Each kind of change by itself, and then all of them together."""
    alone, together = {}, model
    if question.add_blocks:
        said = (
            f"{n:g}{f' for {whose}' * bool(whose)}" for whose, n in map(amount, question.add_blocks)
        )
        totals = _weekly_blocks(model, question.add_blocks).cumsum() * extra_weeks(model)
        together = with_blocks(model, np.diff(totals.round(), prepend=0))
        alone[f"More blocks a week: {', '.join(said)}"] = together
    if question.add_resource:
        said = (f"{name} {units:+g}" for name, units in map(amount, question.add_resource))
        alone[f"Resources: {', '.join(said)}"] = _with_resources(model, question.add_resource)
        together = _with_resources(together, question.add_resource)
    if percent := question.add_referrals:
        alone[f"Referrals: {percent:+g}%"] = with_referrals(model, 1 + percent / 100)
        together = with_referrals(together, 1 + percent / 100)
    return alone | ({"All of these": together} if len(alone) > 1 else {})
