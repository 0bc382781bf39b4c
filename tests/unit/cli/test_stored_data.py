"""The commands that work on a stopped server's folder."""

import json
import stat
from contextlib import closing

import pytest

from slotwise.cli.main import main
from slotwise.hosting.wiring import wire
from slotwise.messages.envelope import Topic
from slotwise.runtime.embedded import Embedded
from slotwise.runtime.ports import Outgoing
from tests.support.ward import offer_a_date, statuses

SERVICES = wire(["patient", "consent", "policy", "explanation"])


@pytest.fixture(autouse=True)
def own_logs(monkeypatch):
    monkeypatch.setattr("slotwise.cli.operating.configure_logs", lambda *_: None)


def test_the_commands_move_a_list_between_stopped_servers(tmp_path, capsys):
    old, new, file = (str(tmp_path / name) for name in ("old", "new", "ward.gz"))
    with closing(Embedded(tmp_path / "old", SERVICES)) as runtime:
        offer_a_date(runtime)
        assert main(["backup", "ward", "--data", old, "--out", file]) == 2
        assert "another Slotwise process" in capsys.readouterr().err
    assert main(["backup", "other", "--data", old, "--out", file]) == 2
    assert main(["backup", "ward", "--data", old, "--out", file]) == 0
    assert stat.S_IMODE((tmp_path / "ward.gz").stat().st_mode) == 0o600
    assert main(["restore", file, "--data", new]) == 0
    assert main(["restore", file, "--data", new]) == 2
    assert "already" in capsys.readouterr().err
    with closing(Embedded(tmp_path / "new", SERVICES)) as runtime:
        assert statuses(runtime) == {"a": "offered"}


def test_a_dead_letter_can_be_mended_and_sent_again(tmp_path, capsys):
    event = {"specversion": "1.0", "id": "e", "source": "/pas", "subject": "ward"}
    event |= {"type": "case.listed", "data": {"case_id": "b", "urgency": 9}}
    with closing(Embedded(tmp_path, SERVICES)) as runtime:
        runtime.publish([Outgoing(Topic.HOSPITAL, "ward", json.dumps(event).encode())])
        offer_a_date(runtime)

    def dead_letters(*arguments):
        return main(["dead-letters", *arguments, "--data", str(tmp_path)]), capsys.readouterr()

    letter_id, list_id, _, cause = dead_letters("list")[1].out.split("\t")
    assert (list_id, cause.startswith("data: urgency")) == ("ward", True)
    status, said = dead_letters("redrive", "--all")
    assert (status, "still cannot be read" in said.err) == (2, True)
    (tmp_path / "mended").write_text(dead_letters("show", letter_id)[1].out.replace("9", "3"))
    assert dead_letters("redrive", letter_id, "--file", str(tmp_path / "mended"))[0] == 0
    assert dead_letters("list")[1].out == ""
    with closing(Embedded(tmp_path, SERVICES)) as runtime:
        runtime.drain()
        assert statuses(runtime)["b"] == "offered"
