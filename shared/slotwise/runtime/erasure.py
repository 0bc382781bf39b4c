"""Takes an erased case's id out of the records of other cases and events."""

import re
from typing import Any, TypeVar

from pydantic import BaseModel

from slotwise.runtime.tables import Recent

M = TypeVar("M", bound=BaseModel)

# A shorter id cannot be told from the counter in an event's id.
_TELLING_LENGTH = 3
# A longer one is no accident, even with no separator around it.
_UNMISTAKABLE_LENGTH = 8


def mentions(event_id: str | None, case_id: str) -> bool:
    """Senders often build an event's id from the case's, as in `order-CASE`."""
    if not event_id or len(case_id) < _TELLING_LENGTH or case_id not in event_id:
        return False
    alone = rf"(?<![^\W_]){re.escape(case_id)}(?![^\W_])"
    return len(case_id) >= _UNMISTAKABLE_LENGTH or bool(re.search(alone, event_id))


def without(record: M, case_id: str) -> M:
    """The same object if nothing in it names the case."""
    changes = {
        name: cleaned
        for name, value in vars(record).items()
        if (cleaned := _cleaned(name, value, case_id)) != value
    }
    return record.model_copy(update=changes) if changes else record


def _cleaned(field: str, value: Any, case_id: str) -> Any:
    if isinstance(value, BaseModel):
        return without(value, case_id)
    if field in ("after", "leader") and value == case_id:
        return None
    if field in ("event_id", "correlation_id") and mentions(value, case_id):
        return ""
    if field == "partners":
        return tuple(each for each in value if each != case_id)
    if type(value) is tuple:
        return tuple(_cleaned("", each, case_id) for each in value)
    return value


def scrub(table: Recent[Any], case_id: str) -> None:
    for key in table.holding(case_id, whole=len(case_id) < _TELLING_LENGTH):
        record = table[key]
        if (cleaned := without(record, case_id)) is not record:
            table[key] = cleaned
