from tests.support.server import block, case, day, event, override


def test_a_listed_case_is_offered_a_date_and_booked_only_when_the_patient_accepts(ward):
    ward.given(block(3), case("a"))
    assert ward.dates("offer") == {"a": day(3)}
    assert ward.dates("booking") == {}

    ward.accept("a")
    assert ward.dates("offer") == {}
    assert ward.dates("booking") == {"a": day(3)}


def test_an_open_offer_holds_its_place(ward):
    ward.given(block(3), case("a"))
    ward.given(case("b", urgency=3))
    assert ward.dates("offer") == {"a": day(3)}
    assert ward.case("b")["rule"] == "full"


def test_a_declined_date_is_never_offered_to_that_case_again(ward):
    ward.given(block(3), block(3, "other"), block(4), case("a"))
    ward.decline("a")
    assert ward.dates("offer") == {"a": day(4)}
    ward.decline("a")
    assert ward.case("a")["rule"] == "declined"


def test_a_declined_place_goes_to_the_next_patient(ward):
    ward.given(block(3), case("a"), case("b"))
    ward.decline("a")
    assert ward.dates("offer") == {"b": day(3)}


def test_a_withdrawal_frees_the_place_and_leaves_other_bookings_alone(ward):
    ward.given(block(3), block(4), case("a"), case("b"), case("c"))
    ward.accept("a", "b")
    ward.given(event("case.withdrawn", case_id="a"))
    assert ward.dates("booking") == {"b": day(4)}
    assert ward.dates("offer") == {"c": day(3)}
    assert ward.case("a")["status"] == "withdrawn"


def test_a_cancelled_block_brings_its_patients_new_offers(ward):
    ward.given(block(3), block(4), block(5), case("a"), case("b"))
    ward.accept("a", "b")
    ward.given(event("block.cancelled", block_id="b3"))
    assert ward.dates("booking") == {"b": day(4)}
    assert ward.dates("offer") == {"a": day(5)}


def test_an_offer_expires_after_its_hours_and_a_late_answer_is_rejected(ward):
    ward.given(block(9), case("a"))
    late = ward.answer("a", "accepted")
    ward.tick(2, "07:59")
    assert ward.case("a")["offer"]["offer_id"] == late["data"]["offer_id"]
    ward.tick(2, "08:00")
    assert "not open" in ward.refusal(late)
    assert ward.case("a")["status"] == "offered"


def test_an_offer_expires_when_its_date_begins_in_the_lists_time_zone(server):
    ward = server.new_list(timezone="America/New_York")
    ward.given(block(1), case("a"))
    assert ward.case("a")["offer"]["expires_at"] == f"{day(1)}T05:00:00Z"


def test_repeated_silence_goes_to_the_coordinator(server):
    ward = server.new_list(max_expiries=2)
    ward.given(block(20), case("a"))
    ward.tick(2)
    ward.tick(4)
    assert (ward.case("a")["status"], ward.case("a")["review"]) == ("review", "silence")


def test_too_many_declines_wait_for_review_and_nobody_is_removed(server):
    ward = server.new_list(max_declines=2)
    ward.given(block(3), block(4), block(5), case("a"))
    ward.decline("a")
    ward.decline("a")
    assert ward.cases()["a"]["status"] == "review"
    ward.given(event("case.reviewed", case_id="a"))
    assert ward.dates("offer") == {"a": day(5)}


def test_declining_at_short_notice_carries_no_penalty(server):
    ward = server.new_list(max_declines=1, reasonable_notice_days=10)
    ward.given(block(9), block(10), case("a"))
    ward.decline("a")
    assert ward.case("a")["status"] == "offered"
    ward.decline("a")
    assert ward.case("a")["status"] == "review"


def test_the_daily_shift_opens_new_dates_and_completes_past_bookings(server):
    ward = server.new_list(horizon_days=3)
    ward.given(block(1), block(5), case("a"), case("b"))
    ward.accept("a")
    ward.tick(1)
    assert ward.dates("booking") == {"a": day(1)}
    assert ward.dates("offer") == {}
    ward.tick(2)
    assert ward.dates("offer") == {"b": day(5)}
    assert ward.case("a")["status"] == "completed"


def test_a_completed_case_is_reopened_by_listing_but_not_by_an_old_import(ward):
    ward.given(block(1), case("a", booked_block="b1"))
    ward.tick(2)
    assert "completed" in ward.refusal(event("case.set", case_id="a", urgency=1))
    assert ward.refusal(event("case.changed", case_id="a", urgency=3))
    ward.given(case("a"))
    assert ward.case("a")["status"] == "waiting"


def test_a_rise_in_urgency_brings_the_due_date_forward_but_never_back(ward):
    ward.given(case("a"), case("b", due=day(10)))
    ward.tick(5)
    ward.given(*(event("case.changed", case_id=c, urgency=3) for c in "ab"))
    assert {c: view["due"] for c, view in ward.cases().items()} == {"a": day(35), "b": day(10)}


def test_a_due_date_that_cannot_be_met_is_flagged_and_the_case_still_gets_a_date(ward):
    ward.given(block(9), case("a", due=day(5)))
    assert ward.case("a")["late"]
    assert ward.dates("offer") == {"a": day(9)}


def test_a_patient_who_becomes_unavailable_loses_only_that_booking(ward):
    ward.given(block(3, cases=2), block(4), case("a"), case("b"))
    ward.accept("a", "b")
    ward.given(event("case.unavailable", case_id="a", dates=[f"{day(2)}/{day(3)}"]))
    assert ward.dates("booking") == {"b": day(3)}
    assert ward.dates("offer") == {"a": day(4)}


def test_an_override_books_without_an_offer_but_cannot_overbook(ward):
    ward.given(block(3), block(4), case("a"), case("b"))
    ward.accept("a")
    assert "full" in ward.refusal(override("b", "b3", "clinical_need"))
    assert ward.dates("offer") == {"b": day(4)}
    ward.given(override("b", "b4", "clinical_need"))
    assert ward.case("b")["booking"]["override"] == "clinical_need"


def test_of_two_imported_bookings_for_the_last_place_one_stays_listed(ward):
    results = ward.post(block(3), case("a", booked_block="b3"), case("b", booked_block="b3"))
    assert [result["status"] for result in results] == ["applied", "applied", "rejected"]
    assert {c: view["status"] for c, view in ward.cases().items()} == {
        "a": "booked",
        "b": "waiting",
    }


def test_a_hospital_cancellation_brings_a_guarantee(server):
    ward = server.new_list(rebook_guarantee_days=28)
    ward.given(block(3), case("a", booked_block="b3"), event("block.cancelled", block_id="b3"))
    assert ward.case("a")["due"] == day(31)


def test_an_erased_case_is_gone_from_every_view(ward):
    ward.given(block(3), case("a"), case("b", after="a"))
    ward.refusal(case("a"))
    ward.given(event("case.erased", case_id="a"))
    assert ward.http.get(f"{ward.path}/cases/a").status_code == 404
    assert ward.get("/rejections") == {"rejections": []}
    assert ward.case("b")["case"]["after"] is None
    assert ward.dates("offer") == {"b": day(3)}


def test_an_offer_ends_when_a_corrected_time_zone_says_that_its_date_has_begun(server):
    ward = server.new_list()
    ward.given(block(1), case("a"))
    ward.tick(0, "20:00")
    ward.http.patch(ward.path, json={"timezone": "Australia/Sydney"}).raise_for_status()
    assert ward.dates("offer") == {}
