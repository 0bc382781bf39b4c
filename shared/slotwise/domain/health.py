"""How a case's record and due date follow from what is reported about it."""

import datetime as dt
from collections.abc import Mapping
from typing import Any

from slotwise.domain.catalogue import Catalogue, own_changes
from slotwise.domain.records import Case, ListedCase, Rise
from slotwise.domain.settings import ListSettings

_NO_CATALOGUE = Catalogue()


def admit(
    case: Case,
    settings: ListSettings,
    today: dt.date,
    serial: int,
    catalogue: Catalogue = _NO_CATALOGUE,
) -> ListedCase:
    listed = case.listed or today
    target_due = None if case.due else listed + settings.target(case.urgency)
    fields = {name: getattr(case, name) for name in Case.model_fields}
    fields.update(listed=listed, due=case.due or target_due, target_due=target_due, serial=serial)
    return catalogue.complete(with_clock_stops(ListedCase(**fields), settings))


def amend(
    case: ListedCase,
    changes: Mapping[str, Any],
    settings: ListSettings,
    today: dt.date,
    catalogue: Catalogue = _NO_CATALOGUE,
    *,
    keeps_rises: bool = True,
) -> ListedCase:
    """Apply changed fields. A null `due` goes back to the target; a null `listed` is ignored."""
    listed = changes.get("listed") or case.listed
    urgency = changes.get("urgency", case.urgency)
    due, target_due, rises = case.due, case.target_due, case.rises
    if changes.get("due") == due and listed == case.listed:
        # A sender of whole records repeats it, which must not hold it against a rise in urgency.
        changes = {name: value for name, value in changes.items() if name != "due"}
    if changes.get("due"):
        due, target_due, rises = changes["due"], None, ()
    else:
        before, rose_on = case.urgency, today
        while rises and urgency < before:
            *rest, rise = rises
            rises, rose_on, before = tuple(rest), rise.on, rise.urgency
            due, target_due = rise.due, rise.target_due
        if listed != case.listed:
            rises = tuple(_shifted(rise, listed - case.listed) for rise in rises)
        if target_due is not None:
            target_due += listed - case.listed
        elif "due" in changes:
            target_due = listed + settings.target(before)
        if urgency > before:
            if keeps_rises:
                rises += (Rise(on=rose_on, urgency=before, due=due, target_due=target_due),)
            if (sooner := rose_on + settings.target(urgency)) < (target_due or due):
                target_due = sooner
    update = {**own_changes(case, changes), "listed": listed, "due": due, "target_due": target_due}
    update["rises"] = rises
    amended = catalogue.complete(with_clock_stops(case.model_copy(update=update), settings))
    return case if amended == case else amended.model_copy(update={"revision": case.revision + 1})


def redated(case: ListedCase, settings: ListSettings, wrong: dt.date, today: dt.date) -> ListedCase:
    """As if what happened to it while the clock stood at a wrong date had happened today."""
    urgency = case.urgency
    before = next((rise.urgency for rise in case.rises if rise.on == wrong), urgency)
    listed = today if case.listed == wrong else case.listed
    case = amend(case, {"urgency": before, "listed": listed}, settings, today)
    case = amend(case, {"urgency": urgency}, settings, today)
    # Under the first edition, a rise in urgency shows only in the due date that it gave.
    due, target = case.target_due, settings.target(urgency)
    if due and listed <= today and (due > today + target or due == wrong + target):
        return with_clock_stops(case.model_copy(update={"target_due": today + target}), settings)
    return case


def retargeted(case: ListedCase, settings: ListSettings) -> ListedCase:
    """As if these targets had held since it was listed. A clinician's due date stays."""
    if case.target_due is None or any(rise.target_due is None for rise in case.rises):
        return with_clock_stops(case, settings)
    first, *later = (*(rise.urgency for rise in case.rises), case.urgency)
    due, rises = case.listed + settings.target(first), []
    for rise, urgency in zip(case.rises, later, strict=True):
        rises.append(rise.model_copy(update={"due": due, "target_due": due}))
        due = min(due, rise.on + settings.target(urgency))
    fresh = case.model_copy(update={"target_due": due, "rises": tuple(rises)})
    return with_clock_stops(fresh, settings)


def _shifted(rise: Rise, by: dt.timedelta) -> Rise:
    return rise.model_copy(update={"target_due": rise.target_due and rise.target_due + by})


def with_clock_stops(case: ListedCase, settings: ListSettings) -> ListedCase:
    """Put a target's due date back by the days for which the patient is unavailable."""
    due = case.target_due
    if due is None:
        return case
    if settings.unavailability_stops_clock:
        # Days away before the clock began, at listing or at a rise in urgency, stop nothing.
        began = max(case.listed, due - settings.target(case.urgency))
        for first, last in case.unavailable:
            if first <= due and last > began:
                due += last - max(first - dt.timedelta(days=1), began)
    return case if due == case.due else case.model_copy(update={"due": due})
