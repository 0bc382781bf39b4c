"""What an earlier release stored is read, and what a later one stored is left for it."""

import json
from contextlib import closing

import pytest

from slotwise.booking.rehearsal import Rehearsal
from slotwise.consent.service import CONSENT
from slotwise.domain import editions, rules
from slotwise.domain.editions import EDITION, LaterEdition, upcasts
from slotwise.domain.errors import InputError
from slotwise.domain.records import Case
from slotwise.domain.vocabulary import Rule
from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Topic, decode, encode
from slotwise.patient.service import PATIENT, _digest
from slotwise.policy.service import policy
from slotwise.runtime import backups, tables
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.folding import Folder
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing
from tests.support.ward import LIST, block, case, offer_a_date, send, statuses


def services(store):
    return [PATIENT, CONSENT, policy(store)]


@pytest.fixture
def runtime():
    with closing(Embedded(None, services)) as runtime:
        yield runtime


def logged(runtime, topic):
    return [decode(raw.value) for raw in runtime.fetch(topic, 0, 1000)]


def publish_as(runtime, data, **attributes):
    event = json.loads(encode(Message(list_id=LIST, data=data, id="e", source="/test")))
    runtime.publish([Outgoing(Topic.HOSPITAL, LIST, json.dumps(event | attributes).encode())])


@pytest.mark.parametrize(
    ("event", "stored_by_the_first_release"),
    [
        (case("a"), "67d10100e0ba918e"),
        (hospital.BlockSet(block_id="b", date="2027-01-06", cases=1), "0ee04f67f89fa6ef"),
        (hospital.CaseChanged(case_id="a"), "b82e2b7998486e31"),
        (hospital.DraftApproved(draft_id="d"), "1caaf241481e5641"),
        (hospital.DraftRejected(draft_id="d"), "6e0a1c9a8e7dfa4b"),
        (hospital.BookingOverridden(case_id="a", block_id="b", reason="other"), "430dbfc607b7d8c6"),
    ],
)
def test_a_new_field_changes_an_events_digest_only_once_it_is_used(
    event, stored_by_the_first_release
):
    class Grown(type(event)):
        colour: str | None = None

    assert _digest(event) == _digest(Grown(**event.given())) == stored_by_the_first_release
    assert _digest(Grown(**event.given(), colour="red")) != stored_by_the_first_release


def test_a_renamed_field_is_read_from_messages_stores_and_backups(tmp_path, monkeypatch):
    def as_written_before(raw):
        return raw.replace(b'"_edition":%d,' % EDITION, b"").replace(
            b'"surgeon":"s', b'"doctor":"s'
        )

    monkeypatch.setattr(editions, "_upcasters", [])

    @upcasts(Case, since=EDITION)
    def rename(fields):
        return {"surgeon" if name == "doctor" else name: value for name, value in fields.items()}

    with monkeypatch.context() as before, closing(Embedded(tmp_path, services)) as runtime:
        dump = editions.dump_record
        before.setattr(tables, "dump_record", lambda r, **_: as_written_before(dump(r)))
        before.setattr(runtime, "drain", lambda: [runtime.advance(f.name) for f in runtime.folds()])
        send(runtime, hospital.ListConfigured(planner="fifo"), block(2, cases=5))
        send(runtime, case("a", surgeon="s1"), case("gone", surgeon="s2"))
        send(runtime, hospital.CaseWithdrawn(case_id="gone"))
        runtime.drain()
        assert b'"doctor"' in runtime.get("consent", LIST, ["case/a"])[0]
        backup = backups.back_up(runtime, LIST).to_bytes()
        old = {"case_id": "b", "urgency": 1, "doctor": "s3"}
        raw = {"specversion": "1.0", "id": "b", "source": "/pas", "type": "case.listed"}
        body = json.dumps(raw | {"subject": LIST, "data": old}).encode()
        runtime.publish([Outgoing(Topic.HOSPITAL, LIST, body)])

    # As in a new process, which shares no record with the writer.
    tables._written.clear()

    def surgeons(list_id):
        with horizons(runtime).open(list_id) as horizon:
            held = {**horizon.entries, **horizon.closed}
        return {case_id: each.case.surgeon for case_id, each in held.items()}

    with closing(Embedded(tmp_path, services)) as runtime:
        runtime.drain()
        read = backups.Backup.from_bytes(backup)
        backups.restore(runtime, read, "copy", replace=False, actor="a", pause=runtime.drain)
        assert surgeons(LIST) == {"a": "s1", "gone": "s2", "b": "s3"}
        assert surgeons("copy") == {"a": "s1", "gone": "s2"}
        assert not logged(runtime, Topic.DEAD_LETTERS)


def test_an_upcaster_reaches_a_record_wherever_it_is_nested(monkeypatch):
    class Ward(hospital.Payload):
        beds: dict[str, tuple[Case | None, ...]]

    monkeypatch.setattr(editions, "_upcasters", [])
    upcasts(Case, since=EDITION)(lambda fields: fields | {"urgency": fields["urgency"] + 1})
    stored = b'{"beds":{"east":[null,{"case_id":"a","urgency":1}]}}'

    ward = editions.load_record(Ward, stored)

    assert ward.beds["east"][1].urgency == 2
    assert editions.load_record(Ward, editions.dump_record(ward)) == ward


