import datetime as dt
import random

import pytest

from benchmarks.questions import held_out
from slotwise.explaining.asking import dates
from slotwise.explaining.asking.answers import understand
from slotwise.explaining.asking.kinds import examples, kind_of

MONDAY = dt.date(2027, 1, 4)
THE_SEVENTH = (
    "7 January|7jan|Jan 7th, 2027|the 7th of jan|7/1|07.01.27|7-Jan-27|thurs|Thu 7th|the 7th"
    "|2027-01-07|2027/1/7|this Thursday"
)
JUMBLE = "0 00 31 99 2027 9999 feb may fri th next week in the of / - . é ٣ \0"


def test_questions_in_other_voices_mostly_get_their_kind():
    known = {question.lower().strip("?. ") for question, _ in examples()}
    unseen = [(q, kind) for q, kind in held_out() if q.lower().strip("?. ") not in known]
    assert len(unseen) > 200
    assert sum(kind_of(question) == kind for question, kind in unseen) >= 0.8 * len(unseen)


def test_a_slip_of_the_finger_seldom_changes_the_kind():
    rng, kept = random.Random(0), []
    for question, kind in rng.sample([pair for pair in examples() if len(pair[0]) > 15], 200):
        at = rng.randrange(1, len(question) - 2)
        slip = rng.choice(["", question[at + 1] + question[at], question[at] * 2])
        kept.append(kind_of(question[:at] + slip + question[at + (len(set(slip)) or 1) :]) == kind)
    assert sum(kept) >= 180


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((each, "2027-01-07") for each in THE_SEVENTH.split("|")),
        ("tmrw", "2027-01-05"),
        ("monday", "2027-01-11"),
        ("next tues", "2027-01-12"),
        ("the 3rd", "2027-02-03"),
        ("1/28", "2027-01-28"),
        ("20 Dec", "2026-12-20"),
        ("next week", "2027-01-11 2027-01-17"),
        ("in March", "2027-03-01 2027-03-31"),
        ("within 2 wks", "2027-01-05 2027-01-18"),
        ("case A-12/3", ""),
        ("3rd in line", ""),
        ("if I may ask", ""),
        ("6/52", ""),
    ],
)
def test_a_date_is_read_however_it_is_written(written, expected):
    spans = dates.named_in(f"what about {written}?", MONDAY).spans
    assert " ".join(str(date) for span in spans for date in dict.fromkeys(span)) == expected


def test_day_and_month_go_in_the_order_of_the_lists_own_country():
    assert understand("3/4?", MONDAY, "Europe/London").spans[0].first.month == 4
    assert understand("3/4?", MONDAY, "America/Chicago").spans[0].first.month == 3


def test_any_jumble_of_figures_and_words_is_read_without_a_failure():
    rng = random.Random(0)
    parts = JUMBLE.split()
    for _ in range(500):
        text = rng.choice(["", " "]).join(rng.choices(parts, k=rng.randint(1, 7)))
        assert all(span.first <= span.last for span in understand(text, MONDAY, "UTC").spans)
