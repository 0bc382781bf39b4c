from contextlib import closing

from slotwise.consent.service import CONSENT
from slotwise.domain.decision import Decision, Draft, Move
from slotwise.domain.entry import Placement
from slotwise.messages import hospital
from slotwise.messages.envelope import MAX_MESSAGE_BYTES
from slotwise.patient.service import PATIENT
from slotwise.policy.parts import split
from slotwise.policy.service import policy
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import horizons
from tests.support.ward import LIST, block, case, day, send


def test_when_a_planner_fails_the_baseline_books_and_the_log_holds_no_health_data(caplog):
    def broken(name):
        raise RuntimeError("urgency " + "of c")

    runtime = Embedded(None, lambda store: [PATIENT, CONSENT, policy(store, broken)])
    with closing(runtime):
        send(runtime, hospital.ListConfigured(), block(1), block(2), case("c"))
        runtime.drain()
        with horizons(runtime).open(LIST) as horizon:
            assert horizon.entries["c"].offer.place.date == day(1)
    assert "RuntimeError" in caplog.text
    assert "urgency of c" not in caplog.text


def test_a_large_draft_is_cut_into_messages_that_kafka_takes():
    one, other = (Placement(block_id=f"b{n}", date=day(n)) for n in (1, 2))
    swap = tuple(
        Move(case_id=case_id, revision=1, booked=old, to=new, decision=Decision(planner="test"))
        for case_id, old, new in (("a", one, other), ("b", other, one))
    )
    groups = (swap,) * 4000
    draft = Draft(groups=groups, held={f"b{n}": 1 for n in range(9000)})
    parts = split(draft)
    assert len(draft.model_dump_json()) > MAX_MESSAGE_BYTES
    assert max(len(part.model_dump_json()) for part in parts) < MAX_MESSAGE_BYTES
    assert tuple(group for part in parts for group in part.groups) == groups
    assert {key: value for part in parts for key, value in part.held.items()} == draft.held
