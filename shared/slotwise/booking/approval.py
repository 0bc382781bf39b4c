"""Under `approval: manual`, a coordinator approves, edits or rejects moves before they are offered.

The list keeps changing while they read. An approval therefore covers the moves that have stood
unchanged since the draft that it names: nothing unseen goes out, and no stream can starve it.
"""

import re
from collections.abc import Mapping, Sequence

from slotwise.booking import offers
from slotwise.booking.desk import Desk, handles
from slotwise.domain import rules
from slotwise.domain.decision import Choice, Decision, Move
from slotwise.domain.errors import Rejected
from slotwise.domain.vocabulary import Rule
from slotwise.messages import events
from slotwise.messages.hospital import DraftApproved, DraftRejected
from slotwise.planning.grouping import group_moves, may_be_offered
from slotwise.planning.sketch import Sketch
from slotwise.runtime.horizon import PendingGroup, draft_id

BY_HAND = Decision(planner="manual", choice=Choice(decided_by="person"))


def hold(desk: Desk, moves: Sequence[Move], number: int, position: tuple[int, int]) -> bool:
    """Keep a group of moves for approval, unless it is already out of date."""
    if not all(offers.is_current(desk, move) for move in moves):
        return False
    earlier = desk.horizon.pending.get(moves[0].case_id)
    since = earlier.since if earlier and _gist(earlier.moves) == _gist(moves) else number
    desk.horizon.pending[moves[0].case_id] = PendingGroup(
        moves=tuple(moves), since=since, draft=number, position=position
    )
    for move in moves if since == number else ():
        entry = desk.update(move.case_id, unplaced=None)
        desk.announce(events.MoveDrafted, entry, draft_id=draft_id(number), move=move)
    return True


def _gist(moves: Sequence[Move]) -> list[object]:
    return [(move.case_id, move.revision, move.booked, move.to) for move in moves]


def drop_superseded(desk: Desk, number: int) -> None:
    groups = desk.horizon.pending_groups()
    drafted = {move.case_id for group in groups if group.draft == number for move in group.moves}
    for group in groups:
        if group.draft != number:
            del desk.horizon.pending[group.moves[0].case_id]
            _announce_dropped(desk, [move for move in group.moves if move.case_id not in drafted])


@handles(DraftApproved)
def approve(desk: Desk, event: DraftApproved) -> str | None:
    groups = _named_groups(desk, event.draft_id, event.only and (*event.only, *event.edits))
    drafted = {move.case_id: move for group in groups for move in group.moves}
    if not event.edits.keys() <= drafted.keys():
        raise Rejected("an edit names a case that has no move in this draft")
    keeps_groups = desk.schedule.edition >= 2
    edits = {
        case_id: block_id
        for case_id, block_id in event.edits.items()
        if not (keeps_groups and block_id == drafted[case_id].to.block_id)
    }
    edited = _edited_groups(desk, edits)
    if keeps_groups:
        edited = [_with_those_made_way_for(desk, moves, groups, edited) for moves in edited]
    by_hand = {move.case_id for moves in edited for move in moves}

    # A person's choice goes first. A drafted move that needed the same place is planned again.
    made = missed = 0
    for moves in edited:
        for move in moves:
            if move.case_id in edits:
                entry = desk.schedule.entries[move.case_id]
                desk.log_edit(entry, drafted[move.case_id].to.date, move.to.date)
        if offers.make_offers(desk, moves, event.draft_id):
            made += len(moves)
        elif keeps_groups:
            missed += len(moves)
            _announce_dropped(desk, moves)
    for group in groups:
        del desk.horizon.pending[group.moves[0].case_id]
        moves = [move for move in group.moves if move.case_id not in by_hand]
        # The others of an edited group were only moving for its sake.
        is_broken = keeps_groups and len(moves) < len(group.moves)
        if not is_broken and offers.make_offers(desk, moves, event.draft_id):
            made += len(moves)
        else:
            missed += len(moves)
            _announce_dropped(desk, moves)
    desk.needs_replan = True
    said = [f"{missed} of the moves no longer held, and will be planned again"] if missed else []
    if keeps_groups:
        waiting = {move.case_id for group in desk.horizon.pending.values() for move in group.moves}
        if newer := len(waiting & {*event.only} if event.only else waiting):
            said.append(f"{newer} changed after this draft, and still need approval")
        if said:
            said.insert(0, f"{made} {'offer' if made == 1 else 'offers'} went out")
    return "; ".join(said) or None


