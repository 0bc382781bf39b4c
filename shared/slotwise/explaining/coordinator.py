"""The coordinator's level: what changed, its cause, who decided, and why not earlier."""

import datetime as dt
from collections.abc import Sequence
from typing import Any

from slotwise.domain.decision import Obstacle
from slotwise.domain.vocabulary import Cause, Rule
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Facts, Reasoning, Slot, direction_of
from slotwise.explaining.words import counted, series
from slotwise.messages.envelope import wording_of

_RANGES_SHOWN = 4

CAUSES = {
    Cause.LISTED: "the case was listed",
    Cause.HEALTH_CHANGED: "the patient's health record changed",
    Cause.CASE_CHANGED: "the case's details changed",
    Cause.DECLINED: "the patient declined an offer",
    Cause.EXPIRED: "an offer expired unanswered",
    Cause.BLOCK_CANCELLED: "its block was cancelled",
    Cause.BLOCK_CHANGED: "its block was changed",
    Cause.SURGEON_CHANGED: "the surgeon's minutes changed",
    Cause.CLOSED: "leave or a closure covered its date",
    Cause.RESOURCE_CHANGED: "the capacity of a resource that it needs fell",
    Cause.SETTINGS_CHANGED: "the list's settings changed",
    Cause.PARTNER_CHANGED: "a case that it depended on changed",
    Cause.PATIENT_CANCELLED: "the patient cancelled",
    Cause.HOSPITAL_CANCELLED: "the hospital cancelled",
    Cause.REVIEWED: "a coordinator reviewed the case",
    Cause.REPLANNED: "the list was planned again",
    Cause.OVERRIDDEN: "a person booked the case directly",
    Cause.CASE_CLOSED: "the case left the list",
    Cause.MISSED: "the operation did not happen on the day",
    Cause.CANCELLED_ON_THE_DAY: "the hospital cancelled on the day",
    Cause.REINSTATED: "the case was reinstated",
    Cause.UNDONE: "an entry was undone",
}
_COSTS = {
    "wait": "waiting",
    "overdue": "being past due",
    "preference": "a missed weekday preference",
    "move": "moving the patient",
    "target": "straying from a target",
}
_DECIDERS = {
    "fifo": "the fifo planner, which gives each case in turn the first free place",
    "agent": "the case's own agent, and the guard let its bid stand",
    "guard": "the guard",
    "optimiser": "the optimiser, which weighs the costs of the whole list",
    "person": "a person, who edited the draft",
    "block": "the move of its own block, whose patients are offered the new day first",
}


def script(facts: Facts) -> Script:
    text = Script("operator")
    say_state(text, facts)
    if facts.status == "awaiting_outcome":
        text.say("next", "Someone must record whether the operation was done or missed.")
    elif facts.is_open:
        _changes(text, facts)
        _decider(text, facts)
        _why_not_earlier(text, facts)
        if facts.is_settled:
            _closed_offer(text, facts)
        _pressing(text, facts)
        _next(text, facts)
    return text


def shown(facts: Facts) -> dict[str, Any]:
    return facts.model_dump(
        mode="json", exclude={"reasoning": {"trace"}, "draft_reasoning": {"trace"}}
    )


def obstacles_text(obstacles: Sequence[Obstacle]) -> str:
    """Each rule with its dates, the nearest miss first."""
    parts = []
    for rule in _nearest_first(obstacles):
        ranges = [each for each in obstacles if _kind(each.rule) == _kind(rule)]
        dates = [
            str(each.first) if each.first == each.last else f"{each.first} to {each.last}"
            for each in ranges[:_RANGES_SHOWN]
        ]
        if more := sum((each.last - each.first).days + 1 for each in ranges[_RANGES_SHOWN:]):
            dates.append(counted(more, "more date"))
        parts.append(f"{rule.text} ({series(dates)})")
    return "; ".join(parts)


def remedies_text(rules: Sequence[Rule]) -> str:
    return "; or ".join(dict.fromkeys(rule.remedy for rule in rules))


def costs_text(costs: dict[str, float]) -> str:
    return series(f"{cost:g} for {_COSTS.get(name, name)}" for name, cost in costs.items())


def _nearest_first(obstacles: Sequence[Obstacle]) -> list[Rule]:
    """Each rule once. For a resource that runs out on several dates, the first stands for all."""
    first = {_kind(each.rule): each.rule for each in reversed(obstacles)}
    return sorted(first.values(), key=lambda rule: (-rule.nearness, rule))


def _kind(rule: Rule) -> tuple[Rule, str | None]:
    return rule.code, rule.resource


def _where(slot: Slot) -> str:
    when = f"{slot.starts_at:%Y-%m-%d at %H:%M}" if slot.starts_at else slot.date
    return f"{when} in block {slot.block_id}"


