"""Answers about the draft that waits for approval. Questions about a case are in `asking`."""

import datetime as dt
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from slotwise.domain.decision import Move
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Rule
from slotwise.explaining import coordinator
from slotwise.explaining.asking.reply import some_of
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Direction, direction_of
from slotwise.explaining.words import counted, series
from slotwise.messages.explanations import Subject

# What a question about a draft may ask, the words that ask it, and the statements that answer.
_TOPICS: dict[str, tuple[str, tuple[Subject, ...]]] = {
    "whom it moves": (
        "postponed postpones moved moves move later earlier forward changes change changed"
        " affected affects summary summarise summarize many",
        ("state",),
    ),
    "who would be late": (
        "due overdue late breach breaches breached miss misses deadline",
        ("due",),
    ),
    "who decided": ("decided chose picked guard optimiser optimizer planner agent", ("decider",)),
    "why the dates are not earlier": (
        "why sooner long wait waiting full room capacity blocking help",
        ("earlier", "remedy"),
    ),
    "what happens next": ("next approve approval offered depend depends together swap", ("next",)),
}
# A case may have one of these for its id.
_COMMON_WORDS = frozenset({"a", "i", "an", "it", "is", "no", "not", "why", "who", "case"})


class DraftFacts(Record):
    draft_id: str | None
    moves: int
    first_dates: tuple[str, ...]
    earlier: tuple[str, ...]
    later: tuple[str, ...]
    same_day: tuple[str, ...]
    past_due: tuple[str, ...]
    in_groups: tuple[str, ...]
    decided_by: dict[str, int]
    # For how many moves each rule was the nearest miss on an earlier date.
    obstacles: dict[Rule, int]


def draft_facts(
    draft_id: str | None, groups: Sequence[Sequence[Move]], due: Mapping[str, dt.date]
) -> DraftFacts:
    moves = [move for group in groups for move in group]

    def going(direction: Direction) -> tuple[str, ...]:
        return tuple(
            m.case_id
            for m in moves
            if m.booked and direction_of(m.booked.date, m.to.date) == direction
        )

    decisions = [move.decision for move in moves]
    return DraftFacts(
        draft_id=draft_id,
        moves=len(moves),
        first_dates=tuple(move.case_id for move in moves if not move.booked),
        earlier=going("earlier"),
        later=going("later"),
        same_day=going("same_day"),
        past_due=tuple(m.case_id for m in moves if m.to.date > due.get(m.case_id, dt.date.max)),
        in_groups=tuple(move.case_id for group in groups if len(group) > 1 for move in group),
        decided_by=Counter(d.choice.decided_by if d.choice else d.planner for d in decisions),
        obstacles=Counter(
            max((each.rule for each in d.obstacles), key=lambda rule: rule.nearness)
            for d in decisions
            if d.obstacles
        ),
    )


def about_draft(facts: DraftFacts, question: str) -> Script:
    text = Script("operator")
    if not facts.moves:
        text.say("state", "No draft {waits|is waiting} for approval.")
        return text
    words = set(re.findall(r"\w+", question.lower()))
    asked = [topic for topic, (cues, _) in _TOPICS.items() if words.intersection(cues.split())]
    if asked:
        text.say("state", f"You asked about the draft: {series(asked)}.")
    else:
        text.say("state", "I did not understand that, so here is all that the draft holds.")
    subjects = {"state", *(each for topic in asked or _TOPICS for each in _TOPICS[topic][1])}
    whole = summary(facts)
    text.statements += [each for each in whole.statements if each.subject in subjects]
    text.values = whole.values
    return text


def summary(facts: DraftFacts) -> Script:
    text = Script("operator")
    pattern = "[DRAFT] {waits|is waiting} for approval, with [MOVES]."
    text.say("state", pattern, draft=facts.draft_id, moves=counted(facts.moves, "move"))
    for name, pattern, cases in (
        ("FIRST", "It gives a first date to [FIRST].", facts.first_dates),
        ("EARLIER", "It brings forward [EARLIER].", facts.earlier),
        ("LATER", "It postpones [LATER].", facts.later),
        ("SAME_DAY", "It moves [SAME_DAY] within the same day.", facts.same_day),
    ):
        if cases:
            text.say("state", pattern, **{name: _cases(cases)})
    if not facts.later:
        text.say("state", "It postpones {nobody|no one|no case}.")
    if facts.past_due:
        text.say("due", "The new date is past due for [LATE].", late=_cases(facts.past_due))
    else:
        text.say("due", "No new date is past due.")
    deciders = series(f"{who} ({count:,})" for who, count in facts.decided_by.items())
    text.say("decider", "The moves were decided by [DECIDERS].", deciders=deciders)
    if ranked := Counter(facts.obstacles).most_common():
        obstacles = "; ".join(f"{rule.text} ({counted(count, 'move')})" for rule, count in ranked)
        pattern = "What chiefly kept the dates from being earlier: [OBSTACLES]."
        text.say("earlier", pattern, obstacles=obstacles)
        remedies = coordinator.remedies_text([rule for rule, _ in ranked])
        pattern = "Earlier dates would take [REMEDIES]."
        text.say("remedy", pattern, remedies=remedies)
    if facts.in_groups:
        pattern = "The moves of [GROUPED] go ahead only if other patients accept theirs."
        text.say("next", pattern, grouped=_cases(facts.in_groups))
    text.say("next", "Nothing is offered until you approve it.")
    return text


def case_named(question: str, case_ids: Collection[str]) -> str | None:
    """The one case of these that the question names. A bare word or number is not taken for one."""
    words = [word.strip(".,;:?!\"'()").removesuffix("'s") for word in question.split()]
    named = {
        word
        for before, word in zip(["", *words], words, strict=False)
        if word in case_ids
        and word.lower() not in _COMMON_WORDS
        and (before.lower() in ("case", "patient") or not word.isdecimal())
    }
    return named.pop() if len(named) == 1 else None


def _cases(case_ids: Sequence[str]) -> str:
    return f"{counted(len(case_ids), 'case')} ({some_of(case_ids)})"
