"""Which language model words the explanations, if any."""

import os
from typing import Literal, Self

from pydantic import Field, HttpUrl, model_validator

from slotwise.runtime.config import Config, Password

_KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
_DEFAULT_MODELS = {"anthropic": "claude-haiku-4-5", "openai": "default"}


class ModelConfig(Config):
    llm_provider: Literal["none", "anthropic", "openai"] = "none"
    llm_url: HttpUrl | None = None
    llm_model: str | None = None
    llm_api_key: Password | None = None
    # For one call with all its retries.
    llm_timeout_seconds: float = Field(20, gt=0, le=600)
    llm_max_tokens: int = Field(1024, ge=16, le=32_000)
    llm_temperature: float | None = Field(None, ge=0, le=2)
    llm_calls_per_minute: int = Field(120, ge=1)
    # Both are the gateway's. With the first, whatever is typed as a question goes to the model.
    llm_questions: bool = False
    llm_narratives: bool = False

    @model_validator(mode="after")
    def _can_reach_a_model(self) -> Self:
        if self.llm_provider == "none" or self.llm_url:
            return self
        if not self.api_key:
            raise ValueError(
                f"the provider {self.llm_provider} needs SLOTWISE_LLM_API_KEY,"
                " or SLOTWISE_LLM_URL for a server of your own"
            )
        if self.llm_provider == "openai" and not self.llm_model:
            raise ValueError("the provider openai needs SLOTWISE_LLM_MODEL")
        return self

    @property
    def api_key(self) -> str | None:
        if self.llm_api_key:
            return self.llm_api_key.get_secret_value()
        return os.environ.get(_KEY_VARIABLES.get(self.llm_provider, ""), "").strip() or None

    @property
    def model_name(self) -> str:
        return self.llm_model or _DEFAULT_MODELS[self.llm_provider]
