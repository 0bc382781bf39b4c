"""What a patient can see and do with the link to their offer."""

import datetime as dt

import pytest
from icalendar import Calendar

from tests.support.access import client, link_to, offer_an_earlier_date, offer_linked_cases
from tests.support.server import block, case, day, event, until

CASE = "MRN/0042"


@pytest.fixture
def patient(server):
    with client(server) as http:
        http.follow_redirects = True
        yield http


@pytest.fixture
def offered(server):
    """The case is offered Wednesday 6 January, and there is room on the next three days too."""
    waiting_list = server.new_list(offer_hours=5)
    waiting_list.given(*(block(offset) for offset in (2, 3, 4, 5)), case(CASE))
    return waiting_list


def test_the_page_gives_the_date_and_the_deadline_but_no_identifier(offered, patient):
    link = link_to(offered, CASE)
    page = patient.get(link).text
    assert "Wednesday 6 January 2027" in page
    assert "1pm on Monday 4 January 2027" in page
    assert "0042" not in page.replace(link, "")
    assert not any(secret in link + page for secret in ("MRN", offered.id, "<script"))


def test_the_page_gives_the_reason_that_was_written_for_the_patient(offered, patient):
    link = link_to(offered, CASE)
    page = until(lambda: "Why this date" in (text := patient.get(link).text) and text)
    assert "On all earlier dates, there was no suitable theatre time." in page


def test_opening_the_link_changes_nothing(offered, patient):
    link, before = link_to(offered, CASE), offered.case(CASE)
    for path in ("", "/decline", "/accept", "/calendar.ics"):
        assert "text/calendar" not in patient.get(link + path).headers["content-type"]
    offered.given(event("plan.requested"))
    assert offered.case(CASE) == before


def test_accepting_books_the_date_and_a_used_link_cannot_undo_that(offered, patient):
    link = link_to(offered, CASE)
    for path in ("/accept", "/accept", "/decline"):
        assert "Your operation is booked" in patient.post(link + path).text
    assert offered.dates("booking") == {CASE: day(2)}
    assert offered.get("/rejections") == {"rejections": []}


def test_a_link_answers_only_its_own_offer(offered, patient):
    offered.given(case("other"))
    named = {"case_id": "other", "offer_id": offered.case("other")["offer"]["offer_id"]}
    patient.post(f"{link_to(offered, CASE)}/accept", params=named, data=named)
    assert list(offered.dates("booking")) == [CASE]


def test_the_next_offer_avoids_the_dates_that_do_not_suit(offered, patient):
    link = link_to(offered, CASE)
    page = patient.post(
        f"{link}/decline", data={"first1": day(3), "first2": day(4), "last2": day(4)}
    )
    assert "You have turned down this date" in page.text
    assert "noted the other dates" in page.text
    assert until(lambda: offered.dates("offer")) == {CASE: day(5)}

    assert "You have turned down this date" in patient.post(f"{link}/accept").text
    assert offered.dates("booking") == {}


@pytest.mark.parametrize(
    ("form", "advice"),
    [
        ({"first1": day(5), "last1": day(4)}, "The last day must be"),
        ({"last3": day(4)}, "Enter the first day"),
        ({"first1": '"><b>3/4'}, "Enter a real date"),
        ({"first1": "2026-01-08"}, "have passed"),
        ({"first1": day(3), "last1": "2072-01-08"}, "next 12 months"),
    ],
)
def test_a_mistake_in_the_dates_is_explained_and_nothing_is_sent(offered, patient, form, advice):
    response = patient.post(f"{link_to(offered, CASE)}/decline", data=form)
    assert (response.status_code, advice in response.text) == (422, True)
    assert "<b>" not in response.text
    assert offered.dates("offer") == {CASE: day(2)}


def test_an_offer_that_expired_says_so_and_takes_no_answer(offered, patient):
    link = link_to(offered, CASE)
    offered.tick(0, "13:00")
    until(lambda: "The time to answer has passed" in patient.post(f"{link}/accept").text)
    assert patient.get(link).status_code == 410
    assert offered.dates("booking") == {}


