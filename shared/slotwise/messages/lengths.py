"""A theatre's log on its way in, and what is learnt about lengths."""

from pydantic import Field

from slotwise.domain.estimates import PastCase
from slotwise.domain.filing import Word
from slotwise.domain.lengths import Lengths
from slotwise.messages.access import Permission
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import HospitalEvent

MAX_OPERATIONS = 1000


class HistoryAdded(HospitalEvent):
    """Past operations to learn lengths from. One with a known key replaces the earlier one."""

    TYPE = "history.added"
    WORDING = "a theatre log"
    PERMISSION = Permission.REPORT

    operations: dict[Word, PastCase] = Field(min_length=1, max_length=MAX_OPERATIONS)


class HistoryCleared(HospitalEvent):
    """Forgets every imported operation. Recorded outcomes are still learnt from."""

    TYPE = "history.cleared"
    WORDING = "the removal of the theatre log"


class LengthsLearnt(Payload):
    """Policy's answer to replan request `number`, in place of a draft. Consent then asks again."""

    TYPE = "lengths.learnt"
    WORDING = "new estimates of lengths"

    number: int
    # The count of changes to the history that it takes in.
    changes: int
    # Null with too little history.
    lengths: Lengths | None
