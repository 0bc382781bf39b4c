"""A backup is one moment in every fold, and a restore is all or nothing."""

from contextlib import closing

import pytest

from slotwise.hosting.wiring import wire
from slotwise.messages.envelope import Topic, decode
from slotwise.runtime import backups, packing
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.folding import Folder
from slotwise.runtime.ports import Unavailable
from slotwise.runtime.sqlite import SqliteStore
from tests.support.ward import case, offer_a_date, send, statuses

SERVICES = wire(["patient", "consent", "policy", "explanation"])


@pytest.fixture
def source():
    with closing(Embedded(None, SERVICES)) as runtime:
        offer_a_date(runtime)
        yield runtime


@pytest.fixture
def target():
    with closing(Embedded(None, SERVICES)) as runtime:
        yield runtime


def restore(runtime, backup, pause=None):
    backups.restore(runtime, backup, "ward", replace=True, actor="t", pause=pause or runtime.drain)


@pytest.mark.parametrize("done", [["patient"], ["patient", "consent"]])
def test_no_backup_is_taken_while_an_event_is_between_two_folds(source, monkeypatch, done):
    monkeypatch.setattr(backups, "WAIT_SECONDS", 0)
    send(source, case("b"))
    for fold in done:
        source.advance(fold)
    with pytest.raises(Unavailable, match="never came to rest"):
        backups.back_up(source, "ward")
    source.drain()
    assert "case/b" in backups.back_up(source, "ward").folds["consent"].records


def test_a_plan_that_was_awaited_in_the_backup_is_asked_for_again(source, target):
    send(source, case("b"))
    for fold in source.folds():
        source.advance(fold.name)
    assert statuses(source) == {"a": "offered", "b": "waiting"}
    restore(target, backups.back_up(source, "ward"))
    assert statuses(target) == {"a": "offered", "b": "offered"}


def test_an_event_sent_during_a_restore_is_in_every_fold_or_in_none(source):
    backup, sent = backups.back_up(source, "ward"), []

    def keep_sending():
        sent.append(f"during-{len(sent)}")
        send(source, case(sent[-1]))
        source.drain()

    restore(source, backup, keep_sending)
    records = source.read("patient", "ward").records
    assert {key[5:] for key in records if key.startswith("case/")} == set(statuses(source))
    assert set(statuses(source)) == {"a", sent[-1]}


def test_nothing_is_restored_if_one_service_is_away(source, monkeypatch):
    backup = backups.back_up(source, "ward")
    send(source, case("b"))
    source.drain()
    monkeypatch.setattr(backups, "WAIT_SECONDS", 0.05)
    with pytest.raises(Unavailable, match="nothing was restored"):
        restore(source, backup, lambda: source.advance("patient"))
    source.drain()
    assert set(statuses(source)) == {"a", "b"}
    kept = [key for f in source.folds() for key in source.read(f.name, "ward").records]
    assert not [key for key in kept if key.startswith("restoring/")]


def test_nothing_is_restored_if_one_service_is_too_old_to_load_it(source, monkeypatch):
    backup = backups.back_up(source, "ward")
    backup.folds["consent"].records["clock/"] = '{"a_later_field": 1}'
    send(source, case("b"))
    source.drain()
    monkeypatch.setattr(backups, "_check", lambda *_: None)
    monkeypatch.setattr(backups, "WAIT_SECONDS", 0.05)
    with pytest.raises(Unavailable, match="nothing was restored"):
        restore(source, backup)
    source.drain()
    assert "case/b" in source.read("patient", "ward").records


def test_ids_never_repeat_after_a_restore_into_a_new_log(source, target):
    restore(target, backups.back_up(source, "ward"))
    send(target, *(case(str(n)) for n in range(20)))
    target.drain()
    old, new = (
        {m.id for raw in r.fetch(Topic.EVENTS, 0, 1000) if (m := decode(raw.value)).origin}
        for r in (source, target)
    )
    assert len(new) > 20
    assert not old & new


def test_a_restore_in_many_parts_is_in_the_log_like_any_other_change(source, monkeypatch):
    monkeypatch.setattr(packing, "_PIECE_BYTES", 100)
    backup = backups.back_up(source, "ward")
    send(source, case("b"))
    restore(source, backup)
    assert statuses(source) == {"a": "offered"}
    for fold in source.folds():
        with closing(SqliteStore(None)) as empty:
            (save,) = Folder(fold, empty).step(source.fetch(fold.topic, 0, 1000)).saves
        fresh = {key: value for key, value in save.changes.items() if value}
        assert fresh == source.read(fold.name, "ward").records
