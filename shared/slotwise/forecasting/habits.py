"""Learns how a list's patients and theatres behave, starting from what is usual."""

from collections import Counter
from statistics import NormalDist

from slotwise.domain.entry import Past
from slotwise.domain.history import notice_band
from slotwise.explaining.words import counted
from slotwise.forecasting.model import Habits, Share
from slotwise.forecasting.records import Records
from slotwise.planning.lookahead import evidence

# Until its own record outweighs them, a list is taken to have had these.
_FALLS_THROUGH = Share(3, 30)
_MISSED = Share(0.6, 30)
_BLOCKS_CANCELLED = Share(1, 50)
# Theatre time is wasted where an offer fails too late for another: by this share of the offers
# that fail, and by this for each day that an answer takes. Fitted to simulated hospitals.
_WASTE_OF_FAILURES, _WASTE_A_DAY, _WASTE_DEVIATION = 0.1, 0.02, 0.03
# How much a block of four or five cases varies in length, as a share of it.
_BLOCK_DEVIATION = 0.1


def _with(usual: Share, times: float, trials: float) -> Share:
    return Share(usual.times + times, usual.trials + max(times, trials))


def _removals(records: Records, case_days: int) -> Share:
    """A day on which the list was cleaned up counts for no more than a busy one."""
    left = (c for c in records.closed if c.outcome == "withdrawn" and c.reason != "listed_in_error")
    days = Counter(each.on for each in left if records.loaded_on < each.on < records.schedule.today)
    busy = sorted([0, 0, *days.values()])[-2]
    count = sum(min(each, 10 + 3 * busy) for each in days.values())
    return Share(count, max(case_days, 2 * count))


def _bookings_lost(past: Past | None) -> int:
    """A date that a patient gives up is marked as declined, but is not counted as a decline."""
    return max(0, len(past.declined) - past.declines) + past.postponements if past else 0


def learn(records: Records) -> tuple[Habits, list[str]]:
    schedule, loaded = records.schedule, records.loaded_on
    settings, entries, today = schedule.settings, schedule.entries.values(), schedule.today
    days = [
        day
        for day in evidence.past_days(schedule)
        if day.date > loaded and records.day(day.date) >= -records.reach
    ]
    span = min(records.reach, -records.day(loaded) - 1)
    counts = [day.open_cases for day in days if day.open_cases]
    # The clock may have jumped over some days, which then have no count.
    case_days = sum(counts) * span // max(1, len(counts))
    rises, answers = sum(day.escalations for day in days), evidence.answers(schedule)
    done = [each for each in records.closed if each.outcome == "completed" and each.booking]
    lost = sum(map(_bookings_lost, [*entries, *(each.past for each in done)]))
    booked = sum(entry.booking is not None for entry in entries) if days else 0
    missed = sum(visit.outcome == "missed" for visit in records.visits)
    cancelled = sum(loaded < block.date <= today for block in records.cancelled)
    held = sum(loaded < block.date <= today for block in schedule.blocks.values())
    late = sum(each.booking is not None and each.on > each.booking.place.date for each in done)
    waste = _WASTE_OF_FAILURES * (1 - answers.taken) + _WASTE_A_DAY * answers.days_open
    # The simulation fills blocks to their last minute, so the margin for overruns counts as waste.
    margin = _BLOCK_DEVIATION * NormalDist().inv_cdf(1 - min(settings.overrun_risk or 1, 0.5))
    habits = Habits(
        removed=_removals(records, case_days),
        worsens=Share(rises, max(case_days, 2 * rises)),
        refused=[
            [
                1 - answers.taken_by_band[notice_band(settings.notice(urgency, is_keen) + 2)]
                for is_keen in (False, True)
            ]
            for urgency in (1, 1, 2, 3)
        ],
        days_to_answer=answers.days_open,
        # A booking that stands today has come through half of its risk.
        falls_through=_with(_FALLS_THROUGH, lost, len(done) + lost + booked / 2),
        missed=_with(_MISSED, missed, len(records.visits)),
        blocks_cancelled=_with(_BLOCKS_CANCELLED, cancelled, cancelled + held),
        waste=(min(waste + margin, 0.4), _WASTE_DEVIATION + margin / 4),
        days_to_close=2 * late > len(done) or any(e.booked_on == today for e in entries),
    )
    offers = sum(day.accepts + day.declines for day in evidence.past_days(schedule))
    return habits, [
        f"Each week, {7 * habits.removed.mean:.1%} of cases leave without an operation, and "
        f"{7 * habits.worsens.mean:.1%} become more urgent, as in the last "
        f"{counted(span, 'day')}."
        if days
        else "Nobody leaves without an operation or becomes more urgent, as none is recorded yet.",
        f"{1 - answers.taken:.0%} of offers are declined or expire, and an offer stays open for "
        f"{answers.days_open:.1f} days. {_source(offers, 'offer')}",
        f"{habits.falls_through.mean:.0%} of bookings fall through ahead of the day, and "
        f"{habits.missed.mean:.0%} on it. {habits.blocks_cancelled.mean:.0%} of blocks are "
        f"cancelled. {_source(len(done), 'operation')}",
    ]


def _source(number: int, noun: str) -> str:
    if not number:
        return f"That is presumed, as no {noun} is on record yet."
    return f"That is learnt from {counted(number, noun)}."
