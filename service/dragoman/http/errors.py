"""Turns every failure into a status and a body, in the shape that the route's clients expect."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.types import Scope

from dragoman import keys
from dragoman.database import Unavailable
from dragoman.http.scopes import path_of
from dragoman.wording import for_http
from dragoman_models import errors

logger = logging.getLogger(__name__)

_RETRY_AFTER_SECONDS = {HTTPStatus.TOO_MANY_REQUESTS: 2, HTTPStatus.SERVICE_UNAVAILABLE: 5}
_MAX_FINDINGS = 5
EXPECTED = (errors.DragomanError, RequestValidationError, HTTPException)


class ErrorReply(BaseModel):
    error: str = Field(
        description="The cause and the remedy.",
        examples=["'xx' is not a language code. Use one like 'de' or 'fr'."],
    )


@dataclass(frozen=True)
class Dialect:
    """How one protocol reports failures."""

    field: str
    statuses: Mapping[type[Exception], int]
    missing: str
    invalid: str
    advice: str = ""


NATIVE = Dialect(
    field="error",
    statuses={
        errors.InvalidInput: 400,
        keys.KeyMissing: 401,
        keys.KeyInvalid: 401,
        keys.QuotaExceeded: 402,
        keys.Forbidden: 403,
        errors.NotFound: 404,
        errors.Conflict: 409,
        errors.TooLarge: 413,
        errors.Overloaded: 429,
        errors.DragomanError: 500,
        Unavailable: 503,
    },
    missing="{place}: {reason}.",
    invalid="{place}: {reason}.",
    advice=" See /docs.",
)
LIBRETRANSLATE = Dialect(
    field="error",
    statuses={
        **NATIVE.statuses,
        errors.TooLarge: 400,
        keys.KeyMissing: 400,
        keys.KeyInvalid: 403,
        keys.QuotaExceeded: 429,
    },
    missing="Invalid request: missing {place} parameter",
    invalid="Invalid request: {place}: {reason}",
)
DEEPL = Dialect(
    field="message",
    statuses={
        **NATIVE.statuses,
        errors.Conflict: 400,
        keys.KeyMissing: 403,
        keys.KeyInvalid: 403,
        keys.QuotaExceeded: 456,
    },
    missing="Parameter '{place}' not specified.",
    invalid="Value for '{place}' not supported. {reason}.",
)
_DIALECTS = {
    "v1": NATIVE,
    "v2": DEEPL,
    "v3": DEEPL,
    **dict.fromkeys(
        ("translate", "translate_file", "download_file", "detect", "languages", "frontend"),
        LIBRETRANSLATE,
    ),
}


def dialect_of(scope: Scope) -> Dialect | None:
    """None outside the APIs: for the web page, the health checks and the metrics."""
    return _DIALECTS.get(path_of(scope)[1:].partition("/")[0])


def error_response(
    scope: Scope, status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    # A message may quote the request, and a request may hold half of a surrogate pair.
    body = {(dialect_of(scope) or NATIVE).field: message.encode(errors="replace").decode()}
    return JSONResponse(body, status, headers)


def refusal(scope: Scope, error: Exception) -> JSONResponse:
    statuses = (dialect_of(scope) or NATIVE).statuses
    status = next(statuses[kind] for kind in type(error).__mro__ if kind in statuses)
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        logger.error("%s", error)
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    if isinstance(error, errors.Overloaded | Unavailable):
        usual = _RETRY_AFTER_SECONDS[HTTPStatus(status)]
        headers["Retry-After"] = str(getattr(error, "retry_after", usual))
    return error_response(scope, status, for_http(str(error)), headers)


def response_to(scope: Scope, error: Exception) -> JSONResponse:
    """For an error of one of the `EXPECTED` kinds."""
    if isinstance(error, RequestValidationError):
        dialect = dialect_of(scope) or NATIVE
        findings = error.errors()[: _MAX_FINDINGS if dialect is NATIVE else 1]
        message = " ".join(_explain(finding, dialect) for finding in findings) + dialect.advice
        return error_response(scope, HTTPStatus.BAD_REQUEST, message)
    if isinstance(error, HTTPException):
        return error_response(scope, error.status_code, error.detail, error.headers)
    return refusal(scope, error)


def handle_errors(app: FastAPI) -> None:
    async def answer(request: Request, error: Exception) -> JSONResponse:
        return response_to(request.scope, error)

    for kind in EXPECTED:
        app.add_exception_handler(kind, answer)


def _explain(finding: Mapping[str, Any], dialect: Dialect) -> str:
    place = ".".join(str(part)[:40] for part in finding["loc"][1:])
    if finding["type"] == "json_invalid":
        where = f" at character {place}" if place else ""
        return f"The body is not JSON: {finding['ctx']['error']}{where}."
    if not place:
        return "Send a JSON object, with the header Content-Type: application/json."
    wording = dialect.missing if finding["type"] == "missing" else dialect.invalid
    return wording.format(place=place, reason=finding["msg"].removeprefix("Value error, "))
