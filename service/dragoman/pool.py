"""The models in memory. Routes that name the same model share it."""

import asyncio
import logging
import sys
import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from dragoman import allocator
from dragoman.text.repertoire import Repertoire
from dragoman_models.errors import DragomanError, ModelError, Overloaded
from dragoman_models.hardware import Hardware
from dragoman_models.manifest import Manifest
from dragoman_models.model import Model
from dragoman_models.store import ModelStore

logger = logging.getLogger(__name__)

# Checksumming this much takes a few tenths of a second, which a waiting request can bear.
_CHECKSUMMED_BYTES = 512 * 2**20
_SECONDS_TO_WAIT_FOR_ROOM = 5


@dataclass
class _Loaded:
    model: Model
    bytes: int
    repertoires: dict[str, Repertoire] = field(default_factory=dict)


class ModelPool:
    """Loads on demand, and unloads the least recently used to keep within a budget of bytes.

    A leased model is never unloaded, so the budget gives way where requests need more at once.
    One thread does all loading and unloading, and no event loop ever waits for either.
    """

    def __init__(self, store: ModelStore, hardware: Hardware, budget: int) -> None:
        self.budget = budget
        self.counts: Counter[str] = Counter(loaded=0, unloaded=0, failed=0)
        self.failures: dict[str, str] = {}
        self._store = store
        self._hardware = hardware
        self._loaded: OrderedDict[str, _Loaded] = OrderedDict()
        self._leases: Counter[str] = Counter()
        self._latest: Collection[str] = ()
        self._routed: Collection[str] | None = None
        self._changed = threading.Condition()
        self._keeper = ThreadPoolExecutor(1, "dragoman-models")

    def loaded(self) -> dict[str, int]:
        """Bytes by reference, the least recently used first."""
        with self._changed:
            return {reference: loaded.bytes for reference, loaded in self._loaded.items()}

    def has_room_for(self, reference: str) -> bool:
        others = [size for name, size in self.loaded().items() if name != reference]
        return not others or sum(others) + self._weight(self._store.get(reference)) <= self.budget

    @contextmanager
    def lease(self, references: Iterable[str]) -> Iterator["Lease"]:
        names = list(dict.fromkeys(references))
        with self._changed:
            self._leases.update(names)
        try:
            yield Lease(self, names)
        finally:
            self._release(names)

    def verify(self, reference: str) -> None:
        """Checksums a model, unless loading would or did. For callers with time to spare."""
        if reference not in self._loaded:
            with self._noting_failure(reference):
                manifest = self._store.get(reference)
                if self._weight(manifest) > _CHECKSUMMED_BYTES:
                    self._store.verify(manifest)

    def keep_only(self, routed: Collection[str]) -> None:
        """Any other model is unloaded as soon as its last request has ended."""
        with self._changed:
            self._routed = routed
        self._tidy_soon()

    def close(self) -> None:
        self._keeper.shutdown()

    def _release(self, names: list[str]) -> None:
        with self._changed:
            self._leases -= Counter(names)
            for name in self._loaded.keys() & names:
                self._loaded.move_to_end(name)
            self._latest = names
            self._changed.notify_all()
            is_untidy = self._surplus(0, spared=names)
        if is_untidy:
            self._tidy_soon()

    def _tidy_soon(self) -> None:
        # The last request's models are spared, or one that outgrows the budget would never stay.
        with suppress(RuntimeError):  # Closed.
            self._keeper.submit(lambda: self._make_room(0, spared=self._latest))

    def _start_loading(self, names: list[str]) -> Future[None]:
        try:
            return self._keeper.submit(self._load_all, names)
        except RuntimeError:
            raise Overloaded("The translator is shutting down.") from None

    def _load_all(self, names: list[str]) -> None:
        for name in (name for name in names if name not in self._loaded):
            with self._changed:
                self._changed.wait_for(
                    lambda: not self._is_crowded(names), _SECONDS_TO_WAIT_FOR_ROOM
                )
            with self._noting_failure(name):
                loaded = self._load(self._store.get(name))
            with self._changed:
                self._loaded[name] = loaded
            self.counts["loaded"] += 1
            self.failures.pop(name, None)
            logger.info("Loaded %s", name)

    @contextmanager
    def _noting_failure(self, name: str) -> Iterator[None]:
        try:
            yield
        except DragomanError as error:
            self.counts["failed"] += 1
            self.failures[name] = self._store.without_paths(str(error))
            raise ModelError(self.failures[name]) from error

    def _is_crowded(self, own: list[str]) -> bool:
        """Whether other requests' models have outgrown the budget already."""
        busy = [
            one.bytes
            for name, one in self._loaded.items()
            if name in self._leases and name not in own
        ]
        return len(busy) > 1 and sum(busy) > self.budget

    def _load(self, manifest: Manifest) -> _Loaded:
        weight = self._weight(manifest)
        if weight <= _CHECKSUMMED_BYTES:
            self._store.verify(manifest)
        self._make_room(weight)
        try:
            return _Loaded(
                Model.load(self._store.folder(manifest), manifest, self._hardware), weight
            )
        except ModelError:
            self._store.verify(manifest)  # A damaged file says more than the engine's complaint.
            raise
        finally:
            _return_free_memory()

    def _weight(self, manifest: Manifest) -> int:
        is_widened = self._hardware.device == "cpu" and manifest.precision in (
            "float16",
            "bfloat16",
        )
        return self._store.size(manifest) * (2 if is_widened else 1)

    def _surplus(self, needed: int, spared: Collection[str]) -> list[str]:
        """The idle models that no route names, and as many more as stand in the way."""
        idle = [name for name in self._loaded if name not in self._leases]
        surplus = [name for name in idle if self._routed is not None and name not in self._routed]
        needed += sum(one.bytes for name, one in self._loaded.items() if name not in surplus)
        for name in idle:
            if needed > self.budget and name not in surplus and name not in spared:
                surplus.append(name)
                needed -= self._loaded[name].bytes
        return surplus

    def _make_room(self, needed: int, spared: Collection[str] = ()) -> None:
        with self._changed:
            leaving = {name: self._loaded.pop(name) for name in self._surplus(needed, spared)}
        for name, loaded in leaving.items():
            loaded.model.unload()
            loaded.repertoires.clear()
            _return_free_memory()
            self.counts["unloaded"] += 1
            logger.info("Unloaded %s", name)


@dataclass(frozen=True)
class Lease:
    """Models that, once loaded, stay so until the lease ends."""

    pool: ModelPool
    references: list[str]

    def load(self) -> None:
        if not self._is_loaded():
            self.pool._start_loading(self.references).result()

    async def load_async(self) -> None:
        if not self._is_loaded():
            await asyncio.wrap_future(self.pool._start_loading(self.references))

    def get(self, reference: str) -> Model:
        return self.pool._loaded[reference].model

    def repertoire(self, reference: str, language: str) -> Repertoire:
        loaded = self.pool._loaded[reference]
        if language not in loaded.repertoires:
            loaded.repertoires[language] = Repertoire(loaded.model.source_tokenizer(language))
        return loaded.repertoires[language]

    def _is_loaded(self) -> bool:
        return all(reference in self.pool._loaded for reference in self.references)


def _return_free_memory() -> None:
    """Allocators keep what is freed for later, and to the system it then still looks used."""
    allocator.trim()
    if (cuda := sys.modules.get("torch.cuda")) and cuda.is_initialized():
        cuda.empty_cache()
