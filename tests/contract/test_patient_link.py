"""What a patient can see and do with their link."""

import datetime as dt
import re

import pytest

from tests.support.access import client, link_to, offer_an_earlier_date, offer_linked_cases
from tests.support.integrations import send_notices_to, webhook_receiver
from tests.support.patients import Patient, Tab, ask_to_give_way
from tests.support.server import block, case, day, event, override, until

CASE = "MRN/0042"
ACCEPT, DECLINE, TURN_DOWN = "Accept this date", "I cannot make this date", "Turn down this date"
AWAY, SAVE = "Tell us when you cannot come", "Save these dates"
CANCEL = "Cancel my operation on this date"


@pytest.fixture(scope="module")
def http(server):
    with client(server) as http:
        yield http


@pytest.fixture
def offered(server):
    """The case is offered Wednesday 6 January, and there is room on the next three days too."""
    waiting_list = server.new_list(offer_hours=5)
    waiting_list.given(*(block(offset) for offset in (2, 3, 4, 5)), case(CASE))
    return waiting_list


@pytest.fixture
def patient(http, offered):
    return Patient(http, offered, CASE)


def away(waiting_list, case_id=CASE):
    return waiting_list.case(case_id)["case"]["unavailable"]


def to_tell(waiting_list):
    return [each["case_id"] for each in waiting_list.get("/to-tell")["cases"]]


def test_the_page_gives_the_date_the_deadline_and_the_reason_but_no_identifier(offered, patient):
    tab = until(lambda: "Why this date" in (tab := patient.open()).text and tab)
    assert "Wednesday 6 January 2027" in tab.text
    assert "1pm on Monday 4 January 2027" in tab.text
    assert "On earlier dates, we had no suitable theatre session." in tab.text
    assert "0042" not in tab.text
    assert not any(s in patient.link + tab.response.text for s in ("MRN", offered.id, "<script"))


def test_opening_any_of_its_pages_changes_nothing(offered, patient):
    before = offered.case(CASE)
    for path in ("decline", "accept", "away", "dates", "cannot-come", "short-notice"):
        patient.open(f"/{path}")
    assert patient.calendar() is None
    offered.given(event("plan.requested"))
    assert offered.case(CASE) == before


def test_a_second_tap_is_harmless_and_an_old_tab_cannot_undo_a_booking(offered, patient):
    tab, declining = patient.open(), patient.open().press(DECLINE)
    assert [tab.press(ACCEPT).text.count("not acted") for _ in range(2)] == [0, 0]
    assert "we have not acted on it" in declining.press(TURN_DOWN).text
    assert offered.dates("booking") == {CASE: day(2)}
    assert offered.get("/rejections") == {"rejections": []}


def test_a_link_answers_only_for_its_own_case(offered, patient):
    offered.given(case("other"))
    theirs = offered.case("other")["offer"]["offer_id"]
    patient.open().press(ACCEPT, offer=theirs, case_id="other")
    assert offered.dates("booking") == {}


def test_one_link_follows_the_case_from_listing_to_operation(server, http):
    ward = server.new_list()
    ward.given(case(CASE))
    patient, headings = Patient(http, ward, CASE), []
    for change in (
        lambda: None,
        lambda: ward.given(block(2)),
        lambda: ward.accept(CASE),
        lambda: ward.given(event("block.cancelled", block_id="b2")),
        lambda: ward.given(block(40), override(CASE, "b40")),
        lambda: ward.tick(41),
        lambda: ward.given(event("case.completed", case_id=CASE)),
    ):
        change()
        headings.append(patient.open().heading)
        assert link_to(ward, CASE) == patient.link
    assert headings == [
        "You are on our waiting list",
        "We can offer you a date for your operation",
        "Your operation is booked",
        "Your operation has been cancelled",
        "Your operation is booked",
        "The date of your operation has passed",
        "You have had your operation",
    ]
    ward.tick(77)
    assert patient.open().response.status_code == 410


def test_a_waiting_patient_is_given_an_estimate_that_is_called_one(server, http):
    ward = server.new_list(horizon_days=7)
    ward.given(*map(block, range(1, 60)), *(case(f"c{number}") for number in range(20)))
    text = Patient(http, ward, "c19").open().text
    assert re.search(r"Our best estimate is between \w+ \d+ January 2027 and", text)
    assert "This is not a booking" in text


