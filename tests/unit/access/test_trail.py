"""The audit trail's retention and erasure, against a plain list that does the same."""

from contextlib import closing
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from slotwise.gateway.access.state import ACCESS, AccessState
from slotwise.gateway.access.trail import read_trail
from slotwise.messages.envelope import Message, Topic
from slotwise.messages.events import CaseForgotten, EventSettled
from slotwise.runtime.folding import Folder
from slotwise.runtime.ports import Outgoing
from slotwise.runtime.sqlite import SqliteStore

KEPT = 5
steps = st.tuples(
    st.sampled_from(["act", "act", "act", "erase", "restart"]), st.sampled_from("abc")
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(steps, min_size=12, max_size=40))
def test_the_latest_entries_are_kept_and_erased_cases_are_not_whenever_it_restarts(script):
    fold, expected = replace(ACCESS, create=lambda: AccessState(KEPT)), []
    with closing(SqliteStore(None)) as store:
        folder = Folder(fold, store)
        for step, case_id in script:
            if step == "restart":
                folder.forget()
                continue
            if step == "act":
                data = EventSettled(event_id="e", event_type="t", status="applied", case_id=case_id)
                expected.append(case_id)
            else:
                data = CaseForgotten(case_id=case_id)
                expected = [None if each == case_id else each for each in expected]
            message = Message(list_id="l", data=data, id="m", source="/test")
            store.publish([Outgoing.of(Topic.EVENTS, message)])
            batch = store.fetch(Topic.EVENTS, store.cursor(fold.name), 1)
            store.commit(fold.name, batch[-1].offset, folder.step(batch))

        entries = read_trail(store, "l", latest_first=False)
        assert [(e.number, e.case_id) for e in entries] == list(enumerate(expected, 1))[-KEPT:]
        saved = store.read(fold.name, "l")
        assert len(saved.records.keys() - {"marks/", "span/"} if saved else ()) <= KEPT
