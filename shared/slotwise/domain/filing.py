"""What a list remembers of the files that it has imported."""

from functools import lru_cache
from typing import Annotated, Literal
from zlib import crc32

from pydantic import Field
from pydantic_core import to_json

from slotwise.domain.values import Record

# `gone` was in an earlier file, and is missing from one that a person said was the whole list.
Flag = Literal["missing", "gone", "withdrawn", "completed", "unclear", "hidden"]
Word = Annotated[str, Field(max_length=40)]
Fingerprints = Annotated[dict[Word, Word], Field(max_length=100)]

FLAG_TEXTS: dict[Flag, str] = {
    "missing": "it was not in the last file of cases",
    "gone": "it was not in the last file of cases",
    "withdrawn": "the last file says that it has been removed",
    "completed": "the last file says that it has been done",
    "unclear": "its status or removal date in the last file leaves in doubt whether it still waits",
    "hidden": "its row was hidden in the file that listed it",
}


class Filed(Record):
    """By field, a fingerprint of what the last import said. It is never shown, only compared."""

    said: dict[str, str] = {}


class Query(Record):
    """What a file has raised about a case, and the doubts that a person has dismissed."""

    flag: Flag | None = None
    # Fingerprints of their texts, so that a doubt which changes is raised again.
    checked: tuple[str, ...] = ()

    @property
    def stops_offers(self) -> bool:
        """The patient may have been treated or have died, and nobody has said otherwise."""
        if self.flag is None or self.flag not in ("gone", "withdrawn", "completed"):
            return False
        return fingerprint(FLAG_TEXTS[self.flag]) not in self.checked


@lru_cache(maxsize=4096, typed=True)
def fingerprint(value: object) -> str:
    return f"{crc32(to_json(value)):x}"