def test_a_cancellation_is_still_told_beside_the_next_offer_once_it_has_been_read(offered, patient):
    offered.accept(CASE)
    offered.given(event("block.cancelled", block_id="b2"))
    for _ in range(2):
        text = patient.open().text
        assert "your operation on Wednesday 6 January 2027 has been cancelled" in text
        assert "Thursday 7 January 2027" in text
        assert to_tell(offered) == []


def test_a_withdrawn_case_is_told_that_its_date_is_off_and_its_dates_are_not_kept(offered, patient):
    offered.accept(CASE)
    giving_dates = patient.open().press(AWAY)
    offered.given(event("case.withdrawn", case_id=CASE))
    tab = patient.open()
    assert tab.heading == "You are no longer on our waiting list"
    assert "Wednesday 6 January 2027 has been cancelled" in tab.text
    refused = giving_dates.press(SAVE, first1=day(9))
    assert refused.heading == "We could not save your dates"
    assert "Wednesday 13 January 2027" in refused.text


@pytest.mark.parametrize("ending", ["case.erased", "case.withdrawn", "link.renewed"])
def test_a_link_never_passes_to_whoever_next_has_the_id_or_a_new_link(offered, patient, ending):
    offered.given(event(ending, case_id=CASE), *[case(CASE)] * ending.startswith("case."))
    tab = patient.open()
    assert (tab.response.status_code, "January" in tab.text) == (410, False)
    assert Patient(patient.http, offered, CASE).open().has(ACCEPT)


def test_the_next_offer_avoids_the_dates_that_do_not_suit(offered, patient):
    first = patient.open()
    tab = first.press(DECLINE).press(TURN_DOWN, first1=day(3), first2=day(4), last2=day(4))
    assert "You turned down Wednesday 6 January 2027" in tab.text
    assert "cannot come: Thursday 7 January 2027 to Friday 8 January 2027" in tab.text
    assert until(lambda: offered.dates("offer")) == {CASE: day(5)}

    assert "we have not acted on it" in first.press(ACCEPT).text
    patient.http.post(f"{patient.link}/accept")
    assert offered.dates("booking") == {}


@pytest.mark.parametrize("meanwhile", ["expired", "accepted", "declined"])
def test_dates_are_kept_whatever_became_of_the_offer_meanwhile(offered, patient, meanwhile):
    tab = patient.open().press(DECLINE)
    if meanwhile == "expired":
        offered.tick(0, "13:00")
    elif meanwhile == "accepted":
        offered.accept(CASE)
    else:
        tab.press(TURN_DOWN, first1=day(20))
    after = tab.press(TURN_DOWN, first1=day(3), last1=day(4))
    assert "Thursday 7 January 2027 to Friday 8 January 2027" in after.text
    assert f"{day(3)}/{day(4)}" in away(offered)
    assert until(lambda: offered.dates("offer") | offered.dates("booking"))[CASE] in (
        day(2),
        day(5),
    )


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ({"first1": day(5), "last1": day(4)}, "The last day must be"),
        ({"last3": day(4)}, "Enter the first day"),
        ({"first1": '"><b>3/4'}, "Enter a real date"),
        ({"first1": "2026-01-08"}, "have passed"),
        ({"first1": day(3), "last1": "2072-01-08"}, "next 12 months"),
    ],
)
def test_a_mistake_in_the_dates_is_explained_and_nothing_is_sent(offered, patient, typed, advice):
    tab = patient.open().press(DECLINE).press(TURN_DOWN, first5=day(9), **typed)
    assert (tab.response.status_code, advice in tab.text) == (422, True)
    assert tab.soup.find(id="first5")["value"] == day(9)
    assert "<b>" not in tab.response.text
    assert offered.dates("offer") == {CASE: day(2)}


def test_dates_away_cost_a_booking_only_once_the_patient_has_confirmed_it(offered, patient):
    offered.accept(CASE)
    asking = patient.open().press(AWAY).press(SAVE, first1=day(1), last1=day(4))
    assert asking.heading == "Cancel your operation on Wednesday 6 January 2027?"
    assert away(offered) == [day(1), f"{day(3)}/{day(4)}"]
    assert offered.dates("booking") == {CASE: day(2)}

    assert "As you asked, we have cancelled your operation" in asking.press(CANCEL).text
    assert until(lambda: offered.dates("offer")) == {CASE: day(5)}
    assert to_tell(offered) == []


def test_an_old_tab_cannot_cancel_a_booking_that_has_moved_since(offered, patient):
    offered.accept(CASE)
    tab = patient.open().press("I cannot come")
    offered.given(override(CASE, "b4"))
    assert "we have not acted on it" in tab.press(CANCEL).text
    assert offered.dates("booking") == {CASE: day(4)}
    stale = event("booking.cancelled", case_id=CASE, by="patient", date=day(2))
    assert f"the booking is for {day(4)}" in offered.refusal(stale)


