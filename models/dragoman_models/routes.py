"""How each direction is served, and the record of how it was served before."""

from collections.abc import Callable, Hashable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import Field, model_validator

from dragoman_models.errors import Conflict, InvalidInput, NotFound
from dragoman_models.languages import Direction, language_code
from dragoman_models.manifest import Manifest
from dragoman_models.records import Record
from dragoman_models.reranking import Weights
from dragoman_models.store import ModelStore, writing

Quality = Literal["fast", "balanced", "best"]


class Decoding(Record):
    beam_size: int = Field(default=2, ge=1, le=64)
    """The beam of `balanced`."""
    n_best: int = Field(default=8, ge=1, le=100)
    """How many candidates each forward model proposes at `best`."""
    length_penalty: float = Field(default=1.0, ge=0, le=3)
    exhaustive: bool = False
    """Full beams over the whole vocabulary, and every candidate before every scorer."""


class Route(Record):
    """Either models that translate the direction, or a language to go through."""

    source: str
    target: str
    version: int = 0
    """Given by the store, from 1."""
    forward: tuple[str, ...] = ()
    reverse: str | None = None
    language_model: str | None = None
    weights: Weights | None = None
    """Without tuned weights, the forward models' mean log-probability per piece decides."""
    decoding: Decoding = Decoding()
    via: str | None = None

    @model_validator(mode="after")
    def _is_direct_or_pivot(self) -> Self:
        if not (self.forward or self.via) or (self.via and self.models):
            raise ValueError("a route needs either forward models or a language to go through")
        return self

    @property
    def direction(self) -> Direction:
        return Direction(self.source, self.target)

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(filter(None, (*self.forward, self.reverse, self.language_model)))

    @property
    def steps(self) -> tuple[Direction, ...]:
        if self.via:
            return Direction(self.source, self.via), Direction(self.via, self.target)
        return (self.direction,)

    @property
    def name(self) -> str:
        return f"{self.direction}@{self.version}"


class RouteChoice(Record):
    """A route as a user spells it."""

    forward: tuple[str, ...] = Field(default=(), max_length=16)
    reverse: str | None = None
    language_model: str | None = None
    via: str | None = None
    decoding: Decoding = Decoding()

    def route(self, direction: Direction) -> Route:
        chosen = dict(self, via=language_code(self.via) if self.via else None)
        return Route.given(**direction._asdict(), **chosen)


class Difference(Record):
    metric: str
    live: float
    candidate: float
    p_value: float


class Comparison(Record):
    """A candidate against the live route, on one test set."""

    baseline: int
    """The version that was live."""
    lines: int
    quality: Quality
    scores: tuple[Difference, ...]


class Event(Record):
    time: datetime = Field(default_factory=partial(datetime.now, UTC))
    action: Literal["set", "trial", "promote", "rollback", "drop"]
    version: int | None = None
    share: float | None = None
    comparison: Comparison | None = None


class Trial(Record):
    version: int
    share: float = Field(gt=0, lt=1)
    """Of the requests."""


class RouteHistory(Record):
    """One direction's versions, and which of them serve. Each change gives a new history."""

    format_version: Literal[1] = 1
    versions: tuple[Route, ...] = ()
    live: int | None = None
    """None once the direction is dropped."""
    trial: Trial | None = None
    replaced: tuple[int, ...] = ()
    """The versions that rollbacks go back through, the last one first."""
    events: tuple[Event, ...] = ()

    @model_validator(mode="after")
    def _has_its_versions(self) -> Self:
        named = {self.live, self.trial and self.trial.version, *self.replaced}
        if not named <= {None, *range(1, len(self.versions) + 1)}:
            raise ValueError("it names a version that it does not hold")
        return self

    @property
    def route(self) -> Route | None:
        return self.version(self.live) if self.live else None

    @property
    def candidate(self) -> Route | None:
        return self.version(self.trial.version) if self.trial else None

    @property
    def previous(self) -> Route | None:
        return self.version(self.replaced[-1]) if self.replaced else None

    def version(self, number: int) -> Route:
        if not 1 <= number <= len(self.versions):
            raise NotFound(f"There is no version {number}. `dragoman routes history` lists them.")
        return self.versions[number - 1]

    def with_version(self, route: Route) -> Self:
        route = route.model_copy(update={"version": len(self.versions) + 1})
        return self.model_copy(update={"versions": (*self.versions, route)})

    def after(self, event: Event) -> Self:
        """The event's version takes its share of the requests, or else all of them."""
        changes: dict[str, object] = {"events": (*self.events, event), "trial": None}
        if event.version and event.share:
            changes["trial"] = Trial(version=event.version, share=event.share)
        elif event.action == "rollback" and event.version in self.replaced[-1:]:
            changes |= {"live": event.version, "replaced": self.replaced[:-1]}
        elif event.version != self.live:
            replaced = (*self.replaced, self.live) if self.live else self.replaced
            changes |= {"live": event.version, "replaced": replaced}
        return self.model_copy(update=changes)

    def rollback_target(self) -> Route | None:
        """During a trial, the live route: rolling back ends the trial."""
        return self.route if self.trial else self.previous


