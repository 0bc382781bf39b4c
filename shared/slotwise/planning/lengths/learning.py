"""Fits the logarithm of a length to its procedure, surgeon and planned minutes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log
from statistics import NormalDist, fmean

import numpy as np
from scipy import sparse

from slotwise.domain import lengths as model
from slotwise.domain.estimates import LEAST_HISTORY, MAX_HISTORY, PastCase
from slotwise.domain.lengths import Accuracy, Fit, Kin, Lengths, Term, family_of, token
from slotwise.domain.records import Procedure
from slotwise.planning.lengths.regression import Design, Floats, held_out_errors, solve
from slotwise.planning.lengths.sifting import in_order, one_name_each

# By factor, the narrowest first: how many operations weigh as much as the belief that it has no
# effect. The data move all but the last two. A capital is the drift of its small letter.
_PENALTIES = {
    model.PAIR: 20, "P": 200, model.OWN_SLOPE: 2, model.PROCEDURE: 2, model.FAMILY: 20, "S": 200,
    model.SURGEON: 10, model.SPECIALTY: 5, "L": 200, model.SLOPE: 1, model.LEVEL: 1,
}  # fmt: skip
_FACTORS = {letter: number for number, letter in enumerate(_PENALTIES)}
# So many of each, the commonest, have a drift of their own.
_DRIFTING = {model.LEVEL: 1, model.PROCEDURE: 100, model.SURGEON: 50}
_DOUBTED = (model.PROCEDURE, model.SURGEON, model.PAIR)
# Lengths may have shifted at each of these ages in days, by more where they are further apart.
_STEPS = (14, 35, 80, 180, 400, 900)
# The commonest are kept, so that all that is learnt fits one message.
_MOST_TERMS, _MOST_NAMES, _MOST_SURGEONS = 5000, 3000, 1000
# A history this short counts as much as the belief that logarithms of lengths vary by this.
_SHORT_HISTORY, _USUAL_SD = 12, 0.35
# In mean errors. One wild operation must not widen all of its procedure's ranges.
_WILDEST = 5


def learn(history: Iterable[PastCase], catalogue: Iterable[Procedure] = ()) -> Lengths | None:
    """None with too little history. The order of the operations makes no difference."""
    rows, names = one_name_each(in_order(history)[-MAX_HISTORY:], catalogue)
    if len(rows) < LEAST_HISTORY:
        return None
    procedures = _procedures(rows)
    kins = [procedures.get(token(r.procedure)) or Kin("", "", token(r.specialty)) for r in rows]
    unplanned, _ = _fit(rows, kins, with_plan=False)
    planned = accuracy = None
    if len(known := [n for n, row in enumerate(rows) if row.minutes]) >= LEAST_HISTORY:
        some = [rows[n] for n in known]
        planned, errors = _fit(some, [kins[n] for n in known], with_plan=True)
        accuracy = _accuracy(some, errors)
    by_name = {name: procedures[code] for name, code in names.items() if code in procedures}
    commonest = sorted((by_name | procedures).items(), key=lambda pair: -pair[1].seen)
    specialties = _commonest((token(row.surgeon), token(row.specialty)) for row in rows)
    return Lengths(
        operations=len(rows),
        until=rows[-1].date,
        procedures=dict(commonest[:_MOST_NAMES]),
        specialties=dict([*specialties.items()][-_MOST_SURGEONS:]),
        unplanned=unplanned,
        planned=planned,
        accuracy=accuracy,
    )


def _commonest(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {key: value for (key, value), _ in Counter(filter(all, pairs)).most_common()[::-1]}


def _procedures(rows: Sequence[PastCase]) -> dict[str, Kin]:
    specialties = _commonest((token(row.procedure), token(row.specialty)) for row in rows)
    groups = defaultdict(list)
    for row in rows:
        if row.procedure:
            groups[token(row.procedure)].append(row)
    return {
        key: Kin(
            key,
            family_of(group[0].procedure),
            specialties.get(key, ""),
            len(group),
            round(fmean([log(row.minutes) for row in group if row.minutes] or [0]), 3),
        )
        for key, group in groups.items()
    }


def _ages(rows: Sequence[PastCase]) -> list[int]:
    """An operation with no date is taken to be as old as the oldest."""
    days = [row.date.toordinal() for row in rows if row.date] or [0]
    first, last = min(days), max(days)
    return [last - (row.date.toordinal() if row.date else first) for row in rows]


def _design(
    terms: Sequence[list[tuple[str, float]]], ages: Sequence[int]
) -> tuple[Design, list[str]]:
    """Drift is a random walk back from today, so the other terms are those of today."""
    commonest = [key for key, _ in Counter(key for own in terms for key, _ in own).most_common()]
    drifts = {
        key: [(f"{letter.upper()}{key}/{step}", (step / _STEPS[1]) ** 0.5) for step in _STEPS]
        for letter, most in _DRIFTING.items()
        for key in [key for key in commonest if key[0] == letter][:most]
    }
    rows = [
        own + [step for key, _ in own if key in drifts for step in drifts[key][:steps]]
        for own, steps in zip(terms, np.searchsorted(_STEPS, ages, "right").tolist(), strict=True)
    ]
    keys = sorted({key for row in rows for key, _ in row}, key=lambda key: (_FACTORS[key[0]], key))
    numbers = {key: number for number, key in enumerate(keys)}
    values = np.array([value for row in rows for _, value in row], float)
    columns = [numbers[key] for row in rows for key, _ in row]
    design = Design(
        sparse.csr_array((values, columns, np.cumsum([0, *map(len, rows)]))),
        np.array([_FACTORS[key[0]] for key in keys]),
        np.array([*_PENALTIES.values()], float),
        np.array([letter in (model.LEVEL, model.SLOPE) for letter in _PENALTIES]),
    )
    return design, keys


def _fit(rows: Sequence[PastCase], kins: Sequence[Kin], *, with_plan: bool) -> tuple[Fit, Floats]:
    """With each operation's held-out error."""
    actual = np.log([row.actual_minutes for row in rows])
    planned = np.log([row.minutes or 1 for row in rows])
    mean, level = float(planned.mean()), 0.0 if with_plan else float(np.median(actual))
    terms = [
        [*model.terms_of(kin, token(row.surgeon), plan if with_plan else None)]
        + [(model.SLOPE, plan - mean)] * with_plan
        for row, kin, plan in zip(rows, kins, planned.tolist(), strict=True)
    ]
    design, keys = _design(terms, _ages(rows))
    target = actual - (planned if with_plan else level)
    solution = solve(design, target, robust=True)
    errors = held_out_errors(design, target, solution)

    today = np.flatnonzero([key[0].islower() for key in keys])
    keys, matrix = [keys[n] for n in today], design.matrix[:, today]
    present = (matrix != 0).astype(float)
    counts, penalties = present.sum(axis=0), solution.penalties[design.factors[today]]
    is_doubted = np.array([key[0] in _DOUBTED for key in keys])
    # Held out, an operation had one fewer of its kind to go by.
    own = errors / np.sqrt(1 + present @ (is_doubted / (np.maximum(counts - 1, 0) + penalties)))
    sizes = np.minimum(np.abs(own) / (np.abs(own).mean() or 1), _WILDEST)
    spread_design = Design(matrix, design.factors[today], 10 * design.penalties, design.is_fixed)
    spread_target = sizes - sizes.mean()
    spreads = solve(spread_design, spread_target, robust=False)
    scales = 1 + spread_target - held_out_errors(spread_design, spread_target, spreads)

    effects = solution.effects[today] + level * (np.array(keys) == model.LEVEL)
    table = np.column_stack([effects, spreads.effects, is_doubted / (counts + penalties)])
    found = dict(zip(keys, table, strict=True))
    seen = Counter(dict(zip(keys, counts.tolist(), strict=True)))
    _add_any_surgeon(found, seen, terms, kins)
    return Fit(
        terms={
            key: Term(*found[key].round(3).tolist()) for key, _ in seen.most_common(_MOST_TERMS)
        },
        unseen={
            letter: round(1 / float(solution.penalties[_FACTORS[letter]]), 3)
            for letter in sorted({key[0] for key in keys} - {model.OWN_SLOPE})
        },
        shape=_shape(own / np.maximum(scales, model.LEAST_SPREAD)),
        planned=(float(planned.min()), mean, float(planned.max())) if with_plan else None,
    ), errors


