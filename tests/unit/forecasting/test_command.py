import csv
import json

import pytest

from slotwise.cli.main import main
from tests.support.server import day


@pytest.fixture
def files(tmp_path):
    cases = [f"c{n},routine,{day(-1 - n // 2)},60,=Hip team" for n in range(60)]
    blocks = [f"b{n},{day(1 + 7 * n)},240,=Hip team" for n in range(4)]
    (tmp_path / "cases.csv").write_text(
        "\n".join(["case_id,urgency,listed,minutes,surgeon", *cases])
    )
    (tmp_path / "blocks.csv").write_text("\n".join(["block_id,date,minutes,surgeon", *blocks]))
    paths = [str(tmp_path / "cases.csv"), f"--blocks={tmp_path / 'blocks.csv'}"]
    return ["forecast", *paths, "--today", day(0), "--until", day(42)]


def test_it_prints_the_weeks_the_blocks_needed_and_what_it_assumed(files, tmp_path, capsys):
    out = tmp_path / "forecast.csv"
    assert main([*files, "--add-blocks", "2", "--by", "urgency", f"--out={out}"]) == 0
    printed = capsys.readouterr().out
    for text in (day(42), "Routine", "More blocks a week: 2", "=Hip team: ", "referred a week"):
        assert text in printed
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert (rows[0]["by"], rows[0]["date"], rows[0]["waiting_p50"]) == ("list", day(0), "60")
    assert {row["name"] for row in rows if row["by"] == "surgeon"} == {"'=Hip team"}


def test_the_same_files_give_the_same_figures(files, capsys):
    found = []
    for _ in range(2):
        assert main([*files, "--json", "--bands", "6", "--target-days", "routine=42"]) == 0
        found.append(json.loads(capsys.readouterr().out))
    assert found[0] == found[1]
    last = found[0]["weeks"][-1]
    assert last["over_weeks"]["6"] == last["overdue"]
    assert 35 < last["overdue"]["p50"] < 45


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--target", "late:0"], "must be like overdue:0"),
        (["--add-resource", "4"], "must name a resource"),
        (["--bands", "x"], "bands"),
        (["--list", "a"], "give either CASES"),
    ],
)
def test_a_bad_option_is_named(files, capsys, options, cause):
    assert main([*files, *options]) == 2
    assert cause in capsys.readouterr().err
