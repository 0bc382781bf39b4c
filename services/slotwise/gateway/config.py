"""The gateway's settings."""

from pydantic import SecretStr, field_validator

from slotwise.runtime.config import Config


class GatewayConfig(Config):
    admin_token: SecretStr | None = None
    # Signs links and sessions, and keys the hash of patient numbers. It must never change.
    secret_key: SecretStr | None = None
    host: str = "127.0.0.1"

    @field_validator("admin_token", "secret_key")
    @classmethod
    def _is_one_word(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        # A secret read from a file often ends in a newline, which no header could carry.
        text = value.get_secret_value().strip()
        if not text or not text.isascii() or not text.isprintable() or " " in text:
            raise ValueError("must be printable ASCII without spaces")
        return SecretStr(text)
