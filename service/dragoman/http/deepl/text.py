"""Text, languages and usage."""

from typing import Any, Literal

from fastapi import APIRouter, Request

from dragoman.http.callers import key_of, keyring_of, translate_for, translator_of
from dragoman.http.deepl.options import Texts
from dragoman.http.parameters import Parameters
from dragoman.keys import MAX_LIMIT, Meter
from dragoman_models.languages import language_name

router = APIRouter()

# The official clients refuse these two as targets unless they name a region.
_REGIONS = {"en": ("en-GB", "en-US"), "pt": ("pt-BR", "pt-PT")}


class LanguageKind(Parameters):
    type: Literal["source", "target"] = "source"


class LanguageUse(Parameters):
    resource: Literal["translate_text", "translate_document", "glossary"]


@router.post("/v2/translate", openapi_extra=Texts.documented(text=["Hello"], target_lang="DE"))
async def translate_text(request: Request) -> dict[str, Any]:
    """Work that a client gives up on is not counted, and what was done of it is in the cache."""
    given = await Texts.of(request)
    texts = given.texts()
    translations = await translate_for(request, texts, given.options(), given.glossary_id)
    model = given.model_type and {"model_type_used": given.model_type.removeprefix("prefer_")}
    return {
        "translations": [
            {
                "detected_source_language": one.source.partition("-")[0].upper(),
                "text": one.text,
                "billed_characters": len(text),
                **(model or {}),
            }
            for text, one in zip(texts, translations, strict=True)
        ]
    }


@router.get("/v2/languages")
@router.post("/v2/languages", include_in_schema=False)
async def list_languages(request: Request) -> list[dict[str, Any]]:
    """The sources, or with `type=target` the targets."""
    directions = translator_of(request).backend.table.paths
    if (await LanguageKind.of(request)).type == "source":
        return [_language(code) for code in sorted({one.source for one in directions})]
    return [
        _language(variant) | {"supports_formality": False}
        for code in sorted({one.target for one in directions})
        for variant in _REGIONS.get(code, [code])
    ]


@router.get("/v3/languages")
async def language_support(request: Request) -> list[dict[str, Any]]:
    """For the `resource` translate_text, translate_document or glossary."""
    regions = {} if (await LanguageUse.of(request)).resource == "glossary" else _REGIONS
    directions = translator_of(request).backend.table.paths
    sources = {one.source for one in directions}
    targets = {code for one in directions for code in regions.get(one.target, [one.target])}
    return [
        {
            "lang": code,
            "name": language_name(code),
            "usable_as_source": code in sources,
            "usable_as_target": code in targets,
            "features": {},
        }
        for code in sorted(sources | targets)
    ]


@router.get("/v2/glossary-language-pairs")
async def glossary_language_pairs(request: Request) -> dict[str, Any]:
    directions = sorted(translator_of(request).backend.table.paths)
    return {"supported_languages": [{"source_lang": a, "target_lang": b} for a, b in directions]}


@router.get("/v2/usage")
@router.post("/v2/usage", include_in_schema=False)
async def usage(request: Request) -> dict[str, int]:
    """The key's characters in this calendar month. A server without keys counts none."""
    key = key_of(request)
    return {
        "character_count": keyring_of(request).used(Meter.characters(key.id)) if key else 0,
        "character_limit": (key.characters_per_month if key else None) or MAX_LIMIT,
    }


def _language(code: str) -> dict[str, Any]:
    return {"language": code.upper(), "name": language_name(code)}
