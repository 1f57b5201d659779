"""Two small things that asyncio leaves to its users."""

import asyncio
import threading
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


async def gather(coroutines: Sequence[Coroutine[Any, Any, Result]]) -> list[Result]:
    """As `asyncio.gather`, but one failure cancels the rest, so that their work is dropped."""
    if len(coroutines) <= 1:
        return [await coroutine for coroutine in coroutines]
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


class LoopThread:
    """An event loop of its own, for work that would hold up the caller's or has none."""

    def __init__(self, name: str) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name=name, daemon=True)
        self._thread.start()

    def start(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def wait_for(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        future = self.start(coroutine)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C, the work should not go on unseen.

    def close(self) -> None:
        async def settle() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await asyncio.gather(*others, return_exceptions=True)

        if not self._loop.is_closed():
            self.wait_for(settle())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
