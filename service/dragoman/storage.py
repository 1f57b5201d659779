"""Everything that needs the database, opened late so that text is served without waiting for it."""

import asyncio
import logging
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from dragoman.keys.ring import Keyring
from dragoman.settings import Settings
from dragoman.translator import Translator
from dragoman_models.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.database.connection import Database
    from dragoman.glossaries.store import Glossaries
    from dragoman.jobs.store import Jobs
    from dragoman.jobs.worker import Worker
    from dragoman.keys.store import Keys

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 5


@dataclass(frozen=True)
class Stores:
    database: "Database"
    glossaries: "Glossaries"
    jobs: "Jobs"
    worker: "Worker"


class Storage:
    """Belongs to one event loop, on which it also runs this replica's worker."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._stores: Stores | None = None
        self._database: Database | None = None
        self._opening = asyncio.Lock()
        self.keyring = Keyring(translator.settings, self._keys)

    async def stores(self) -> Stores:
        """Opens them on the first call, or on the next if that fails."""
        database = await self._opened()
        self._stores = self._stores or _stores(database, self._translator)
        return self._stores

    async def resume(self) -> None:
        """Takes up waiting jobs. A server that has never had any pays nothing for them."""
        while self._translator.settings.has_database:
            try:
                await self.stores()
                return
            except DragomanError as error:
                logger.error("Jobs and glossaries are not available. %s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def close(self) -> None:
        await self.keyring.stop()
        if self._stores:
            await self._stores.worker.stop()
        if self._database:
            await asyncio.to_thread(self._database.close)

    async def _opened(self) -> "Database":
        async with self._opening:
            if self._database is None:
                self._database = await asyncio.to_thread(_open, self._translator.settings)
            return self._database

    async def _keys(self) -> "Keys":
        database = await self._opened()
        from dragoman.keys.store import Keys

        return Keys(database)


def _open(settings: Settings) -> "Database":
    from dragoman.database.connection import Database

    for module in "glossaries.store", "jobs.store", "jobs.worker", "keys.store":
        import_module(f"dragoman.{module}")  # Here, since an import would block the event loop.
    return Database(settings.database)


def _stores(database: "Database", translator: Translator) -> Stores:
    from dragoman.glossaries.store import Glossaries
    from dragoman.jobs.leases import Leases
    from dragoman.jobs.store import Jobs
    from dragoman.jobs.worker import Worker

    worker = Worker(translator, Leases(database, translator.settings))
    jobs = Jobs(database, translator.settings, worker.wake)
    return Stores(database, Glossaries(database), jobs, worker)