def say_state(text: Script, facts: Facts) -> None:
    text.values["CASE"] = facts.case_id
    if not facts.is_open:
        text.say("state", f"Case [CASE] has left the list as {facts.status}.")
        if facts.booking:
            text.say("state", "It was booked for [BOOKED].", booked=_where(facts.booking))
        if facts.assumed:
            text.say("state", "That is assumed from its date, and can still be corrected.")
        return
    if facts.booking and facts.status == "awaiting_outcome":
        pattern = "Case [CASE] was booked for [BOOKED], and awaits its outcome."
        text.say("state", pattern, booked=_where(facts.booking))
        return
    if facts.booking:
        text.say(
            "state",
            "Case [CASE] {is|has been} booked {for|on} [BOOKED].",
            booked=_where(facts.booking),
        )
    if facts.offer:
        subject = "It" if facts.booking else "Case [CASE]"
        text.say(
            "state", f"{subject} {{has been|is}} offered [OFFERED].", offered=_where(facts.offer)
        )
    if not facts.date:
        text.say("state", "Case [CASE] {has no date|does not have a date|is without a date}.")
    elif facts.previous_date:
        _say_move(text, "That is", facts.previous_date, facts.date, "")
    if facts.drafted and facts.draft_reasoning:
        text.say(
            "state",
            "A move to [DRAFTED] {waits|is waiting} for approval in [DRAFT].",
            drafted=_where(facts.drafted),
            draft=facts.draft_reasoning.draft_id,
        )
        if facts.date:
            _say_move(text, "The move would be", facts.date, facts.drafted.date, "DRAFT_")


def _say_move(text: Script, opening: str, old: dt.date, new: dt.date, prefix: str) -> None:
    direction = direction_of(old, new)
    if direction == "same_day":
        text.say("state", f"{opening} on the same day as before.")
        return
    values = {f"{prefix}DAYS": counted(abs((new - old).days), "day"), f"{prefix}OLD_DATE": old}
    text.say("state", f"{opening} [{prefix}DAYS] {direction} than [{prefix}OLD_DATE].", **values)


def _changes(text: Script, facts: Facts) -> None:
    if facts.late:
        pattern = (
            "This misses its due date, [DUE]." if facts.date else "Its due date, [DUE], has passed."
        )
    else:
        pattern = "{It is due by|Its due date is} [DUE]."
    text.say("due", pattern, due=facts.due)
    if lost := facts.lost_booking:
        pattern = f"It lost its booking for [LOST_DATE] because {CAUSES[lost.cause]}."
        text.say("cause", pattern, lost_date=lost.date)
    if not facts.is_settled:
        _closed_offer(text, facts)
    if facts.retimed:
        text.say(
            "cause", f"The booking's time, room or length changed because {CAUSES[facts.retimed]}."
        )

    reasoning = facts.latest if facts.date or facts.drafted else None
    if reasoning or not facts.date:
        source = reasoning or facts
        if source.cause not in {ended.cause for ended in (lost, facts.closed_offer) if ended}:
            need = (
                "The date was chosen after" if reasoning else "It has been waiting for a date since"
            )
            if not reasoning and source.cause in (Cause.HEALTH_CHANGED, Cause.CASE_CHANGED):
                need = "While it was waiting,"
            text.say("cause", f"{need} {CAUSES[source.cause]}.")
        if source.urgency_change:
            before, after = source.urgency_change
            verb = "{rose|went up|increased}" if after > before else "{fell|went down|decreased}"
            pattern = f"Its urgency {verb} from [OLD_URGENCY] to [URGENCY]."
            text.say("cause", pattern, old_urgency=before, urgency=after)
    if reasoning and reasoning.triggers:
        triggers = series(dict.fromkeys(map(wording_of, reasoning.triggers)))
        text.say("cause", "The plan was set off by [TRIGGERS].", triggers=triggers)


def _closed_offer(text: Script, facts: Facts) -> None:
    if closed := facts.closed_offer:
        text.say("cause", offer_ended("[CLOSED_DATE]", closed.cause), closed_date=closed.date)


def offer_ended(date: str, cause: Cause) -> str:
    if cause is Cause.DECLINED:
        return f"The patient declined the offer of {date}."
    if cause is Cause.EXPIRED:
        return f"The offer of {date} expired unanswered."
    return f"The offer of {date} was taken back because {CAUSES[cause]}."


