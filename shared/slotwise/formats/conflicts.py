"""Why an existing booking cannot be kept, in words that name the other booking."""

from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.ledger import hold_of
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule


def describe_conflict(schedule: Schedule, case_id: str, rule: Rule) -> str:
    case = schedule.entries[case_id].case
    block = schedule.blocks.get(case.booked_block or "")
    refusal = f"the booking in {case.booked_block} is not kept"
    begin = rules.minute_in(schedule, block, case.booked_start)
    if rule in (Rule.OVERLAP, Rule.FULL) and block and begin is not None:
        place = Placement(block_id=block.block_id, date=block.date, start_minute=begin)
        hold = hold_of(case, place, block, is_offer=False)
        for other in schedule.ledger.rivals(hold):
            start = other.place.start_minute
            shared = other.room == hold.room or (hold.surgeon and other.surgeon == hold.surgeon)
            if shared and start is not None and -hold.minutes < begin - start < other.minutes:
                return f"{refusal}: it overlaps case {other.case_id}"
    return f"{refusal}: {rule.text}"
