"""Plain ASGI wrappers, which cost microseconds where Starlette's base class costs a task."""

import time
from collections.abc import Callable
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.metrics import Metrics


class Measured:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting_status)
        finally:
            # The route's template, never the path as it was sent, which anyone can vary.
            path = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(path, int(status)).inc()
            self._metrics.request_seconds.labels(path).observe(time.perf_counter() - started)


class LimitedBody:
    """Refuses a body by its declared length before reading it, or else as soon as it is over."""

    def __init__(self, app: ASGIApp, limit: Callable[[str], int]) -> None:
        """`limit` gives the most bytes for a path."""
        self._app, self._limit = app, limit

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit, received = self._limit(scope["path"]), 0
        declared = int(Headers(scope=scope).get("content-length", 0))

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