def _decider(text: Script, facts: Facts) -> None:
    reasoning = facts.latest
    if facts.override and not (facts.offer or facts.drafted):
        if facts.override == "imported":
            text.say(
                "decider", "A person booked it outside Slotwise, and the booking was imported."
            )
        else:
            reason = facts.override.replace("_", " ")
            text.say("decider", f'A person booked it by override, with the reason "{reason}".')
        if facts.booked_by:
            text.say("decider", "It was recorded by [ACTOR].", actor=facts.booked_by)
    elif reasoning and (facts.date or facts.drafted):
        say_decider(text, reasoning)
    elif reasoning and facts.unplaced:
        text.say("decider", f"The {reasoning.planner} planner left it without a date.")


def say_decider(text: Script, reasoning: Reasoning) -> None:
    who = _DECIDERS.get(reasoning.decided_by or "", f"the {reasoning.planner} planner")
    text.say("decider", f"The date was decided by {who}.")
    if reasoning.bid:
        rule = reasoning.overruled_by
        why = rule.text if rule else "the guard prefers a date that is in time and within target"
        text.say("decider", f"The agent bid for [BID], but {why}.", bid=reasoning.bid)
    if reasoning.approved_by:
        text.say("decider", "The move was approved by [APPROVER].", approver=reasoning.approved_by)
    if reasoning.costs:
        text.say(
            "decider",
            "In weighted days, this date costs [COSTS].",
            costs=costs_text(reasoning.costs),
        )


def _why_not_earlier(text: Script, facts: Facts) -> None:
    reasoning = facts.latest
    date = facts.drafted.date if facts.drafted else facts.date
    if facts.review:
        why = (
            "declined too many offers"
            if facts.review == "declines"
            else "left too many offers unanswered"
        )
        text.say("earlier", f"Planning has stopped because the patient {why}.")
    if date is None:
        _why_no_date(text, facts)
    elif reasoning and reasoning.why_not_earlier:
        _say_obstacles(text, "earlier", reasoning.on, reasoning.why_not_earlier)
    elif reasoning and (date - reasoning.on).days == 1:
        text.say("earlier", "No earlier date was possible: it was the first day of the horizon.")
    elif reasoning and reasoning.decided_by != "person":
        text.say("earlier", "The reasons against earlier dates were not recorded.")
    elif reasoning or facts.override:
        text.say("earlier", "No earlier date was tried, as a person chose this one.")
    else:
        text.say("earlier", "The reasons for this date are not available at present.")


def _why_no_date(text: Script, facts: Facts) -> None:
    if facts.review:
        return
    if not facts.unplaced:
        text.say("earlier", "It is waiting for the next plan.")
        return
    text.say("earlier", f"It could not be placed because {facts.unplaced.text}.")
    if facts.obstacles_today:
        _say_obstacles(text, "any", facts.today, facts.obstacles_today)
    elif facts.reasoning and facts.reasoning.why_not_earlier:
        _say_obstacles(text, "any", facts.reasoning.on, facts.reasoning.why_not_earlier)


def _say_obstacles(text: Script, which: str, on: dt.date, obstacles: Sequence[Obstacle]) -> None:
    heading, wanted = (
        ("Why not earlier", "an earlier") if which == "earlier" else ("Date by date", "a")
    )
    text.say(
        "earlier",
        f"{heading}, as things stood on [AS_OF]: [OBSTACLES].",
        as_of=on,
        obstacles=obstacles_text(obstacles),
    )
    text.say(
        "remedy",
        f"For {wanted} date, the first thing to change would be: [REMEDIES].",
        remedies=remedies_text(_nearest_first(obstacles)),
    )


def _pressing(text: Script, facts: Facts) -> None:
    if facts.wants_earlier and not facts.drafted:
        text.say("earlier", "The case has become more pressing since, but has no earlier offer.")
        if facts.obstacles_today:
            # Not a statement, so that the text keeps its brief with and without it.
            text.appendix = f"Today: {obstacles_text(facts.obstacles_today)}."


def _next(text: Script, facts: Facts) -> None:
    if facts.answer_by and not facts.accepted:
        pattern = "The offer {expires|runs out|ends} {at|on} [DEADLINE]."
        text.say("next", pattern, deadline=f"{facts.answer_by:%Y-%m-%d %H:%M}")
    if facts.accepted:
        text.say("next", "The patient has accepted the offer.")
    if facts.partners:
        shown = [*facts.partners[:10]]
        if more := len(facts.partners) - len(shown):
            shown.append(f"{more:,} more")
        pattern = "It commits only together with the moves of [PARTNERS]."
        text.say("next", pattern, partners=series(shown))
    if facts.offer and facts.booking:
        text.say("next", "The booking stands until the move commits.")
    if facts.review:
        text.say("next", "A coordinator must review the case before it is planned again.")
    if facts.pinned and facts.booking:
        text.say("next", "The booking is pinned, so no planner will move it.")
