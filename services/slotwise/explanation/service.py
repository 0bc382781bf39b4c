"""The handlers that make up the explanation service."""

from slotwise.explanation.archive import ARCHIVE
from slotwise.runtime.handlers import Consumer
from slotwise.runtime.ports import StateReader


def consumers(store: StateReader) -> list[Consumer]:
    return [ARCHIVE]
