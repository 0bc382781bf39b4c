import datetime as dt
import re

import pytest

from slotwise.domain.entry import Placement
from slotwise.domain.records import Block
from slotwise.domain.settings import ListSettings
from slotwise.explaining.languages import CODES, ENGLISH, language_of
from slotwise.gateway.patient_page.standing import Day, Standing
from slotwise.gateway.patient_page.wording import Account
from tools.catalogues import in_the_code, stored

DATE = dt.date(2027, 1, 5)


@pytest.mark.parametrize(
    ("moment", "said"),
    [
        ("2027-01-05T08:30", "8:30am on Tuesday 5 January 2027"),
        ("2027-01-05T12:00", "midday on Tuesday 5 January 2027"),
        ("2027-01-05T12:05", "12:05pm on Tuesday 5 January 2027"),
        ("2027-01-05T00:15", "12:15am on Tuesday 5 January 2027"),
        ("2027-01-01T00:00", "the end of Thursday 31 December 2026"),
    ],
)
def test_a_deadline_can_be_read_only_one_way(moment, said):
    assert ENGLISH.deadline(dt.datetime.fromisoformat(moment)) == said


@pytest.mark.parametrize(
    ("given", "block_start", "own_start", "said"),
    [
        ({}, "08:00", "10:00", ""),
        ({"arrival_minutes": 90}, "08:00", "10:00", "8:30am"),
        ({"arrival_minutes": 90}, "08:00", None, "6:30am"),
        ({"arrival_minutes": 90}, None, None, ""),
        ({"arrival_minutes": 90}, "00:30", "00:30", "11pm on Monday 4 January 2027"),
        ({"arrival_minutes": 90, "arrival_time": "07:00"}, None, None, "7am"),
        ({"arrival_time": "07:00"}, "08:00", "10:00", "7am"),
        ({"arrival_time": "07:00"}, "06:00", "06:00", ""),
    ],
)
def test_the_time_to_arrive_is_never_after_the_start(given, block_start, own_start, said):
    settings = ListSettings(**given)
    minute = own_start and settings.minute(DATE, dt.time.fromisoformat(own_start))
    block = Block(block_id="b", date=DATE, start=block_start, cases=1)
    day = Day.of(settings, block, Placement(block_id="b", date=DATE, start_minute=minute))
    assert Account(Standing(state="booked", booked=day), ENGLISH).arrival(day) == said


def fields(text):
    return sorted(re.findall(r"%\(\w+\)s|%|\[[A-Z_]+\]|\{\w+\}", text))


@pytest.mark.parametrize("code", [code for code in CODES if code != "en"])
def test_the_catalogue_has_every_text_with_its_fields(code):
    wanted, catalogue = [message.id for message in in_the_code() if message.id], stored(code)
    assert len(wanted) > 200
    assert set(wanted) == {message.id for message in catalogue if message.id}, "make catalogues"
    for message in filter(lambda message: message.id, catalogue):
        source = message.id[0] if message.pluralizable else message.id
        for text in message.string if message.pluralizable else [message.string]:
            assert (bool(text), message.fuzzy, fields(text)) == (True, False, fields(source)), (
                source
            )


def test_spanish_is_marked_as_a_models_and_has_its_plurals():
    spanish = language_of("es")
    assert (spanish.is_by_model, spanish.days(1), spanish.days(17)) == (True, "1 día", "17 días")
