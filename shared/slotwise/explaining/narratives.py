"""A draft or an agent's trace as facts for a model to tell freely, and the check of its telling.

Unlike `check`, this lets any wording through, so a text that passes may still be wrong. It finds
only ids, dates, numbers, directions and statuses that the facts do not bear out.
"""

import calendar
import datetime as dt
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from slotwise.domain.decision import Move
from slotwise.explaining.asking import dates
from slotwise.explaining.engineer import bdi_steps
from slotwise.explaining.facts import Direction, Facts, direction_of
from slotwise.explaining.words import counted
from slotwise.runtime.horizon import Horizon

Fault = Literal["form", "id", "date", "number", "direction", "status", "omission"]

MOVES_TOLD = 8
_BELIEFS_TOLD = 2
_MAX_CHARACTERS = 3000
_ACTIONS: dict[str, Direction] = {"forward": "later", "back": "earlier", "stay": "same_day"}
_INTENTIONS = {"later": "move to a later day", "earlier": "move to an earlier day"}
_UNITS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = {word: number for number, word in enumerate(_UNITS.split())} | {"twice": 2}
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")

_NAME = r"(?:c|step )\d+"
_NAMES = re.compile(rf"\b{_NAME}(?:(?:,? and |, )(?:case )?{_NAME})*\b")
_ID = re.compile(r"\b[a-z]+[-_]?\d\w*|\bstep \d+|\b(?:case|patient|agent) (?:\d+|[b-hj-z])\b")
_NUMBER = re.compile(rf"(-?\d+(?:\.\d+)?|\b(?:{'|'.join(_NUMBER_WORDS)})\b)[ -]?(%|days?|weeks?)?")
_DIRECTIONS: dict[Direction, str] = {
    "earlier": r"earlier|sooner|(?:brought|brings?|bringing)(?: \w+)? forward|moved? up|backwards?",
    "later": r"later|postpon\w+|delay\w*|defer\w*|(?:put|pushe[ds]) back",
    "same_day": r"same day|stay\w*|unchanged",
}
_STATUSES = {
    "booked": r"booked|confirmed|(?:is|are|was|were|been) (?:now )?(?:re)?scheduled",
    "offered": r"offered",
    "approved": r"approved",
    "accepted": r"accepted|agreed",
    "declined": r"declined|refused|rejected",
    "cancelled": r"cancell?ed|withdrawn",
    "done": r"performed|operated|underwent|took place",
    "late": r"overdue|late|past (?:\w+ )?due|(?:after|miss\w*) (?:\w+ )?due",
}
_LEFT_UNDATED = re.compile(r"\b(?:remain|stay|left|still)\w*\b.*\b(?:no|without)\b.* date\b")
_DENIED = re.compile(r"(?:\b(?:no|not|none|nobody|never|without)|n't)\b[^,;:]*$")
_SUPPOSED = re.compile(r"\b(?:if|once|until|unless|before|when|to be|would|will|must)\b[^,;:]*$")


@dataclass
class Truth:
    """What may be said of one case or step, or of the whole."""

    dates: set[dt.date] = field(default_factory=set)
    # As (from, to).
    moves: set[tuple[dt.date, dt.date]] = field(default_factory=set)
    numbers: set[float] = field(default_factory=set)
    days: set[float] = field(default_factory=set)
    # Directions and statuses.
    words: set[str] = field(default_factory=set)

    def __or__(self, other: "Truth") -> "Truth":
        return Truth(**{name: own | vars(other)[name] for name, own in vars(self).items()})


class Story(NamedTuple):
    of: Literal["draft", "trace"]
    today: dt.date
    # All that the model is told. Cases are C1, C2 and so on, so no id leaves.
    sheet: str
    whole: Truth
    parts: Mapping[str, Truth]
    case_ids: Sequence[str] = ()
    # A telling must have these names and dates.
    essential: frozenset[str | dt.date] = frozenset()

    def with_ids(self, text: str) -> str:
        return re.sub(r"\b[Cc](\d+)\b", lambda found: self.case_ids[int(found[1]) - 1], text)


