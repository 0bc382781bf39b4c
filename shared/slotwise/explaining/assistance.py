"""What the gateway may ask of a language model. Hosting gives it one where that is turned on."""

import datetime as dt
from typing import NamedTuple, Protocol

from slotwise.explaining.asking.reply import Question
from slotwise.explaining.narratives import Story


class Narration(NamedTuple):
    # Null unless it passed the check, and then `fault` says why.
    text: str | None
    fault: str | None
    model: str


class Assistant(Protocol):
    """Both methods block. Nothing that they are given or give back is stored."""

    @property
    def reads_questions(self) -> bool: ...

    @property
    def narrates(self) -> bool: ...

    def understand(self, text: str, today: dt.date) -> Question | None:
        """None if the model gave nothing usable."""

    def narrate(self, story: Story) -> Narration: ...
