"""The server's log: one line an event, with the request's id and without anything that it sent.

A foreign error's message may quote whatever it choked on. So errors are shown by their type and
their place in the code, unless they are our own.
"""

import json
import logging
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, Literal

from dragoman_models.errors import DragomanError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_requests = logging.getLogger("dragoman.requests")
_JSON = json.JSONEncoder(default=str, check_circular=False)
_TRUSTED = ("dragoman", "uvicorn")
_QUOTATION = re.compile(r"""\s*[\n'"(\[{<%]""")


class _Lines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "fields", {})  # From `extra={"fields": {...}}`.
        message = _message(record).strip()
        event = _event(record.created, record.levelname.lower(), record.name, message, fields)
        if record.exc_info and record.exc_info[1]:
            event["traceback"] = list(_frames(record.exc_info[1]))
        return self.line(event)

    def line(self, event: dict[str, Any]) -> str:
        raise NotImplementedError


class JsonLines(_Lines):
    def line(self, event: dict[str, Any]) -> str:
        return _JSON.encode(event)


class Text(_Lines):
    def line(self, event: dict[str, Any]) -> str:
        del event["logger"]
        frames = event.pop("traceback", [])
        head = [event.pop(name) for name in ("time", "level", "message")]
        line = " ".join(head + [f"{name}={value}" for name, value in event.items()])
        return "\n    ".join([line, *frames])


_configured: _Lines | None = None


def configure(style: Literal["auto", "text", "json"]) -> None:
    global _configured
    is_json = style == "json" or (style == "auto" and not sys.stderr.isatty())
    _configured = JsonLines() if is_json else Text()
    handler = logging.StreamHandler()
    handler.setFormatter(_configured)
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("dragoman").setLevel(logging.INFO)
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logging.getLogger(__name__).error(
        "A thread failed.", exc_info=failure.exc_value
    )


def log_request(method: str, fields: dict[str, Any]) -> None:
    """Where the log is ours, skips `logging`, whose records cost as much as a cached answer."""
    if _configured is None:
        _requests.info("%s", method, extra={"fields": fields})
        return
    line = _configured.line(_event(time.time(), "info", _requests.name, method, fields))
    with suppress(OSError):  # A full disk or a closed pipe is no reason to fail.
        sys.stderr.write(f"{line}\n")


def _event(
    created: float, level: str, logger: str, message: str, fields: dict[str, Any]
) -> dict[str, Any]:
    second, millisecond = divmod(int(1000 * created), 1000)
    stamp = f"{_second(second)}.{millisecond:03}Z"
    event = {"time": stamp, "level": level, "logger": logger, "message": message, **fields}
    if (id := request_id.get()) is not None:
        event["request_id"] = id
    return event


@lru_cache(maxsize=1)
def _second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def _message(record: logging.LogRecord) -> str:
    template = str(_discreet(record.msg))
    if not record.name.startswith(_TRUSTED):
        return _QUOTATION.split(template, maxsplit=1)[0]
    if isinstance(record.args, tuple) and record.args:
        return template % tuple(map(_discreet, record.args))
    return template % record.args if record.args else template


def _discreet(value: object) -> object:
    if isinstance(value, DragomanError):
        return getattr(value, "for_log", str(value))
    if isinstance(value, OSError) and value.strerror:
        return f"{type(value).__name__}: {value.strerror}"
    return type(value).__name__ if isinstance(value, BaseException) else value


def _frames(error: BaseException) -> Iterator[str]:
    """The error and where it was raised, then the same for each of its causes."""
    pending, seen = [error], set()
    while pending:
        if id(error := pending.pop(0)) in seen:
            continue
        seen.add(id(error))
        # One of ours that got this far is a fault in the code, and may have been meant as a reply.
        yield type(error).__name__ if isinstance(error, DragomanError) else str(_discreet(error))
        for frame, line in traceback.walk_tb(error.__traceback__):
            yield f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
        pending += filter(None, [error.__cause__ or error.__context__])
        pending += error.exceptions if isinstance(error, BaseExceptionGroup) else ()
