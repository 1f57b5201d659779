"""Takes files from the database and translates them. Every replica runs one."""

import asyncio
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from dragoman.database import Unavailable
from dragoman.jobs.leases import Lease, Leases
from dragoman.jobs.translation import DocumentTranslator, has_room
from dragoman.translator import Translator
from dragoman.wording import for_http
from dragoman_models.errors import DragomanError, Overloaded

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_JOBS_AT_ONCE = 8
_BEAT_SECONDS = 0.5
_SWEEP_SECONDS = 15


@dataclass
class _Work:
    """A file in hand, which is also its `Checkpoints`."""

    lease: Lease
    leases: Leases
    progress: float = 0

    def advance(self, share: float) -> None:
        self.progress += share

    async def load(self, key: str) -> bytes:
        return await _patiently(lambda: self.leases.load(self.lease, key))

    async def save(self, key: str, content: bytes) -> None:
        await _patiently(lambda: self.leases.save(self.lease, key, content))

    async def charge(self, characters: int) -> None:
        await _patiently(lambda: self.leases.charge(self.lease, characters))


class Worker:
    def __init__(self, translator: Translator, leases: Leases) -> None:
        self._translator, self._leases = translator, leases
        self._metrics = translator.backend.metrics
        self._work: dict[asyncio.Task[None], _Work] = {}
        self._translators: dict[str, DocumentTranslator] = {}
        self._woken = asyncio.Event()
        self._next_beat = self._next_sweep = 0.0
        self._is_stopping = False
        self._running = asyncio.create_task(self._run())

    def wake(self) -> None:
        """A job has come or gone."""
        self._next_beat = 0
        self._woken.set()

    async def stop(self) -> None:
        """Hands back what is in hand, so that another worker need not wait for the leases."""
        self._is_stopping = True
        self._woken.set()
        await self._running
        with suppress(Unavailable):
            await self._hand_back()

    async def _run(self) -> None:
        trouble = None
        while not self._is_stopping:
            self._woken.clear()
            try:
                await self._keep_up()
                # One claim a round, so that renewing never waits for a long run of small files.
                if await self._take_one():
                    continue
                trouble = None
            except Exception as error:
                if trouble != (trouble := _cause(error)):
                    logger.error("Jobs are paused. %s", trouble)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), _BEAT_SECONDS)

    async def _keep_up(self) -> None:
        if self._work and time.monotonic() >= self._next_beat:
            self._next_beat = time.monotonic() + _BEAT_SECONDS
            lost = await self._leases.renew({w.lease: w.progress for w in self._work.values()})
            for task, work in self._work.items():
                if work.lease in lost:
                    task.cancel()
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            self._metrics.job_backlog.set(await self._leases.sweep())

    async def _take_one(self) -> bool:
        held = [work.lease for work in self._work.values()]
        if any(lease.is_suspect for lease in held):
            return False
        sizes: dict[str, list[int]] = {}
        for lease in held:
            sizes.setdefault(lease.job_id, []).append(lease.input_bytes)
        self._translators = {job: one for job, one in self._translators.items() if job in sizes}
        # At the limit, no job gets another file until one has left, and then by turns.
        if len(sizes) >= _JOBS_AT_ONCE:
            return False
        claimed = await self._leases.claim(held, [job for job in sizes if not has_room(sizes[job])])
        if claimed is None:
            return False
        if claimed.is_suspect and not claimed.is_fatal:
            await self._hand_back()
        work = _Work(claimed, self._leases)
        task = asyncio.create_task(self._attempt(work))
        self._work[task] = work
        task.add_done_callback(self._forget)
        return True

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._work[task]
        self._woken.set()

    async def _hand_back(self) -> None:
        in_hand = dict(self._work)
        for task in in_hand:
            task.cancel()
        await asyncio.gather(*in_hand, return_exceptions=True)
        for work in in_hand.values():
            await self._leases.release(work.lease)

    async def _attempt(self, work: _Work) -> None:
        lease = work.lease
        try:
            await self._translate(work)
        except Overloaded:  # The translator has been closed, through no fault of the file.
            self._is_stopping = True
            await _patiently(lambda: self._leases.release(lease))
        except Exception as error:
            reason = for_http(str(error))
            if not isinstance(error, DragomanError):
                logger.error("File %d of a job failed. %s", lease.number, _cause(error))
                reason = f"{lease.name}: An internal error occurred. The server's log has more."
            await _patiently(lambda: self._leases.fail(lease, reason))
            self._metrics.job_files.labels("failed").inc()

    async def _translate(self, work: _Work) -> None:
        lease = work.lease
        if lease.is_fatal:
            raise DragomanError(
                f"{lease.name}: The server stopped {lease.crashes} times while translating this "
                "file, perhaps for lack of memory. Split the file, or give the server more."
            )
        if lease.crashes:
            self._metrics.job_resumptions.inc()
        if (documents := self._translators.get(lease.job_id)) is None:
            if (order := await _patiently(lambda: self._leases.order(lease.job_id))) is None:
                return
            documents = DocumentTranslator(self._translator, order)
            documents = self._translators.setdefault(lease.job_id, documents)
        data = await _patiently(lambda: self._leases.input(lease))
        result = await documents.translate(
            lease.name, data, lease.target, work.advance, work, work.charge
        )
        await _patiently(lambda: self._leases.finish(lease, result))
        self._metrics.job_files.labels("done").inc()


async def _patiently(call: Callable[[], Awaitable[Result]]) -> Result:
    """Outlasts a restart of the database or a full disk, which is no reason to fail a file."""
    is_logged = False
    while True:
        try:
            return await call()
        except Unavailable as error:
            if not is_logged:
                logger.warning("A job is waiting. %s", error)
            is_logged = True
            await asyncio.sleep(_BEAT_SECONDS)


def _cause(error: Exception) -> str:
    """Without the message of an unexpected error, which may quote a user's text."""
    if isinstance(error, DragomanError):
        return str(error)
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
