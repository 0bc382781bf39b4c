"""The folds that read consent's events lag behind it. A reader waits, to see its own changes."""

from collections.abc import Collection, Mapping

from slotwise.messages.envelope import Topic
from slotwise.runtime.horizon import HORIZON_FOLD
from slotwise.runtime.lists import MARKS_KEY, Marks
from slotwise.runtime.ports import StateReader
from slotwise.runtime.tables import parse_row
from slotwise.runtime.waiting import wait_for

CATCH_UP_SECONDS = 5


def catch_up(
    store: StateReader, list_id: str, followers: Mapping[str, Collection[str] | None]
) -> None:
    """Until each fold has read what consent has sent so far of these types.

    It gives up in the end, so that a stopped service leaves a page out of date and not broken.
    """

    def marks(fold: str) -> Marks:
        return parse_row(Marks, store.get(fold, list_id, [MARKS_KEY])[0]) or Marks()

    def have_read() -> bool | None:
        return (
            all(
                marks(fold).last_read(HORIZON_FOLD) >= written.last_sent(Topic.EVENTS, types)
                for fold, types in followers.items()
            )
            or None
        )

    written = marks(HORIZON_FOLD)
    # Nearly always they have, and then no retrying need be set up.
    if not have_read():
        wait_for(have_read, CATCH_UP_SECONDS, every=0.005)
