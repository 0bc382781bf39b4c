"""What happened on the day, whom to tell, and taking a slip back."""

import datetime as dt
from itertools import count

import pytest

from slotwise.booking.preview import Preview
from slotwise.booking.rehearsal import Rehearsal
from slotwise.booking.visits import visits_on
from slotwise.domain.entry import ClosedCase
from slotwise.domain.records import ListedCase
from slotwise.domain.settings import ListSettings
from slotwise.messages import events, hospital
from slotwise.messages.hospital import CaseChanged, CaseCompleted, CaseMissed, CaseWithdrawn
from slotwise.runtime.tables import parse_row
from tests.support.ward import LIST, START, Ward, block, case, day
from tests.unit.consent.test_groups import Wishes


class Day(Rehearsal):
    ids = count()

    def given(self, *batch):
        """Gives the id of the last."""
        for event in batch:
            result = self.apply(event, name := f"e{next(self.ids)}")
            assert result.refusal is None
            self.remark = result.remark
        return name

    def refusal(self, event):
        return str(self.apply(event).refusal)

    def undo(self, event_id):
        return self.apply(hospital.EventUndone(event_id=event_id))

    def answer(self, kind, case_id):
        return self.given(kind(case_id=case_id, offer_id=self[case_id].offer.offer_id))

    def start_of(self, case_id):
        return f"{self.schedule.settings.local(self[case_id].booked.start_minute):%H:%M}"

    def __getitem__(self, case_id):
        return self.schedule.entries[case_id]


def listed(*batch, **settings):
    ward = Day.start(ListSettings(planner="fifo", **settings), START)
    ward.given(*batch)
    return ward


def at(offset, hour=8):
    return hospital.ClockTicked(now=START + dt.timedelta(days=offset, hours=hour - 8))


def override(case_id, block_id, reason="other", **fields):
    return hospital.BookingOverridden(case_id=case_id, block_id=block_id, reason=reason, **fields)


def test_under_recorded_outcomes_a_past_booking_waits_for_a_word_however_long():
    ward = listed(block(1), case("a", booked_block="b1"), at(2), at(60), outcomes="recorded")
    ward.given(CaseChanged(case_id="a", ready=False))
    assert (ward["a"].status, ward["a"].booked_on) == ("awaiting_outcome", day(1))
    ward.given(CaseCompleted(case_id="a", actual_minutes=70))
    closed = ward.horizon.closed["a"]
    assert (closed.is_assumed, closed.actual_minutes) == (False, 70)
    assert "was completed" in ward.refusal(CaseMissed(case_id="a", reason="other"))


def test_a_booking_already_past_at_listing_is_never_assumed_done():
    ward = listed(block(-2), case("a", booked_block="b-2"), at(1))
    assert ward["a"].status == "awaiting_outcome"


def test_an_overnight_case_with_no_start_is_not_done_until_its_block_ends():
    night = block(1, start="22:00", minutes=300, cases=2)
    ward = listed(night, case("a", booked_block="b1"), at(2, 1))
    assert ward["a"].status == "booked"
    ward.given(at(2, 3))
    assert ward.horizon.closed["a"].is_assumed


@pytest.mark.parametrize("outcomes", ["assumed", "recorded"])
@pytest.mark.parametrize(
    ("correction", "due"),
    [
        (CaseMissed(case_id="a", reason="no_bed"), day(29)),
        (CaseMissed(case_id="a", reason="did_not_attend"), day(365)),
        (hospital.BookingCancelled(case_id="a", by="hospital"), day(29)),
        (hospital.BlockCancelled(block_id="b1"), day(29)),
    ],
)
def test_the_hospitals_own_reasons_start_the_guarantee_for_a_follower_too(
    outcomes, correction, due
):
    pair = case("a", booked_block="b1"), case("b", after="a", booked_block="b1")
    ward = listed(block(1, cases=2), *pair, at(3), outcomes=outcomes, rebook_guarantee_days=28)
    ward.given(correction)
    assert [(ward[c].status, ward[c].due, ward[c].case.listed) for c in "ab"] == [
        ("waiting", due, day(0))
    ] * 2
    assert ward["b"].leader == "a"
    assert "b" in ward.horizon.tasks