def _day(date: dt.date) -> str:
    return f"{date.day} {date:%B %Y}"


def of_draft(horizon: Horizon) -> Story | None:
    """Of the draft that waits for approval. Postponements come first, as only a few are told."""
    moves = [move for group in horizon.pending_groups() for move in group.moves]
    if not moves:
        return None

    def direction(move: Move) -> Direction | None:
        return direction_of(move.booked.date, move.to.date) if move.booked else None

    told = sorted(moves, key=lambda m: (direction(m) != "later", not m.booked))[:MOVES_TOLD]
    ways = [direction(move) for move in moves]
    counts = [ways.count(way) for way in (None, "earlier", "later")]
    whole = Truth(numbers={len(moves), len(told), *counts}, words={way for way in ways if way})
    lines = [f"The draft waits for approval. It proposes {counted(len(moves), 'date')}."]
    if len(told) < len(moves):
        lines.append("{} are first dates, {} are earlier and {} are later.".format(*counts))
    parts = {}
    for number, move in enumerate(told, 1):
        new, way = move.to.date, direction(move)
        truth = parts[f"c{number}"] = Truth({new})
        if move.booked and way:
            old, days = move.booked.date, abs((new - move.booked.date).days)
            truth |= Truth({old}, {(old, new)}, days={days}, words={way, "booked"})
            how = f"{counted(days, 'day')} {way}" if days else "on the same day"
            line = f"Case C{number} would move from {_day(old)} to {_day(new)}, {how}."
        else:
            line = f"Case C{number} has no date yet, and would get {_day(new)}."
        if (entry := horizon.entries.get(move.case_id)) and new > entry.due:
            truth.words.add("late")
            line += " That is after its due date."
        parts[f"c{number}"] = truth
        lines.append(line)
    case_ids = [move.case_id for move in told]
    postponed = {name for name, truth in parts.items() if "later" in truth.words}
    essential = frozenset[str | dt.date](postponed or {"c1"})
    return Story(
        "draft", horizon.schedule.today, "\n".join(lines), whole, parts, case_ids, essential
    )


def of_trace(facts: Facts) -> Story | None:
    reasoning, result = facts.latest, facts.drafted or facts.offer or facts.booking
    if not (reasoning and (trace := reasoning.trace) and trace.steps):
        return None
    steps, parts, lines = bdi_steps(trace), {}, []
    for number, step in enumerate(steps, 1):
        action = step.intention.action
        way, chance = _ACTIONS.get(action), round(step.intention.probabilities[action], 2)
        strongest = sorted(step.beliefs.items(), key=lambda pair: -abs(pair[1]))[:_BELIEFS_TOLD]
        beliefs = {re.sub(r"[\W\d_]+", " ", name).strip(): round(x, 2) for name, x in strongest}
        reward, after = round(step.desire.reward, 2), steps[min(number, len(steps) - 1)].date
        parts[f"step {number}"] = Truth(
            {step.date, after},
            {(step.date, after)},
            {chance, reward, *beliefs.values()},
            {abs((after - step.date).days)},
            {way} if way else set(),
        )
        lines.append(
            f"Step {number}: bid on {_day(step.date)}."
            f" Beliefs: {', '.join(f'{name} {x:g}' for name, x in beliefs.items())}."
            f" Intention: {_INTENTIONS.get(way or '', action)}, probability {chance:g}."
            f" Reward: {reward:g}."
        )
    first, last = steps[0].date, steps[-1].date
    whole = Truth(moves={(first, last)}, numbers={len(steps)}, days={abs((last - first).days)})
    if result:
        status = "proposed" if facts.drafted else "offered" if facts.offer else "booked"
        whole |= Truth({result.date}, words={status})
        by = "guard" if reasoning.decided_by == "guard" else "agent"
        lines.append(f"Result: the {by} chose {_day(result.date)}, which is now {status}.")
    else:
        lines.append("Result: the patient has no date.")
    essential = frozenset[str | dt.date]({result.date} if result else ())
    return Story("trace", facts.today, "\n".join(lines), whole, parts, (), essential)


