"""Follows the stored routes. A new version serves only once its models have loaded and run."""

import logging
import random
import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager

from dragoman.pool import ModelPool
from dragoman.routing import RouteTable
from dragoman_models.engines import Search
from dragoman_models.errors import DragomanError, ModelError
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.routes import Route, RouteHistory, RouteStore

logger = logging.getLogger(__name__)

_CHECK_SECONDS = 0.5

Trials = dict[Direction, tuple[Route, float]]


class LiveRoutes:
    """A swap replaces the table whole. Running requests keep theirs, and so drain by themselves."""

    def __init__(self, store: RouteStore, pool: ModelPool, only: Collection[Direction]) -> None:
        self._store, self._pool, self._only = store, pool, only
        self.failures: dict[Direction, str] = {}
        """Why a stored version is not serving."""
        self._broken: set[str] = set()
        self._swapping = threading.Lock()
        self._closing = threading.Event()
        self._stamp = store.stamp()
        self._publish(*self._wanted(store.histories()))
        self._follower = threading.Thread(target=self._follow, name="dragoman-routes", daemon=True)
        self._follower.start()

    @property
    def table(self) -> RouteTable:
        """Without the routes that are on trial."""
        return self._tables[-1][1]

    @property
    def outage(self) -> str | None:
        """The reason, if no route works."""
        if all(route.name in self._broken for route in self.table.routes.values() if not route.via):
            return next(iter(self.failures.values()), None)
        return None

    def draw(self) -> RouteTable:
        """The table for one request, which a route on trial is in for its share of them."""
        lot = random.random()
        return next(table for share, table in self._tables if lot < share)

    def warm_up(self) -> None:
        """Where a live version does not load, the one before it serves on."""
        with self._swapping:
            live, trials, failures = dict(self.table.routes), dict(self.trials), {}
            for direction, route in self.table.routes.items():
                if error := self._failure(route):
                    failures[direction] = error
                    self._broken.add(route.name)
                    earlier = self._store.history(direction).previous
                    if earlier and not self._failure(earlier):
                        live[direction] = earlier
            for direction, (route, _) in self.trials.items():
                if error := self._failure(route):
                    failures[direction] = error
                    del trials[direction]
            self._publish(live, trials)
            self._note(failures)
        if outage := self.outage:
            raise ModelError(outage)

    def refresh(self) -> None:
        """Swaps in what is stored, and returns when that is done."""
        with self._swapping:
            self._stamp = self._store.stamp()
            live, trials = self._wanted(self._store.histories())
            failures = {}
            serving = [*self.table.routes.values(), *(route for route, _ in self.trials.values())]
            for route in [*live.values(), *(route for route, _ in trials.values())]:
                if route in serving and route.name not in self._broken:
                    continue
                # So that the pool does not take the warm models for leftovers.
                self._pool.keep_only(_models([*serving, route]))
                try:
                    with self.warmed(route):
                        serving.append(route)
                        self._broken.discard(route.name)
                except DragomanError as error:
                    failures[route.direction] = f"{route.name} cannot serve. {error}"
                    self._keep_old(route, live, trials)
            self._publish(live, trials)
            self._note(failures)

    @contextmanager
    def warmed(self, route: Route) -> Iterator[None]:
        """Checks, loads and runs all the route's models, which stay loaded during the block."""
        for reference in route.models:
            self._pool.verify(reference)
        with self._running(route, route.models):
            yield

    def close(self) -> None:
        self._closing.set()
        self._follower.join()

    def _follow(self) -> None:
        while not self._closing.wait(_CHECK_SECONDS):
            try:
                if self._store.stamp() != self._stamp:
                    self.refresh()
            except (DragomanError, OSError) as error:
                logger.error("Keeping the routes as they were. %s", error)

    def _wanted(
        self, histories: dict[Direction, RouteHistory]
    ) -> tuple[dict[Direction, Route], Trials]:
        """What is stored, as far as the served directions need it."""
        stored = {direction: one.route for direction, one in histories.items() if one.route}
        live = RouteTable(stored, self._only).routes
        trials = {
            direction: (one.version(one.trial.version), one.trial.share)
            for direction, one in histories.items()
            if one.trial and direction in live
        }
        return live, trials

    def _keep_old(self, failed: Route, live: dict[Direction, Route], trials: Trials) -> None:
        direction = failed.direction
        if live.get(direction) != failed:
            del trials[direction]
        elif direction in self.table.routes:
            live[direction] = self.table.routes[direction]
        else:
            del live[direction]

    def _publish(self, live: dict[Direction, Route], trials: Trials) -> None:
        tables = []
        for least in [*sorted({share for _, share in trials.values()}), 1.0]:
            tried = {one: route for one, (route, share) in trials.items() if share >= least}
            table = RouteTable(live | tried, self._only)
            tables.append((least, table))
        self._tables, self.trials = tables, trials
        self._pool.keep_only(_models(one for _, table in tables for one in table.routes.values()))

    def _note(self, failures: dict[Direction, str]) -> None:
        for failure in set(failures.values()) - set(self.failures.values()):
            logger.error("%s", failure)
        self.failures = failures

    def _failure(self, route: Route) -> str | None:
        """Tries the route's first model, if there is room for it."""
        try:
            if route.via or self._closing.is_set() or not self._pool.has_room_for(route.forward[0]):
                return None
            with self._running(route, route.forward[:1]):
                return None
        except DragomanError as error:
            return self._store.models.without_paths(f"{route.name} cannot serve. {error}")

    @contextmanager
    def _running(self, route: Route, references: Sequence[str]) -> Iterator[None]:
        with self._pool.lease(references) as models:
            models.load()
            for reference in references:
                is_forward = reference != route.reverse or reference in route.forward
                direction = route.direction if is_forward else route.direction.reversed
                try:
                    _run(models.get(reference), direction)
                except Exception as error:  # Engines and tokenizers each have their own.
                    cause = self._store.models.without_paths(str(error))
                    raise ModelError(f"{reference} loads but does not run: {cause}") from error
            yield


def _run(model: Model, direction: Direction) -> None:
    prompt, pieces = (
        model.prompt("OK", direction),
        model.target_tokenizer(direction.target).encode("OK"),
    )
    if model.manifest.kind == "language":
        model.score([(prompt, pieces)])
    else:
        model.generate([prompt], Search(shortlist=direction.target))


def _models(routes: Iterable[Route]) -> set[str]:
    return {reference for route in routes for reference in route.models}
