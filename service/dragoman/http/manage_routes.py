"""`/v1/routes`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from dragoman.backend import Backend
from dragoman.http.callers import translator_of
from dragoman.http.manage_tasks import ADMIN, start_task
from dragoman.tasks import Task
from dragoman_models.errors import Conflict, InvalidInput, ModelError
from dragoman_models.languages import Direction
from dragoman_models.promotion import Promotion, promote
from dragoman_models.records import Record
from dragoman_models.routes import Event, Quality, Route, RouteChoice, RouteHistory

router = APIRouter(prefix="/v1/routes", tags=["Management"])

_MAX_TEST_LINES = 10_000


class Version(Route):
    label: str = Field(serialization_alias="name", examples=["en-de@2"])

    @classmethod
    def of(cls, route: Route) -> "Version":
        return cls(**dict(route), label=route.name)


class TrialReply(BaseModel):
    route: Version
    share: float


class RouteReply(BaseModel):
    direction: str
    live: Version | None = Field(description="As stored. Null if the direction was dropped.")
    trial: TrialReply | None
    rollback: str | None = Field(description="What a rollback would give.")
    serving: str | None = Field(description="What this server answers with now.")
    error: str | None = Field(description="Why a stored version is not serving.")


class RoutesReply(BaseModel):
    routes: list[RouteReply]


class HistoryReply(BaseModel):
    versions: list[Version]
    events: list[Event]


class PromoteRequest(Record):
    candidate: RouteChoice | None = Field(default=None, description="By default the one on trial.")
    sources: list[str] = Field(default=[], max_length=_MAX_TEST_LINES)
    references: list[str] = Field(default=[], max_length=_MAX_TEST_LINES)
    quality: Quality = "balanced"
    share: float = Field(default=1, gt=0, le=1, description="Below 1, it goes on trial.")
    force: bool = Field(default=False, description="Even if it is significantly worse.")


@router.get("")
def list_routes(request: Request) -> RoutesReply:
    """Every direction that has, or had, a route of its own."""
    backend = translator_of(request).backend
    return RoutesReply(routes=[_reply(*one, backend) for one in backend.routes.histories().items()])


@router.get("/{direction}")
def show_route(request: Request, direction: str) -> RouteReply:
    """A direction is written like `de-fr`."""
    backend, parsed = translator_of(request).backend, Direction.parse(direction)
    return _reply(parsed, backend.routes.history(parsed), backend)


@router.get("/{direction}/history")
def route_history(request: Request, direction: str) -> HistoryReply:
    """Every version and change, oldest first, with the scores of each promotion."""
    history = translator_of(request).backend.routes.history(Direction.parse(direction))
    return HistoryReply(
        versions=list(map(Version.of, history.versions)), events=list(history.events)
    )


@router.put("/{direction}", dependencies=ADMIN)
def set_route(request: Request, direction: str, body: RouteChoice) -> RouteReply:
    """Answers once the new version serves. If it does not load, nothing changes."""
    backend = translator_of(request).backend
    route = backend.routes.checked(body.route(Direction.parse(direction)))
    with _swapping_in(route, backend):
        backend.routes.set(route)
    return show_route(request, direction)


@router.post("/{direction}/promote", dependencies=ADMIN, status_code=HTTPStatus.ACCEPTED)
def promote_route(request: Request, direction: str, body: PromoteRequest) -> Task:
    """Compares a candidate with the live route, and refuses a significant loss."""
    backend, parsed = translator_of(request).backend, Direction.parse(direction)
    if len(body.sources) != len(body.references):
        raise InvalidInput("Give one reference for each source.")
    promotion = Promotion(
        parsed,
        body.candidate.route(parsed) if body.candidate else None,
        list(zip(body.sources, body.references, strict=True)),
        body.quality,
        body.share,
        body.force,
    )
    promotion.check(backend.routes)
    work = partial(promote, backend.routes, promotion, backend.translate_lines)
    return start_task(request, "promote", str(parsed), work)


@router.post("/{direction}/rollback", dependencies=ADMIN)
def roll_back_route(request: Request, direction: str, to: int | None = None) -> RouteReply:
    """Ends a trial, or undoes the last change, or goes `to` any version."""
    backend, parsed = translator_of(request).backend, Direction.parse(direction)
    with _swapping_in(backend.routes.rollback_target(parsed, to), backend):
        backend.routes.rollback(parsed, to)
    return show_route(request, direction)


@router.delete("/{direction}", dependencies=ADMIN)
def drop_route(request: Request, direction: str) -> RouteReply:
    """The history stays, so a rollback undoes this."""
    backend = translator_of(request).backend
    backend.routes.drop(Direction.parse(direction))
    backend.live.refresh()
    return show_route(request, direction)


@contextmanager
def _swapping_in(route: Route, backend: Backend) -> Iterator[None]:
    """The block stores the change, and runs only if the route works."""
    try:
        with backend.live.warmed(route):
            yield
            backend.live.refresh()
    except ModelError as error:
        raise Conflict(f"{route.direction} stays as it was. {error}") from error


def _reply(direction: Direction, history: RouteHistory, backend: Backend) -> RouteReply:
    live, trial, back = history.route, history.trial, history.rollback_target()
    serving = backend.table.routes.get(direction)
    return RouteReply(
        direction=str(direction),
        live=Version.of(live) if live else None,
        trial=TrialReply(route=Version.of(history.version(trial.version)), share=trial.share)
        if trial
        else None,
        rollback=back.name if back else None,
        serving=serving.name if serving else None,
        error=backend.live.failures.get(direction),
    )
