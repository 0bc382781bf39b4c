"""`explanations`: a language model's texts, and requests for them. None names a case."""

from typing import Literal

from pydantic import Field

from slotwise.domain.values import Instant, Record
from slotwise.messages.envelope import Payload

Audience = Literal["patient", "operator", "engineer"]
Subject = Literal["state", "due", "cause", "decider", "earlier", "remedy", "next", "agent"]


class Statement(Record):
    """One true sentence. In `pattern`, `{a|b}` are ways to say the same; rules use the first."""

    subject: Subject
    pattern: str = Field(max_length=1000)
    required: bool = True


class Brief(Record):
    """All that a model is told. It holds no id, date or free text, so like cases share one."""

    audience: Audience
    statements: tuple[Statement, ...] = Field(max_length=64)
    question: str | None = Field(None, max_length=2000, description="Only words of a fixed list.")
    log: str | None = Field(None, max_length=50_000, description="An agent's steps, undated.")


class WordingRequested(Payload):
    """A coordinator waits for the answer to a question."""

    TYPE = "wording.requested"

    brief: Brief
    # By the wall clock, also where the list's own clock is manual.
    expires_at: Instant


class WordingMade(Payload):
    """The model's text for the brief with this key, checked, with its placeholders unfilled."""

    TYPE = "wording.made"

    key: str
    # Null if a request is to be answered by the rules.
    text: str | None
    model: str | None
    request_id: str = ""
