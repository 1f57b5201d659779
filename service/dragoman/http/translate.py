"""Dragoman's own API for text."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Request
from pydantic import BaseModel, Field, field_validator

from dragoman.http.callers import translate_for, translator_of
from dragoman.options import Options
from dragoman.results import Translation
from dragoman_models.languages import language_name

router = APIRouter(prefix="/v1", tags=["Text"])

_EXAMPLES: dict[str, Any] = {
    "One text": {"value": {"text": "The library is open every day.", "target": "de"}},
    "Tags choose the targets": {"value": {"text": ["<2de> Good morning", "<2fr> Good morning"]}},
    "Reranked, with alternatives": {
        "value": {
            "text": "Die Bibliothek hat täglich geöffnet.",
            "source": "de",
            "target": "en",
            "quality": "best",
            "alternatives": 3,
        }
    },
    "HTML with a glossary": {
        "value": {
            "text": "<p>Open the <b>dashboard</b> in Night Owl.</p>",
            "target": "de",
            "format": "html",
            "glossary": {"dashboard": "Übersicht"},
            "do_not_translate": ["Night Owl"],
        }
    },
}


class TranslateRequest(Options):
    text: list[str] = Field(description="One text, or a list of them.")
    glossary_id: str | None = Field(
        default=None, description="A stored glossary. The request's own terms come before its."
    )

    @field_validator("text", mode="before", json_schema_input_type=str | list[str])
    @classmethod
    def _as_list(cls, text: object) -> object:
        if not isinstance(text, str | list):
            raise ValueError("Give a string, or a list of strings")
        return text if isinstance(text, list) else [text]


class TranslateReply(BaseModel):
    translations: list[Translation]


class Language(BaseModel):
    code: str = Field(examples=["en"])
    name: str = Field(examples=["English"])
    targets: list[str] = Field(examples=[["de", "fr"]])


class LanguagesReply(BaseModel):
    languages: list[Language]


@router.post("/translate")
async def translate(
    request: Request, body: Annotated[TranslateRequest, Body(openapi_examples=_EXAMPLES)]
) -> TranslateReply:
    """Translates each text, in order. By default a request may hold 1,000,000 characters."""
    translations = await translate_for(request, body.text, body, body.glossary_id)
    return TranslateReply(translations=translations)


@router.get("/languages")
async def languages(request: Request) -> LanguagesReply:
    """Every language that is served, with those that it can be translated into."""
    table = translator_of(request).backend.table
    directions = sorted(table.paths)
    return LanguagesReply(
        languages=[
            Language(
                code=code,
                name=language_name(code),
                targets=[target for source, target in directions if source == code],
            )
            for code in sorted(table.languages)
        ]
    )
