"""Every prompt that is sent for an explanation, a narrative or a question."""

import datetime as dt
import json
from typing import NamedTuple

from slotwise.explaining.briefs import plain
from slotwise.explaining.narratives import Story
from slotwise.explanation.models import Turn
from slotwise.messages.explanations import Audience, Brief

SYSTEM = (
    "You write short, exact explanations for a hospital's surgical waiting list."
    " You use only the facts that you are given."
)

_READERS: dict[Audience, str] = {
    "patient": "a patient",
    "operator": "a booking coordinator",
    "engineer": "an engineer",
}
_RULES = (
    "Keep their order and stay very close to their words. Copy each name in square brackets"
    " exactly. Add nothing, and answer with the text alone."
)
_EXAMPLE_FACTS = (
    "- The clinic moved to [BUILDING] on [DAY].\n"
    "- On some days, the lift was not working.\n"
    "- The new entrance is not open yet.\n"
    "- If you need help, please ask at the desk."
)
_EXAMPLE_TEXT = (
    "The clinic moved to [BUILDING] on [DAY]. On some days, the lift was not working."
    " The new entrance is not open yet. Please ask at the desk if you need help."
)
_ACKNOWLEDGE = "Say in one sentence what you have understood."

_NARRATE = {
    "draft": "Tell a booking coordinator what this draft would do, in two or three sentences of"
    " your own. Name each case. Nothing in it is booked yet. Do not guess at reasons.",
    "trace": "Tell an engineer how this agent reasoned, in three sentences of your own: what it"
    " believed, what it intended, and the result with its date. Use only this log.",
}
_READ = """Say which kind of question a booking desk was asked about a patient's operation, as JSON.
when: the likely date of the operation
position: the place in the queue, or who is ahead
why: the reason for this date or for a change
why_not: why not earlier, why no date, or whether a named date is possible
sooner: what would bring it forward, or who would have to move
history: past moves, offers and answers
risk: whether the due date or target will be missed
unknown: anything else, and anything about health or treatment
In `dates`, give any dates that it names as YYYY-MM-DD. Today is {today:%A} {today}."""
_READ_EXAMPLES = {
    "how many in front of him": "position",
    "can she take aspirin": "unknown",
    "any way to get her in quicker": "sooner",
    "will he breach": "risk",
    "how come it was moved": "why",
    "how long will she wait": "when",
    "has he been cancelled before": "history",
    "what is holding it up": "why_not",
}


class Link(NamedTuple):
    """One prompt of the chain. Only its instruction is masked in a sensitivity analysis."""

    name: str
    instruction: str
    material: str = ""

    @property
    def text(self) -> str:
        return f"{self.instruction}\n\n{self.material}" if self.material else self.instruction


# These three are the same for every agent, so their replies are asked for once.
PRIMER = (
    Link(
        "setting",
        "A hospital plans its operations with a game. Each waiting patient has an agent, trained"
        " by reinforcement learning, which moves a bid along the days of the planning horizon."
        " Together the agents try to fill the theatres to their targets, with urgent patients"
        f" first. A guard then corrects any bid that breaks a rule. {_ACKNOWLEDGE}",
    ),
    Link(
        "BDI model",
        "We describe an agent by its beliefs, desires and intentions. Its beliefs are what it"
        " observes: its patient's priority, its place in the queue and the free room on nearby"
        " days. Its desire is the reward for its present day, where higher is better, with the"
        " value that it expects from here on. Its intention is the action that it takes: forward"
        f" to a later day, back to an earlier day, or stay. {_ACKNOWLEDGE}",
    ),
    Link(
        "log format",
        "The log has one line for each step of one agent. A line gives the day of the bid, counted"
        " from today, and the beliefs by name, with zeros left out. Then come the intention, with"
        f" the probability of each action, and the desire that followed. {_ACKNOWLEDGE}",
    ),
)


def chain(brief: Brief) -> tuple[Link, ...]:
    """The job of the paper's Appendix B: from the setting down to one agent's reasoning."""
    log = Link(
        "log",
        "Read this log of one agent. Say in one sentence whether every step has its beliefs,"
        " intention and desire.",
        brief.log or "",
    )
    reasoning = Link(
        "reasoning",
        f"Now retell this agent's reasoning for {_READERS[brief.audience]}, from the findings"
        f" below, which were checked against the log. {_RULES}",
        _facts(brief),
    )
    return (*PRIMER, log, reasoning)


def narration(story: Story) -> tuple[Link, ...]:
    last = Link("narrative", _NARRATE[story.of], story.sheet)
    return (*PRIMER, last) if story.of == "trace" else (last,)


def reading(question: str, today: dt.date) -> list[Turn]:
    """The typed text is a turn by itself, and can at worst choose another kind or date."""
    turns = [Turn("user", _READ.format(today=today)), Turn("assistant", "Understood.")]
    for example, kind in _READ_EXAMPLES.items():
        turns += [Turn("user", example), Turn("assistant", json.dumps({"kind": kind, "dates": []}))]
    return [*turns, Turn("user", question)]


def rewording(brief: Brief) -> list[Turn]:
    """A worked example comes first: small models follow one better than an instruction."""
    task = f"Write these facts as a short text for {_READERS[brief.audience]}. {_RULES}"
    return [
        Turn("user", f"{task}\n\n{_EXAMPLE_FACTS}"),
        Turn("assistant", _EXAMPLE_TEXT),
        Turn("user", f"{task}\n\n{_facts(brief)}"),
    ]


def _facts(brief: Brief) -> str:
    facts = "\n".join(
        f"- {'' if each.required else '(optional) '}{plain(each)}" for each in brief.statements
    )
    if brief.question is None:
        return facts
    return (
        f'The reader\'s question had these words: "{brief.question}".'
        f" Use an optional fact only if it helps to answer.\n\n{facts}"
    )
