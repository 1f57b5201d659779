"""Fetches what a first start needs."""

from dragoman.routing import RouteTable
from dragoman.settings import Settings
from dragoman_models.routes import RouteStore
from dragoman_models.store import ModelStore


def ensure_routes(settings: Settings) -> None:
    """Pulls the missing ones of `pairs`, or the starter set into an empty store."""
    routes = RouteStore(ModelStore(settings.home))
    served = RouteTable(routes).paths
    missing = [direction for direction in settings.directions if direction not in served]
    if missing or not served:
        from dragoman.cli.models import pull_with_progress
        from dragoman_models.pull import STARTER

        pull_with_progress(missing or STARTER, routes)
