"""Makes a history fit to learn from."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import median

from slotwise.domain.estimates import LEAST_ALIKE, PastCase
from slotwise.domain.lengths import token
from slotwise.domain.records import Procedure

# So many times longer or shorter is a slip of the pen: a wrong day, or hours for minutes.
_ODD, _ABSURD = 7, 20


def in_order(history: Iterable[PastCase]) -> list[PastCase]:
    """Oldest first, and the same however they were given."""
    return sorted(history, key=lambda row: (row.date or dt.date.min, str(vars(row))))


def absurd(history: Sequence[PastCase]) -> dict[int, str]:
    """By position, why an operation is not believed."""
    groups = defaultdict(list)
    for row in history:
        groups[token(row.procedure)].append(row.actual_minutes)
    usual = {key: median(all_) for key, all_ in groups.items() if key and len(all_) >= LEAST_ALIKE}
    of_any = median([row.actual_minutes for row in history] or [1])
    found = {}
    for number, row in enumerate(history):
        actual, typical = row.actual_minutes, usual.get(token(row.procedure))
        known = {"were planned": row.minutes, "is usual": typical}
        gaps = [(_apart(actual, at), f"{at:g} {said}") for said, at in known.items() if at]
        # An operation may turn out far from its plan, or from its kind, but hardly from both.
        is_doubly_odd = len(gaps) == 2 and min(gaps)[0] > _ODD
        worst, said = max(gaps, default=(_apart(actual, of_any), f"{of_any:g} is usual"))
        if is_doubly_odd or worst > (_ODD if typical and not row.minutes else _ABSURD):
            found[number] = f"it took {actual} minutes, where {said}"
    return found


def _apart(one: float, other: float) -> float:
    return max(one / other, other / one)


def one_name_each(
    history: Sequence[PastCase], catalogue: Iterable[Procedure]
) -> tuple[list[PastCase], dict[str, str]]:
    """With each procedure under its code, and the tokens of the codes by those of their names."""
    known: list[PastCase | Procedure] = [*history, *sorted(catalogue, key=lambda p: p.procedure)]
    codes = {token(each.name): each.procedure for each in known if each.name and each.procedure}
    rows = [
        row.model_copy(update={"procedure": code})
        if (code := codes.get(token(row.procedure)))
        else row
        for row in history
    ]
    return rows, {name: token(code) for name, code in codes.items()}
