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
from contextvars import ContextVar
from typing import Any, Literal

from dragoman_models.errors import DragomanError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_TRUSTED = ("dragoman", "uvicorn")
_QUOTATION = re.compile(r"""\s*[\n'"(\[{<%]""")


def configure(style: Literal["auto", "text", "json"]) -> None:
    is_json = style == "json" or (style == "auto" and not sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines() if is_json else Text())
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger("dragoman").setLevel(logging.INFO)
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: logging.getLogger(__name__).error(
        "A thread failed.", exc_info=failure.exc_value
    )


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_event(record), default=str)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        event = _event(record)
        del event["logger"]
        frames = event.pop("traceback", [])
        head = [event.pop(name) for name in ("time", "level", "message")]
        line = " ".join(head + [f"{name}={value}" for name, value in event.items()])
        return "\n    ".join([line, *frames])


def _event(record: logging.LogRecord) -> dict[str, Any]:
    """`extra={"fields": {...}}` adds to it."""
    second = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(record.created))
    event = {
        "time": f"{second}.{int(record.msecs):03}Z",
        "level": record.levelname.lower(),
        "logger": record.name,
        "message": _message(record).strip(),
        **getattr(record, "fields", {}),
    }
    if (id := request_id.get()) is not None:
        event["request_id"] = id
    if record.exc_info and record.exc_info[1]:
        event["traceback"] = list(_frames(record.exc_info[1]))
    return event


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
