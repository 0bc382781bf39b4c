"""The benchmarks measure what they say they do."""

import datetime as dt
import json

import pytest

from slotwise.cli.main import main
from slotwise.lab import hindsight, measures, shapes
from slotwise.lab.desk import MemoryDesk
from slotwise.lab.measures import Operation
from slotwise.lab.reserve import FixedReserve
from slotwise.lab.simulation import Simulation
from slotwise.lab.world import Behaviour
from slotwise.planning.planner import Problem, create_planner
from tests.support import lists


def small(seed=1, days=10):
    return shapes.rolling(seed, Behaviour(declines=0.3, deterioration=0.05), size=0.25, days=days)


def live_through(world, planner):
    return Simulation(world, MemoryDesk(world, planner)).run()


def objective(world, operations):
    return sum(
        share * measures.weighted_wait(world, patient, block.date)
        + share * 3 * measures.days_past_due(patient, block.date)
        for patient, block, share in operations
    )


def test_a_wait_is_weighed_by_the_patients_health_on_each_day():
    world = small()
    patient = world.patients[0]
    case = patient.case.model_copy(update={"urgency": 2, "complexity": 1, "completeness": 1})
    worse = case.model_copy(update={"urgency": 3, "complexity": 1, "completeness": 0})
    patient = patient._replace(case=case, worse=((patient.arrives + dt.timedelta(3), worse),))
    block = next(b for b in world.blocks if (b.date - patient.arrives).days == 7)
    world.patients = [patient]
    found = measures.measure(world, [Operation(patient, block)])
    assert (found.weighted_wait, found.severe_wait, found.longest_wait) == (2 * 3 + 6 * 4, 4, 7)


def test_hindsight_by_flow_and_by_linear_programme_agree():
    world = small()
    by_flow, by_programme = hindsight.by_flow(world), hindsight.by_linear_programme(world)
    assert objective(world, by_flow) == pytest.approx(objective(world, by_programme))


def test_no_planner_beats_hindsight_or_books_a_date_that_the_patient_would_decline():
    world = small(days=20)
    blocks = {block.block_id: block for block in world.blocks}
    costs = {}
    for name in ("fifo", "lookahead"):
        courses = live_through(world, create_planner(name))
        assert not any(
            world.would_decline(c, course.entry.booked.date) for c, course in courses.items()
        )
        operations = [
            Operation(p, blocks[courses[p.case.case_id].entry.booked.block_id])
            for p in world.patients
        ]
        costs[name] = objective(world, operations)
    assert objective(world, hindsight.hindsight(world)) <= costs["lookahead"] < costs["fifo"]


def test_a_planner_that_fails_is_not_measured_as_if_it_were_fifo():
    class Broken:
        name = "broken"

        def plan(self, problem):
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        live_through(small(), Broken())


def test_the_fixed_reserve_is_kept_for_urgent_cases_until_the_day_before():
    cases = [lists.case(f"r{n}") for n in range(10)] + [lists.case("u", 3, earliest=lists.day(2))]
    schedule = lists.schedule_of(cases, lists.daily_blocks(3, cases=4))
    days = lists.days_of(FixedReserve(0.5, 9).plan(Problem(schedule)).places)
    assert days.pop("u") == 2
    assert sorted(days.values()) == [1, 1, 1, 1, 2, 2, 3, 3]


def test_a_confidence_interval_is_students():
    assert measures.estimate([1, 2, 3, 4, 5]) == pytest.approx((3, 1.9632), abs=1e-4)


@pytest.fixture
def files(tmp_path):
    cases, blocks = tmp_path / "<cases>.csv", tmp_path / "blocks.csv"
    rows = [f"c{n},{n % 3 + 1},2027-01-{3 + n // 2:02},{60 + 30 * (n % 2)}" for n in range(10)]
    cases.write_text("\n".join(["case_id,urgency,listed,minutes", *rows]))
    rows = [f"b{n},2027-01-{n:02},08:00,150" for n in range(4, 16)]
    blocks.write_text("\n".join(["block_id,date,start,minutes", *rows]))
    return [str(cases), "--blocks", str(blocks)]


def test_a_hospitals_own_files_are_simulated_and_reported(files, tmp_path, capsys):
    options = ["--planner", "lookahead", "--seeds", "2", "--jobs", "1", "--json"]
    assert main(["simulate", *files, *options, "--out", str(tmp_path / "out")]) == 0
    summary = json.loads(capsys.readouterr().out)["summary"]
    assert list(summary) == ["fifo", "lookahead", "hindsight"]
    assert summary["lookahead"]["wait_to_hindsight"]["mean"] >= 1
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "&lt;cases&gt;.csv: 10 cases" in page
    assert page.count("data:image/png") == 2


def test_a_tuned_reserve_is_reported_even_if_it_was_not_named(files, tmp_path, capsys):
    options = ["--planner", "fifo", "--tune-reserve", "--seeds", "1", "--jobs", "1"]
    assert main(["simulate", *files, *options, "--out", str(tmp_path / "out")]) == 0
    said = capsys.readouterr().out
    assert "The fixed reserve keeps" in said
    assert "no confidence intervals" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--today", "2030-01-01"], "no block is after"),
        (["--size", "2"], "--size"),
        (["--horizon", "0"], "horizon_days"),
    ],
)
def test_a_simulation_that_cannot_run_says_why(files, options, cause, capsys):
    assert main(["simulate", *files, *options]) == 2
    assert cause in capsys.readouterr().err
