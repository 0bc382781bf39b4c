"""What follows from every input, whichever handler took it."""

from slotwise.booking import deeds, telling
from slotwise.booking.desk import Desk, afterwards


@afterwards
def finish(desk: Desk, applied: bool) -> None:
    if desk.schedule.edition >= 2:
        # A refused event may have had an effect too.
        telling.derive_tasks(desk)
        if applied:
            deeds.remember(desk)
