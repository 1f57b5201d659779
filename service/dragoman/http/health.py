"""What orchestrators and Prometheus ask."""

import asyncio
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from dragoman.http.callers import keyring_of, translator_of

router = APIRouter(tags=["Operation"])


@router.get("/healthz")
async def healthz() -> dict[str, str]:
    """The process is alive."""
    return {"status": "ok"}


@router.get("/readyz")
async def readyz(request: Request) -> dict[str, str]:
    """The models are warm and some route works. Otherwise 503, with the reason."""
    warming: asyncio.Task[None] = request.app.state.warming
    live = translator_of(request).backend.live
    if getattr(request.app.state, "is_draining", False):
        reason = "The server is shutting down."
    elif not warming.done():
        reason = "The models are still loading."
    elif live.outage:
        reason = live.outage
    elif not live.table.paths:
        reason = "There are no routes. Run `dragoman models pull en-de`."
    else:
        await keyring_of(request).known()  # A server that has never read the keys admits nobody.
        return {"status": "ready"}
    raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, reason)


@router.get("/metrics", response_class=Response)
async def metrics(request: Request) -> Response:
    """In Prometheus' text format."""
    registry = translator_of(request).backend.metrics.registry
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
