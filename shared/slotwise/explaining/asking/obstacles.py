"""Answers about what stands in the way of a date, and what would remove it."""

import datetime as dt

from slotwise.domain.decision import Obstacle
from slotwise.domain.schedule import Schedule
from slotwise.domain.values import DAY
from slotwise.domain.vocabulary import Rule
from slotwise.explaining import coordinator
from slotwise.explaining.asking.dates import Span
from slotwise.explaining.asking.reply import Reply, some_of
from slotwise.explaining.asking.trials import PATIENTS_OWN, ByHand, Change, Trials, Tried
from slotwise.explaining.words import series
from slotwise.messages.explanations import Subject
from slotwise.planning.reasons import Reasons
from slotwise.planning.sketch import Sketch
from slotwise.runtime.horizon import Horizon

# Each as a condition, as something that made no difference, and for the patient as both.
_CHANGES: dict[Change, tuple[str, ...]] = {
    "review": ("Once a coordinator has reviewed it", "a review"),
    "ready": ("Once the patient is passed as ready", "passing the patient as ready"),
    "unpin": ("If the booking is unpinned", "unpinning it"),
    "short_notice": (
        "If the patient takes short notice",
        "short notice",
        "If you can come at short notice",
        "coming at short notice",
    ),
    "any_day": (
        "If the patient can come on any day",
        "coming on any day",
        "If you can come on any day",
        "coming on any day",
    ),
    "other_surgeon": ("If it can go to <2>, who has the shortest queue", "another surgeon"),
    "urgent": ("If a clinician finds it urgent", "making it urgent"),
    "extra_block": ("With one more block on <1>", "one more block"),
}


def why_not(reply: Reply, horizon: Horizon) -> None:
    facts, today = reply.facts, _todays_obstacles(horizon, reply.facts.case_id)
    reply.quote("state")
    for span in reply.question.spans:
        _say_of(reply, horizon.schedule, today, span)
    if reply.question.spans:
        return
    if not facts.date and not reply.is_for_patient:
        reply.facts = facts.model_copy(update={"obstacles_today": today})
    reply.quote("earlier")
    if not facts.date:
        reply.quote("remedy")
    elif earlier := _within(today, Span(facts.today, facts.date - DAY)):
        recorded = facts.latest.why_not_earlier if facts.latest else ()
        if tuple(earlier) != recorded:
            text = coordinator.obstacles_text(earlier)
            reply.say("earlier", "As things stand today: <0>.", text, patient=None)


def sooner(reply: Reply, horizon: Horizon) -> None:
    facts, trials = reply.facts, Trials(horizon, reply.facts.case_id)
    reply.quote("state")
    if not facts.date and trials.present and not facts.drafted:
        reply.say("state", "As things are, it is most likely around <0>.", trials.present)
    if facts.offer and not facts.partners:
        reply.say("state", "What follows supposes that the offer is accepted.")
    span = None if reply.is_for_patient else next(iter(reply.question.spans), None)
    on_the_day = trials.by_hand(span) if span else []
    for way in on_the_day:
        _say_way(reply, "earlier", way)
    if span and not on_the_day:
        _say_of(reply, horizon.schedule, _todays_obstacles(horizon, facts.case_id), span)
    tried = list(trials.changes(PATIENTS_OWN if reply.is_for_patient else None))
    helpful = [each for each in tried if each.helps]
    for each in sorted(helpful, key=lambda each: each.offered or each.likely or dt.date.max):
        _say_gain(reply, each)
    if vain := [_CHANGES[e.change][3 if reply.is_for_patient else 1] for e in tried if not e.helps]:
        pattern = "These were tried too, and did not bring it forward: <0>."
        if not helpful:
            pattern = "These were tried, and did not bring it forward: <0>."
        patient = "At present, we would not expect it to be brought forward by <0>."
        reply.say("remedy", pattern, series(vain), patient=patient)
    if reply.is_for_patient:
        reply.show(helps=[each.change for each in helpful])
        reply.say("next", "If your condition gets worse, please tell the booking team.")
        return
    ways = on_the_day or trials.by_hand()
    for way in () if on_the_day else ways:
        _say_way(reply, "next", way)
    if not ways:
        pattern = "No earlier place was found by moving patients who are no more urgent."
        reply.say("next", pattern)
    reply.say("next", "All this was tried on a copy of the list, and nothing has changed.")
    reply.show(tried=tried, by_hand=ways)


