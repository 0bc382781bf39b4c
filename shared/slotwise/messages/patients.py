"""What patients do through their links, and what a hospital writes to them."""

from typing import Annotated, Literal

from pydantic import Field

from slotwise.domain.settings import LanguageCode
from slotwise.domain.values import Date, Name
from slotwise.messages.access import Permission
from slotwise.messages.envelope import Payload
from slotwise.messages.hospital import AboutCase

LINK_ACTOR = "patient (link)"
MAX_BATCH_LETTERS = 1000

Medium = Literal["letter", "sms"]
Occasion = Literal["offer", "postponement", "booking", "cancellation", "other"]
Marks = Annotated[
    dict[Name, Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]],
    Field(max_length=MAX_BATCH_LETTERS, description="By case, the `mark` of its letter."),
]


class DateChosen(AboutCase):
    """The patient takes another of the dates that their link shows, and is booked for it."""

    TYPE = "date.chosen"
    WORDING = "a patient's choice of date"
    UNDOABLE = True
    PERMISSION = Permission.REPORT

    date: Date


class LinkRenewed(AboutCase):
    """The case gets a new link, and all its earlier ones stop working."""

    TYPE = "link.renewed"
    WORDING = "a new link"


class TemplatesSaved(Payload):
    """On `schedule.events`, as is the next. It replaces all that the language had."""

    TYPE = "templates.saved"

    language: LanguageCode
    templates: dict[Occasion, dict[Medium, str]]


class LettersSent(Payload):
    """With no marks, it says only that the list has begun to make letters."""

    TYPE = "letters.sent"

    marks: Marks
