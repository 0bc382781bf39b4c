import datetime as dt

import pytest

from slotwise.gateway.patient_page import wording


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
    assert wording.deadline(dt.datetime.fromisoformat(moment)) == said
