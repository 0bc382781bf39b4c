"""Answers about what lies ahead: the likely date, the due date and the place in the queue."""

from slotwise.explaining.asking.reply import Reply, some_of
from slotwise.explaining.likely import Likely, likely_date
from slotwise.explaining.queues import Order, Queue
from slotwise.explaining.words import counted
from slotwise.runtime.horizon import Horizon

_NEAREST_NAMED = 10
_ORDERS: dict[Order, str] = {
    "listing": "Dates go in order of listing.",
    "urgency": "Dates go by urgency and then by time waited, unless a due date is close.",
    "due_date": "Urgent cases go first, and the rest by urgency and how near they are to their due"
    " dates. A case that fills a gap may go out of turn.",
}


def when(reply: Reply, horizon: Horizon) -> None:
    likely = likely_date(horizon.schedule, reply.facts.case_id)
    reply.quote("state")
    _say_likely(reply, likely)
    for span in reply.question.spans if likely.earliest else ():
        if likely.earliest and span.last < likely.earliest:
            reply.say("cause", "So it is unlikely to be done by <0>.", span.last)
        elif likely.latest and span.last >= likely.latest:
            reply.say("cause", "So it should be done by <0>.", span.last)
        elif likely.date and span.last >= likely.date:
            reply.say("cause", "It is more likely than not to be done by <0>.", span.last)
        else:
            reply.say("cause", "It could be done by <0>, but later is more likely.", span.last)
    if reply.facts.offer or reply.facts.review:
        reply.quote("next")


def risk(reply: Reply, horizon: Horizon) -> None:
    facts, likely = reply.facts, likely_date(horizon.schedule, reply.facts.case_id)
    days = (facts.due - facts.today).days
    away = counted(abs(days), "day")
    reply.show(due=facts.due)
    if days < 0:
        patient = "We aimed to operate by <0>, and are sorry that we have not."
        reply.say(
            "due", "It is overdue: it was due by <0>, <1> ago.", facts.due, away, patient=patient
        )
    else:
        patient = "We aim to operate by <0>."
        reply.say("due", "It is due by <0>, in <1>.", facts.due, away, patient=patient)
        if facts.date:
            _say_margin(reply, (facts.due - facts.date).days)
        if likely.chance_late is not None and not facts.booking:
            reply.say("due", "The chance of missing that is <0>.", _chance(likely.chance_late))
    reply.quote("state")
    _say_likely(reply, likely)


def position(reply: Reply, horizon: Horizon) -> None:
    schedule = horizon.schedule
    entry = schedule.entries[reply.facts.case_id]
    queue = Queue(schedule, entry)
    dated, undated = queue.dated_ahead(), queue.undated_ahead()
    ahead = [other.case_id for other in (*dated, *undated)]
    reply.show(position=len(ahead) + 1, ahead_with_dates=len(dated), ahead_waiting=len(undated))
    if (blocked := likely_date(schedule, entry.case_id).blocked_by) and not (
        blocked.resource and ahead
    ):
        reply.show(position=None)
        patient = "You have no place in the queue just now."
        reply.say("state", "It has no place in a queue, as <0>.", blocked.text, patient=patient)
        reply.quote("earlier" if reply.is_for_patient else "remedy")
        return
    if not ahead:
        reply.say(
            "state",
            "Nobody is ahead of it for the theatre time that suits it.",
            patient="Nobody is ahead of you at present.",
        )
    else:
        reply.say(
            "state",
            "It is number <0> for the theatre time that suits it, with <1> ahead.",
            f"{len(ahead) + 1:,}",
            counted(len(ahead), "patient"),
            patient="At present you have <1> ahead of you.",
        )
    if entry.place:
        reply.quote("state")
    elif ahead:
        pattern = "Of those, <0> already have a date and <1> are waiting for one."
        reply.say("state", pattern, f"{len(dated):,}", f"{len(undated):,}", patient=None)
    if ahead and not reply.is_for_patient:
        nearest = ahead[::-1][:_NEAREST_NAMED]
        reply.show(ahead=nearest)
        reply.say("cause", "Just ahead of it, nearest first: <0>.", some_of(nearest))
        if urgent := sum(each.case.urgency > entry.case.urgency for each in (*dated, *undated)):
            reply.say("cause", "More urgent patients account for <0> of all those ahead.", urgent)
    if not entry.place:
        patient = "This can change, as more urgent patients go first."
        is_fixed = queue.order == "listing"
        reply.say("cause", _ORDERS[queue.order], patient=None if is_fixed else patient)


def _say_margin(reply: Reply, spare_days: int) -> None:
    days = counted(abs(spare_days), "day")
    if spare_days < 0:
        pattern = "Its date is <0> after that, so it will be late unless it is brought forward."
        reply.say("due", pattern, days, patient="Your date is <0> after that.")
    else:
        pattern = "Its date meets that with <0> to spare, provided that it goes ahead."
        reply.say("due", pattern, days, patient="Your date meets that.")


def _say_likely(reply: Reply, likely: Likely) -> None:
    reply.show(likely=likely)
    dates = likely.date, likely.earliest, likely.latest
    if rule := likely.blocked_by:
        pattern = "There is no telling when it will be done, as <0>."
        reply.say("cause", pattern, rule.text, patient="We cannot yet say when it will be.")
        reply.say("cause", "That would take <0>.", rule.remedy, patient=None)
    elif likely.basis == "booked":
        if likely.earliest == likely.latest:
            reply.say("cause", "Expect it on <0>, as a booking seldom changes.", *dates)
        else:
            reply.say("cause", "Expect it on <1> or <2>, depending on the offer.", *dates)
    elif likely.date is None:
        pattern = "The work ahead of it grows about as fast as it is done, so no date is in sight."
        reply.say("cause", pattern, patient="The wait is too long for us to give a likely date.")
    elif likely.latest is None:
        pattern = "It is most likely around <0> and hardly before <1>, but could be far later."
        reply.say("cause", pattern, *dates)
    elif likely.earliest == likely.latest:
        reply.say(
            "cause", "It is most likely on <0>, with a chance of at least <3>.", *dates, "80%"
        )
    else:
        pattern = "It is most likely around <0>, with an <3> chance of a date from <1> to <2>."
        reply.say("cause", pattern, *dates, "80%")
    if reply.facts.drafted and likely.date:
        reply.say("cause", "That leaves the proposed move aside.", patient=None)
    if likely.basis == "queue" and likely.date:
        reply.say("cause", "That is an estimate, and not a booking.")
    if likely.blocks_end:
        pattern = "Blocks are entered only up to <0>, so it supposes that the usual week goes on."
        patient = "Theatre time is not yet planned that far ahead, so it is less sure."
        reply.say("cause", pattern, likely.blocks_end, patient=patient)
    if likely.little_history and likely.basis == "queue":
        pattern = "The list is too new to show how fast patients are added, so take it as rough."
        reply.say("cause", pattern, patient="It is a rough one, as we have little to go on yet.")


def _chance(chance: float) -> str:
    """No finer than the estimate deserves."""
    if not 0.05 <= chance <= 0.95:
        return "low, under 5%" if chance < 0.5 else "very high, over 95%"
    word = "low" if chance < 0.2 else "real" if chance < 0.6 else "high"
    return f"{word}, at about {5 * round(20 * chance)}%"
