"""`explanations`: a language model's texts, and requests for them. None names a case."""

import datetime as dt

from slotwise.explaining.briefs import Brief
from slotwise.messages.envelope import Payload


class WordingRequested(Payload):
    """A coordinator waits for the answer to a question."""

    TYPE = "wording.requested"

    brief: Brief
    # By the wall clock, also where the list's own clock is manual.
    expires_at: dt.datetime


class WordingMade(Payload):
    """The model's text for the brief with this key, checked, with its placeholders unfilled."""

    TYPE = "wording.made"

    key: str
    # Null if a request is to be answered by the rules.
    text: str | None
    model: str | None
    request_id: str = ""
