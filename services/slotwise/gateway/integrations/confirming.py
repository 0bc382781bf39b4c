"""Lets a gateway see that a fold has reached a message which it published."""

from collections.abc import Sequence

from slotwise.domain.values import Record
from slotwise.messages.envelope import Message
from slotwise.runtime.handlers import Emit, ListState

CONFIRMATIONS = "done"
_CONFIRMATIONS_KEPT = 2000


class _Done(Record):
    pass


class ConfirmingState(ListState):
    def __init__(self) -> None:
        super().__init__()
        self._done = self.recent(CONFIRMATIONS, _Done, _CONFIRMATIONS_KEPT)

    def handle(self, message: Message) -> Sequence[Emit]:
        # Consent's messages have an origin, and nobody waits for them here.
        if message.origin is None:
            if message.id in self._done:
                return ()
            self._done[message.id] = _Done()
        self.apply(message)
        return ()

    def apply(self, message: Message) -> None:
        raise NotImplementedError