class RouteStore:
    """One file for each direction, `routes/de-fr.json`, replaced whole."""

    def __init__(self, models: ModelStore) -> None:
        self.models = models
        self.folder = models.home / "routes"

    def histories(self) -> dict[Direction, RouteHistory]:
        found = map(RouteHistory.read, sorted(self.folder.glob("*.json")))
        return {history.version(1).direction: history for history in found}

    def history(self, direction: Direction) -> RouteHistory:
        if not self._path(direction).exists():
            raise _no_route(direction)
        return RouteHistory.read(self._path(direction))

    def live(self) -> dict[Direction, Route]:
        routes = (history.route for history in self.histories().values())
        return {route.direction: route for route in routes if route}

    def stamp(self) -> Hashable:
        """Changes whenever a route does. Times alone are too coarse, but a history only grows."""
        found = ((path.name, path.stat()) for path in self.folder.glob("*.json"))
        return frozenset((name, status.st_size, status.st_mtime_ns) for name, status in found)

    def get(self, direction: Direction) -> Route:
        if route := self.history(direction).route:
            return route
        raise _no_route(direction)

    def set(self, route: Route) -> Route:
        """Makes this the direction's next version, with its models' versions pinned."""

        def change(history: RouteHistory) -> RouteHistory:
            history = history.with_version(self.checked(route))
            return history.after(Event(action="set", version=len(history.versions)))

        return self.change(route.direction, change).versions[-1]

    def rollback(self, direction: Direction, to: int | None = None) -> Route:
        """Ends a trial, or else undoes the last change that has not been undone."""
        route = self.rollback_target(direction, to)

        def change(history: RouteHistory) -> RouteHistory:
            if self.rollback_target(direction, to) != route:
                raise Conflict(f"{direction} has just been changed. Look at it again.")
            return history.after(Event(action="rollback", version=route.version))

        self.change(direction, change)
        return route

    def rollback_target(self, direction: Direction, to: int | None = None) -> Route:
        history = self.history(direction)
        route = history.rollback_target() if to is None else history.version(to)
        if route is None:
            raise Conflict(f"{direction} has no earlier version to go back to.")
        try:
            return self.checked(route)
        except NotFound as error:
            raise Conflict(
                f"{route.name} cannot come back. {error} Roll back `--to` another version."
            ) from error

    def drop(self, direction: Direction) -> None:
        """The history stays, so a rollback undoes this."""
        self.get(direction)
        self.change(direction, lambda history: history.after(Event(action="drop")))

    def change(
        self, direction: Direction, change: Callable[[RouteHistory], RouteHistory]
    ) -> RouteHistory:
        """While `change` runs, no other process changes a route or removes a model."""
        path = self._path(direction)
        with writing(f"The route of {direction}"), self._lock():
            history = change(RouteHistory.read(path) if path.exists() else RouteHistory())
            if not history.route or history.route.via or (history.candidate or history.route).via:
                self._check_is_no_leg(direction)
            self.folder.mkdir(exist_ok=True)
            history.write(path)
        return history

    def uses(self, manifest: Manifest) -> tuple[list[str], list[str]]:
        """The directions that the model serves, and the others whose next rollback needs it."""

        def needs(*routes: Route | None) -> bool:
            return any(route and manifest.reference in route.models for route in routes)

        serves, rollbacks = [], []
        for direction, history in self.histories().items():
            if needs(history.route, history.candidate):
                serves.append(str(direction))
            elif needs(history.previous):
                rollbacks.append(str(direction))
        return serves, rollbacks

    def remove_model(self, reference: str, force: bool = False) -> Manifest:
        with self._lock():
            manifest = self.models.get(reference)
            serves, rollbacks = self.uses(manifest)
            if serves:
                raise Conflict(
                    f"{manifest.reference} serves {', '.join(serves)}. Give those another model "
                    "first, with `dragoman routes set`, or drop them."
                )
            if rollbacks and not force:
                raise Conflict(
                    f"A rollback of {', '.join(rollbacks)} would need {manifest.reference}. "
                    "To give that up, remove it with `--force`."
                )
            self.models.remove(manifest)
        return manifest

    def checked(self, route: Route) -> Route:
        """The route with its models' versions pinned, if each can do what is asked of it."""
        if route.via:
            self.legs(route)
            return route
        pinned = {
            "forward": tuple(self._translator(name, route.direction) for name in route.forward),
            "reverse": route.reverse and self._translator(route.reverse, route.direction.reversed),
            "language_model": route.language_model
            and self._language_model(route.language_model, route.target),
        }
        return route.model_copy(update=pinned)

    def legs(self, route: Route) -> tuple[Route, ...]:
        """The direct routes that text passes through."""
        if not route.via:
            return (route,)
        legs = tuple(map(self.get, route.steps))
        for leg in legs:
            if leg.via:
                raise InvalidInput(
                    f"{route.direction} cannot go through {leg.direction}, which is itself a "
                    "pivot. Give one of them a model of its own."
                )
        return legs

    def _check_is_no_leg(self, direction: Direction) -> None:
        for history in self.histories().values():
            for route in history.route, history.candidate:
                if route and direction in route.steps and route.via:
                    raise Conflict(
                        f"{route.direction} goes through {direction}, which therefore needs a "
                        f"model of its own. Change or drop {route.direction} first."
                    )

    def _lock(self) -> FileLock:
        return FileLock(self.models.home / "routes.lock")

    def _translator(self, reference: str, direction: Direction) -> str:
        manifest = self.models.get(reference)
        if not manifest.translates(direction):
            raise InvalidInput(f"{manifest.reference} does not translate {direction}.")
        return manifest.reference

    def _language_model(self, reference: str, language: str) -> str:
        manifest = self.models.get(reference)
        if manifest.kind != "language" or language not in manifest.targets:
            raise InvalidInput(f"{manifest.reference} is not a language model of {language!r}.")
        return manifest.reference

    def _path(self, direction: Direction) -> Path:
        return self.folder / f"{direction}.json"


def _no_route(direction: Direction) -> NotFound:
    return NotFound(f"{direction} has no route. Run `dragoman models pull {direction}`.")
