"""A short way to the handlers that translate text.

FastAPI's routing and dependency solving cost several times as much as an answer from the cache.
"""

from collections.abc import Iterable
from typing import Any, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dragoman.http.callers import caller_left
from dragoman.http.errors import EXPECTED, response_to
from dragoman.http.scopes import header, path_of

_JSON = "application/json"


class Express:
    """Calls each router's POST handler of a path that ends in /translate, as FastAPI would.

    Such a handler takes the request, and at most a model as its `body`. A body that is anything but
    valid JSON of that model goes the usual way, where FastAPI reads it or says what is wrong.
    """

    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        self._routes = {
            route.path: (route, get_type_hints(route.endpoint).get("body"))
            for router in routers
            for route in router.routes
            if isinstance(route, APIRoute) and route.path.endswith("/translate")
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST" or (path := path_of(scope)) not in self._routes:
            return await self._app(scope, receive, send)
        scope["route"], model = self._routes[path]
        request = Request(scope, receive)
        response: ASGIApp
        try:
            if model is None:
                response = _reply(await scope["route"].endpoint(request))
            elif body := _parsed(model, request, data := await request.body()):
                response = _reply(await scope["route"].endpoint(request, body))
            else:
                response, receive = self._app, _replaying(data, receive)
        except ClientDisconnect:
            response = response_to(scope, caller_left())
        except EXPECTED as error:
            response = response_to(scope, error)
        return await response(scope, receive, send)


def _parsed(model: type[BaseModel], request: Request, data: bytes) -> BaseModel | None:
    if (header(request.scope, b"content-type") or "").partition(";")[0] != _JSON:
        return None
    try:
        return model.model_validate_json(data)
    except ValidationError:
        return None


def _reply(result: Any) -> Response:
    return Response(to_json(result, inf_nan_mode="null"), media_type=_JSON)


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
