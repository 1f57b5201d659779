"""LibreTranslate's `POST /translate`."""

from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, ValidationError

from dragoman.http.callers import translator_of, while_connected
from dragoman.options import Options
from dragoman_models.errors import InvalidInput
from dragoman_models.records import describe

router = APIRouter(tags=["LibreTranslate"])

_ALIASES = {"zt": "zh-Hant", "pb": "pt-BR"}


class Parameters(BaseModel):
    q: str | list[str]
    source: str
    target: str
    format: str | None = None
    alternatives: int = 0


_BODY = {
    "schema": Parameters.model_json_schema(),
    "example": {"q": "Good morning", "source": "auto", "target": "de"},
}


@router.post("/translate", openapi_extra={"requestBody": {"content": {"application/json": _BODY}}})
async def translate(request: Request) -> dict[str, Any]:
    """Takes JSON, a form or a query, and answers as LibreTranslate does."""
    given = await _parameters(request)
    options = Options.given(
        source=_ALIASES.get(given.source.lower(), given.source),
        target=_ALIASES.get(given.target.lower(), given.target),
        format=given.format or "text",
        alternatives=max(0, given.alternatives),
    )
    texts = [given.q] if isinstance(given.q, str) else given.q
    work = translator_of(request).translate_texts(texts, options)
    translations = await while_connected(request, work)

    columns: dict[str, list[Any]] = {"translatedText": [one.text for one in translations]}
    if given.source.lower() == "auto":
        columns["detectedLanguage"] = [
            {"confidence": round(100 * (one.confidence or 0), 0), "language": one.source}
            for one in translations
        ]
    if options.alternatives:
        columns["alternatives"] = [
            [other.text for other in one.alternatives] for one in translations
        ]
    if isinstance(given.q, str):
        return {name: column[0] for name, column in columns.items()}
    return columns


async def _parameters(request: Request) -> Parameters:
    try:
        if "json" in request.headers.get("content-type", ""):
            return Parameters.model_validate_json(await request.body())
        await request.body()  # So that the connection can be watched for a hang-up afterwards.
        # Of a repeated parameter the first counts, and the query comes before the form.
        form = await request.form(max_part_size=2**40)
        pairs = [*request.query_params.multi_items(), *form.multi_items()]
        return Parameters.model_validate(dict(reversed(pairs)))
    except ValidationError as error:
        first = error.errors()[0]
        missing = first["type"] == "missing"
        reason = f"missing {first['loc'][0]} parameter" if missing else describe(error)
        raise InvalidInput(f"Invalid request: {reason}") from error
