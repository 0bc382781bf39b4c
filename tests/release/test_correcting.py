"""A release completed cases by their date alone, and kept no record in the patient service."""

import uuid
from contextlib import closing

from slotwise.consent.service import CONSENT
from slotwise.messages import hospital
from slotwise.messages.envelope import Message, Topic
from slotwise.patient.service import PATIENT
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.horizon import horizons
from slotwise.runtime.ports import Outgoing
from tests.release.stored import unpack_folder


def test_a_case_that_the_release_completed_is_missed_and_changed_in_one_batch(release, tmp_path):
    unpack_folder(release, tmp_path / "data")
    with closing(Embedded(tmp_path / "data", lambda _: [PATIENT, CONSENT])) as runtime:
        replicas = horizons(runtime)
        found = replicas.survey(lambda h: [c.case for c in h.closed.values() if c.is_assumed])
        list_id, (old, *_) = next((key, cases) for key, cases in sorted(found.items()) if cases)
        batch = (
            hospital.CaseMissed(case_id=old.case_id, reason="did_not_attend"),
            hospital.CaseChanged(case_id=old.case_id, minutes=35),
        )
        messages = (
            Message(list_id=list_id, data=d, id=uuid.uuid4().hex, source="/") for d in batch
        )
        runtime.publish([Outgoing.of(Topic.HOSPITAL, message) for message in messages])
        runtime.drain()
        with replicas.open(list_id) as horizon:
            entry = horizon.entries[old.case_id]
        assert (entry.status, entry.case.minutes) == ("waiting", 35)
        assert (entry.case.turn, entry.case.due) == (old.turn, old.due)
