import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx

from tests.support.server import ServeProcess, WaitingList, block, case, event, until


def serve_once(data):
    command = [sys.executable, "-m", "slotwise.cli.main", "serve", "--port", "0", "--data", data]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_an_acknowledged_event_survives_kill_9_and_its_repeat_has_no_effect(tmp_path):
    listings = [case(f"c{number}") for number in range(300)]
    with ServeProcess(tmp_path / "data") as server:
        ward = server.new_list()
        ward.given(block(3, cases=100))
        assert server.http.post(f"{ward.path}/events", json=listings).status_code == 202
        server.process.kill()

    with ServeProcess(tmp_path / "data") as server:
        ward = WaitingList(server.http, ward.id)
        assert {result["status"] for result in ward.post(*listings)} == {"duplicate"}
        assert len(ward.cases()) == 300
        assert len(ward.dates("offer")) == 100

        second = serve_once(tmp_path / "data")
        assert second.returncode == 2
        assert "another Slotwise process" in second.stderr


def test_by_default_it_makes_a_private_token_stays_on_loopback_and_keeps_its_own_time(tmp_path):
    data = tmp_path / "data"
    with ServeProcess(data, clock=None, env={"SLOTWISE_ADMIN_TOKEN": ""}) as server:
        assert server.url.startswith("http://127.0.0.1:")
        assert httpx.get(f"{server.url}/v1/lists", timeout=60, trust_env=False).status_code == 401
        token = (data / "admin-token").read_text().strip()
        assert (data / "admin-token").stat().st_mode & 0o077 == 0
        assert token not in server.log.read_text()

        server.http.headers["Authorization"] = f"Bearer {token}"
        ward = server.new_list()
        assert "manual clock" in ward.refusal(event("clock.ticked", now="2100-01-01T00:00:00Z"))
        created = ward.get("")["now"]
        until(lambda: ward.get("")["now"] != created)


def test_data_from_a_later_release_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "slotwise.sqlite3")) as db:
        db.execute("PRAGMA user_version = 999")
    result = serve_once(tmp_path)
    assert result.returncode == 2
    assert "later release" in result.stderr
