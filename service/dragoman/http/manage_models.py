"""`/v1/models`."""

import asyncio
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from dragoman.backend import Backend
from dragoman.http.callers import translator_of
from dragoman.http.manage_tasks import ADMIN, start_task
from dragoman.inventory import ModelFacts, better_models, model_facts
from dragoman.tasks import Task
from dragoman_models import packs
from dragoman_models.catalog import Catalog
from dragoman_models.errors import InvalidInput
from dragoman_models.hub import is_repository
from dragoman_models.languages import Direction, language_code
from dragoman_models.manifest import NAME, Manifest, Precision
from dragoman_models.pull import import_and_route, pull
from dragoman_models.records import Record
from dragoman_models.store import writing

router = APIRouter(prefix="/v1/models", tags=["Management"])

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class ModelReply(ModelFacts):
    state: Literal["loaded", "stored", "failed"]
    error: str | None = Field(description="Why it last failed to load.")


class ModelsReply(BaseModel):
    models: list[ModelReply]
    better: dict[str, str] = Field(description="By direction, what a pull would try to get.")


class Verification(BaseModel):
    model: str
    damage: list[str] = Field(description="Empty if every file matches its checksum.")


class PullRequest(Record):
    directions: list[str] = Field(min_length=1, max_length=200, examples=[["de-fr", "fr-de"]])


class ImportRequest(Record):
    origin: str = Field(max_length=200, description="A name on the hub, never a path.")
    name: str | None = Field(default=None, pattern=f"^{NAME}$")
    directions: list[str] = Field(default=[], max_length=200)
    languages: list[str] = Field(default=[], max_length=200)
    precision: Precision | None = None


@router.get("")
def list_models(request: Request) -> ModelsReply:
    """Every stored model, with its licence and what it serves."""
    backend = translator_of(request).backend
    models = [_reply(manifest, backend) for manifest in backend.routes.models.manifests()]
    return ModelsReply(models=models, better=better_models(backend.routes))


@router.post("/pull", dependencies=ADMIN, status_code=HTTPStatus.ACCEPTED)
def pull_models(request: Request, body: PullRequest) -> Task:
    """Fetches and routes the catalog's best models, passing over those with pickled weights."""
    directions = list(dict.fromkeys(map(Direction.parse, body.directions)))
    work = partial(pull, directions, translator_of(request).backend.routes, remote=True)
    return start_task(request, "pull", ", ".join(map(str, directions)), work)


@router.post("/import", dependencies=ADMIN, status_code=HTTPStatus.ACCEPTED)
def import_from_hub(request: Request, body: ImportRequest) -> Task:
    """Converts, checks and stores a model that has safetensors or CTranslate2 weights."""
    if not is_repository(body.origin):
        raise InvalidInput("Give a hub name like OWNER/MODEL, or upload a pack.")
    known = Catalog.load().options(body.origin)
    options = replace(
        known,
        name=body.name,
        precision=body.precision,
        languages=tuple(map(language_code, body.languages)) or known.languages,
        remote=True,
    )
    asked = tuple(map(Direction.parse, body.directions))
    work = partial(import_and_route, options, asked, translator_of(request).backend.routes)
    return start_task(request, "import", body.origin, work)


@router.post(
    "/packs",
    dependencies=ADMIN,
    status_code=HTTPStatus.CREATED,
    openapi_extra={"requestBody": {"required": True, "content": _BINARY}},
)
async def upload_pack(
    request: Request, name: Annotated[str | None, Query(pattern=f"^{NAME}$")] = None
) -> ModelReply:
    """Stores the model in a pack, which is the whole body. It gets no route."""
    backend = translator_of(request).backend
    store = backend.routes.models
    with writing("The pack"), tempfile.TemporaryFile(dir=store.home) as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        manifest = await asyncio.to_thread(packs.add_pack, store, file, name)
    return await asyncio.to_thread(_reply, manifest, backend)


@router.get("/{model}")
def show_model(request: Request, model: str) -> ModelReply:
    """`NAME@VERSION`, or `NAME` for its newest version."""
    backend = translator_of(request).backend
    return _reply(backend.routes.models.get(model), backend)


@router.get(
    "/{model}/pack",
    dependencies=ADMIN,
    response_class=StreamingResponse,
    responses={200: {"content": _BINARY}},
)
def download_pack(request: Request, model: str) -> StreamingResponse:
    """The model as one file."""
    store = translator_of(request).backend.routes.models
    manifest = store.get(model)
    with writing("The pack"), ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile(dir=store.home))
        packs.write_pack(store, manifest, file)
        on_failure.pop_all()
    headers = {
        "Content-Disposition": f'attachment; filename="{manifest.name}{packs.SUFFIX}"',
        "Content-Length": str(file.tell()),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/octet-stream")


@router.post("/{model}/verify", dependencies=ADMIN)
def verify_model(request: Request, model: str) -> Verification:
    """Compares every file with its checksum."""
    store = translator_of(request).backend.routes.models
    manifest = store.get(model)
    return Verification(model=manifest.reference, damage=store.damage(manifest))


@router.delete("/{model}", dependencies=ADMIN, status_code=HTTPStatus.NO_CONTENT)
def remove_model(request: Request, model: str, force: bool = False) -> None:
    """Refused if it serves, or if a rollback would need it and `force` is not set."""
    translator_of(request).backend.routes.remove_model(model, force)


def _reply(manifest: Manifest, backend: Backend) -> ModelReply:
    error = backend.pool.failures.get(manifest.reference)
    is_loaded = manifest.reference in backend.pool.loaded()
    return ModelReply(
        **dict(model_facts(manifest, backend.routes)),
        state="loaded" if is_loaded else "failed" if error else "stored",
        error=error,
    )


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")