def test_a_case_that_the_first_edition_closed_overnight_counts_as_assumed():
    entry = listed(block(1), case("a", booked_block="b1"))["a"]
    old = {"case": entry.case, "booking": entry.booking, "outcome": "completed"}
    assert [ClosedCase(**old, on=day(n)).is_assumed for n in (1, 2)] == [False, True]


def test_a_bed_follows_each_correction():
    beds = hospital.ResourceSet(resource="ward", capacity=1)
    ward = listed(beds, block(1), block(3), case("a", needs=["ward:5d"], booked_block="b1"), at(2))
    missed = ward.given(case("b", needs=["ward:1d"]), CaseMissed(case_id="a", reason="unfit"))
    ward.given(override("b", "b3"))
    assert ward.undo(missed).refusal is None
    assert ward.horizon.closed["a"].is_assumed
    assert (ward["b"].booking, len(ward.schedule.stays)) == (None, 1)
    assert "b" in ward.horizon.tasks


def test_a_new_booking_today_gets_no_start_that_is_past_or_taken():
    room = block(1, start="08:30", minutes=480)
    others = (case(name, minutes=60) for name in "bc")
    ward = listed(room, case("a", minutes=150, booked_block="b1"), *others, at(1, 10))
    ward.given(CaseCompleted(case_id="a"), override("b", "b1"), at(1, 14))
    assert "has passed" in ward.refusal(override("c", "b1", start="13:00"))
    ward.given(override("c", "b1"))
    assert (ward.start_of("b"), ward.start_of("c")) == ("11:00", "14:00")
    assert [visit.spot.start for visit in visits_on(ward.horizon, day(1))] == ["08:30"]


def test_a_preview_shows_a_completion_only_if_it_is_ahead_of_the_date():
    ward = listed(block(0), block(4), case("a", booked_block="b0"), case("b", booked_block="b4"))
    preview = Preview(ward.horizon)
    for name in "ab":
        preview.apply(CaseCompleted(case_id=name))
    assert [each.case_id for each in preview.affected()] == ["b"]
    assert "cancel the booking" in ward.refusal(CaseMissed(case_id="b", reason="unfit"))


def test_lowering_an_urgency_takes_back_what_raising_it_did():
    ward, dues = listed(case("a"), at(5)), []
    for urgency in (3, 2, 1):
        ward.given(CaseChanged(case_id="a", urgency=urgency), at(20))
        dues.append(ward["a"].due)
    assert dues == [day(35), day(95), day(365)]


def test_an_unknown_superseded_or_spent_event_is_not_undone():
    ward = listed(case("a"))
    first, second = (ward.given(CaseChanged(case_id="a", minutes=m)) for m in (30, 60))
    assert "no such event" in str(ward.undo("nothing").refusal)
    assert "details have changed since" in str(ward.undo(first).refusal)
    assert ward.undo(second).refusal is ward.undo(first).refusal is None
    assert "undone already" in str(ward.undo(first).refusal)
    assert ward["a"].case.minutes is None


def test_an_undone_decline_is_not_counted_and_a_declined_date_can_be_released():
    ward = listed(block(2), block(3), case("a"))
    ward.plan()
    declined = ward.answer(hospital.OfferDeclined, "a")
    ward.plan()
    ward.undo(declined)
    assert (ward["a"].place.date, ward["a"].declines) == (day(2), 0)
    assert ward.schedule.history[day(0)].declines == 0
    ward.answer(hospital.OfferDeclined, "a")
    ward.given(hospital.DateReleased(case_id="a", date=day(2)))
    ward.plan()
    assert ward["a"].place.date == day(2)


