"""Settings from `SLOTWISE_*` variables. Each service declares its own."""

from typing import Annotated, Self

from pydantic import AfterValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from slotwise.domain.errors import InputError, causes

_CAUSES = {"Field required": "must be set"}

# A secret that came from a file often ends in that file's newline.
Password = Annotated[
    SecretStr, AfterValidator(lambda given: SecretStr(given.get_secret_value().rstrip("\r\n")))
]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLOTWISE_", env_ignore_empty=True, frozen=True)

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            faults = (
                f"SLOTWISE_{field.upper()}: {_CAUSES.get(cause, cause)}" if field else cause
                for field, cause in causes(error)
            )
            raise InputError("; ".join(faults)) from None
