"""Procedures and needs in plain words, and what forms suggest for them."""

from collections import Counter
from collections.abc import Iterable, Mapping

from slotwise.domain.catalogue import key_of
from slotwise.domain.records import Procedure
from slotwise.domain.values import Need
from slotwise.explaining.words import counted
from slotwise.runtime.horizon import Horizon

_SUGGESTED_NEEDS = 40


def in_words(needs: Iterable[Need]) -> str:
    """As in "robot; icu bed for 1 day; then ward bed for 4 days"."""
    said, ends = [], set()
    wanted = Counter(need for need in needs if not need.is_none)
    for need, units in sorted(wanted.items(), key=lambda pair: (pair[0].days > 0, pair[0].offset)):
        text = need.resource if units == 1 else f"{units} × {need.resource}"
        if need.days:
            bed = "" if need.resource.lower().endswith(("bed", "beds")) else " bed"
            text += f"{bed} for {counted(need.days, 'day')}"
            if need.offset in ends:
                text = f"then {text}"
            elif need.offset:
                text += f", from {counted(need.offset, 'day')} after"
            ends.add(need.offset + need.days)
        said.append(text)
    return "; ".join(said)


def procedure_name(catalogue: Mapping[str, Procedure], given: str | None) -> str:
    """A code is shown with its name."""
    found = catalogue.get(key_of(given)) if given else None
    if found and found.name and key_of(found.name) != key_of(found.procedure):
        return f"{found.name} ({found.procedure})"
    return given or ""


def suggestions(horizon: Horizon) -> dict[str, list[str]]:
    procedures, schedule = horizon.procedures.values(), horizon.schedule
    used = Counter(procedure.needs for procedure in procedures)
    used.update(entry.case.needs for entry in schedule.entries.values())
    usual = (needs for needs, _ in used.most_common(_SUGGESTED_NEEDS))
    known = (needs for needs in usual if all(n.resource in schedule.resources for n in needs))
    names = Counter(key_of(each.name) for each in procedures if each.name)
    return {
        # A name that two procedures share would not say which is meant.
        "procedure": sorted(
            each.name if each.name and names[key_of(each.name)] == 1 else each.procedure
            for each in procedures
        ),
        "resource": sorted(schedule.resources),
        "needs": sorted(" ".join(map(str, needs)) for needs in known if needs),
    }