def _say_gain(reply: Reply, tried: Tried) -> None:
    condition = _CHANGES[tried.change][2 if reply.is_for_patient else 0]
    if tried.offered:
        pattern, patient = f"{condition}, it is offered <0>.", f"{condition}, it could be <0>."
    else:
        pattern = patient = f"{condition}, the likely date becomes <0>."
    date = tried.offered or tried.likely
    reply.say("remedy", pattern, date, tried.block_date, tried.surgeon, patient=patient)
    if tried.postponed:
        pattern = "For that, <0> would be asked to give way."
        reply.say("remedy", pattern, some_of(tried.postponed), patient=None)


def _say_way(reply: Reply, subject: Subject, way: ByHand) -> None:
    if not way.givers:
        pattern = "You could book it by hand on <0> in block <1> with nobody moved, though that"
        reply.say(subject, f"{pattern} room may be meant for someone else.", way.date, way.block_id)
        return
    moves = [
        f"{giver.case_id} {f'moved to {giver.to}' if giver.to else 'went back to waiting'}"
        + (" (past their due date)" if giver.late else "")
        + (" (who should not be postponed again)" if giver.spared else "")
        for giver in way.givers
    ]
    reply.say(
        subject, "It could have <0> in block <1> if <2>.", way.date, way.block_id, series(moves)
    )


def _todays_obstacles(horizon: Horizon, case_id: str) -> tuple[Obstacle, ...]:
    """With the case's own offer set aside, and others' drafted moves counted as taken."""
    schedule, held = horizon.schedule.copy(), horizon.held.value
    schedule.put_entry(entry := schedule.entries[case_id].model_copy(update={"offer": None}))
    drafted = {
        move.case_id: move.to
        for group in horizon.pending.values()
        for move in group.moves
        if move.case_id != case_id and move.case_id in schedule.entries
    }
    return Reasons(Sketch.of(schedule, drafted), held.by_block, held.unopened).obstacles(entry)


def _within(obstacles: tuple[Obstacle, ...], span: Span) -> list[Obstacle]:
    return [
        Obstacle(first=max(each.first, span.first), last=min(each.last, span.last), rule=each.rule)
        for each in obstacles
        if each.first <= span.last and span.first <= each.last
    ]


def _say_of(reply: Reply, schedule: Schedule, today: tuple[Obstacle, ...], span: Span) -> None:
    facts, found = reply.facts, _within(today, span)
    drafted = None if reply.is_for_patient else facts.drafted
    own = (slot.date for slot in (facts.offer, facts.booking) if slot)
    if date := next((each for each in own if span.first <= each <= span.last), None):
        reply.say("earlier", "It does have <0>.", date, patient="You do have <0>.")
    elif drafted and span.first <= drafted.date <= span.last:
        reply.say("earlier", "It is proposed for <0>.", drafted.date)
    elif span.last <= facts.today:
        reply.say("earlier", "It is too late for <0>: only dates from tomorrow are offered.", span)
    elif not found:
        pattern = "It is too soon to say of <0>: dates are planned only up to <1>."
        reply.say("earlier", pattern, span, schedule.last_date)
    elif reply.is_for_patient:
        nearest = max((each.rule for each in found), key=lambda rule: rule.nearness)
        reply.say("earlier", f"When we looked at <0> just now, {nearest.wording.patient}.", span)
    else:
        is_one_day = span.first == span.last
        text = found[0].rule.text if is_one_day else coordinator.obstacles_text(found)
        reply.say("earlier", "On <0>, <1>." if is_one_day else "From <0>: <1>.", span, text)
        if any(not each.rule.is_hard for each in found):
            reply.say("earlier", "No rule forbids it, so you could book it by hand.")
        else:
            rules: list[Rule] = sorted((each.rule for each in found), key=lambda r: -r.nearness)
            reply.say("earlier", "It would take <0>.", rules[0].remedy)
