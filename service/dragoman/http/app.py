"""Puts the application together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from dragoman.http import health, libretranslate, translate
from dragoman.http.errors import ErrorReply, handle_errors
from dragoman.http.middleware import LimitedBody, Measured
from dragoman.translator import Translator
from dragoman_models.errors import DragomanError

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
        redoc_url=None,
        responses={"4XX": {"model": ErrorReply, "description": "Refused"}},
    )
    app.state.translator = translator
    for module in translate, libretranslate, health:
        app.include_router(module.router)
    handle_errors(app)
    text_bytes = _BYTES_PER_CHARACTER * translator.settings.max_characters + _SPARE_BYTES
    app.add_middleware(LimitedBody, limit=lambda path: text_bytes)
    app.add_middleware(Measured, metrics=translator.backend.metrics)
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    # In the background, so that /healthz answers while the models load.
    app.state.warming = asyncio.create_task(_warm_up(app.state.translator))
    yield
    app.state.warming.cancel()


async def _warm_up(translator: Translator) -> None:
    try:
        await translator.warm_up()
    except DragomanError as error:
        logger.error("Not ready. %s", error)
        raise
    logger.info("Ready: %s", ", ".join(map(str, sorted(translator.backend.table.paths))))
