"""What can be evaluated: routes, models, or files of translations."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, get_args

from pydantic import Field, model_validator

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.line_files import read_lines
from dragoman_models.offline import offline_decoder, translate_through
from dragoman_models.records import Record
from dragoman_models.routes import Decoding, Quality, Route, RouteStore
from dragoman_models.store import ModelStore


class Translated(NamedTuple):
    lines: list[str]
    seconds: float | None = None
    """With the models loaded."""


Translations = Callable[[Callable[[int], None]], Translated]
"""Makes them, and reports each step's number of lines."""


class System(Record):
    """With nothing but a name, it is the live route of each direction."""

    name: str = Field(min_length=1)
    routes: tuple[str | Route, ...] = ()
    """Versions, like `de-fr@2`, or routes that are not stored."""
    models: tuple[str, ...] = ()
    """Those that translate a direction are its forward members."""
    hypotheses: str | None = None
    """A file. `{source}` and `{target}` in its path stand for each direction's languages."""
    quality: Quality | None = None
    """By default `balanced`, as in serving, but `best` for an ensemble of `models`."""
    decoding: Decoding | None = None
    """In place of the route's own."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if sum(map(bool, (self.routes, self.models, self.hypotheses))) > 1:
            raise ValueError("give routes, models or hypotheses, but only one of them")
        return self

    @classmethod
    def parse(cls, text: str, store: ModelStore) -> Self:
        """Reads a path, `route`, `de-fr@2` or `model,model`. The last three may end in `:best`."""
        if Path(text).is_file() or "{" in text or "/" in text:
            return cls(name=text, hypotheses=text)
        names, _, quality = text.partition(":")
        if quality not in ("", *get_args(Quality)):
            raise InvalidInput(f"{quality!r} is not a quality. Use fast, balanced or best.")
        settings = {"name": text, "quality": quality or None}
        if names == "route":
            return cls.model_validate(settings)
        kind = "routes" if _names_routes(names.split(","), store) else "models"
        return cls.model_validate(settings | {kind: names.split(",")})

    def file(self, direction: Direction) -> Path | None:
        if not self.hypotheses:
            return None
        path = self.hypotheses.replace("{source}", direction.source)
        return Path(path.replace("{target}", direction.target)).expanduser()

    def route(self, direction: Direction, routes: RouteStore) -> Route:
        """With its models' versions pinned."""
        if self.models:
            manifests = map(routes.models.get, self.models)
            forward = tuple(found.reference for found in manifests if found.translates(direction))
            if not forward:
                raise InvalidInput(f"No model of {self.name!r} translates {direction}.")
            route = Route(source=direction.source, target=direction.target, forward=forward)
        elif self.routes:
            route = self._version(direction, routes)
        else:
            route = routes.get(direction)
        return route.model_copy(update={"decoding": self.decoding or route.decoding})

    def translations(
        self, direction: Direction, sources: Sequence[str], routes: RouteStore
    ) -> Translations:
        """Checks now whatever can be checked without translating."""
        path = self.file(direction)
        if path is None:
            route = self.route(direction, routes)
            is_ensemble = self.models and len(route.forward) > 1
            quality = self.quality or ("best" if is_ensemble else "balanced")
            return partial(_timed, routes, route, sources, quality)
        lines = list(read_lines(path))
        if len(lines) < len(sources) or any(lines[len(sources) :]):
            raise InvalidInput(
                f"{path} has {len(lines):,} lines, but the test set has {len(sources):,}."
            )
        return lambda advance: Translated(lines[: len(sources)])

    def _version(self, direction: Direction, routes: RouteStore) -> Route:
        for given in self.routes:
            if isinstance(given, Route) and given.direction == direction:
                return given
        live = routes.get(direction)
        for route in routes.history(direction).versions:
            if route.name in self.routes:
                return route
        if str(direction) in self.routes:
            return live
        raise NotFound(f"{self.name!r} has no route for {direction}. See `dragoman routes list`.")


def _timed(
    routes: RouteStore,
    route: Route,
    sources: Sequence[str],
    quality: Quality,
    advance: Callable[[int], None],
) -> Translated:
    legs = [offline_decoder(routes, leg, Hardware.detect()) for leg in routes.legs(route)]
    translate_through(legs, sources[:1], quality, lambda lines: None)
    started = time.perf_counter()
    lines = translate_through(legs, sources, quality, advance)
    return Translated(lines, time.perf_counter() - started)


def _names_routes(names: Sequence[str], store: ModelStore) -> bool:
    """A model may be named like a direction, and is then what is meant."""
    try:
        for name in names:
            store.get(name)
    except NotFound as error:
        with suppress(InvalidInput):
            return all(Direction.parse(name.partition("@")[0]) for name in names)
        raise NotFound(f"{','.join(names)} is no file, route or stored model.") from error
    return False
