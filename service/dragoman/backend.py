"""The parts that all requests share, and the pipelines that are made of them."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache

from dragoman.cache import Cache
from dragoman.live_routes import LiveRoutes
from dragoman.metrics import Metrics
from dragoman.options import Options
from dragoman.pipeline import Pipeline
from dragoman.pool import Lease, ModelPool
from dragoman.queues import BatchQueue, Traffic
from dragoman.routing import RouteTable
from dragoman.settings import Settings
from dragoman.text.glossary import Glossary
from dragoman.text.plan import Rules
from dragoman_models.decoding import Decoder, Effort
from dragoman_models.hardware import Hardware, usable_memory
from dragoman_models.languages import Direction
from dragoman_models.offline import translate_through
from dragoman_models.routes import Quality, Route, RouteStore
from dragoman_models.store import ModelStore

# A window of average sentences fills several batches, so that each is even in length.
_BATCH_PIECES_PER_WINDOW_SENTENCE = 16


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.metrics = Metrics()
        self.hardware = Hardware.detect(settings.device, settings.workers, settings.packing)
        self.routes = RouteStore(ModelStore(settings.home))
        mib = settings.model_memory_mib
        budget = mib * 2**20 if mib else usable_memory() // 2
        self.pool = ModelPool(self.routes.models, self.hardware, budget)
        self.live = LiveRoutes(self.routes, self.pool, settings.directions)
        self.metrics.watch(self.pool, self.live)
        self.cache = Cache(settings.cache_characters, self.metrics)
        self._queues: dict[Traffic, BatchQueue] = {
            "interactive": BatchQueue("interactive", self.hardware, self.metrics),
            "bulk": BatchQueue("bulk", self.hardware, self.metrics),
        }
        self._queues["bulk"].yield_to(self._queues["interactive"])

    @property
    def table(self) -> RouteTable:
        return self.live.table

    @asynccontextmanager
    async def pipeline(
        self, legs: Sequence[Route], options: Options, traffic: Traffic, scored: bool
    ) -> AsyncIterator[Pipeline]:
        """Its models stay loaded until the block ends."""
        with self.pool.lease(_needed(legs, options.quality)) as models:
            await models.load_async()
            yield self._pipeline(legs, models, options, traffic, scored)

    def translate_lines(
        self, route: Route, lines: Sequence[str], quality: Quality, advance: Callable[[int], None]
    ) -> list[str]:
        """Runs a test set through any route, behind short requests. Blocks."""
        legs = self.routes.legs(route)
        with self.pool.lease(_needed(legs, quality)) as models:
            models.load()
            decoders = [Decoder(leg, models.get, self._queues["bulk"]) for leg in legs]
            return translate_through(decoders, lines, quality, advance)

    def _pipeline(
        self, legs: Sequence[Route], models: Lease, options: Options, traffic: Traffic, scored: bool
    ) -> Pipeline:
        direction = Direction(legs[0].source, legs[-1].target)
        repertoire = models.repertoire(legs[0].forward[0], direction.source)
        return Pipeline(
            [Decoder(leg, models.get, self._queues[traffic]) for leg in legs],
            Rules(direction, repertoire, _glossary(tuple(options.terms.items()))),
            Effort(options.quality, candidates=options.alternatives + 1, scored=scored),
            self.cache,
            self.metrics,
            window=self.hardware.batch_pieces // _BATCH_PIECES_PER_WINDOW_SENTENCE,
        )

    def close(self) -> None:
        self.live.close()
        for queue in self._queues.values():
            queue.close()
        self.pool.close()


@lru_cache(maxsize=8)
def _glossary(terms: tuple[tuple[str, str], ...]) -> Glossary:
    """Making thousands of terms ready takes longer than translating a sentence."""
    return Glossary(dict(terms))


def _needed(legs: Sequence[Route], quality: Quality) -> list[str]:
    return [name for leg in legs for name in (leg.models if quality == "best" else leg.forward[:1])]
