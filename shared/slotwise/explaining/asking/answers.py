"""From a typed question to its answer, which begins with the question as it was understood."""

import datetime as dt
import re
from collections.abc import Callable

from slotwise.explaining.asking import dates, obstacles, past, timing
from slotwise.explaining.asking.kinds import Kind, kind_of
from slotwise.explaining.asking.reply import MAX_DATES, Question, Reply
from slotwise.explaining.words import series
from slotwise.runtime.horizon import Horizon

# For staff, and for the patient.
_ASKED: dict[Kind, tuple[str, str]] = {
    "when": ("when it is likely to be done", "when your operation is likely to be"),
    "position": ("where it stands in the queue", "where you stand in the queue"),
    "why": ("why it has this date", "why you have this date"),
    "why_not": ("why it has no earlier date", "why you have no earlier date"),
    "sooner": ("what would bring it forward", "what would bring your operation forward"),
    "history": ("what has happened so far", "what has happened so far"),
    "risk": ("whether it will miss its due date", "whether your operation will be in time"),
}
_ASKED_OF_DATES: dict[Kind, tuple[str, str]] = {
    "when": ("when it is likely to be done, and if by <1>", "if your operation is likely by <1>"),
    "why_not": ("why it cannot have <1>", "why you cannot have <1>"),
    "sooner": ("what would get it <1>", "what would bring your operation forward"),
}
# These are worked out from the schedule, and so only for a case that has yet to be done.
FROM_SCHEDULE: dict[Kind, Callable[[Reply, Horizon], None]] = {
    "when": timing.when,
    "position": timing.position,
    "risk": timing.risk,
    "why_not": obstacles.why_not,
    "sooner": obstacles.sooner,
}
_AGENT = re.compile(r"\b(agent|belie|desire|intention|reward|trace|bid)", re.IGNORECASE)
# Where 3/4 is the fourth of March.
_MONTH_FIRST = re.compile(
    r"US/|Pacific/Honolulu|America/(New_York|Chicago|Denver|Los_Angeles|Phoenix|Detroit|Anchorage"
    r"|Boise|Indiana|Kentucky|Puerto_Rico)"
)


def understand(text: str, today: dt.date, timezone: str) -> Question:
    named = dates.named_in(text, today, is_month_first=bool(_MONTH_FIRST.match(timezone)))
    return Question(kind_of(text), named.spans, named.has_impossible, bool(_AGENT.search(text)))


def answer(reply: Reply, horizon: Horizon | None) -> None:
    """`horizon` is the list as `reply.facts` has it. The kinds `FROM_SCHEDULE` need it."""
    question, facts = reply.question, reply.facts
    if question.kind == "unknown":
        _admit(reply)
        return
    _restate(reply)
    if question.kind == "history":
        past.history(reply)
    elif not (facts.is_open and facts.status != "awaiting_outcome"):
        reply.quote("state", "next")
    elif horizon and question.kind in FROM_SCHEDULE:
        FROM_SCHEDULE[question.kind](reply, horizon)
    else:
        past.why(reply)


def _restate(reply: Reply) -> None:
    kind, named = reply.question.kind, reply.question.spans
    spans = named[: 1 if kind == "sooner" else MAX_DATES] if kind in _ASKED_OF_DATES else ()
    reply.question = reply.question._replace(spans=spans)
    staff, patient = (_ASKED_OF_DATES if spans else _ASKED)[kind]
    is_undated = not (reply.facts.date or (reply.facts.drafted and not reply.is_for_patient))
    if kind in ("why", "why_not") and is_undated and not spans:
        staff, patient = "why it has no date", "why you have no date"
    asked = spans and series(reply.worded(each.last if kind == "when" else each) for each in spans)
    pattern = f"You asked about case <0>: {staff}."
    reply.say("state", pattern, reply.facts.case_id, asked, patient=f"You asked {patient}.")
    reply.show(asked=[span._asdict() for span in spans])
    if reply.question.has_impossible_date:
        reply.say("state", "A date that you gave is not on the calendar, and was left out.")
    if spans and len(named) > len(spans):
        reply.say("state", "Please ask about the other dates separately.")


def _admit(reply: Reply) -> None:
    reply.say("state", "I did not understand that as a question about the booking.")
    reply.say(
        "state",
        "Anything about health or treatment is for the clinical team.",
        patient="For anything about your health or treatment, please ask your doctor or nurse.",
    )
    reply.say(
        "cause",
        "You can ask when it is likely to be done, who is ahead, why this date or why not"
        " another, what would bring it forward, what has happened, or whether it will be in time.",
    )
