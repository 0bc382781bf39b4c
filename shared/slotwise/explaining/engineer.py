"""The engineer's level: the decision record, and the agent's beliefs, desires and intentions."""

import datetime as dt
from collections.abc import Iterator
from typing import Any

from slotwise.domain.decision import CALL_ACTIONS, Trace
from slotwise.domain.values import Record
from slotwise.explaining import coordinator
from slotwise.explaining.briefs import Script
from slotwise.explaining.facts import Facts, Reasoning, direction_of
from slotwise.explaining.words import counted


class Desire(Record):
    reward: float
    value: float | None


class Intention(Record):
    action: str
    probabilities: dict[str, float]


class BdiStep(Record):
    """The observation as beliefs, the reward and value as desire, the action as intention."""

    date: dt.date
    beliefs: dict[str, float]
    desire: Desire
    intention: Intention


def bdi_steps(trace: Trace) -> list[BdiStep]:
    return [
        BdiStep(
            date=step.date,
            beliefs=dict(zip(trace.belief_names, step.beliefs, strict=True)),
            desire=Desire(reward=step.reward, value=step.value),
            intention=Intention(
                action=trace.action_names[step.action],
                probabilities=dict(zip(trace.action_names, step.probabilities, strict=True)),
            ),
        )
        for step in trace.steps
    ]


def script(facts: Facts) -> Script:
    text = Script("engineer")
    coordinator.say_state(text, facts)
    reasoning = facts.latest
    if reasoning is None:
        why = "a person booked the case" if facts.override else "none is on file"
        text.say("decider", f"There is no decision record: {why}.")
        return text
    text.say("decider", f"The planner was {reasoning.planner}.")
    if reasoning.weights:
        text.say("decider", "The weights were [WEIGHTS].", weights=reasoning.weights)
    if facts.date or facts.drafted:
        coordinator.say_decider(text, reasoning)
    say_agent(text, reasoning)
    text.appendix = "\n".join(_record(facts, reasoning))
    return text


def shown(facts: Facts) -> dict[str, Any]:
    reasoning = facts.latest
    steps = bdi_steps(reasoning.trace) if reasoning and reasoning.trace else []
    return coordinator.shown(facts) | {
        "planner": reasoning and reasoning.planner,
        "weights": reasoning and reasoning.weights,
        "trace": [step.model_dump(mode="json") for step in steps],
    }


def say_agent(text: Script, reasoning: Reasoning) -> None:
    """What the trace shows, and the log from which a model may retell it."""
    trace = reasoning.trace
    if not trace or not trace.steps:
        text.say("agent", "No agent's trace belongs to this decision.")
        return
    steps = bdi_steps(trace)
    (_say_calls if trace.action_names == CALL_ACTIONS else _say_moves)(text, trace, steps)
    text.log = "\n".join(
        _line(number, f"day {(step.date - reasoning.on).days}", step)
        for number, step in enumerate(steps, trace.steps_omitted + 1)
    )


def _say_calls(text: Script, trace: Trace, steps: list[BdiStep]) -> None:
    """In the hospital game an agent bids for each block that is called, or waits."""
    last = steps[-1]
    action = last.intention.action
    text.say(
        "agent",
        "The agent {played|acted} in [CALLS] with the actor of health category [CATEGORY].",
        calls=counted(trace.steps_omitted + len(steps), "call"),
        category=trace.category,
    )
    text.say(
        "agent",
        f'Its {{last|final}} intention was "{action}", for [DAY], with probability [PROBABILITY].',
        day=last.date,
        probability=f"{last.intention.probabilities[action]:.2f}",
    )
    text.say(
        "agent",
        "Its desire, the reward, was [REWARD], and the critic expected [VALUE] for its team.",
        reward=f"{last.desire.reward:g}",
        value=f"{last.desire.value or 0:g}",
    )


def _say_moves(text: Script, trace: Trace, steps: list[BdiStep]) -> None:
    first, last = steps[0], steps[-1]
    action = last.intention.action
    text.say(
        "agent",
        "The agent {played|acted} for [STEPS] with the actor of health category [CATEGORY].",
        steps=counted(trace.steps_omitted + len(steps), "step"),
        category=trace.category,
    )
    opening = "In the steps on record {it|the agent}"
    if (direction := direction_of(first.date, last.date)) == "same_day":
        pattern = f"{opening} {{began|started}} and ended on [FIRST_DAY]."
    else:
        pattern = f"{opening} moved {direction}, from [FIRST_DAY] to [LAST_DAY]."
    text.say("agent", pattern, first_day=first.date, last_day=last.date)
    text.say(
        "agent",
        f'Its {{last|final}} intention was "{action}", with probability [PROBABILITY].',
        probability=f"{last.intention.probabilities[action]:.2f}",
    )
    text.say(
        "agent",
        "Its desire, the reward, was [FIRST_REWARD] at first and [LAST_REWARD] at last.",
        first_reward=f"{first.desire.reward:g}",
        last_reward=f"{last.desire.reward:g}",
    )


def _pairs(numbers: dict[str, float]) -> str:
    return " ".join(f"{name}={number:g}" for name, number in numbers.items() if number) or "all 0"


def _line(number: int, day: str, step: BdiStep) -> str:
    value = "" if step.desire.value is None else f" value={step.desire.value:g}"
    return (
        f"step {number}, {day} | beliefs: {_pairs(step.beliefs)}"
        f" | intention: {step.intention.action} ({_pairs(step.intention.probabilities)})"
        f" | desire: reward={step.desire.reward:g}{value}"
    )


def _record(facts: Facts, reasoning: Reasoning) -> Iterator[str]:
    yield (
        f"record: on={reasoning.on} draft={reasoning.draft_id or '-'} cause={reasoning.cause}"
        f" triggers={','.join(reasoning.triggers) or '-'} unplaced={facts.unplaced or '-'}"
    )
    if obstacles := reasoning.why_not_earlier:
        yield "obstacles: " + " ".join(f"{o.first}/{o.last}={o.rule}" for o in obstacles)
    if trace := reasoning.trace:
        yield f"trace: {counted(trace.steps_omitted, 'earlier step')} omitted; zeros left out"
        for number, step in enumerate(bdi_steps(trace), trace.steps_omitted + 1):
            yield _line(number, str(step.date), step)
