"""Fetches what a first start needs."""

from collections.abc import Sequence

from dragoman.routing import RouteTable
from dragoman.settings import Settings
from dragoman_models.languages import Direction
from dragoman_models.routes import RouteStore
from dragoman_models.store import ModelStore


def ensure_routes(settings: Settings) -> None:
    """Pulls the missing ones of `pairs`, or the starter set into an empty store."""
    routes = RouteStore(ModelStore(settings.home))
    served = RouteTable(routes.live()).paths
    missing = [direction for direction in settings.directions if direction not in served]
    if missing or not served:
        from dragoman.cli.models import pull_with_progress
        from dragoman_models.pull import STARTER

        pull_with_progress(missing or STARTER, routes)


def ensure_some_route(settings: Settings, source: str | None, targets: Sequence[str]) -> None:
    """Into an empty store, pulls what one translation needs and no more."""
    routes = RouteStore(ModelStore(settings.home))
    if routes.live():
        return
    from dragoman.cli.models import pull_with_progress
    from dragoman_models.pull import STARTER

    needed: list[Direction] = []
    for target in targets:
        likely = [one for one in STARTER if one.target == target] or [Direction("en", target)]
        needed += [Direction(source, target)] if source else likely
    pull_with_progress([one for one in needed or STARTER if one.source != one.target], routes)
