"""What a stage made of models and routes, left in its folder for later stages to name."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from dragoman_models.manifest import Manifest
from dragoman_models.records import Record
from dragoman_models.routes import Route, RouteStore

STORED_FILE = "stored.json"


class Stored(Record):
    format_version: Literal[1] = 1
    models: tuple[Manifest, ...] = ()
    routes: tuple[Route, ...] = ()
    """Those without a version were only tuned, and are not in the store."""

    def is_in(self, routes: RouteStore) -> bool:
        manifests, live = routes.models.manifests(), routes.live().values()
        return all(model in manifests for model in self.models) and all(
            route in live for route in self.routes if route.version
        )


def model_names(entries: Iterable[str | None]) -> tuple[str, ...]:
    """Replaces the folders of stages by the names of the models that they stored."""
    names: list[str] = []
    for entry in filter(None, entries):
        stored = _stored(entry)
        names += [model.reference for model in stored.models] or [entry]
    return tuple(names)


def routes_named(entries: Iterable[str | Route]) -> tuple[str | Route, ...]:
    """Replaces the folders of stages by their routes."""
    routes: list[str | Route] = []
    for entry in entries:
        stored = _stored(entry) if isinstance(entry, str) else Stored()
        routes += stored.routes or [entry]
    return tuple(routes)


def _stored(entry: str) -> Stored:
    path = Path(entry, STORED_FILE)
    return Stored.read(path) if path.is_absolute() and path.exists() else Stored()
