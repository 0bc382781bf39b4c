"""Both real SDKs, against a server of the test's own."""

import pytest

from slotwise.domain.errors import InputError
from slotwise.explanation.config import ModelConfig
from slotwise.explanation.models import ModelFailed, Turn, model_from
from tests.support.explaining import ModelServer

SOON = {"Retry-After-Ms": "1"}


@pytest.fixture
def server():
    with ModelServer(lambda prompt: f"Echo {prompt}") as server:
        yield server


@pytest.fixture(params=["anthropic", "openai"])
def ask(request, server, monkeypatch):
    def ask(**settings):
        given = {f"SLOTWISE_LLM_{name}": value for name, value in settings.items()}
        defaults = server.environment(request.param) | {"SLOTWISE_LLM_TIMEOUT_SECONDS": "60"}
        for name, value in (defaults | given).items():
            monkeypatch.setenv(name, value)
        return model_from(ModelConfig.from_environment()).reply("Be exact.", [Turn("user", "hi")])

    return ask


def test_the_prompt_the_model_and_the_key_reach_the_server(server, ask):
    assert ask() == ("Echo hi", True)
    ((path, headers, body),) = server.requests
    assert path in ("/v1/messages", "/v1/chat/completions")
    assert (body["model"], body["max_tokens"]) == ("stand-in", 1024)
    assert "Be exact." in repr(body)
    assert "test-key" in (headers["X-Api-Key"] or headers["Authorization"])


def test_a_local_server_needs_no_key(ask, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert ask(API_KEY="").text == "Echo hi"


def test_a_reply_that_was_cut_off_is_marked(server, ask):
    server.finished = False
    assert not ask().is_whole


@pytest.mark.parametrize(("status", "calls"), [(429, 3), (500, 3), (529, 3), (400, 1), (401, 1)])
def test_only_a_passing_fault_is_retried(server, ask, status, calls):
    server.respond = lambda _: (status, SOON, b'{"error": {"message": "private"}}')
    with pytest.raises(ModelFailed, match=f"^HTTP {status}$"):
        ask()
    assert len(server.requests) == calls


def test_a_retry_can_succeed(server, ask):
    answers = iter([(429, SOON, b"{}"), "Second time."])
    server.respond = lambda _: next(answers)
    assert ask().text == "Second time."


def test_the_time_limit_holds_against_a_long_retry_after(server, ask):
    server.respond = lambda _: (429, {"Retry-After": "50"}, b"{}")
    with pytest.raises(ModelFailed, match="no reply within"):
        ask(TIMEOUT_SECONDS="0.3")


def test_the_time_limit_holds_against_a_reply_that_trickles(server, ask):
    def trickle():
        while not server.closing.wait(0.02):
            yield b" "

    server.respond = lambda _: (200, {}, trickle())
    with pytest.raises(ModelFailed, match="no reply within"):
        ask(TIMEOUT_SECONDS="0.3")


@pytest.mark.parametrize("body", [b"<html>", b"{}", b'{"choices": [], "content": 7}'])
def test_a_malformed_reply_is_a_failure(server, ask, body):
    server.respond = lambda _: (200, {}, body)
    with pytest.raises(ModelFailed):
        ask()


def test_with_no_provider_there_is_no_model_even_with_a_url(server, monkeypatch):
    monkeypatch.delenv("SLOTWISE_LLM_PROVIDER", raising=False)
    monkeypatch.setenv("SLOTWISE_LLM_URL", server.environment("openai")["SLOTWISE_LLM_URL"])
    assert model_from(ModelConfig.from_environment()) is None


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"PROVIDER": "oracle"}, "SLOTWISE_LLM_PROVIDER"),
        ({"PROVIDER": "anthropic"}, "needs SLOTWISE_LLM_API_KEY"),
        ({"PROVIDER": "openai", "API_KEY": "k"}, "needs SLOTWISE_LLM_MODEL"),
        ({"PROVIDER": "openai", "URL": "localhost:8080"}, "SLOTWISE_LLM_URL"),
    ],
)
def test_bad_settings_are_named_at_the_start(monkeypatch, settings, cause):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    for name, value in settings.items():
        monkeypatch.setenv(f"SLOTWISE_LLM_{name}", value)
    with pytest.raises(InputError, match=cause):
        ModelConfig.from_environment()


def test_a_key_may_end_in_its_files_newline(ask, monkeypatch):
    assert ask(API_KEY="test-key\n").text == "Echo hi"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key\n")
    monkeypatch.setenv("OPENAI_API_KEY", "test-key\n")
    assert ask(API_KEY="").text == "Echo hi"


@pytest.mark.parametrize("ask", ["openai"], indirect=True)
def test_a_server_is_asked_for_its_model_and_may_want_the_limits_newer_name(server, ask):
    refusal = b'{"error": {"message": "Use max_completion_tokens instead."}}'
    answers = iter([(400, {}, refusal), "Second time."])
    server.respond = lambda _: next(answers)
    assert ask(MODEL="").text == "Second time."
    body = server.requests[-1][2]
    assert (body["model"], body["max_completion_tokens"]) == ("the-one-served", 1024)
    assert "max_tokens" not in body
