"""The process's log, on standard error: a JSON object a line, or text for a terminal."""

import datetime as dt
import logging
import sys
import traceback
from typing import Annotated, Any, Literal

import orjson
from pydantic import BeforeValidator

from slotwise.runtime.config import Config

_Level = Literal["debug", "info", "warning", "error"]
# These log every retry, and below this level some quote URLs, messages or credentials.
_LIBRARIES = {
    logging.CRITICAL: ("aiokafka", "kafka"),
    logging.ERROR: ("faust", "mode"),
    logging.WARNING: ("anthropic", "httpcore", "httpx", "openai", "uvicorn"),
}


class LogConfig(Config):
    log_level: Annotated[_Level, BeforeValidator(str.lower)] | None = None
    log_format: Literal["json", "text"] | None = None


def _details(record: logging.LogRecord) -> dict[str, Any]:
    details: dict[str, Any] = dict(getattr(record, "fields", {}))
    if record.exc_info and record.exc_info[0]:
        # The exception's own text is left out: it may quote health data.
        details["error"] = record.exc_info[0].__name__
        details["stack"] = "".join(traceback.format_tb(record.exc_info[2]))
    return details


class _Json(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": dt.datetime.fromtimestamp(record.created, dt.UTC),
            "level": record.levelname.lower(),
            "service": self._service,
            "logger": record.name,
            "message": record.getMessage(),
            **_details(record),
        }
        return orjson.dumps(line, default=str, option=orjson.OPT_UTC_Z).decode()


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        details = _details(record)
        stack = details.pop("stack", "")
        fields = "".join(f" {name}={value!r}" for name, value in details.items())
        line = f"{self.formatTime(record)} {record.levelname} {record.getMessage()}{fields}"
        return f"{line}\n{stack}".rstrip()


def configure_logs(service: str, level: _Level = "info") -> None:
    """`level` is the default for SLOTWISE_LOG_LEVEL."""
    config = LogConfig.from_environment()
    as_text = config.log_format == "text" or (config.log_format is None and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Text() if as_text else _Json(service))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("slotwise").setLevel((config.log_level or level).upper())
    for threshold, names in _LIBRARIES.items():
        for name in names:
            logging.getLogger(name).setLevel(threshold)
