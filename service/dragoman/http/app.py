"""Puts the application together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from dragoman.documents.limits import MIB
from dragoman.glossaries import MAX_GLOSSARY_BYTES
from dragoman.http import (
    access,
    deepl,
    documents,
    glossaries,
    health,
    libretranslate,
    manage,
    page,
    translate,
)
from dragoman.http.deepl import text as deepl_text
from dragoman.http.errors import ErrorReply, handle_errors
from dragoman.http.express import Express
from dragoman.http.middleware import LimitedBody, Measured
from dragoman.settings import Settings
from dragoman.storage import Storage
from dragoman.translator import Translator
from dragoman_models.errors import DragomanError
from dragoman_models.packs import MAX_PACK_BYTES

logger = logging.getLogger(__name__)

# JSON may spell one character as two \uXXXX escapes. The rest is room for a glossary.
_BYTES_PER_CHARACTER = 12
_SPARE_BYTES = 4 * 2**20


def create_app(translator: Translator) -> FastAPI:
    """The caller keeps the translator, and closes it."""
    app = FastAPI(
        title="Dragoman",
        summary="A self-hosted translation service.",
        version=version("dragoman"),
        lifespan=_lifespan,
        docs_url=None,
        redoc_url=None,
        # FastAPI would look for OpenTelemetry at every request, and give it what callers sent.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        responses={"4XX": {"model": ErrorReply, "description": "Refused"}},
    )
    app.state.translator = translator
    for module in (
        translate,
        documents,
        glossaries,
        manage,
        access,
        libretranslate,
        deepl,
        health,
        page,
    ):
        app.include_router(module.router)
    handle_errors(app)
    access.document_keys(app)
    app.add_middleware(
        Express, routers=[translate.router, libretranslate.router, deepl_text.router]
    )
    app.add_middleware(LimitedBody, limit=partial(_body_limit, translator.settings))
    origins = translator.settings.origins
    app.add_middleware(access.Guard, origins=origins)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "X-Request-ID"],
        )
    app.add_middleware(Measured, metrics=translator.backend.metrics)
    return app


def _body_limit(settings: Settings, path: str) -> int:
    if path.endswith((documents.router.prefix, "/translate_file", "/v2/document")):
        return settings.max_upload_mib * MIB
    if path.endswith("/v1/models/packs"):
        return MAX_PACK_BYTES
    if "/glossaries" in path:
        return MAX_GLOSSARY_BYTES + _SPARE_BYTES
    return _BYTES_PER_CHARACTER * settings.max_characters + _SPARE_BYTES


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    # In the background, so that /healthz answers while the models load.
    app.state.warming = asyncio.create_task(_warm_up(app.state.translator))
    app.state.storage = Storage(app.state.translator)
    resuming = asyncio.create_task(_resume_jobs(app))
    yield
    app.state.warming.cancel()
    resuming.cancel()
    await app.state.storage.close()


async def _resume_jobs(app: FastAPI) -> None:
    await asyncio.wait([app.state.warming])
    await app.state.storage.resume()


async def _warm_up(translator: Translator) -> None:
    try:
        await translator.warm_up()
    except DragomanError as error:
        logger.error("Not ready. %s", error)
        raise
    logger.info("Ready: %s", ", ".join(map(str, sorted(translator.backend.table.paths))))