def fault_in(story: Story, text: str) -> Fault | None:
    """The first thing that the text gets wrong, if the check can see one."""
    if not text.strip() or len(text) > _MAX_CHARACTERS or re.search(r"[<>{}]|://", text):
        return "form"
    text = re.sub(r"(?m)^\s*\d+[.)] ", "", text.lower().replace("’", "'").replace("−", "-"))
    for number, word in enumerate(_ORDINALS, 1):
        text = text.replace(f"{word} step", f"step {number}")
    if not set(_ID.findall(text)) <= story.parts.keys():
        return "id"
    for names, clause in _clauses(text):
        if fault := _fault_in_clause(story, names, clause):
            return fault
    mentioned = {*_ID.findall(text), *(span.first for span in _dates(story, text).spans)}
    return None if story.essential <= mentioned else "omission"


def _clauses(text: str) -> Iterator[tuple[list[str], str]]:
    """Each stretch of text, with the cases or steps that it is about."""
    names: list[str] = []
    for sentence in re.split(r"(?<=[.!?])\s+|\n+", text):
        found = list(_NAMES.finditer(sentence))
        if not found:
            goes_on = re.match(r"(it|its|this (is|case|patient)|that|they|he|she)\b", sentence)
            yield (names := names if goes_on else []), sentence
        starts = [0, *(each.start() for each in found[1:]), len(sentence)]
        for each, start, end in zip(found, starts, starts[1:], strict=False):
            yield (names := re.findall(_NAME, each[0])), _NAMES.sub("it", sentence[start:end])


def _dates(story: Story, text: str) -> dates.Named:
    return dates.named_in(text, story.today)


def _fault_in_clause(story: Story, names: list[str], clause: str) -> Fault | None:
    own = [story.parts[name] for name in names]
    truth = Truth() | story.whole
    for part in own or story.parts.values():
        truth |= part
    named = _dates(story, clause)
    days = [span.first for span in named.spans if span.first == span.last]
    weekdays = {name.lower() for name in calendar.day_name if name.lower() in clause}
    if named.has_impossible or not truth.dates.issuperset(days):
        return "date"
    if not weekdays <= {f"{day:%A}".lower() for day in days}:
        return "date"
    is_move = len(days) == 2 and re.search(rf"from {dates.MARK},? to {dates.MARK}", named.rest)
    if is_move and (days[0], days[1]) not in truth.moves:
        return "direction"
    if not all(_is_true(truth, *found) for found in _NUMBER.findall(named.rest)):
        return "number"

    if names and story.of == "draft" and _LEFT_UNDATED.search(clause) and not days:
        return "status"

    directions = dict(_DIRECTIONS)
    if story.of == "trace":
        directions["later"] += "|forward"
    for word, pattern in (directions | _STATUSES).items():
        for found in re.finditer(rf"\b(?:{pattern})\b", clause):
            before, is_status = clause[: found.start()], word in _STATUSES
            holds = [word in part.words for part in own] or [word in truth.words]
            if is_status and story.of == "trace":
                holds = [word in story.whole.words]
            if _DENIED.search(before):
                is_wrong = any(holds)
            else:
                is_wrong = not all(holds) and not (is_status and _SUPPOSED.search(before))
            # A case that is booked already is not yet booked for the date that is proposed.
            if word == "booked" and not (_DENIED.search(before) or _SUPPOSED.search(before)):
                proposed = {new for old, new in truth.moves if old != new and story.of == "draft"}
                is_wrong |= bool(days) and proposed.issuperset(days)
            if is_wrong:
                return "status" if is_status else "direction"
    return None


def _is_true(truth: Truth, written: str, unit: str) -> bool:
    number = float(_NUMBER_WORDS.get(written, written))
    if unit.startswith(("day", "week")):
        return number * (7 if unit.startswith("week") else 1) in truth.days
    places = len(written.partition(".")[2])
    if unit == "%":
        return any(round(100 * each, places) == number for each in truth.numbers)
    is_pronoun = written == "one"
    return is_pronoun or any((round(x, places) if places else x) == number for x in truth.numbers)
