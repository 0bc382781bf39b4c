"""Answers to a coordinator's questions, from the same statements as the explanations.

A question is free text, and may hold a name or an order to the model. It is never stored: only
its words that are on a fixed list go any further.
"""

import calendar
import datetime as dt
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from slotwise.domain.decision import Move
from slotwise.domain.values import Record
from slotwise.domain.vocabulary import Rule
from slotwise.explaining import coordinator, engineer
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Direction, Facts, direction_of
from slotwise.explaining.words import counted, series
from slotwise.messages.explanations import Subject

_CASES_NAMED = 10
_DATES_ANSWERED = 3

_CUES: dict[Subject, str] = {
    "state": "when status stand stands summary summarise summarize many",
    "due": "due overdue late breach breaches breached miss misses deadline",
    "cause": "cause caused happened changed moved postponed cancelled lost again urgency health"
    " declined expired trigger triggered rescheduled",
    "decider": "who decided chose picked approved guard optimiser optimizer planner override"
    " overruled cost costs",
    "earlier": "earlier sooner late long unplaced wait waiting full room capacity blocking",
    "remedy": "earlier sooner change help needed take forward fix",
    "next": "next expire expires deadline answer accept accepted depend depends partner partners"
    " together swap pinned review",
    "agent": "agent agents belief beliefs desire desires intention intentions reward trace"
    " reasoning probability bid",
}
_SUBJECTS = {subject: frozenset(words.split()) for subject, words in _CUES.items()}
_GRAMMAR = (
    "a about an and any are at be been before booked booking but by can case cases could date"
    " dates day did do does draft for from get got had has have how if in is it its later made"
    " move moves no not of offer offered on operation or patient patients should so than that"
    " the there this to was we were what which why with would yet"
)
KNOWN_WORDS = frozenset(_GRAMMAR.split()).union(*_SUBJECTS.values())
_WHY: frozenset[Subject] = frozenset({"cause", "decider", "earlier"})

_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH = "|".join(name for name in (*calendar.month_name, *calendar.month_abbr, "sept") if name)
_DATE = re.compile(
    rf"\b(?:(?P<iso>\d{{4}}-\d\d-\d\d)|(?P<tomorrow>tomorrow)"
    rf"|(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?(?P<month>{_MONTH})"
    rf"|(?P<month_first>{_MONTH}) (?P<day_last>\d\d?)(?:st|nd|rd|th)?)(?:,? (?P<year>\d{{4}}))?)\b",
    re.IGNORECASE | re.ASCII,
)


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


def about_case(facts: Facts, question: str) -> Script:
    text = coordinator.script(facts)
    subjects = _subjects(question)
    if "agent" in subjects and facts.latest:
        engineer.say_agent(text, facts.latest)
    dates = list(dict.fromkeys(_dates_in(question, facts.today))) if facts.is_open else []
    _narrow(text, question, subjects or ({"state"} if dates else set()))
    for letter, date in zip("ABC"[:_DATES_ANSWERED], dates, strict=False):
        _say_of_date(text, facts, date, f"ASKED_{letter}")
    return text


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
    pattern = "[DRAFT] {waits|is waiting} for approval, with [MOVES]."
    text.say("state", pattern, draft=facts.draft_id, moves=counted(facts.moves, "move"))
    for name, pattern, cases in (
        ("FIRST", "It gives a date to [FIRST], with no booking so far.", facts.first_dates),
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
        pattern = "Why not earlier, by each move's nearest miss: [OBSTACLES]."
        text.say("earlier", pattern, obstacles=obstacles)
        remedies = coordinator.remedies_text([rule for rule, _ in ranked])
        pattern = "For earlier dates, the first thing to change would be: [REMEDIES]."
        text.say("remedy", pattern, remedies=remedies)
    if facts.in_groups:
        pattern = "The moves of [GROUPED] commit only together with others."
        text.say("next", pattern, grouped=_cases(facts.in_groups))
    text.say("next", "These moves are not offered until they are approved.")
    _narrow(text, question, _subjects(question))
    return text


def case_named(question: str, case_ids: Collection[str]) -> str | None:
    """The one case of these that the question names. A bare word or number is not taken for one."""
    words = [word.strip(".,;:?!\"'()").removesuffix("'s") for word in question.split()]
    named = {
        word
        for before, word in zip(["", *words], words, strict=False)
        if word in case_ids
        and word.lower() not in KNOWN_WORDS
        and (before.lower() in ("case", "patient") or not word.isdecimal())
    }
    return named.pop() if len(named) == 1 else None


def _words(question: str) -> list[str]:
    text = (
        question.lower().replace("\u2019", "'").replace("can't", "can not").replace("n't", " not")
    )
    return re.findall(r"\w+", text)


def _subjects(question: str) -> set[Subject]:
    words = set(_words(question))
    subjects = {subject for subject, cues in _SUBJECTS.items() if cues & words}
    return subjects | _WHY if "why" in words and subjects <= {"state"} else subjects


def _narrow(text: Script, question: str, subjects: set[Subject]) -> None:
    """Require the statements that the question asks for. A model may add the others."""
    text.question = " ".join(word for word in _words(question) if word in KNOWN_WORDS)
    on_record = {statement.subject for statement in text.statements}
    if subjects & on_record:
        text.statements = [
            each.model_copy(update={"required": each.subject in {"state", *subjects}})
            for each in text.statements
        ]
    else:
        text.say("next", "That is all that is on record; it may not answer the question.")


def _cases(case_ids: Sequence[str]) -> str:
    named = list(case_ids[:_CASES_NAMED])
    if more := len(case_ids) - len(named):
        named.append(f"{more:,} more")
    return f"{counted(len(case_ids), 'case')} ({series(named)})"


def _dates_in(question: str, today: dt.date) -> Iterator[dt.date]:
    for found in _DATE.finditer(question):
        # A date that does not exist, such as 31 February, is passed over.
        with suppress(ValueError):
            if found["iso"]:
                yield dt.date.fromisoformat(found["iso"])
            elif found["tomorrow"]:
                yield today + dt.timedelta(days=1)
            else:
                month = _MONTHS[(found["month"] or found["month_first"])[:3].lower()]
                day = int(found["day"] or found["day_last"])
                # With no year, a month long past is next year's.
                year = today.year + (month < today.month - 2)
                yield dt.date(int(found["year"] or year), month, day)


def _say_of_date(text: Script, facts: Facts, date: dt.date, name: str) -> None:
    on, obstacles = facts.today, facts.obstacles_today or ()
    if not obstacles and facts.latest:
        on, obstacles = facts.latest.on, facts.latest.why_not_earlier
    rule = next((each.rule for each in obstacles if each.first <= date <= each.last), None)
    if date == facts.date:
        text.say("earlier", f"[{name}] is the date that it has.", **{name: date})
    elif facts.drafted and date == facts.drafted.date:
        text.say("earlier", f"[{name}] is the drafted date.", **{name: date})
    elif rule:
        pattern = f"On [{name}], as things stood on [ASKED_AS_OF], {rule.text}."
        text.say("earlier", pattern, asked_as_of=on, **{name: date})
    else:
        pattern = (
            f"Nothing is on record about [{name}]: only earlier dates in the horizon are tried."
        )
        text.say("earlier", pattern, **{name: date})
