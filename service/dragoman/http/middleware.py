"""Plain ASGI wrappers, which cost microseconds where Starlette's base class costs a task."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Callable
from functools import cache
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.http.errors import error_response
from dragoman.http.scopes import header
from dragoman.logs import log_request, request_id
from dragoman.metrics import Metrics

logger = logging.getLogger("dragoman.requests")

_ID_HEADER = b"x-request-id"
# A UUID or a trace id, as proxies make them. Nothing else that a caller sends reaches the log.
_PROXY_ID = re.compile(rb"[0-9A-Fa-f-]{8,64}")
_POLLED = {"/healthz", "/readyz", "/metrics"}


class Measured:
    """Gives each request an id, an answer whatever happens, a line in the log and its metrics."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._count = cache(metrics.requests.labels)
        self._seconds = cache(metrics.request_seconds.labels)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, id = time.perf_counter(), None, _id_of(scope)
        request_id.set(id)  # Every request runs in a context of its own.

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = int(message["status"])
                message["headers"] = [*message.get("headers", ()), (_ID_HEADER, id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, answer)
        except asyncio.CancelledError:  # The time for draining has run out.
            if status:
                raise
            reason = "The server stopped before it could answer. Send the request again."
            await error_response(scope, 503, reason, {"Retry-After": "1"})(scope, receive, answer)
        except Exception:
            if status:
                raise
            logger.exception("A request failed.")
            reason = f"An internal error occurred. The server's log has it as request {id}."
            await error_response(scope, 500, reason)(scope, receive, answer)
        finally:
            self._record(scope, status or 500, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's template, never the path as it was sent, which anyone can vary.
        path = getattr(scope.get("route"), "path", "other")
        self._count(path, status).inc()
        # Refusals are quick, and would make an overloaded server look its fastest.
        if status < HTTPStatus.BAD_REQUEST:
            self._seconds(path).observe(seconds)
        if path not in _POLLED:
            milliseconds = round(10_000 * seconds) / 10
            log_request(scope["method"], {"path": path, "status": status, "ms": milliseconds})


def _id_of(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == _ID_HEADER and _PROXY_ID.fullmatch(value):
            return str(value.decode())
    return random.randbytes(8).hex()


class LimitedBody:
    """Refuses a body by its declared length before reading it, or else as soon as it is over."""

    def __init__(self, app: ASGIApp, limit: Callable[[str], int]) -> None:
        """`limit` gives the most bytes for a path."""
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit, received = self._limit(scope["path"]), 0
        declared = int(header(scope, b"content-length") or 0)

        async def counting() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
                f"The request's body is over the limit of {limit:,} bytes. Send it in parts.",
            )

        return await self._app(scope, counting, send)
