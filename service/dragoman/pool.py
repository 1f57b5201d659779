"""The models in memory. Routes that name the same model share it."""

import asyncio
import threading
from collections.abc import Iterable

from dragoman_models.hardware import Hardware
from dragoman_models.model import Model
from dragoman_models.store import ModelStore


class ModelPool:
    def __init__(self, store: ModelStore, hardware: Hardware) -> None:
        self._store = store
        self._hardware = hardware
        self._loaded: dict[str, Model] = {}
        self._loading = threading.Lock()

    async def get(self, references: Iterable[str]) -> dict[str, Model]:
        """Loads on demand, off the event loop."""
        return {
            reference: self._loaded.get(reference) or await asyncio.to_thread(self._load, reference)
            for reference in references
        }

    def _load(self, reference: str) -> Model:
        with self._loading:
            if reference not in self._loaded:
                manifest = self._store.get(reference)
                folder = self._store.folder(manifest)
                self._loaded[reference] = Model.load(folder, manifest, self._hardware)
            return self._loaded[reference]
