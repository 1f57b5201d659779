"""LibreTranslate's API."""

import math
from collections.abc import Collection
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response, UploadFile

from dragoman.documents import EXTENSIONS
from dragoman.http.access import header_key
from dragoman.http.callers import (
    keyring_of,
    owner_of,
    start_job,
    stores_of,
    translate_for,
    translator_of,
    while_connected,
)
from dragoman.http.documents import BINARY, attachment
from dragoman.http.parameters import Parameters
from dragoman.jobs.inputs import Input
from dragoman.keys import Forbidden, KeyInvalid, KeyMissing
from dragoman.options import MAX_ALTERNATIVES, Options, plain_options
from dragoman.routing import detector_ready
from dragoman_models.detection import SAMPLE_CHARACTERS, language_probabilities
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import language_code, language_name

router = APIRouter(tags=["LibreTranslate"])

_ALIASES = {"zt": "zh-Hant", "pb": "pt-BR"}
_SPELLINGS = {"zh": "zh-Hans"}
# A few words fit many languages, so one that is not served is named only on clear evidence.
_SERVED_PRIOR = 100
_TYPING_PAUSE_MS = 500


class Keyed(Parameters):
    api_key: str | None = None

    def admit(self, request: Request) -> None:
        try:
            request.state.key = keyring_of(request).admit(self.api_key or header_key(request))
        except KeyMissing:
            raise KeyMissing("Please contact the server operator to get an API key") from None
        except KeyInvalid:
            raise KeyInvalid("Invalid API key") from None


class Detection(Keyed):
    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class Text(Detection):
    source: str
    target: str
    format: Literal["text", "html"] = "text"
    alternatives: int = 0


class File(Keyed):
    file: UploadFile
    source: str
    target: str


@router.post("/translate", openapi_extra=Text.documented(q="Hello", source="en", target="de"))
async def translate(request: Request) -> dict[str, Any]:
    """Takes JSON, a form or a query."""
    given = await Text.of(request)
    given.admit(request)
    options = plain_options(
        source=_source(request, given.source),
        target=_served(request, given.target),
        format=given.format,
        alternatives=min(max(0, given.alternatives), MAX_ALTERNATIVES),
    )
    translations = await translate_for(request, given.texts, options)

    columns: dict[str, list[Any]] = {"translatedText": [one.text for one in translations]}
    if options.source is None:
        columns["detectedLanguage"] = [
            _detected(one.source, one.confidence or 0) for one in translations
        ]
    if options.alternatives:
        columns["alternatives"] = [
            [other.text for other in one.alternatives] for one in translations
        ]
    if isinstance(given.q, str):
        return {name: column[0] for name, column in columns.items()}
    return columns


@router.post("/detect", openapi_extra=Detection.documented(q="Guten Morgen"))
async def detect(request: Request) -> list[dict[str, Any]]:
    """The likeliest language."""
    given = await Detection.of(request)
    given.admit(request)
    sample = " ".join(given.texts).strip()[:SAMPLE_CHARACTERS]
    if not any(map(str.isalpha, sample)):
        return [_detected("en", 0)]
    served = _codes(request)
    await detector_ready()
    weights = {
        code: probability * (_SERVED_PRIOR if code in served else 1)
        for code, probability in language_probabilities(sample).items()
    }
    code = max(weights, key=weights.__getitem__)
    return [_detected(code, weights[code] / sum(weights.values()))]


@router.get("/languages")
async def languages(request: Request) -> list[dict[str, Any]]:
    """Each language's targets include the language itself."""
    paths, codes = translator_of(request).backend.table.paths, sorted(_codes(request))
    return [
        _language(code)
        | {"targets": [_spelled(to) for to in codes if to == code or (code, to) in paths]}
        for code in codes
    ]


@router.post("/translate_file")
async def translate_file(
    request: Request, given: Annotated[File, Form(media_type="multipart/form-data")]
) -> dict[str, str]:
    """Answers when the file is translated, with an address that needs no key."""
    given.admit(request)
    options = Options.given(source=_source(request, given.source))
    upload = Input.uploaded(given.file.filename, given.file.file)
    job = await start_job(request, [upload], [_served(request, given.target)], options)
    jobs, owner = (await stores_of(request)).jobs, owner_of(request)
    try:
        job = await while_connected(request, jobs.wait(owner, job.id, math.inf))
        if job.status != "done":
            raise InvalidInput(job.files[0].error or "The translation was cancelled.")
    except BaseException:
        await jobs.delete(owner, job.id)  # The caller never learns its id.
        raise
    # Clients take the type of the file from the end of its address.
    name = f"{await jobs.link(owner, job.id)}.{upload.name.rpartition('.')[2].lower()}"
    return {"translatedFileUrl": str(request.url_for("libretranslate_file", name=name))}


@router.get("/download_file/{name}", response_class=Response, responses=BINARY)
async def libretranslate_file(request: Request, name: str) -> Response:
    jobs = (await stores_of(request)).jobs
    return attachment(await jobs.download(*await jobs.linked(name.partition(".")[0])))


@router.get("/frontend/settings")
async def frontend_settings(request: Request) -> dict[str, Any]:
    translator, needs_key = translator_of(request), keyring_of(request).is_required
    target = min((target for _, target in translator.backend.table.paths), default="en")
    return {
        "charLimit": translator.settings.max_characters,
        "frontendTimeout": _TYPING_PAUSE_MS,
        "apiKeys": needs_key,
        "keyRequired": needs_key,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": EXTENSIONS,
        "language": {
            "source": {"code": "auto", "name": "Auto Detect"},
            "target": _language(target),
        },
    }


@router.post("/suggest", include_in_schema=False)
async def suggest() -> None:
    raise Forbidden("Suggestions are disabled on this server.")


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


def _codes(request: Request) -> Collection[str]:
    return translator_of(request).backend.table.languages


def _source(request: Request, spelling: str) -> str | None:
    return None if spelling.lower() == "auto" else _served(request, spelling)


def _served(request: Request, spelling: str) -> str:
    try:
        code = language_code(_ALIASES.get(spelling.lower(), spelling[:35]))
    except InvalidInput:
        code = ""
    if code not in _codes(request):
        raise InvalidInput(f"{spelling[:35]} is not supported")
    return code


def _spelled(code: str) -> str:
    return _SPELLINGS.get(code, code)


def _language(code: str) -> dict[str, Any]:
    return {"code": _spelled(code), "name": language_name(code)}


def _detected(code: str, confidence: float) -> dict[str, Any]:
    return {"confidence": float(round(100 * confidence)), "language": _spelled(code)}