def _with_those_made_way_for(
    desk: Desk, moves: list[Move], groups: Sequence[PendingGroup], edited: Sequence[list[Move]]
) -> list[Move]:
    """A patient is postponed only together with the moves that the postponement is for."""
    by_hand = {move.case_id for each in edited for move in each}
    later = {m.case_id for m in moves if m.booked and m.to.date > m.booked.date}
    others = [
        move
        for group in groups
        if any(m.case_id in later and m.booked and m.to.date > m.booked.date for m in group.moves)
        for move in group.moves
        if move.case_id not in by_hand
    ]
    if others and all(offers.is_current(desk, move) for move in others):
        places = {move.case_id: move.to for move in (*moves, *others)}
        if breach := rules.check_offers(desk.schedule, desk.schedule.ledger, places):
            raise Rejected(f"the edit does not go with the rest of its group: {breach.rule.text}")
    return [*moves, *others]


@handles(DraftRejected)
def reject(desk: Desk, event: DraftRejected) -> None:
    for group in _named_groups(desk, event.draft_id, event.only):
        del desk.horizon.pending[group.moves[0].case_id]
        for move in group.moves:
            entry = desk.schedule.entries.get(move.case_id)
            if entry and move.case_id in (event.only or ()):
                desk.update(move.case_id, vetoed=(*entry.vetoed, move.to.date))
                desk.log_edit(entry, move.to.date, None)
                desk.needs_replan = True
        _announce_dropped(desk, group.moves)


def _named_groups(desk: Desk, name: str, only: Sequence[str] | None) -> list[PendingGroup]:
    match = re.fullmatch(r"draft-([0-9]{1,18})", name)
    if not match or int(match[1]) > desk.horizon.replanning.value.answered:
        raise Rejected("there is no such draft")
    groups = [
        group
        for group in desk.horizon.pending_groups()
        if group.since <= int(match[1])
        and (not only or any(move.case_id in only for move in group.moves))
    ]
    if not groups:
        raise Rejected(
            "these moves no longer wait: they were decided, or a later draft changed them"
        )
    return groups


def _edited_groups(desk: Desk, edits: Mapping[str, str]) -> list[list[Move]]:
    """The moves that the edits ask for. Nothing is changed if any of them breaks a rule."""
    schedule = desk.schedule
    sketch = Sketch(schedule)
    for case_id, block_id in sorted(edits.items()):
        chain = schedule.chain(desk.open_case(case_id).case_id)
        block = schedule.blocks.get(block_id)
        places = sketch.fit(chain, block) if block else Rule.NO_BLOCK
        if isinstance(places, Rule):
            raise Rejected(f"the edit to block {block_id} was refused: {places.text}")
        sketch.place(chain, places)
    groups = group_moves(schedule, sketch.places)
    if schedule.edition >= 2 and not all(may_be_offered(schedule, group) for group in groups):
        raise Rejected("the edits tie too many patients together; move the other patient first")
    return [
        [
            Move(
                case_id=case_id,
                revision=(entry := schedule.entries[case_id]).case.revision,
                booked=entry.booked,
                to=place,
                decision=BY_HAND,
            )
            for case_id, place in group.items()
        ]
        for group in groups
    ]


def _announce_dropped(desk: Desk, moves: Sequence[Move]) -> None:
    for move in moves:
        if move.case_id in desk.schedule.entries:
            desk.announce(events.MoveDropped, desk.update(move.case_id))
