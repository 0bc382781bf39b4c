"""Language models behind one interface: Anthropic's, and any that speaks OpenAI's protocol."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Protocol

from slotwise.explanation.config import ModelConfig

# Each SDK retries what its provider says may be retried, and waits as `Retry-After` asks.
_RETRIES = 2
# A local server needs no key, but without one the SDKs would look for credentials elsewhere.
_NO_KEY = "none"

Schema = dict[str, Any]


class Turn(NamedTuple):
    role: Literal["user", "assistant"]
    text: str


class Reply(NamedTuple):
    text: str
    # False if the model was cut off, or refused.
    is_whole: bool = True


class ModelFailed(Exception):
    """No reply came. The text names the cause, and never quotes the server."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def reply(self, system: str, turns: Sequence[Turn], schema: Schema | None = None) -> Reply:
        """Blocks for a bounded time. Raises `ModelFailed`. With a `schema`, asks for such JSON."""


class RemoteModel:
    def __init__(self, config: ModelConfig) -> None:
        self.name = config.model_name
        self._config = config
        self._options: dict[str, Any] = {
            "base_url": str(config.llm_url) if config.llm_url else None,
            "api_key": config.api_key or _NO_KEY,
            "timeout": config.llm_timeout_seconds,
            "max_retries": _RETRIES,
        }
        # Some models refuse any temperature, so none is sent unless it is set.
        temperature = config.llm_temperature
        self._sampling: dict[str, Any] = {} if temperature is None else {"temperature": temperature}
        self._served = config.llm_model
        # OpenAI has deprecated the name `max_tokens`, which is the one that most servers know.
        self._limit_name = "max_tokens" if config.llm_url else "max_completion_tokens"
        self._call = self._anthropic if config.llm_provider == "anthropic" else self._openai

    def reply(self, system: str, turns: Sequence[Turn], schema: Schema | None = None) -> Reply:
        messages = [{"role": turn.role, "content": turn.text} for turn in turns]
        try:
            return asyncio.run(self._call(system, messages, schema))
        except TimeoutError:
            raise ModelFailed(f"no reply within {self._config.llm_timeout_seconds:g} s") from None
        except Exception as error:
            # Not only the SDK's errors: it passes on a malformed reply without validating it.
            status = getattr(error, "status_code", None)
            raise ModelFailed(f"HTTP {status}" if status else type(error).__name__) from None

    def _deadline(self) -> asyncio.Timeout:
        """The SDKs' own limit is for each read, so a trickle or a long `Retry-After` escapes it."""
        return asyncio.timeout(self._config.llm_timeout_seconds)

    async def _anthropic(self, system: str, messages: Any, schema: Schema | None) -> Reply:
        from anthropic import AsyncAnthropic

        form: dict[str, Any] = {"extra_body": self._sampling}
        if schema:
            form["tools"] = [{"name": "answer", "input_schema": schema}]
            form["tool_choice"] = {"type": "tool", "name": "answer"}

        async with AsyncAnthropic(**self._options) as client:
            create = client.messages.create
            async with self._deadline():
                reply = await create(
                    model=self.name,
                    system=system,
                    messages=messages,
                    max_tokens=self._config.llm_max_tokens,
                    **form,
                )
        if used := next((block for block in reply.content if block.type == "tool_use"), None):
            return Reply(json.dumps(used.input))
        text = "".join(block.text for block in reply.content if block.type == "text")
        return Reply(text, reply.stop_reason in ("end_turn", "stop_sequence", None))

    async def _openai(self, system: str, messages: Any, schema: Schema | None) -> Reply:
        from openai import AsyncOpenAI, BadRequestError

        async def complete(limit_name: str) -> Any:
            form: dict[str, Any] = self._sampling | {limit_name: self._config.llm_max_tokens}
            if schema:
                named = {"name": "answer", "schema": schema, "strict": True}
                form["response_format"] = {"type": "json_schema", "json_schema": named}
            reply = await create(
                model=model, messages=[{"role": "system", "content": system}, *messages], **form
            )
            self._limit_name = limit_name
            return reply

        async with AsyncOpenAI(**self._options) as client:
            create, models = client.chat.completions.create, client.models
            async with self._deadline():
                self._served = self._served or await _only_model(models)
                model = self._served or self.name
                try:
                    reply = await complete(self._limit_name)
                except BadRequestError as error:
                    if "max_completion_tokens" not in error.message:
                        raise
                    reply = await complete("max_completion_tokens")
        choice = reply.choices[0]
        text = choice.message.content
        return Reply(text if isinstance(text, str) else "", choice.finish_reason in ("stop", None))


async def _only_model(models: Any) -> str | None:
    """Most servers refuse any name but that of a model which they serve."""
    from openai import APIStatusError

    try:
        served = (await models.list()).data or []
    except APIStatusError:
        return None
    return str(served[0].id) if len(served) == 1 else None


def model_from(config: ModelConfig) -> Model | None:
    return None if config.llm_provider == "none" else RemoteModel(config)