def _add_any_surgeon(
    found: dict[str, Floats],
    seen: Counter[str],
    terms: Sequence[list[tuple[str, float]]],
    kins: Sequence[Kin],
) -> None:
    """Part of a procedure's length is put down to those who do it, and a newcomer shares that."""
    theirs: dict[str, Counter[str]] = defaultdict(Counter)
    for own, kin in zip(terms, kins, strict=True):
        if kin.procedure:
            theirs[kin.procedure].update(k for k, _ in own if k[0] in (model.SURGEON, model.PAIR))
    for procedure, counts in theirs.items():
        if counts:
            key, total = model.ANY_SURGEON + procedure, seen[model.PROCEDURE + procedure]
            shares = np.array([*counts.values()]) / total
            found[key] = shares @ np.array([found[each] for each in counts]) * (1, 1, 0)
            seen[key] = total


def _shape(errors: Floats) -> tuple[float, ...]:
    seen = np.quantile(errors, model.QUANTILES, method="weibull")
    usual = np.array([*map(NormalDist(0, _USUAL_SD).inv_cdf, model.QUANTILES)])
    belief = 1 / (1 + (len(errors) / _SHORT_HISTORY) ** 2)
    return tuple((belief * usual + (1 - belief) * seen).round(4).tolist())


def _accuracy(rows: Sequence[PastCase], errors: Floats) -> Accuracy:
    actual, given = np.array([(row.actual_minutes, row.minutes) for row in rows], float).T
    return Accuracy(
        operations=len(rows),
        given=round(float(np.abs(actual - given).mean()), 1),
        learnt=round(float(np.abs(actual - actual / np.exp(errors)).mean()), 1),
    )
