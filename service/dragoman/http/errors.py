"""Turns every failure into a status and a body, in the shape that the route's clients expect."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from dragoman.keys import Forbidden
from dragoman_models import errors

logger = logging.getLogger(__name__)

_STATUSES = {
    Forbidden: HTTPStatus.FORBIDDEN,
    errors.TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.InvalidInput: HTTPStatus.BAD_REQUEST,
    errors.NotFound: HTTPStatus.NOT_FOUND,
    errors.Conflict: HTTPStatus.CONFLICT,
    errors.Overloaded: HTTPStatus.TOO_MANY_REQUESTS,
    errors.DragomanError: HTTPStatus.INTERNAL_SERVER_ERROR,
}
_RETRY_AFTER_SECONDS = 2
_MAX_FINDINGS = 5


class ErrorReply(BaseModel):
    error: str = Field(
        description="The cause and the remedy.",
        examples=["'xx' is not a language code. Use one like 'de' or 'fr'."],
    )


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    # A message may quote the request, and a request may hold half of a surrogate pair.
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(errors.DragomanError)
    async def _ours(request: Request, error: errors.DragomanError) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        if status == HTTPStatus.INTERNAL_SERVER_ERROR:
            logger.error("%s", error)
        is_busy = status == HTTPStatus.TOO_MANY_REQUESTS
        headers = {"Retry-After": str(_RETRY_AFTER_SECONDS)} if is_busy else None
        return error_response(status, str(error), headers)

    @app.exception_handler(RequestValidationError)
    async def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        return error_response(HTTPStatus.BAD_REQUEST, _explain(error))

    @app.exception_handler(HTTPException)
    async def _protocol(request: Request, error: HTTPException) -> JSONResponse:
        return error_response(error.status_code, error.detail, error.headers)


def _explain(error: RequestValidationError) -> str:
    findings = []
    for finding in error.errors()[:_MAX_FINDINGS]:
        place = ".".join(str(part)[:40] for part in finding["loc"][1:])
        if finding["type"] == "json_invalid":
            findings.append(f"The body is not JSON: {finding['ctx']['error']} at character {place}")
        elif not place:
            findings.append("Send a JSON object, with the header Content-Type: application/json")
        else:
            findings.append(f"{place}: {finding['msg']}")
    return f"{'; '.join(findings)}. See /docs."
