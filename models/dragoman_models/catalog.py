"""The public systems for each direction, ranked. The ranking itself is in `catalog.toml`."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from typing import Literal, NamedTuple, Self

from dragoman_models.importers import ImportOptions
from dragoman_models.languages import Direction
from dragoman_models.records import Record
from dragoman_models.reranking import Weights
from dragoman_models.routes import Decoding, Route, RouteStore

OWN = -1
"""The tier of a route that the catalog does not know. Its merit is unknown, so nothing beats it."""


class System(Record):
    """A route to be, with hub names for its models."""

    sources: tuple[str, ...]
    targets: tuple[str, ...]
    forward: tuple[str, ...]
    reverse: str | None = None
    language_model: str | None = None
    weights: Weights | None = None
    decoding: Decoding = Decoding()

    def translates(self, direction: Direction) -> bool:
        return direction.source in self.sources and direction.target in self.targets

    @property
    def directions(self) -> list[Direction]:
        return [Direction(x, y) for x in self.sources for y in self.targets if x != y]


class Tier(Record):
    name: str
    systems: tuple[System, ...]


class Candidate(NamedTuple):
    tier: int
    system: System | None
    """None stands for the way through the pivot language, on legs of this tier or better."""


class Catalog(Record):
    format_version: Literal[1] = 1
    pivot: str = "en"
    tiers: tuple[Tier, ...]

    @classmethod
    def load(cls) -> Self:
        text = files("dragoman_models").joinpath("catalog.toml").read_text("utf-8")
        return cls.model_validate(tomllib.loads(text))

    def candidates(self, direction: Direction) -> list[Candidate]:
        """Best first."""
        found: list[Candidate] = []
        legs = set() if self.pivot in direction else set(self.legs(direction))
        uncovered = set(legs)
        for rank, tier in enumerate(self.tiers):
            found += (Candidate(rank, s) for s in tier.systems if s.translates(direction))
            covered = {leg for leg in legs if any(s.translates(leg) for s in tier.systems)}
            uncovered -= covered
            if covered and not uncovered:
                found.append(Candidate(rank, None))
        return found

    def legs(self, direction: Direction) -> tuple[Direction, Direction]:
        return Direction(direction.source, self.pivot), Direction(self.pivot, direction.target)

    def place_of(self, route: Route, routes: RouteStore) -> Candidate:
        """A route ranks with the system that has its forward models, however it was tuned since."""
        if route.via == self.pivot:
            return Candidate(
                max(self.place_of(leg, routes).tier for leg in routes.legs(route)), None
            )
        origins = tuple(routes.models.get(reference).origin for reference in route.forward)
        for candidate in self.candidates(route.direction):
            if candidate.system and candidate.system.forward == origins:
                return candidate
        return Candidate(OWN, None)

    def better_than(self, route: Route, routes: RouteStore) -> list[Candidate]:
        """Best first. Needs no network."""
        place, candidates = self.place_of(route, routes), self.candidates(route.direction)
        if place not in candidates:
            return []
        untouched = route == Route(
            **route.model_dump(include={"source", "target", "version", "forward", "via"})
        )
        lacks_reranking = bool(untouched and place.system and place.system.weights)
        return candidates[: candidates.index(place) + lacks_reranking]

    def describe(self, candidate: Candidate) -> str:
        if candidate.system is None:
            return f"{self.tiers[candidate.tier].name} through {self.pivot}"
        reranked = " with reranking" if candidate.system.weights else ""
        return " + ".join(candidate.system.forward) + reranked

    def options(self, origin: str) -> ImportOptions:
        """What the catalog knows of a model. OPUS-MT's files may name only a language group."""
        directions: list[Direction] = []
        languages: list[str] = []
        for system in self._systems():
            if origin in system.forward:
                directions += system.directions
            if origin == system.reverse:
                directions += (direction.reversed for direction in system.directions)
            if origin == system.language_model:
                languages += system.targets
        return ImportOptions(origin, directions=tuple(directions), languages=tuple(languages))

    def _systems(self) -> Iterator[System]:
        return (system for tier in self.tiers for system in tier.systems)
