"""Decides who may call the APIs, before a request's body is read."""

from typing import Any

from fastapi import APIRouter, FastAPI, Request
from pydantic import BaseModel, Field
from starlette.types import ASGIApp, Receive, Scope, Send

from dragoman.http.callers import key_of, keyring_of
from dragoman.http.errors import LIBRETRANSLATE, Dialect, dialect_of, refusal
from dragoman.http.scopes import header, path_of
from dragoman.keys import KeyReport, Meter
from dragoman.keys.exposure import check_page
from dragoman_models.errors import DragomanError

router = APIRouter(tags=["Access"])

_ACCESS = "/v1/access"
_SCHEMES = ("bearer", "deepl-auth-key")


class Guard:
    def __init__(self, app: ASGIApp, origins: list[str]) -> None:
        self._app, self._origins = app, origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (dialect := dialect_of(scope)):
            try:
                await self._check(Request(scope), dialect)
            except DragomanError as error:
                return await refusal(scope, error)(scope, receive, send)
        return await self._app(scope, receive, send)

    async def _check(self, request: Request, dialect: Dialect) -> None:
        keyring, scope = keyring_of(request), request.scope
        await keyring.known()
        if not keyring.is_required:  # No browser sends a key by itself, so keys need no such check.
            check_page(header(scope, b"origin"), header(scope, b"host") or "", self._origins)
        elif path_of(scope) == _ACCESS:
            secret = header_key(request)
            request.state.key = keyring.identify(secret) if secret else None
        elif dialect is not LIBRETRANSLATE:  # Whose key is in the body, for its handlers to check.
            request.state.key = keyring.admit(header_key(request))


def header_key(request: Request) -> str | None:
    scheme, _, secret = (header(request.scope, b"authorization") or "").partition(" ")
    return secret if scheme.lower() in _SCHEMES else None


def document_keys(app: FastAPI) -> None:
    """Gives /docs its Authorize button, which FastAPI would only do for a dependency."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}, {}]}

    app.openapi = openapi  # type: ignore[method-assign]


class Access(BaseModel):
    key_required: bool
    management: bool = Field(description="There is an admin key.")
    key: KeyReport | None = Field(description="The one that was sent.")


@router.get(_ACCESS)
async def access(request: Request) -> Access:
    """Whether a key is needed, and what yours allows and has used. Answers without one too."""
    keyring, report = keyring_of(request), None
    if key := key_of(request):
        report = KeyReport(**dict(key), characters=keyring.used(Meter.characters(key.id)))
    return Access(key_required=keyring.is_required, management=keyring.has_admin, key=report)
