"""A plan: each case's outcome, the reasons for it, and the whole as a file."""

from collections.abc import Mapping
from typing import NamedTuple

from slotwise.domain.decision import Draft
from slotwise.domain.entry import Booking
from slotwise.domain.errors import InputError
from slotwise.domain.records import Case
from slotwise.domain.schedule import Schedule
from slotwise.formats.appointments import Appointment, appointment_of
from slotwise.formats.exports.spreadsheets import Cell
from slotwise.formats.tables.reader import WaitingList

_HEADINGS = ("case_id", "status", "date", "block_id", "start", "reason")


class Outcome(NamedTuple):
    case_id: str
    # None for a case that was left without a date.
    appointment: Appointment | None
    # Why it has no date, was moved or is late. Empty if there is nothing to say.
    reason: str
    late: bool


class Plan:
    """Made by `plan`. It is a proposal: nobody has been offered these dates."""

    def __init__(
        self,
        given: WaitingList,
        schedule: Schedule,
        draft: Draft,
        conflicts: Mapping[str, str],
        notes: list[str],
    ) -> None:
        self._given, self._schedule, self._conflicts = given, schedule, conflicts
        self._moves = {move.case_id: move for group in draft.groups for move in group}
        self._unplaced = {case.case_id: case for case in draft.unplaced}
        self.today, self.notes = schedule.today, notes
        self.outcomes = {case.case_id: self._outcome(case) for case in given.cases}

    def _outcome(self, case: Case) -> Outcome:
        schedule, case_id = self._schedule, case.case_id
        entry, move, left = schedule.entries[case_id], self._moves.get(case_id), self._unplaced
        reasons = [
            self._conflicts.get(case_id),
            left[case_id].reason.text if case_id in left else "",
        ]
        appointment, late = None, False
        if place := move.to if move else entry.place:
            block, kept = schedule.blocks[place.block_id], place == entry.place
            appointment = appointment_of(schedule.settings, entry.case, place, block, booked=kept)
            if entry.place and not kept:
                reasons.append(f"moved from {entry.place.block_id}")
            if late := place.date > entry.due:
                reasons.append(f"after its due date, {entry.due}")
        return Outcome(case_id, appointment, "; ".join(filter(None, reasons)), late)

    def explain(self, case_id: str) -> str:
        """Who chose the date, and why not an earlier one, as the console tells a coordinator."""
        from slotwise.explaining import coordinator, facts, files

        if (outcome := self.outcomes.get(case_id)) is None:
            raise InputError(f"there is no case {case_id} in this plan")
        entry, today, grounds = self._schedule.entries[case_id], self.today, {}
        move, left = self._moves.get(case_id), self._unplaced.get(case_id)
        if decided := move or left:
            to = move.to if move else None
            grounds[1] = files.Grounds(
                on=today, decision=decided.decision, cause=entry.cause, to=to
            )
            booking = to and Booking(place=to, revision=decided.revision)
            entry = entry.model_copy(update={"booking": booking, "unplaced": left and left.reason})
        file = files.CaseFile(entry=entry, booking=1, unplaced=1)
        known = facts.gather(file, grounds, today=today, timezone=self._schedule.settings.timezone)
        state = "has no date"
        if at := outcome.appointment:
            verb = "keeps its booking" if at.booked else "is planned"
            state = f"{verb} for {at.date} in block {at.block_id}"
        remark = f" ({outcome.reason})" if outcome.reason and not left else ""
        why = coordinator.script(known).excerpt("decider", "earlier", "remedy")
        return f"Case {case_id} {state}{remark}.\n{why}"

    def table(self, *, keep_columns: bool = False) -> tuple[list[str], list[list[Cell]]]:
        """Headings, and a row for each case, perhaps with the other columns of its file."""
        given = self._given.tables.get("cases") if keep_columns else None
        kept = {
            column: f"{heading} (input)" if heading.lower() in _HEADINGS else heading
            for column, heading in enumerate(given.headings if given else ())
            if given and heading and column != given.columns.get("case_id")
        }
        rows = []
        for case_id, at, reason, _ in self.outcomes.values():
            place: list[Cell] = ["unplaced", None, None, None]
            if at:
                place = ["placed", at.date, at.block_id, at.start.time() if at.start else None]
            _, cells = self._given.rows.get(case_id, (0, ()))
            own = [cells[column] if column < len(cells) else None for column in kept]
            rows.append([case_id, *place, reason or None, *own])
        return [*_HEADINGS, *kept.values()], rows
