"""`slotwise token` against a running server."""

import pytest

from deploy.local.processes import free_port
from slotwise.cli.main import main
from tests.support.server import ServeProcess, Server


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    data = tmp_path_factory.mktemp("token") / "data"
    with ServeProcess(data, env={"SLOTWISE_ADMIN_TOKEN": ""}) as server:
        yield server.url, str(data)


def test_a_token_works_from_its_creation_until_it_is_revoked(served, capsys):
    url, data = served

    def token(*arguments):
        return main(["token", *arguments, "--url", url, "--data", data]), capsys.readouterr()

    status, said = token("create", "pas", "--role", "integration", "--list", "ortho")
    assert status == 0
    with Server(url, said.out.strip()).http as http:
        assert http.get("/v1/me").json()["grants"] == [{"role": "integration", "lists": ["ortho"]}]
        token_id, name, *_ = token("list")[1].out.splitlines()[1].split()
        assert name == "pas"
        assert token("revoke", token_id)[0] == 0
        assert http.get("/v1/me").status_code == 401

    status, said = token("revoke", token_id)
    assert status == 2
    assert "revoked already" in said.err


@pytest.mark.parametrize(
    ("admin_token", "cause"),
    [("", "SLOTWISE_ADMIN_TOKEN"), ("mistaken", "the token is wrong"), ("a\nb", "printable")],
)
def test_a_bad_admin_token_is_named_as_the_cause(served, monkeypatch, capsys, admin_token, cause):
    monkeypatch.setenv("SLOTWISE_ADMIN_TOKEN", admin_token)
    assert main(["token", "list", "--url", served[0]]) == 2
    assert cause in capsys.readouterr().err


def test_without_a_token_the_data_folder_is_suggested(served, monkeypatch, capsys):
    monkeypatch.delenv("SLOTWISE_ADMIN_TOKEN", raising=False)
    assert main(["token", "list", "--url", served[0]]) == 2
    assert "--data" in capsys.readouterr().err


def test_a_gateway_that_is_down_exits_with_2(served, capsys):
    url = f"http://127.0.0.1:{free_port()}"
    assert main(["token", "list", "--url", url, "--data", served[1]]) == 2
    assert f"{url} cannot be reached" in capsys.readouterr().err