@pytest.mark.parametrize(
    "change",
    [
        ("block.cancelled", {"block_id": "b2"}),
        ("case.withdrawn", {"case_id": CASE}),
        ("case.erased", {"case_id": CASE}),
    ],
    ids=lambda change: change[0],
)
@pytest.mark.parametrize("was_accepted", [False, True])
def test_a_date_that_was_taken_back_is_no_longer_shown(offered, patient, change, was_accepted):
    link = link_to(offered, CASE)
    if was_accepted:
        patient.post(f"{link}/accept")
    offered.given(event(change[0], **change[1]))
    page = patient.get(link).text
    assert "What to do" in page
    if was_accepted and change[0] == "block.cancelled":
        assert "Your booking has been cancelled" in page
        assert "will not take place on <strong>Wednesday 6 January" in page
        page = patient.get(link).text
    else:
        assert "This offer no longer stands" in page
    assert "January" not in page


def test_a_link_shows_the_booking_until_its_day_and_then_expires(offered, patient):
    link = link_to(offered, CASE)
    patient.post(f"{link}/accept")
    offered.tick(2)
    assert "Your operation is booked" in patient.get(link).text
    offered.tick(3)
    assert "This link has expired" in patient.get(link).text
    offered.tick(4)
    assert "This link has expired" in patient.get(f"{link}/calendar.ics").text


def test_a_patient_who_waits_for_a_partner_is_told_that_the_date_is_not_confirmed(server, patient):
    linked = offer_linked_cases(server)
    first, second = link_to(linked, "first"), link_to(linked, "second")
    assert "depends on another booking" in patient.get(first).text

    assert "not confirmed yet" in patient.post(f"{first}/accept").text

    assert "Your operation is booked" in patient.post(f"{second}/accept").text
    assert "Your operation is booked" in patient.get(first).text


def test_a_booked_patient_cannot_lose_their_date_by_turning_another_down(server, patient):
    waiting_list = offer_an_earlier_date(server)
    link = link_to(waiting_list, "worse")
    assert "You are booked for <strong>Wednesday 13 January 2027" in patient.get(link).text

    refused = patient.post(f"{link}/decline", data={"first1": day(1), "last1": day(10)})
    declined = patient.post(f"{link}/decline")

    assert "when your operation is booked" in refused.text
    assert "You have turned down this date" in declined.text
    assert waiting_list.dates("booking") == {"worse": day(9)}


def test_the_calendar_file_has_the_local_time_on_the_day_that_clocks_change(server, patient):
    waiting_list = server.new_list(timezone="America/New_York", horizon_days=90)
    theatre = event("block.set", block_id="b", date="2027-03-14", start="13:00", minutes=240)
    waiting_list.given(theatre, case(CASE, minutes=90, specialty="oncology"))
    link = link_to(waiting_list, CASE)
    assert "Planned to start at 1pm" in patient.post(f"{link}/accept").text

    file = patient.get(f"{link}/calendar.ics").text

    (entry,) = Calendar.from_ical(file).events
    assert entry.start == dt.datetime(2027, 3, 14, 17, tzinfo=dt.UTC)
    assert entry.end - entry.start == dt.timedelta(minutes=90)
    assert not any(secret in file for secret in ("MRN", "oncology", waiting_list.id, link))


def test_a_new_date_replaces_the_old_one_in_the_patients_calendar(offered, patient):
    def accept():
        link = link_to(offered, CASE)
        patient.post(f"{link}/accept")
        return Calendar.from_ical(patient.get(f"{link}/calendar.ics").text).events[0]

    old = accept()
    offered.given(event("block.cancelled", block_id="b2"))
    new = accept()

    assert (str(old.start), str(new.start)) == (day(2), day(3))
    assert new["uid"] == old["uid"]
    assert new["sequence"] > old["sequence"]
