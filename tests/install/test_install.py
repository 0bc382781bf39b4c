"""Slotwise as a user installs it: outside the checkout, with the base dependencies only."""

import csv
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.server import ServeProcess, block, case

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd):
    environment = os.environ | {"UV_NATIVE_TLS": "1"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def build_wheel(folder):
    run(UV, "build", "--quiet", "--wheel", "--out-dir", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"slotwise"}
    return wheel


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_plan_and_serve_work_with_the_shipped_weights_and_without_torch(tmp_path, source):
    package = build_wheel(tmp_path) if source == "wheel" else f"slotwise @ git+{ROOT.as_uri()}"
    python, slotwise = tmp_path / "env/bin/python", tmp_path / "env/bin/slotwise"
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    run(
        UV,
        "pip",
        "install",
        "-p",
        python,
        "-c",
        ROOT / "requirements/base.txt",
        package,
        cwd=tmp_path,
    )
    assert "torch" not in run(UV, "pip", "list", "-p", python, cwd=tmp_path)

    (tmp_path / "cases.csv").write_text("case_id,urgency\nroutine,1\nurgent,3\n")
    (tmp_path / "blocks.csv").write_text("block_id,date,cases\nb1,2027-01-05,1\nb2,2027-01-06,1\n")
    options = ["--blocks", "blocks.csv", "--today", "2027-01-04", "--planner", "mappo"]
    plan = csv.DictReader(run(slotwise, "plan", "cases.csv", *options, cwd=tmp_path).splitlines())
    assert {row["case_id"]: row["block_id"] for row in plan} == {"urgent": "b1", "routine": "b2"}

    with ServeProcess(tmp_path / "data", command=[slotwise], cwd=tmp_path) as server:
        ward = server.new_list(planner="mappo")
        ward.given(block(1), block(2), case("routine"), case("urgent", 3))
        assert ward.case("urgent")["offer"]["block_id"] == "b1"
        assert server.http.get("/", follow_redirects=True).status_code == 200
