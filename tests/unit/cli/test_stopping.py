"""SIGTERM, as a service manager sends it, leaves nothing behind."""

import os
import subprocess
import sys

from tests.support.server import ServeProcess, case


def test_a_stopped_server_leaves_all_its_data_in_the_one_file(tmp_path):
    with ServeProcess(tmp_path / "data") as server:
        server.new_list().given(case("a"))
    assert server.process.returncode == 0
    assert [path.name for path in (tmp_path / "data").glob("*sqlite*")] == ["slotwise.sqlite3"]


def test_a_stopped_demo_removes_its_folder(tmp_path):
    command = [sys.executable, "-u", "-m", "slotwise.cli.main", "demo", "--port", "0"]
    command += ["--history-weeks", "0"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as demo:
        try:
            assert any("Open the console" in line for line in demo.stdout)
            assert list(tmp_path.glob("slotwise-demo-*"))
        finally:
            demo.terminate()
            demo.communicate(timeout=60)
    assert demo.returncode == 0
    assert not list(tmp_path.glob("slotwise-demo-*"))
