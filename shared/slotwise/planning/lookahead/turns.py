"""Who goes first where the objective cannot tell two cases apart."""

from slotwise.domain.entry import Entry
from slotwise.domain.schedule import Schedule

_SERIALS = 2**32


def precedence(schedule: Schedule, entry: Entry) -> float:
    """Lowest first: by listing under `treat_in_turn`, and otherwise by due date."""
    date = entry.case.listed if schedule.settings.treat_in_turn else entry.due
    return float(date.toordinal() * _SERIALS + entry.case.serial % _SERIALS)
