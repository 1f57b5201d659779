"""How each direction is served, and the record of how it was served before."""

from pathlib import Path
from typing import Literal, Self

from filelock import FileLock
from pydantic import Field, model_validator

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.languages import Direction
from dragoman_models.records import Record
from dragoman_models.reranking import Weights
from dragoman_models.store import ModelStore

Quality = Literal["fast", "balanced", "best"]


class Decoding(Record):
    beam_size: int = Field(default=2, ge=1, le=64)
    """The beam of `balanced`."""
    n_best: int = Field(default=8, ge=1, le=100)
    """How many candidates each forward model proposes at `best`."""
    length_penalty: float = Field(default=1.0, ge=0, le=3)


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
    def name(self) -> str:
        return f"{self.direction}@{self.version}"


class RouteHistory(Record):
    format_version: Literal[1] = 1
    live: int
    versions: tuple[Route, ...]

    @property
    def route(self) -> Route:
        return self.versions[self.live - 1]


class RouteStore:
    """One file for each direction, `routes/de-fr.json`, replaced whole."""

    def __init__(self, models: ModelStore) -> None:
        self.models = models
        self.folder = models.home / "routes"

    def live(self) -> dict[Direction, Route]:
        routes = (RouteHistory.read(path).route for path in sorted(self.folder.glob("*.json")))
        return {route.direction: route for route in routes}

    def stamp(self) -> int:
        """Changes whenever a route does."""
        return self.folder.stat().st_mtime_ns if self.folder.exists() else 0

    def get(self, direction: Direction) -> Route:
        if not self._path(direction).exists():
            raise NotFound(f"{direction} has no route. Run `dragoman models pull {direction}`.")
        return RouteHistory.read(self._path(direction)).route

    def set(self, route: Route) -> Route:
        """Makes this the direction's next version, with its models' versions pinned."""
        route = self.checked(route)
        path = self._path(route.direction)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.models.home / "routes.lock"):
            earlier = RouteHistory.read(path).versions if path.exists() else ()
            route = route.model_copy(update={"version": len(earlier) + 1})
            RouteHistory(live=route.version, versions=(*earlier, route)).write(path)
        return route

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
        legs = (
            self.get(Direction(route.source, route.via)),
            self.get(Direction(route.via, route.target)),
        )
        for leg in legs:
            if leg.via:
                raise InvalidInput(
                    f"{route.direction} cannot go through {leg.direction}, which is itself a "
                    "pivot. Give one of them a model of its own."
                )
        return legs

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
