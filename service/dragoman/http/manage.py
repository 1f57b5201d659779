"""Models, routes and tasks over HTTP.

Their handlers wait for the disk and for models, so they are plain functions, run on threads.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import APIRouter, FastAPI

from dragoman.http import manage_models, manage_routes, manage_tasks
from dragoman.tasks import Tasks


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.tasks = Tasks(app.state.translator.backend.routes.models)
    yield


router = APIRouter(lifespan=_lifespan)
for module in manage_models, manage_routes, manage_tasks:
    router.include_router(module.router)
