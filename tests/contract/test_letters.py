"""Letters, text messages and mail-merge files, and the hospital's own wording of them."""

import csv
import io

import pytest
from bs4 import BeautifulSoup

from tests.support.access import link_to
from tests.support.integrations import send_notices_to, webhook_receiver
from tests.support.patients import ask_to_give_way
from tests.support.server import block, case, event, until


@pytest.fixture
def ward(server):
    """`booked` has Wednesday 6 January, `offered` is offered the next day, and `waits` does."""
    ward = server.new_list(arrival_time="07:30", place="Day Unit")
    ward.given(block(2), block(3), case("booked"), case("offered"), case("waits"))
    ward.accept("booked")
    return ward


def letters(ward, **params):
    return {each["case_id"]: each for each in ward.get("/letters", **params)["letters"]}


def put(ward, **templates):
    return ward.http.put(f"{ward.path}/templates/en", json=templates)


def test_each_patient_with_news_is_written_to_until_it_is_marked_as_sent(ward):
    first = letters(ward)
    assert {name: each["occasion"] for name, each in first.items()} == {
        "booked": "booking",
        "offered": "offer",
    }
    booked = first["booked"]
    assert booked["link"].endswith(link_to(ward, "booked"))
    assert "Please arrive at 7:30am.\nWhere to go: Day Unit" in booked["letter"]
    assert booked["sms"] == (
        "Hospital: Your operation is booked for Wed 6 Jan. Please arrive at 7:30am."
        f" {booked['link']}"
    )
    assert len(first["offered"]["sms"]) <= 160

    marks = {name: each["mark"] for name, each in first.items()}
    ward.http.post(f"{ward.path}/letters/sent", json={"marks": marks}).raise_for_status()
    assert letters(ward) == {}
    ward.given(event("block.cancelled", block_id="b2"))
    (cancelled,) = letters(ward).values()
    assert "Wednesday 6 January 2027 has been cancelled" in cancelled["letter"]
    assert [each["case_id"] for each in ward.get("/to-tell")["cases"]] == ["booked"]
    until(lambda: "letter.issued" in str(ward.get("/audit", case_id="offered")))


def test_nobody_who_has_died_is_written_to(ward):
    ward.given(event("case.withdrawn", case_id="booked", reason="died"))
    assert set(letters(ward, which="all")) == {"offered", "waits"}
    assert ward.http.get(f"{ward.path}/letters.html?case_id=booked").status_code == 404


def test_what_a_template_says_or_inserts_stays_text(ward):
    name = "=1+1 <i>{link}"
    ward.http.patch(ward.path, json={"place": "<script>{date}</script>"})
    ward.given(block(4), block(5), case(name))
    own = "{reference} <b>%s $x</b> at {place} on {date}, by {answer_by}"
    assert put(ward, offer={"letter": own}).json()["offer"]["letter"] == own
    expected = f"{name} <b>%s $x</b> at <script>{{date}}</script> on Saturday 9 January 2027, by"

    printed, merge = (
        ward.http.get(f"{ward.path}/letters.{suffix}", params={"case_id": name})
        for suffix in ("html", "csv")
    )

    page = BeautifulSoup(printed.text, "html.parser")
    assert expected in page.get_text()
    assert page.select("script, b, i") == []
    (row,) = csv.DictReader(io.StringIO(merge.content.decode("utf-8-sig")))
    assert (row["case_id"], row["letter"][: len(expected) + 1]) == (f"'{name}", f"'{expected}")
    assert "{message}" in put(ward).json()["offer"]["letter"]


def test_a_mistake_in_a_template_is_named_and_nothing_is_saved(ward):
    for text, cause in (
        ("{message}\n{lnk}", "line 2: {lnk} is not a field of this template; write {link}"),
        ("{message} {{ link }}", "write {link}"),
        ("{message} {link} {date.__class__}", "is not a field"),
        ("{message} {link} {date:>999999999}", "is not a field"),
        ("{message} {link} {% for x in y %}", "is not a field"),
        ("{message} {link} {answer_by}", "it has {message}, {link}"),
        ("{message} {link", "write {link}"),
        ("{message}", "it needs {link}"),
        ("Come. {link}", "it needs {message}, or else {date}"),
        ("{link}" + "{message}" * 20, "may have 20"),
        ("{message} {link}" + "x" * 480, "may have 480"),
        ("{message}\x00{link}", "control character"),
    ):
        response = put(ward, offer={"sms": "Hello. {message} {link}"}, booking={"sms": text})
        assert response.status_code == 422, text
        (fault, *_) = response.json()["errors"]
        assert (fault["field"], cause in fault["cause"]) == ("booking.sms", True), fault
    assert "Hello" not in ward.get("/templates/en")["offer"]["sms"]


def test_no_template_can_leave_out_that_a_date_was_lost(ward):
    put(ward, offer={"sms": "Can you come on {date}? Say by {answer_by}: {link}"})
    ward.given(event("case.withdrawn", case_id="waits"), block(9))
    ward.given(event("block.cancelled", block_id="b2"))
    assert letters(ward)["booked"]["sms"].startswith(
        "We are sorry: your operation on Wed 6 Jan has been cancelled. Can you come on Wed 13 Jan?"
    )


def test_a_letter_in_spanish_says_that_a_model_translated_it(ward):
    booked = letters(ward, language="es")["booked"]
    assert "programada para el miércoles, 6 de enero de 2027" in booked["letter"]
    assert all("raducción automática" in booked[medium] for medium in ("letter", "sms"))


def test_notices_carry_the_cases_link_and_a_text_but_none_for_a_withdrawal(server):
    ward = ask_to_give_way(server)
    with webhook_receiver() as hospital:

        def told(count):
            until(lambda: len(hospital.notices) == count)
            return hospital.notices[-1]["data"]

        ward.accept("routine")
        send_notices_to(ward, hospital.url)
        ward.decline("worse")
        failed = told(1)
        ward.given(event("case.withdrawn", case_id="routine", reason="died"))
        withdrawn = until(
            lambda: [n for n in hospital.notices if n["data"]["cause"] == "withdrawn"]
        )
        ward.http.delete(f"{ward.path}/destinations/hospital")
    assert failed["link"].endswith(link_to(ward, "routine"))
    assert failed["text"] == (
        "Hospital: We are sorry: Sun 24 Jan, which you accepted, cannot go ahead."
        f" Your operation is booked for Thu 7 Jan. {failed['link']}"
    )
    assert withdrawn[0]["data"]["text"] is None
