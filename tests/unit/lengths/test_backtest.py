"""A back-test on a simulated hospital's log."""

import json
import random

import pytest

from slotwise.cli.main import main
from slotwise.domain.errors import InputError
from slotwise.domain.values import DAY
from slotwise.formats.history import Logged
from slotwise.lab.backtest import scores
from slotwise.lab.backtest.page import DONE, Backtest
from slotwise.lab.backtest.past import reconstruct
from slotwise.lab.backtest.rerun import Choices, rerun
from slotwise.lab.theatre_log import FIRST_DAY, simulate_log

START = FIRST_DAY + 21 * DAY
CHOICES = Choices("lookahead", 0.5, 0.1, 0)


@pytest.fixture(scope="module")
def log():
    rng = random.Random(0)
    return [
        Logged(
            row,
            each,
            None,
            {"listed": each.date - rng.randint(3, 20) * DAY, "urgency": rng.choice((1, 1, 3))},
        )
        for row, each in enumerate(simulate_log(4, 360, procedures=12, surgeons=4, days=36), 2)
    ]


def lived(log):
    past = reconstruct(log, start=START, session_minutes=330)
    return past, rerun(past, CHOICES)


@pytest.fixture(scope="module")
def run(log):
    return lived(log)


def test_nothing_that_was_unknown_on_a_day_changes_its_decisions(log, run):
    past, before = run
    today = START + 3 * DAY
    known = {
        each.patient.case.case_id
        for block, *_ in past.sessions
        if block.date < today
        for each in before.lists[block.block_id]
    }

    def otherwise(each):
        if each.case.date < START or f"row-{each.row}" in known:
            return each
        changes, booking = {"actual_minutes": 2 * each.case.actual_minutes}, each.booking
        if booking["listed"] > today:
            changes, booking = (
                changes | {"procedure": "other", "minutes": 45},
                booking | {"urgency": 3},
            )
        return each._replace(case=each.case.model_copy(update=changes), booking=booking)

    _, after = lived([*map(otherwise, log)])
    so_far = [offer for offer in before.offers if offer[0] <= today]
    assert len(so_far) > 50
    assert [offer for offer in after.offers if offer[0] <= today] == so_far
    assert after.offers != before.offers


def test_overruns_and_cancellations_are_counted_against_slotwise(run):
    past, done = run
    ours = scores.score(past, past.sessions, done)
    late = [
        sum(each.patient.done.actual_minutes + 15 for each in own) - 15 - 330
        for own in done.lists.values()
        if own
    ]
    assert ours.overran == sum(minutes > 0 for minutes in late) > 0
    assert ours.overrun_hours == sum(max(0, minutes) for minutes in late) / 60
    treated = [each.patient.case.case_id for own in done.lists.values() for each in own]
    assert ours.done == len(treated) == len({*treated}) == len(past.patients) - ours.waiting
    for block, *_ in past.sessions:
        for patient, _ in done.lists[block.block_id]:
            assert (patient.done.surgeon, True) == (block.surgeon, patient.case.listed < block.date)


def test_waits_are_judged_where_the_log_has_listing_dates(run):
    past, done = run
    test = Backtest.of(past, {CHOICES: done})
    assert 10 < test.scores[DONE].mean_wait < 13
    assert "Listing dates" not in " ".join(test.caveats()["simulated"])


def test_a_session_is_the_booked_list_stretched_as_the_teams_lists_were_before(log):
    alike = [
        each._replace(case=each.case.model_copy(update={"minutes": 60, "actual_minutes": 90}))
        for each in log
    ]
    for session in reconstruct(alike, start=START, turnover=0).sessions:
        assert session.block.minutes == 90 * len(session.patients)


def test_a_log_that_is_too_short_or_has_no_dates_gets_a_message(log):
    with pytest.raises(InputError, match="too little history"):
        reconstruct(log[:60])
    with pytest.raises(InputError, match="date"):
        reconstruct(
            [each._replace(case=each.case.model_copy(update={"date": None})) for each in log]
        )


def test_the_command_writes_one_page_that_says_what_a_bare_log_lacks(log, tmp_path, capsys):
    rows = [
        f"{c.date:%d.%m.%Y};{c.procedure};<b>{c.specialty};{c.actual_minutes}"
        for _, c, *_ in log[:260]
    ]
    text = "\n".join(["Tag;Eingriff;Service;Actual (min)", "05.01.2026;hip;;-3", *rows])
    (tmp_path / "log.csv").write_text(text)
    columns = ["--column", "date=Tag", "--column", "procedure=Eingriff", "--overrun-risk", "0.2"]
    assert (
        main(["backtest", str(tmp_path), *columns, "--out", str(tmp_path / "a.html"), "--json"])
        == 0
    )
    out, err = capsys.readouterr()
    figures, page = json.loads(out), (tmp_path / "a.html").read_text()
    assert (figures["scores"][DONE]["overran"], figures["scores"][DONE]["mean_wait"]) == (
        None,
        None,
    )
    for said in ("Listing dates.", "Urgency.", "Surgeons.", "own overruns", "Row 2: ", "&lt;b&gt;"):
        assert said in page
    assert "Booking at a risk of 0.2" in err
