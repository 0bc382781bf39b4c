"""`hospital.events` about closures, repeating timetables and the planning of one block."""

from typing import Annotated

from pydantic import Field

from slotwise.domain.closures import Closure
from slotwise.domain.timetables import Repeat, WeeklyBlocks
from slotwise.domain.values import Count, Date, Name
from slotwise.messages.access import Permission
from slotwise.messages.hospital import CaseIds, HospitalEvent

_Revision = Annotated[
    Count | None, Field(description="If it is no longer the `revision`, the event is rejected.")
]


class ClosureSet(Closure, HospitalEvent):
    """Adds a closure, or replaces the one with this id."""

    TYPE = "closure.set"
    WORDING = "leave or a closure"
    UNDOABLE = True
    PERMISSION = Permission.REPORT
    DETAIL = "closure {closure_id}"


class ClosureRemoved(HospitalEvent):
    TYPE = "closure.removed"
    WORDING = "the removal of leave or a closure"
    PERMISSION = Permission.REPORT
    DETAIL = "closure {closure_id}"

    closure_id: Name


class SurgeonRemoved(HospitalEvent):
    """The surgeon has no limit on this date any more."""

    TYPE = "surgeon.removed"
    WORDING = "a change to a surgeon's minutes"
    PERMISSION = Permission.REPORT

    surgeon: Name
    date: Date


class TimetableAdded(WeeklyBlocks, HospitalEvent):
    """Adds a block that repeats. No block is replaced, and none that was cancelled comes back."""

    TYPE = "timetable.added"
    WORDING = "a new or changed timetable"
    PERMISSION = Permission.REPORT
    DETAIL = "blocks from {date} until {until}"


class TimetableChanged(Repeat, HospitalEvent):
    """The timetable is like this from `date` on. `until` and `weekdays` stay if left out."""

    TYPE = "timetable.changed"
    WORDING = "a new or changed timetable"
    PERMISSION = Permission.REPORT
    DETAIL = "timetable {timetable_id}, from {date}"

    timetable_id: Name
    expected_revision: _Revision = None


class TimetableExtended(HospitalEvent):
    """Gives the timetable another last date. An earlier one cancels the blocks after it."""

    TYPE = "timetable.extended"
    WORDING = "a new or changed timetable"
    PERMISSION = Permission.REPORT
    DETAIL = "timetable {timetable_id}, until {until}"

    timetable_id: Name
    until: Date


class _AboutBlock(HospitalEvent):
    DETAIL = "block {block_id}"

    block_id: Name


class BlockHandedOver(_AboutBlock):
    """The block becomes another surgeon's, in their specialty if it names one."""

    TYPE = "block.handed_over"
    WORDING = "a block changing hands"
    UNDOABLE = True

    surgeon: Name
    expected_revision: _Revision = None


class BlockLocked(_AboutBlock):
    """Planners put nobody into the block, and move no booking out of it."""

    TYPE = "block.locked"
    WORDING = "a locked list"


class BlockUnlocked(_AboutBlock):
    TYPE = "block.unlocked"
    WORDING = "an unlocked list"


class BlockOrdered(_AboutBlock):
    """Gives the block's cases start times in this order."""

    TYPE = "block.ordered"
    WORDING = "a change to a list's order"

    case_ids: CaseIds = Field(description="All that are booked in or offered the block.")
    positions: tuple[Annotated[float, Field(allow_inf_nan=False)], ...] = Field(
        (), max_length=1000, description="One for each case, to sort them by."
    )
    approve: bool = Field(
        False, description="The cases include those drafted into it, which are then offered."
    )
