"""A server's copy of the keys, so that no request waits for the database."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from dragoman.database import Unavailable
from dragoman.keys import (
    Key,
    KeyInvalid,
    KeyMissing,
    Meter,
    RateLimited,
    digest,
    seconds_to_next_minute,
)
from dragoman.keys.exposure import needs_keys
from dragoman.settings import Settings
from dragoman_models.errors import DragomanError

if TYPE_CHECKING:
    from dragoman.keys.store import Keys

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 1.0


class Keyring:
    """Once a second, adds what was used here to the database, and reads the keys and the totals.

    While the database is away, the keys stay as they were last seen and the counts pile up here.
    """

    def __init__(self, settings: Settings, store: Callable[[], Awaitable["Keys"]]) -> None:
        self._settings, self._store = settings, store
        self.is_required = needs_keys(settings)
        self._keys: dict[str, Key] | None = None
        self._has_read = False
        self._stored: dict[Meter, int] = {}
        self._unsent: Counter[Meter] = Counter()
        self._trouble: str | None = None
        self._tried, self._stopping = asyncio.Event(), asyncio.Event()
        self._following = asyncio.create_task(self._follow())

    async def known(self) -> None:
        """Raises until the keys have been read once, since there may be some."""
        await self._tried.wait()
        if self._keys is None:
            raise Unavailable(f"The API keys cannot be read. {self._trouble}")

    @property
    def has_admin(self) -> bool:
        return any(key.scope == "admin" for key in (self._keys or {}).values())

    def identify(self, secret: str | None) -> Key | None:
        """None on a server without keys, which ignores whatever was sent as one."""
        if not self.is_required:
            return None
        if not secret:
            raise KeyMissing(
                "This server needs an API key. Send the header `Authorization: Bearer KEY`."
            )
        if key := (self._keys or {}).get(digest(secret.strip())):
            return key
        raise KeyInvalid("The API key is unknown or revoked. `dragoman keys create` makes one.")

    def admit(self, secret: str | None) -> Key | None:
        """As `identify`, and counts the request."""
        key = self.identify(secret)
        if key and (limit := key.requests_per_minute):
            meter = Meter.requests(key.id)
            if self.used(meter) >= limit:
                seconds = seconds_to_next_minute()
                raise RateLimited(
                    f"This key may make {limit:,} requests a minute. Wait {seconds} s.", seconds
                )
            self._unsent[meter] += 1
        return key

    def used(self, meter: Meter) -> int:
        return self._stored.get(meter, 0) + self._unsent[meter]

    @contextmanager
    def spending(self, key: Key | None, characters: int) -> Iterator[None]:
        """Counts them at once, so that parallel requests cannot overdraw, and refunds a failure."""
        if key is None:
            yield
            return
        meter = Meter.characters(key.id)
        key.check_quota(self.used(meter), characters)
        self._unsent[meter] += characters
        try:
            yield
        except BaseException:
            self._unsent[meter] -= characters
            raise

    async def stop(self) -> None:
        self._stopping.set()
        await self._following
        with suppress(DragomanError):
            await self._send()

    async def _follow(self) -> None:
        while not self._stopping.is_set():
            try:
                await self._refresh()
                self._trouble = None
            except Exception as error:
                trouble = str(error) if isinstance(error, DragomanError) else type(error).__name__
                if trouble != self._trouble:
                    logger.error("Changes to the API keys are not being followed. %s", trouble)
                self._trouble = trouble
                if not self._has_read:  # A database that has just appeared may hold keys.
                    self._keys = None
            self._tried.set()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), REFRESH_SECONDS)

    async def _refresh(self) -> None:
        if not self._settings.has_database:
            self._keys = self._keys or {}
            return
        try:
            await self._send()
        finally:  # A full disk refuses the counts, but must not keep a revoked key alive.
            snapshot = await (await self._store()).snapshot()
            self._keys = {hash: key for hash, key in snapshot.keys.items() if not key.revoked_at}
            self._stored, self._has_read = snapshot.used, True
            self.is_required |= bool(snapshot.keys)

    async def _send(self) -> None:
        if amounts := {meter: amount for meter, amount in self._unsent.items() if amount}:
            await (await self._store()).count(amounts)
            for meter, amount in amounts.items():
                self._stored[meter] = self._stored.get(meter, 0) + amount
                self._unsent[meter] -= amount
                if not self._unsent[meter]:
                    del self._unsent[meter]