def test_a_patient_who_volunteers_is_offered_a_near_date_and_can_withdraw(server, http):
    ward = server.new_list(notice_days={"1": 14})
    ward.given(block(2), case(CASE))
    tab = Patient(http, ward, CASE).open().press("I can come at short notice")
    assert until(lambda: ward.dates("offer")) == {CASE: day(2)}
    assert tab.press("I need the usual notice").has("I can come at short notice")
    assert not ward.case(CASE)["case"]["short_notice"]


def test_a_patient_takes_another_date_unless_it_has_just_gone(offered, patient):
    tab = patient.open().press("Choose another date")
    assert tab.choices() == [day(3), day(4), day(5)]
    offered.given(case("other", booked_block="b3"))
    assert "that date is no longer free" in tab.press("Book this date", date=day(3)).text
    assert offered.dates("offer") == {CASE: day(2)}

    for _ in range(2):
        assert tab.press("Book this date", date=day(4)).heading == "Your operation is booked"
    assert offered.dates("booking") == {CASE: day(4), "other": day(3)}
    assert offered.dates("offer") == {}


def test_a_refusal_that_leads_to_review_is_never_taken_without_a_warning(offered, patient):
    unwarned = patient.open().press(DECLINE)
    assert "review" not in unwarned.text
    offered.http.patch(offered.path, json={"max_declines": 1})
    warned = unwarned.press(TURN_DOWN, first1=day(9))
    assert "we will review your case" in warned.text
    assert warned.soup.find(id="first1")["value"] == day(9)
    assert offered.case(CASE)["status"] == "offered"
    assert warned.press(TURN_DOWN).heading == "We need to talk to you about a date"


def test_a_link_goes_through_only_a_few_places(server, http):
    ward = server.new_list()
    ward.given(*map(block, range(1, 28)), case(CASE))
    patient, seen, pages = Patient(http, ward, CASE), set(), []
    while ward.case(CASE)["status"] != "review":
        (date,) = until(lambda: ward.dates("offer")).values()
        seen |= {date, *patient.open("/dates").choices()}
        pages.append(patient.open("/away").press(SAVE, first1=date))
        if pages[-1].has(TURN_DOWN):
            pages[-1].press(TURN_DOWN)
    assert ["we will review" in page.text for page in pages] == [False] * 4 + [True]
    assert len(seen) == 6


def test_a_request_to_postpone_is_honest_and_a_failed_swap_shows_the_date_kept(server, http):
    ward = ask_to_give_way(server)
    routine, worse = (Patient(http, ward, name) for name in ("routine", "worse"))
    tab = routine.open()
    for words in ("17 days later", "room for a more urgent patient", "You can say no"):
        assert words in tab.text
    assert "not confirmed yet" in worse.open().press(ACCEPT).heading

    kept = tab.press("No, keep my date")

    assert "You keep your booking for Thursday 7 January 2027" in kept.text
    for _ in range(2):
        text = worse.open().text
        assert "Thursday 7 January 2027, which you accepted, cannot go ahead" in text
        assert "You keep your booking for Sunday 24 January 2027" in text


def test_a_patient_who_waits_for_a_partner_is_told_that_the_date_is_not_confirmed(server, http):
    linked = offer_linked_cases(server)
    first, second = (Patient(http, linked, name) for name in ("first", "second"))
    assert "only once another booking is agreed" in first.open().text
    assert not first.open().has("Choose another date")
    assert "not confirmed yet" in first.open().press(ACCEPT).heading
    assert second.open().press(ACCEPT).heading == first.open().heading == "Your operation is booked"


def test_a_booked_patient_cannot_lose_their_date_by_turning_another_down(server, http):
    ward = offer_an_earlier_date(server)
    tab = Patient(http, ward, "worse").open()
    assert "You keep your booking for Wednesday 13 January 2027" in tab.text
    asking = tab.press("Keep my current date").press(TURN_DOWN, first1=day(1), last1=day(10))
    assert "It is still booked" in asking.text
    assert (ward.dates("booking"), ward.dates("offer")) == ({"worse": day(9)}, {})