def test_a_patient_who_was_told_of_a_cancellation_must_hear_of_its_undoing():
    ward = listed(block(2, cases=2), *(case(c, booked_block="b2", pinned=True) for c in "ab"))
    cancelled = ward.given(hospital.BlockCancelled(block_id="b2"))
    assert not ward["a"].case.pinned
    ward.given(hospital.CaseTold(case_id="a"))
    ward.undo(cancelled)
    assert [(ward[c].booked_on, ward[c].case.pinned) for c in "ab"] == [(day(2), True)] * 2
    assert {key: task.before for key, task in ward.horizon.tasks.items()} == {"a": None}


def test_listing_a_closed_id_says_so_and_the_old_case_can_be_had_back():
    old = case("a", 2, listed=day(-72), minutes=90, booked_block="b2")
    ward = listed(block(2), block(3), old, CaseWithdrawn(case_id="a"))
    anew = ward.given(case("a", 2, booked_block="b3"))
    assert "case.reinstated" in ward.remark
    released = [e for e in ward.undo(anew).events if isinstance(e, events.BookingReleased)]
    assert [e.booking.place.date for e in released] == [day(3)]
    ward.given(hospital.CaseReinstated(case_id="a"), CaseChanged(case_id="a", surgeon="s"))
    assert (ward["a"].due, ward["a"].case.minutes) == (day(18), 90)


def swap(**settings):
    booked = case("u", booked_block="b9"), case("r", booked_block="b2")
    raised = CaseChanged(case_id="u", urgency=3)
    ward = listed(block(2), block(3), block(9), block(12), *booked, raised, **settings)
    ward.plan(Wishes(u=2, r=9))
    return ward


def approve(ward, **edits):
    ward.given(hospital.DraftApproved(draft_id=ward.horizon.pending_draft_id, edits=edits))
    return {key: entry.place.date for key, entry in ward.schedule.entries.items() if entry.offer}


def test_a_patient_who_said_yes_to_a_swap_that_fell_through_is_a_task():
    ward = swap()
    ward.answer(hospital.OfferAccepted, "u")
    ward.answer(hospital.OfferDeclined, "r")
    assert {key: (t.held, t.before.date) for key, t in ward.horizon.tasks.items()} == {
        "u": ("offer", day(2))
    }


def test_nobody_is_postponed_for_nothing():
    ward = swap(approval="manual")
    assert approve(ward, u="b3") == {"u": day(3)}
    assert ward.remark.startswith("1 offer went out")
    assert approve(swap(approval="manual"), r="b12") == {"u": day(2), "r": day(12)}
    ward = swap()
    ward.given(CaseChanged(case_id="u", urgency=1))
    assert ward.schedule.offered == set()


def test_a_case_closed_with_no_record_in_the_patient_service_takes_a_batch_of_changes():
    with Ward() as ward:
        ward.open(block(1), case("a", booked_block="b1"), at(2))
        assert "case/a" not in ward.records("patient")
        away = hospital.CaseUnavailable(case_id="a", dates=[day(9)])
        again = hospital.CaseSet(case_id="a", urgency=1, surgeon="s")
        ward.given(CaseMissed(case_id="a", reason="other"), away, again, case("a"))
        record = ward.entries()["a"].case
        assert (record.listed, record.surgeon, len(record.unavailable)) == (day(0), "s", 1)
        assert parse_row(ListedCase, ward.records("patient")["case/a"]) == record


def test_erasure_leaves_nothing_of_what_undo_and_tasks_keep():
    with Ward() as ward:
        ward.open(block(0), block(2), case("secret", booked_block="b0"))
        ward.given(CaseMissed(case_id="secret", reason="no_time"), override("secret", "b2"))
        ward.given(hospital.BlockCancelled(block_id="b2"))
        ward.given(hospital.PlacesKept(event_id=f"e{ward.sent}"))
        tables = {k.split("/")[0] for k, row in ward.records("consent").items() if b"secret" in row}
        assert tables >= {"deed", "visit", "kept"}
        ward.given(hospital.CaseErased(case_id="secret"))
        for fold in ("patient", "consent", "explanation"):
            assert "secret" not in str(ward.runtime.read(fold, LIST).records)
