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
_REMEDIES_SHOWN = 3
_NOT_ITS_DAYS = (Rule.NO_BLOCK, Rule.SURGEON, Rule.SPECIALTY)

CAUSES = {
    Cause.LISTED: "the case was listed",
    Cause.HEALTH_CHANGED: "the patient's condition changed",
    Cause.CASE_CHANGED: "the case's details changed",
    Cause.DECLINED: "the patient declined an offer",
    Cause.EXPIRED: "an offer expired unanswered",
    Cause.BLOCK_CANCELLED: "its block was cancelled",
    Cause.BLOCK_CHANGED: "its block was changed",
    Cause.SURGEON_CHANGED: "the surgeon's hours changed",
    Cause.CLOSED: "the surgeon was away or the theatre closed that day",
    Cause.RESOURCE_CHANGED: "a bed or equipment that it needs was no longer there",
    Cause.SETTINGS_CHANGED: "the list's settings changed",
    Cause.PARTNER_CHANGED: "something changed for a case that it was tied to",
    Cause.PATIENT_CANCELLED: "the patient cancelled",
    Cause.HOSPITAL_CANCELLED: "the hospital cancelled",
    Cause.REVIEWED: "a coordinator reviewed the case",
    Cause.REPLANNED: "the list was planned again",
    Cause.OVERRIDDEN: "someone booked it by hand",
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
    "fifo": "The fifo planner gave it the first free place, in order of listing.",
    "agent": "The case's own agent chose the date, and it broke no rule.",
    "guard": "The guard, which checks the agents' choices, picked the date.",
    "optimiser": "Slotwise chose the date by weighing everyone's urgency and wait.",
    "person": "A coordinator chose the date when they approved the draft.",
    "block": "Its block moved to this day, so its patients were offered the new day first.",
}
_OVERRIDES = {
    "clinical_need": "because of clinical need",
    "patient_request": "at the patient's request",
    "theatre_use": "to make use of theatre time",
    "correction": "to correct a mistake",
    "other": "for another reason",
}


def script(facts: Facts) -> Script:
    text = Script("operator")
    say_state(text, facts)
    if facts.status == "awaiting_outcome":
        text.say("next", "Please record whether the operation went ahead.")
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
    parts: list[str] = []
    # Weekends and other surgeons' days are most of any month, and nobody needs them listed.
    idle = [each for each in obstacles if each.rule in _NOT_ITS_DAYS]
    is_brief = _RANGES_SHOWN < len(idle) < len(obstacles)
    for rule in _nearest_first(obstacles):
        if is_brief and rule in _NOT_ITS_DAYS:
            continue
        ranges = [each for each in obstacles if _kind(each.rule) == _kind(rule)]
        dates = [
            str(each.first) if each.first == each.last else f"{each.first} to {each.last}"
            for each in ranges[:_RANGES_SHOWN]
        ]
        if more := sum((each.last - each.first).days + 1 for each in ranges[_RANGES_SHOWN:]):
            dates.append(counted(more, "more date"))
        parts.append(f"{rule.text} ({series(dates)})")
    return "; ".join([*parts, *["on the other days, no block suits it"] * is_brief])


def remedies_text(rules: Sequence[Rule]) -> str:
    return ", or else ".join([*dict.fromkeys(rule.remedy for rule in rules)][:_REMEDIES_SHOWN])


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
        text.say("state", f"Case [CASE] was {facts.status}, and is no longer on the list.")
        if facts.booking:
            text.say("state", "It was booked for [BOOKED].", booked=_where(facts.booking))
        if facts.assumed:
            text.say("state", "Nobody has confirmed that it went ahead, and you can correct it.")
        return
    if facts.booking and facts.status == "awaiting_outcome":
        pattern = "Case [CASE] was booked for [BOOKED], and nobody has said how it went."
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
        pattern = "That is after its due date, [DUE]." if facts.date else "It was due by [DUE]."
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
    if reasoning and reasoning.triggers and reasoning.cause is not Cause.LISTED:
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
            text.say("decider", "It was booked outside Slotwise, and imported.")
        else:
            text.say("decider", f"It was booked by hand, {_OVERRIDES[facts.override]}.")
        if facts.booked_by:
            text.say("decider", "That was entered by [ACTOR].", actor=facts.booked_by)
    elif reasoning and (facts.date or facts.drafted):
        say_decider(text, reasoning)


def say_decider(text: Script, reasoning: Reasoning) -> None:
    unnamed = f"The {reasoning.planner} planner chose the date."
    text.say("decider", _DECIDERS.get(reasoning.decided_by or "", unnamed))
    if reasoning.bid:
        rule = reasoning.overruled_by
        why = (
            rule.text if rule else "another date was better for its due date or the block's target"
        )
        text.say("decider", f"The agent asked for [BID], but {why}.", bid=reasoning.bid)
    if reasoning.approved_by:
        text.say("decider", "The move was approved by [APPROVER].", approver=reasoning.approved_by)
    if reasoning.costs and text.audience == "engineer":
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
        text.say("earlier", f"No more dates are being offered, because the patient {why}.")
    if date is None:
        _why_no_date(text, facts)
    elif reasoning and reasoning.why_not_earlier:
        _say_obstacles(text, "earlier", reasoning.on, reasoning.why_not_earlier)
    elif reasoning and (date - reasoning.on).days == 1:
        text.say("earlier", "It could not have been earlier: it was the very next day.")
    elif reasoning and reasoning.decided_by != "person":
        text.say("earlier", "There is no record of why it was not earlier.")
    elif reasoning or facts.override:
        text.say("earlier", "Slotwise did not look for an earlier date, as a person chose it.")
    else:
        text.say("earlier", "The reasons for this date are not available at present.")


def _why_no_date(text: Script, facts: Facts) -> None:
    if facts.review:
        return
    if not facts.unplaced:
        text.say("earlier", "Slotwise is about to look for one.")
        return
    text.say("earlier", f"It is still waiting because {facts.unplaced.text}.")
    if facts.obstacles_today:
        _say_obstacles(text, "any", facts.today, facts.obstacles_today)
    elif facts.reasoning and facts.reasoning.why_not_earlier:
        _say_obstacles(text, "any", facts.reasoning.on, facts.reasoning.why_not_earlier)


def _say_obstacles(text: Script, which: str, on: dt.date, obstacles: Sequence[Obstacle]) -> None:
    heading, wanted = (
        ("Why not earlier", "An earlier") if which == "earlier" else ("Date by date", "A")
    )
    text.say(
        "earlier",
        f"{heading}, as things stood on [AS_OF]: [OBSTACLES].",
        as_of=on,
        obstacles=obstacles_text(obstacles),
    )
    text.say(
        "remedy",
        f"{wanted} date would take [REMEDIES].",
        remedies=remedies_text(_nearest_first(obstacles)),
    )


def _pressing(text: Script, facts: Facts) -> None:
    if facts.wants_earlier and not facts.drafted:
        text.say("earlier", "It has become more pressing since, but nothing earlier is on offer.")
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
        pattern = "It goes ahead only if the offers to [PARTNERS] are accepted too."
        text.say("next", pattern, partners=series(shown))
    if facts.offer and facts.booking:
        text.say("next", "The patient keeps the old date until the new one is booked.")
    if facts.review:
        text.say("next", "Please review the case, so that dates can be offered again.")
    if facts.pinned and facts.booking:
        text.say("next", "The booking is pinned, so Slotwise will not move it.")
