"""The parts that all requests share, and the pipelines that are made of them."""

import logging
import time
from collections.abc import Sequence

from dragoman.cache import SentenceCache
from dragoman.metrics import Metrics
from dragoman.options import Options
from dragoman.pipeline import Pipeline
from dragoman.pool import ModelPool
from dragoman.queues import BatchQueue, Traffic
from dragoman.routing import RouteTable
from dragoman.settings import Settings
from dragoman.text.glossary import Glossary
from dragoman.text.plan import Rules
from dragoman.text.repertoire import Repertoire
from dragoman_models.decoding import Decoder, Effort
from dragoman_models.errors import DragomanError
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.routes import Route, RouteStore
from dragoman_models.store import ModelStore

logger = logging.getLogger(__name__)

_ROUTE_CHECK_SECONDS = 1.0
# A window of average sentences fills several batches, so that each is even in length.
_BATCH_PIECES_PER_WINDOW_SENTENCE = 16


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.metrics = Metrics()
        self.hardware = Hardware.detect(settings.device, settings.workers)
        self.routes = RouteStore(ModelStore(settings.home))
        self.pool = ModelPool(self.routes.models, self.hardware)
        self._served = settings.directions
        self._stamp = self.routes.stamp()
        self._table = RouteTable(self.routes, self._served)
        self._next_check = 0.0
        self._cache = SentenceCache(settings.cache_characters, self.metrics)
        self._queues: dict[Traffic, BatchQueue] = {
            "interactive": BatchQueue("interactive", self.hardware, self.metrics),
            "bulk": BatchQueue("bulk", self.hardware, self.metrics),
        }
        self._queues["bulk"].yield_to(self._queues["interactive"])

    @property
    def table(self) -> RouteTable:
        """The live routes, following within a second what other processes store."""
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _ROUTE_CHECK_SECONDS
            if (stamp := self.routes.stamp()) != self._stamp:
                self._stamp = stamp
                try:
                    self._table = RouteTable(self.routes, self._served)
                except DragomanError as error:
                    logger.error("Keeping the routes as they were. %s", error)
        return self._table

    async def pipeline(self, legs: Sequence[Route], options: Options, traffic: Traffic) -> Pipeline:
        is_best = options.quality == "best"
        needed = (name for leg in legs for name in (leg.models if is_best else leg.forward[:1]))
        models = await self.pool.get(needed)
        direction = Direction(legs[0].source, legs[-1].target)
        repertoire = Repertoire.of(models[legs[0].forward[0]].source_tokenizer(direction.source))
        return Pipeline(
            [Decoder(leg, models.__getitem__, self._queues[traffic]) for leg in legs],
            Rules(direction, repertoire, Glossary(options.terms)),
            Effort(options.quality, candidates=options.alternatives + 1),
            self._cache,
            self.metrics,
            window=self.hardware.batch_pieces // _BATCH_PIECES_PER_WINDOW_SENTENCE,
        )

    def close(self) -> None:
        for queue in self._queues.values():
            queue.close()