def test_no_previewer_counts_as_telling_the_patient(offered, patient):
    offered.accept(CASE)
    offered.given(override(CASE, "b4"))
    patient.http.head(patient.link)
    patient.open(headers={"User-Agent": "WhatsApp/2.23"})
    patient.open(headers={"Sec-Purpose": "prefetch", "Sec-Fetch-User": "?1"})
    with webhook_receiver() as hospital:
        send_notices_to(offered, hospital.url)
        tab = patient.open(headers={"User-Agent": "Mozilla/5.0"})
        offered.http.delete(f"{offered.path}/destinations/hospital")
    assert to_tell(offered) == [CASE]
    assert not tab.press("I have read this").has("I have read this")
    assert to_tell(offered) == []


def test_a_link_survives_the_message_that_it_stood_in(patient):
    for tail in (".", ")", ").", ">", "%22,", "/", "/).", "%20Thanks", ".Thanks", "%E3%80%82"):
        assert patient.open(tail).has(ACCEPT), tail
    patient.link = patient.link.upper()
    assert patient.open().press(ACCEPT).heading == "Your operation is booked"


def test_no_patient_is_shown_json(http, patient):
    link = patient.link
    for method, path, body, status in (
        ("GET", "/p", None, 404),
        ("GET", "/p/", None, 404),
        ("GET", link[:-1], None, 404),
        ("GET", "/p/%00/x/y", None, 404),
        ("POST", link, b"", 405),
        ("DELETE", f"{link}/away", None, 405),
        ("POST", f"{link}/nothing", b"", 404),
        ("POST", f"{link}/away", b"\xff{", 422),
        ("POST", f"{link}/away", b"x" * 20_000, 413),
        ("POST", f"{link}/dates", b"date=9999-99-99", 200),
    ):
        tab = Tab(http, http.request(method, path, content=body, follow_redirects=True))
        assert tab.response.status_code == status, (method, path)


def test_the_language_is_the_switchs_then_the_browsers_then_the_lists(offered, patient):
    def language(path="", asked="fr"):
        return patient.open(path, {"Accept-Language": asked}).soup.html["lang"]

    assert [language(), language(asked="fr, es-MX;q=0.8, en;q=0.5")] == ["en", "es"]
    offered.http.patch(offered.path, json={"language": "es"})
    assert [language(), language(asked="en-GB"), language("?lang=en", "es")] == ["es", "en", "en"]

    tab = until(lambda: "Por qué" in (tab := patient.open("?lang=es")).text and tab)
    for words in (
        "traducción automática",
        "miércoles, 6 de enero de 2027",
        "no teníamos una sesión",
    ):
        assert words in tab.text
    text = offered.get("/cases/MRN%2F0042/explanation", audience="patient", language="es")["text"]
    assert text.startswith("Podemos ofrecerle el miércoles, 6 de enero de 2027")


def test_the_times_are_local_on_the_day_that_clocks_change(server, http):
    ward = server.new_list(
        timezone="America/New_York", horizon_days=90, arrival_minutes=90, place="<b>Level 2"
    )
    theatre = event("block.set", block_id="b", date="2027-03-14", start="13:00", minutes=240)
    ward.given(theatre, case(CASE, minutes=90, specialty="oncology"))
    patient = Patient(http, ward, CASE)
    text = patient.open().press(ACCEPT).text
    assert "Please arrive at 11:30am. Where to go: <b>Level 2 Planned to start at 1pm" in text

    entry = patient.calendar()

    assert entry.start == dt.datetime(2027, 3, 14, 15, 30, tzinfo=dt.UTC)
    assert entry.end == dt.datetime(2027, 3, 14, 18, 30, tzinfo=dt.UTC)
    file = entry.to_ical().decode()
    assert not any(secret in file for secret in ("MRN", "oncology", ward.id, patient.link))


def test_the_calendar_file_follows_the_booking_until_it_is_cancelled(offered, patient):
    files = []
    for change, date, status in (
        (offered.answer(CASE, "accepted"), 2, "CONFIRMED"),
        (moved := override(CASE, "b4"), 4, "CONFIRMED"),
        (event("event.undone", event_id=moved["id"]), 2, "CONFIRMED"),
        (event("block.cancelled", block_id="b2"), 2, "CANCELLED"),
        (override(CASE, "b5"), 5, "CONFIRMED"),
        (event("case.withdrawn", case_id=CASE), 5, "CANCELLED"),
    ):
        offered.given(change)
        last = files[-1]["sequence"] if files else -1
        files.append(until(lambda n=last: (f := patient.calendar()) and f["sequence"] > n and f))
        assert (str(files[-1].start), files[-1]["status"]) == (day(date), status)
    assert len({str(file["uid"]) for file in files}) == 1