@pytest.mark.parametrize("unknown", [{"type": "case.teleported"}, {"schemaversion": 2}, {}])
def test_a_later_releases_message_holds_its_reader_up(runtime, unknown):
    offer_a_date(runtime)
    publish_as(runtime, case("b"), slotwiseformat=EDITION + 1, **unknown)
    for _ in range(2):
        with pytest.raises(LaterEdition, match="later release"):
            runtime.drain()
    assert not logged(runtime, Topic.DEAD_LETTERS)


def test_a_hospitals_message_of_an_unknown_version_holds_nobody_up(runtime):
    offer_a_date(runtime)
    publish_as(runtime, case("b"), schemaversion=2)
    runtime.drain()
    assert len(logged(runtime, Topic.DEAD_LETTERS)) == 1


def test_a_later_releases_record_holds_its_reader_up_until_it_is_upgraded(runtime, monkeypatch):
    offer_a_date(runtime)
    with monkeypatch.context() as later:
        later.setattr(editions, "EDITION", EDITION + 1)
        later.setattr(backups, "EDITION", EDITION + 1)
        send(runtime, hospital.CaseWithdrawn(case_id="a"))
        runtime.drain()
        backup = backups.back_up(runtime, LIST).to_bytes()

    send(runtime, hospital.CaseReviewed(case_id="a"), case("b"))
    with pytest.raises(LaterEdition):
        runtime.drain()
    with pytest.raises(InputError, match="later release"):
        backups.Backup.from_bytes(backup)

    monkeypatch.setattr(editions, "EDITION", EDITION + 1)
    runtime.drain()
    assert statuses(runtime) == {"b": "offered"}
    assert not logged(runtime, Topic.DEAD_LETTERS)


@pytest.fixture
def no_overrides_since_this_edition(monkeypatch):
    seat = rules.seat_override

    def refuse(schedule, *arguments):
        return Rule.FULL if schedule.edition >= EDITION else seat(schedule, *arguments)

    monkeypatch.setattr(rules, "seat_override", refuse)


@pytest.mark.usefixtures("no_overrides_since_this_edition")
def test_an_old_tail_keeps_its_rules_and_all_after_the_first_new_message_has_the_new(tmp_path):
    def book(runtime, case_id, edition):
        send(runtime, case(case_id, booked_block="b2"), edition=edition)
        runtime.drain()

    def folds(_):
        return [PATIENT, CONSENT]

    with closing(Embedded(tmp_path, folds)) as runtime:
        send(runtime, hospital.ListConfigured(), block(2, cases=5), edition=1)
        book(runtime, "old", 1)
        with horizons(runtime).open(LIST) as horizon:
            assert Rehearsal(horizon).apply(case("preview", booked_block="b2")).refusal
        book(runtime, "new", EDITION)
    with closing(Embedded(tmp_path, folds)) as runtime:
        book(runtime, "unstamped", 1)
        assert statuses(runtime) == {"old": "booked", "new": "waiting", "unstamped": "waiting"}

        with closing(Embedded(None, folds)) as empty:
            again = Folder(CONSENT, empty).step(runtime.fetch(Topic.INPUTS, 0, 1000))
        published = [raw.value for raw in runtime.fetch(Topic.EVENTS, 0, 1000)]
        assert [output.value for output in again.outputs] == published


@pytest.mark.usefixtures("no_overrides_since_this_edition")
def test_restoring_an_old_backup_does_not_bring_the_old_rules_back():
    with closing(Embedded(None, lambda _: [PATIENT, CONSENT])) as runtime:
        send(runtime, hospital.ListConfigured(), block(2), edition=1)
        runtime.drain()
        backup = backups.back_up(runtime, LIST)
        backups.restore(runtime, backup, LIST, replace=True, actor="a", pause=runtime.drain)
        send(runtime, case("a", booked_block="b2"), edition=1)
        runtime.drain()
        assert statuses(runtime) == {"a": "waiting"}


def test_a_list_is_planned_again_if_a_new_rule_drops_an_old_planners_move(runtime, monkeypatch):
    send(runtime, hospital.ListConfigured(planner="fifo"), block(2), block(3), case("a"), more=True)
    send(runtime, hospital.PlanRequested())
    for name in ("patient", "consent"):
        runtime.advance(name)
    (old_draft,) = [
        decode(output.value)
        for request in logged(runtime, Topic.EVENTS)
        for output in policy(runtime).handle(request)
    ]
    with monkeypatch.context() as new_rule:
        new_rule.setattr(rules, "check_offers", lambda *_: Rule.FULL)
        send(runtime, old_draft.data, topic=Topic.INPUTS, edition=1)
        runtime.advance("consent")
    runtime.drain()
    assert statuses(runtime) == {"a": "offered"}
