"""Why an existing booking cannot be kept, in words that name the other booking."""

from slotwise.domain import rules
from slotwise.domain.entry import Placement
from slotwise.domain.schedule import Schedule
from slotwise.domain.vocabulary import Rule, Stage


def describe_conflict(schedule: Schedule, case_id: str, rule: Rule) -> str:
    case = schedule.entries[case_id].case
    block = schedule.blocks.get(case.booked_block or "")
    refusal = f"the booking in {case.booked_block} is not kept"
    begin = rules.minute_in(schedule, block, case.booked_start)
    if (rule.stage is Stage.CLOCK or rule is Rule.FULL) and block and begin is not None:
        date = schedule.settings.local(begin).date()
        place = Placement(block_id=block.block_id, date=date, start_minute=begin)
        hold = schedule.ledger.hold(case, place, is_offer=False)
        for other in schedule.ledger.in_the_way(hold):
            start = other.place.start_minute
            if start is not None and -hold.minutes < begin - start < other.minutes:
                cause = f", and {rule.text}" if rule.resource else ""
                return f"{refusal}: it overlaps case {other.case_id}{cause}"
    return f"{refusal}: {rule.text}"
