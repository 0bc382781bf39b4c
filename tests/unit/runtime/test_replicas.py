"""Replicas read no more than they must, and keep no more than is in use."""

from contextlib import closing

import pytest

from slotwise.domain.values import Record
from slotwise.runtime import replicas
from slotwise.runtime.folding import Save, Step
from slotwise.runtime.ports import Checkpoint
from slotwise.runtime.sqlite import SqliteStore
from slotwise.runtime.tables import Tables


class Number(Record):
    value: int = 0


class Numbered(Tables):
    def __init__(self):
        super().__init__()
        self.number = self.cell("number", Number())


class WatchedStore(SqliteStore):
    def __init__(self):
        super().__init__(None)
        self.reads = []

    def read(self, fold, list_id, since=None):
        self.reads.append((list_id, "changes" if since else "whole"))
        return super().read(fold, list_id, since)

    def set(self, list_id, value):
        save = Save(list_id, Checkpoint(0, value), {"number/": b'{"value": %d}' % value})
        self.commit("fold", value, Step(saves=[save]))


@pytest.fixture
def store():
    with closing(WatchedStore()) as store:
        store.set("busy", 1)
        store.set("quiet", 2)
        yield store


def test_a_survey_sees_every_list_and_reads_only_those_that_moved(store):
    copies = replicas.Replicas(store, "fold", Numbered)
    assert copies.survey(lambda state: state.number.value.value) == {"busy": 1, "quiet": 2}

    store.reads.clear()
    store.set("busy", 3)
    store.set("new", 4)
    seen = copies.survey(lambda state: state.number.value.value)
    assert seen == {"busy": 3, "new": 4, "quiet": 2}
    assert store.reads == [("busy", "changes"), ("new", "whole")]


def test_a_list_that_nobody_opens_is_dropped_and_read_afresh_when_wanted(store, monkeypatch):
    copies = replicas.Replicas(store, "fold", Numbered, idle_seconds=1000)

    def read_at(second, list_id):
        monkeypatch.setattr(replicas.time, "monotonic", lambda: second)
        with copies.open(list_id) as state:
            return store.reads[-1][1], state.number.value.value

    assert read_at(0, "quiet") == ("whole", 2)
    assert read_at(0, "busy") == ("whole", 1)
    assert read_at(600, "busy") == ("changes", 1)
    assert read_at(1200, "busy") == ("changes", 1)
    assert read_at(1200, "quiet") == ("whole", 2)


def test_a_store_names_its_lists_and_says_how_far_each_has_come(store):
    assert store.lists("fold") == ["busy", "quiet"]
    assert store.checkpoints("fold") == {"busy": Checkpoint(0, 1), "quiet": Checkpoint(0, 2)}
