"""After an upgrade, a log may be folded again. Readers have acted on what was published."""

import json

import pytest
from pydantic import create_model

from slotwise.booking.desk import handlers
from slotwise.domain.errors import Rejected
from slotwise.messages import hospital
from slotwise.messages.envelope import payload_types
from slotwise.patient import service
from slotwise.patient.service import PATIENT
from tests.release.containing import differences
from tests.release.refolding import check_refolding, check_repeats


def test_a_folders_log_folds_to_what_the_release_published(folder_logs, folds):
    assert check_refolding(folder_logs, folds) > 1000


def test_kafkas_log_and_its_tail_after_the_snapshot_fold_to_what_was_published(kafka_logs, folds):
    tail = check_refolding(kafka_logs, folds, from_snapshot=True)
    assert 500 < tail < check_refolding(kafka_logs, folds)


def test_every_event_that_the_release_took_is_a_duplicate_now(folder_logs, kafka_logs):
    for logs in (*folder_logs, *kafka_logs):
        check_repeats(logs, PATIENT)


def test_a_new_field_is_noticed_if_it_changes_the_digest(folder_logs, monkeypatch):
    wider = create_model("Wider", __base__=hospital.BlockSet, anaesthetist=(str | None, None))
    monkeypatch.setitem(payload_types(), wider.TYPE, wider)
    check_repeats(folder_logs[0], PATIENT)

    digested = f"{service._ALWAYS_DIGESTED[wider.TYPE]} anaesthetist"
    monkeypatch.setitem(service._ALWAYS_DIGESTED, wider.TYPE, digested)
    words = r"(?s)digest must leave out any field.*block.set: this id was used before"
    with pytest.raises(pytest.fail.Exception, match=words):
        check_repeats(folder_logs[0], PATIENT)


def test_a_changed_rule_is_noticed_unless_it_has_an_edition(kafka_logs, folds, monkeypatch):
    override = handlers()[hospital.BookingOverridden]

    def forbid_the_small_hours(since):
        def planted(desk, event):
            if desk.schedule.edition >= since and event.start and event.start.hour < 6:
                raise Rejected("nobody is booked in the small hours")
            return override(desk, event)

        monkeypatch.setitem(handlers(), hospital.BookingOverridden, planted)

    stamps = (json.loads(m.value) for m in kafka_logs[0].topics["schedule.inputs"])
    forbid_the_small_hours(since=max(each.get("slotwiseedition", 1) for each in stamps) + 1)
    check_refolding(kafka_logs, folds, from_snapshot=True)

    forbid_the_small_hours(since=1)
    words = r"(?s)behind a new edition.*list odd: booking.made consent-"
    with pytest.raises(pytest.fail.Exception, match=words):
        check_refolding(kafka_logs, folds, from_snapshot=True)


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        ({"cases": [{"due": "May", "added": 1}], "added": 1}, []),
        ({"cases": [{"due_by": "May"}]}, ["answer.cases[0].due is gone"]),
        ({"cases": [{"due": "June"}]}, ["answer.cases[0].due was 'May', and is now 'June'"]),
        ({"cases": []}, ["answer.cases was [{'due': 'May'}], and is now []"]),
    ],
)
def test_an_answer_may_gain_fields_and_nothing_else(today, expected):
    assert list(differences({"cases": [{"due": "May"}]}, today, "answer")) == expected
