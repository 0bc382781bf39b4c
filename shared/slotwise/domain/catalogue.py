"""A list's procedures, which give cases their usual minutes and needs."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from slotwise.domain.records import ListedCase, Procedure

MAX_PROCEDURES = 20_000
_USUAL = {"minutes": None, "needs": ()}


@lru_cache(maxsize=MAX_PROCEDURES)
def key_of(name: str) -> str:
    """People do not keep to one letter case, nor to single spaces."""
    return " ".join(name.casefold().split())


class Catalogue:
    def __init__(self, procedures: Iterable[Procedure] = ()) -> None:
        ordered = sorted(procedures, key=lambda each: each.procedure, reverse=True)
        self._by_key = {key_of(each.name): each for each in ordered if each.name}
        self._by_key |= {key_of(each.procedure): each for each in ordered}

    def __len__(self) -> int:
        return len(self._by_key)

    def find(self, name: str | None) -> Procedure | None:
        """By code, or else by name."""
        return self._by_key.get(key_of(name)) if name else None

    def complete(self, case: ListedCase) -> ListedCase:
        """Fill in what the case does not give itself. What was filled in before follows suit."""
        if (procedure := self.find(case.procedure)) is None:
            return case
        names = [name for name in _USUAL if name in case.usual or not getattr(case, name)]
        filled = {name: getattr(procedure, name) for name in names}
        return case.model_copy(update=filled | {"usual": tuple(n for n in names if filled[n])})


def own_changes(case: ListedCase, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes, with which fields are still the catalogue's.

    A sender of whole records repeats a usual value or leaves it blank, and neither changes it.
    Another procedure does: the old one's usual values go.
    """
    kept = [name for name in case.usual if changes.get(name) in (None, (), getattr(case, name))]
    own = {name: value for name, value in changes.items() if name not in kept}
    if key_of(changes.get("procedure", case.procedure) or "") != key_of(case.procedure or ""):
        return own | {name: _USUAL[name] for name in kept} | {"usual": ()}
    return own | {"usual": tuple(kept)}
