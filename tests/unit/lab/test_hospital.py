"""The hospital in which planners are held against a clerk."""

import datetime as dt
import json

import pytest

from slotwise.cli.main import main
from slotwise.domain.values import DAY
from slotwise.lab.hospital import trials
from slotwise.lab.hospital.clerk import Clerk
from slotwise.lab.hospital.scores import MEASURES, Scorer
from slotwise.lab.hospital.world import Hospital, Shape
from slotwise.lab.simulation import Simulation
from slotwise.messages import hospital

SMALL = Shape(surgeons=1, days=60, backlog_weeks=5)


class Watched:
    """A desk that is shown each state of the clerk's diary, and may pass on another."""

    def __init__(self, world, look):
        self.clerk, self.look = Clerk(world), look

    def send(self, events):
        entries = self.clerk.send(events)
        return self.look(events, entries) or entries


def scores_of(world, desk):
    scorer = Scorer(world, desk)
    Simulation(world, scorer).run()
    return scorer.scores()


def test_the_clerk_gives_notice_keeps_room_for_the_urgent_and_never_overbooks():
    world = Hospital(1, SMALL._replace(deterioration=0))
    blocks = {block.block_id: block for block in world.blocks}

    def look(events, entries):
        today = events[0].now.date() if isinstance(events[0], hospital.ClockTicked) else None
        for block in {blocks[e.place.block_id] for e in entries.values() if e.place}:
            cases = [e.case for e in entries.values() if e.place and e.place.date == block.date]
            assert sum(case.minutes + 15 for case in cases) <= block.minutes + 15
            if (block.date - today).days > 5:
                others = sum(case.minutes + 15 for case in cases if case.urgency < 3)
                assert others <= 0.75 * (block.minutes + 15)

    scores = scores_of(world, Watched(world, look))
    assert (scores["notice"], scores["postponed"], scores["vain"]) == (100, 0, 0)
    assert 55 < scores["used"] < 85
    assert 1.1 < scores["offers"] < 2
    assert scores == scores_of(world, Clerk(world))


def test_a_lost_booking_counts_as_postponed_and_a_yes_without_a_date_as_in_vain():
    world = Hospital(1, SMALL)

    def unbook(case_id, entries):
        entries[case_id] = entries[case_id].model_copy(update={"booking": None})

    def forgets_each_tenth_yes(events, entries):
        for event in events:
            if isinstance(event, hospital.OfferAccepted) and event.case_id.endswith("0"):
                entry = entries[event.case_id]
                entries[event.case_id] = entry.model_copy(update={"declined": (entry.booked_on,)})
                unbook(event.case_id, entries)

    def unbooks_everyone_once(events, entries):
        if getattr(events[0], "now", None) == world.opens + 30 * DAY + dt.timedelta(hours=6):
            for case_id in entries:
                unbook(case_id, entries)

    assert scores_of(world, Watched(world, forgets_each_tenth_yes))["vain"] > 10
    assert scores_of(world, Watched(world, unbooks_everyone_once))["postponed"] > 50


def test_each_option_of_the_shape_changes_the_hospital():
    shape = Shape(surgeons=4, urgent=0.4, volunteers=0.5, lengths=((20,), (200,)), load=0.4)
    world = Hospital(0, shape)
    cases = [p.case for p in world.patients if p.case.listed >= world.start]
    assert {(case.surgeon[-1], case.minutes) for case in cases} == {
        ("1", 20), ("2", 200), ("3", 20), ("4", 200),
    }  # fmt: skip
    assert sum(case.urgency == 3 for case in cases) / len(cases) == pytest.approx(0.4, abs=0.05)
    assert sum(case.short_notice for case in cases) / len(cases) == pytest.approx(0.5, abs=0.1)
    theatres = sum(block.minutes for block in world.blocks if block.date < world.end)
    assert sum(case.minutes + 15 for case in cases) / theatres == pytest.approx(0.4, abs=0.08)


def test_patients_who_answer_slower_than_offers_last_are_never_booked():
    world = Hospital(1, SMALL._replace(days=30, answered_by=(0, 0, 0, 0, 1)))
    scores = trials.score(world)
    assert (scores["used"], scores["offers"]) == (0, None)


def test_a_target_is_judged_on_the_means_of_the_planner_and_the_clerk():
    def runs(*rows):
        return [dict.fromkeys(m.key for m in MEASURES) | row for row in rows]

    clerk = runs({"used": 74, "urgent": 10}, {"used": 76, "urgent": 14})
    ours = runs({"used": 75, "urgent": 10}, {"used": 77, "urgent": 10.6})
    met = trials.verdicts({"clerk": clerk, "fifo": ours})["fifo"]
    assert (met["used"], met["urgent"], met["offers"]) == (True, False, None)


def test_the_command_shows_progress_and_reports_each_target(tmp_path, capsys):
    options = "--staff 1 --days 35 --backlog-weeks 4 --planner fifo --seeds 1 --jobs 1 --json"
    assert main(["simulate", *options.split(), "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    figures = json.loads(printed.out)
    assert "35 of 35 days" in printed.err
    assert list(figures["summary"]) == ["clerk", "fifo"]
    assert figures["met"]["fifo"]["notice"] is True
    used = figures["summary"]["clerk"]["used"]["mean"]
    assert figures["targets"]["used"]["at_least"] == used + 1
    assert "≤ 0.6 × clerk" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--hospital --size 2", "--size does not go with"),
        ("--urgent 0.2 --horizon 14", "longer than horizon_days"),
        ("--hospital --days 20", "warm-up"),
    ],
)
def test_options_that_cannot_hold_together_are_refused(options, cause, capsys):
    assert main(["simulate", *options.split()]) == 2
    assert cause in capsys.readouterr().err
