"""Pulls, imports and promotions that run in the background, one at a time."""

import logging
import re
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import Field

from dragoman.wording import for_http
from dragoman_models.errors import DragomanError, NotFound, Overloaded
from dragoman_models.importers.reports import Notice, Report, Step
from dragoman_models.records import Record
from dragoman_models.store import ModelStore, writing

logger = logging.getLogger(__name__)

Kind = Literal["pull", "import", "promote"]

_MAX_UNFINISHED = 16
_KEPT = 50
_SAVE_SECONDS = 0.5
_INTERRUPTED = (
    "The server stopped before this was done. Send it again: finished downloads are kept."
)


class Task(Record):
    format_version: Literal[1] = 1
    id: str = Field(default_factory=partial(secrets.token_hex, 8))
    kind: Kind
    subject: str
    created: datetime = Field(default_factory=partial(datetime.now, UTC))
    status: Literal["waiting", "running", "done", "failed"] = "waiting"
    step: str | None = None
    done: int = 0
    total: int | None = None
    notices: tuple[str, ...] = ()
    error: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.status in ("done", "failed")


class Tasks:
    """Each is a file, locked while its process lives, so a killed server's tasks say so."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._folder = store.home / "tasks"
        self._own: dict[str, Task] = {}
        """Newer than their files: progress is saved only now and then, and the disk may be full."""
        self._turn = threading.Lock()
        self._saved_at = 0.0

    def start(self, kind: Kind, subject: str, work: Callable[[Report], object]) -> Task:
        tasks = self.all()
        if sum(not task.has_ended for task in tasks) >= _MAX_UNFINISHED:
            raise Overloaded(f"{_MAX_UNFINISHED} tasks are waiting already. Let some end first.")
        task = Task(kind=kind, subject=subject)
        alive = self._lock(task.id)
        with writing("The task"):
            for old in (old for old in tasks[_KEPT - 1 :] if old.has_ended):
                self._own.pop(old.id, None)
                for file in self._folder.glob(f"{old.id}.*"):
                    file.unlink(missing_ok=True)
            alive.acquire()
            task.write(self._path(task.id))
        self._own[task.id] = task
        threading.Thread(target=self._run, args=(task.id, work, alive), daemon=True).start()
        return task

    def all(self) -> list[Task]:
        """Newest first."""
        tasks = (self.get(path.stem) for path in self._folder.glob("*.json"))
        return sorted(tasks, key=lambda task: task.created, reverse=True)

    def get(self, id: str) -> Task:
        if task := self._own.get(id):
            return task
        if not (re.fullmatch("[0-9a-f]{16}", id) and self._path(id).exists()):
            raise NotFound("There is no such task. GET /v1/tasks lists them.")
        with suppress(Timeout), self._lock(id):
            task = Task.read(self._path(id))
            if not task.has_ended:
                return task.model_copy(update={"status": "failed", "error": _INTERRUPTED})
        return Task.read(self._path(id))

    def _run(self, id: str, work: Callable[[Report], object], alive: FileLock) -> None:
        try:
            with self._turn:
                self._update(id, status="running")
                work(partial(self._report, id))
            self._update(id, status="done", step=None)
        except DragomanError as error:
            logger.error("Task %s failed. %s", id, error)
            reason = for_http(self._store.without_paths(str(error)))
            self._update(id, status="failed", error=reason)
        except Exception:
            logger.exception("Task %s failed.", id)
            self._update(id, status="failed", error="An unexpected error. See the server's log.")
        finally:
            alive.release()

    def _report(self, id: str, event: Step | Notice) -> None:
        if isinstance(event, Notice):
            self._update(id, notices=(*self._own[id].notices, for_http(event.message)))
        else:
            self._update(id, step=event.description, done=event.done, total=event.total)

    def _update(self, id: str, **changes: object) -> None:
        self._own[id] = task = self._own[id].model_copy(update=changes)
        if "done" not in changes or time.monotonic() > self._saved_at + _SAVE_SECONDS:
            self._saved_at = time.monotonic()
            with suppress(OSError):
                task.write(self._path(id))

    def _path(self, id: str) -> Path:
        return self._folder / f"{id}.json"

    def _lock(self, id: str) -> FileLock:
        return FileLock(self._folder / f"{id}.lock", blocking=False, thread_local=False)
