import json

from slotwise.cli.main import main


def write_list(folder):
    cases = [f"c{n},{1 + n % 3},2027-01-0{4 + n // 4}" for n in range(12)]
    blocks = [f"b{day},2027-01-{day:02},2" for day in range(5, 10)]
    (folder / "cases.csv").write_text("\n".join(["case_id,urgency,listed", *cases]))
    (folder / "blocks.csv").write_text("\n".join(["block_id,date,cases", *blocks]))


def test_replay_accounts_for_every_case_and_counts_the_wait_of_those_left_out(tmp_path, capsys):
    write_list(tmp_path)
    options = ["--planner", "fifo", "--decline", "0", "--worsen", "0", "--json"]
    assert main(["replay", str(tmp_path), *options]) == 0
    outcome = json.loads(capsys.readouterr().out)["fifo"]
    assert (outcome["operated"], outcome["still_waiting"], outcome["theatre_used"]) == (10, 2, 1)
    # c2, c5, c8 and c11 wait 2, 2, 3 and, to the day after the end, 4 days.
    assert outcome["wait_severe_days"] == 2.75


def test_replay_gives_the_same_table_for_the_same_seed(tmp_path, capsys):
    write_list(tmp_path)
    tables = []
    for _ in range(2):
        assert main(["replay", str(tmp_path / "cases.csv"), "--decline", "0.5"]) == 0
        tables.append(capsys.readouterr().out)
    assert tables[0] == tables[1]
    assert "simulated" in tables[0]


def test_replay_keeps_to_the_resources_that_a_procedure_needs(tmp_path, capsys):
    write_list(tmp_path)
    (tmp_path / "cases.csv").write_text("case_id,urgency,procedure\na,1,hip\nb,1,hip\nc,1,hip")
    (tmp_path / "procedures.csv").write_text("procedure,needs\nhip,ward:1d")
    (tmp_path / "resources.csv").write_text(
        "resource,capacity,from,to\nward,1,2027-01-05,2027-01-06"
    )
    files = [f"--{name}={tmp_path / name}.csv" for name in ("procedures", "resources")]
    options = ["--planner", "fifo", "--decline", "0", "--json"]
    assert main(["replay", str(tmp_path), *files, *options]) == 0
    assert json.loads(capsys.readouterr().out)["fifo"]["operated"] == 2


def test_the_demo_tells_what_becomes_of_a_cancelled_blocks_patients(capsys):
    options = ["--days", "1", "--seconds-per-day", "0", "--port", "0", "--history-weeks", "1"]
    assert main(["demo", *options]) == 0
    assert "lost a cancelled block: " in capsys.readouterr().out
