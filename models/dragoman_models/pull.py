"""Gives directions the best system of the catalog that can be had."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import permutations

from dragoman_models.catalog import Candidate, Catalog, System
from dragoman_models.errors import ModelError, NotFound
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.importers.reports import Notice, Report, Unusable, ignore
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.routes import Route, RouteStore

STARTER = tuple(Direction(*pair) for pair in permutations(("en", "de", "fr"), 2))

_FEW_DIRECTIONS = 6


def pull(
    directions: Sequence[Direction],
    routes: RouteStore,
    report: Report = ignore,
    catalog: Catalog | None = None,
    remote: bool = False,
) -> list[Route]:
    """The live route of each direction afterwards. A route only ever gives way to a better one.

    A model that the hub refuses, or that fails its check, gives way to the next. Any other failure
    is raised: a bad connection must not decide which model serves.
    """
    catalog = catalog or Catalog.load()
    for direction in directions:
        if not catalog.candidates(direction) and direction not in routes.live():
            raise NotFound(
                f"The catalog has nothing for {direction}. "
                "Bring a model with `dragoman models import`."
            )
    puller = _Puller(catalog, routes, report, remote)
    if unserved := [str(direction) for direction in directions if not puller.secure(direction)]:
        raise ModelError(
            f"None of the catalog's models for {', '.join(unserved)} can be had. Check your access "
            "to the hub, or bring a model with `dragoman models import`."
        )
    return [routes.get(direction) for direction in directions]


def import_and_route(
    options: ImportOptions, asked: Sequence[Direction], routes: RouteStore, report: Report = ignore
) -> Manifest:
    options = replace(options, directions=(*options.directions, *asked))
    manifest = import_model(options, routes.models, report)
    route_import(manifest, asked, routes, report)
    return manifest


def route_import(
    manifest: Manifest, asked: Sequence[Direction], routes: RouteStore, report: Report = ignore
) -> None:
    """Lets an imported model serve directions that have no route: those asked for, or its few."""
    if manifest.kind == "language":
        return
    unasked = len(manifest.directions) <= _FEW_DIRECTIONS and not manifest.non_commercial
    live = routes.live()
    new = [d for d in asked or (manifest.directions if unasked else ()) if d not in live]
    for source, target in dict.fromkeys(new):
        route = routes.set(Route(source=source, target=target, forward=(manifest.reference,)))
        report(Notice(f"{route.direction} is now served by {manifest.reference}."))
    if not new or set(asked) - set(new):
        report(Notice(f"`dragoman routes set` gives {manifest.reference} any other direction."))


class _Puller:
    def __init__(self, catalog: Catalog, routes: RouteStore, report: Report, remote: bool) -> None:
        self._catalog, self._routes, self._report = catalog, routes, report
        self._remote = remote
        self._unusable: set[str] = set()

    def secure(self, direction: Direction, worst_tier: float = math.inf) -> bool:
        """Whether the direction ends up with a route of that tier or better."""
        catalog, routes = self._catalog, self._routes
        live = routes.live().get(direction)
        for candidate in (
            catalog.better_than(live, routes) if live else catalog.candidates(direction)
        ):
            if candidate.tier <= worst_tier and (route := self._assemble(direction, candidate)):
                route = routes.checked(route)
                if not live or route.model_copy(update={"version": live.version}) != live:
                    routes.set(route)
                return True
        if live and live.via:
            for leg in routes.legs(live):
                self.secure(leg.direction)
        return live is not None and catalog.place_of(live, routes).tier <= worst_tier

    def _assemble(self, direction: Direction, candidate: Candidate) -> Route | None:
        source, target = direction
        system = candidate.system
        if system is None:
            legs = self._catalog.legs(direction)
            secured = all(self.secure(leg, candidate.tier) for leg in legs)
            return Route(source=source, target=target, via=self._catalog.pivot) if secured else None
        if not (forward := self._obtain_all(system.forward, direction)):
            return None
        plain = Route(source=source, target=target, forward=forward)
        if system.weights is None:
            return plain.model_copy(update={"decoding": system.decoding})
        return self._reranked(plain, system) or plain

    def _reranked(self, route: Route, system: System) -> Route | None:
        """None if a scorer cannot be had, for the weights were tuned with them all."""
        reverse = system.reverse and self._obtain(system.reverse, route.direction.reversed)
        language_model = system.language_model and self._obtain(system.language_model, None)
        if (system.reverse and not reverse) or (system.language_model and not language_model):
            return None
        scorers = {"reverse": reverse, "language_model": language_model}
        return route.model_copy(
            update={**scorers, "weights": system.weights, "decoding": system.decoding}
        )

    def _obtain_all(self, origins: Iterable[str], direction: Direction) -> tuple[str, ...]:
        references = []
        for origin in origins:
            if not (reference := self._obtain(origin, direction)):
                return ()
            references.append(reference)
        return tuple(references)

    def _obtain(self, origin: str, direction: Direction | None) -> str | None:
        """The stored model's reference, after importing it if need be."""
        store = self._routes.models
        for manifest in reversed(store.manifests()):
            if manifest.origin == origin and (direction is None or manifest.translates(direction)):
                return manifest.reference
        if origin in self._unusable:
            return None
        try:
            options = replace(self._catalog.options(origin), remote=self._remote)
            return import_model(options, store, self._report).reference
        except Unusable as error:
            self._unusable.add(origin)
            self._report(Notice(f"{error.cause} Taking the next best."))
            return None
