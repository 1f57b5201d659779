"""The folder of a recipe's run, and the record of what is done in it.

STAGE/                  what the stage made
.stages/STAGE.json      from which input, and whether it finished
.stages/STAGE.log
.superseded/            what it made from earlier input, in case that input comes back
"""

import hashlib
import json
import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.records import Record
from dragoman_models.routes import RouteStore
from dragoman_models.store import checksum
from dragoman_training.corpus.sources import files_behind
from dragoman_training.recipes.recipe import Step
from dragoman_training.recipes.stage import Context


class Outcome(Record):
    summary: str
    seconds: float
    sizes: dict[str, int]
    """Of its files, by relative path."""
    digest: str
    """Of their content. A stage that runs again to the same end makes no other run again."""

    @classmethod
    def of(cls, folder: Path, summary: str, seconds: float) -> "Outcome":
        files = _files_in(folder)
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}
        digest = _digest([*sizes, *map(checksum, files)])
        return cls(summary=summary, seconds=seconds, sizes=sizes, digest=digest)


class StageRecord(Record):
    format_version: Literal[1] = 1
    fingerprint: str
    outcome: Outcome | None = None
    attempt_began: float | None = None
    """In Unix time, until the stage finishes."""
    earlier_seconds: float = 0
    """What earlier attempts spent on the work that this one goes on from."""


class Workspace:
    def __init__(self, folder: Path, routes: RouteStore) -> None:
        if folder.is_file():
            raise InvalidInput(f"{folder} is a file. Give --out a folder.")
        self.folder, self.routes = folder.absolute(), routes
        self.records = self.folder / ".stages"

    def context(self, step: Step) -> Context:
        return Context(self.folder / step.name, self.routes)

    def log(self, step: Step) -> Path:
        return self.records / f"{step.name}.log"

    def check(self, step: Step) -> None:
        """Finds now what would otherwise stop the stage hours into the run."""
        self._outside_files(step)
        folder = self.folder / step.name
        if not self._record(step) and folder.exists() and (folder.is_file() or _files_in(folder)):
            raise Conflict(f"{folder} was not made by a recipe. Move it, or choose another --out.")

    def fingerprint(self, step: Step, finished: Mapping[str, Outcome]) -> str:
        """Of all the step's input, wherever the workspace lies."""
        # Without defaults, so that a release which adds a setting outdates nothing.
        given = step.stage.model_dump(
            mode="json", exclude=step.stage.incidental, exclude_defaults=True
        )
        settings = json.dumps(given, sort_keys=True)
        return _digest(
            [
                step.kind,
                settings.replace(json.dumps(f"{self.folder}/")[1:-1], ""),
                *(finished[name].digest for name in sorted(step.needs)),
                *map(checksum, self._outside_files(step)),
                *step.stage.looks_up(self.routes),
            ]
        )

    def outcome(self, step: Step, fingerprint: str) -> Outcome | None:
        """If the step has finished on this input, and its work is still there."""
        record = self._record(step)
        if not (record and record.fingerprint == fingerprint and record.outcome):
            return None
        for name, size in record.outcome.sizes.items():
            path = self.folder / step.name / name
            is_intact = path.is_file() and path.stat().st_size == size
            if name.startswith(step.stage.result) and not is_intact:
                return None
        return record.outcome if step.stage.is_in_effect(self.context(step)) else None

    def switch(self, step: Step, fingerprint: str) -> None:
        """Puts away work on other input, and takes out any earlier work on this input."""
        record = self._record(step)
        if record and record.fingerprint != fingerprint:
            shelf = self._shelf(step, record.fingerprint)
            if (self.folder / step.name).exists():
                shutil.rmtree(shelf, ignore_errors=True)
                shelf.parent.mkdir(exist_ok=True)
                record.write(shelf.with_suffix(".json"))
                (self.folder / step.name).rename(shelf)
            self._record_path(step).unlink()
        shelf = self._shelf(step, fingerprint)
        if shelf.exists() and not (self.folder / step.name).exists():
            StageRecord.read(shelf.with_suffix(".json")).write(self._record_path(step))
            shelf.rename(self.folder / step.name)

    def begin(self, step: Step, fingerprint: str) -> None:
        earlier = self._seconds_saved(step) if step.stage.resumes else 0
        record = StageRecord(
            fingerprint=fingerprint, attempt_began=time.time(), earlier_seconds=earlier
        )
        record.write(self._record_path(step))
        folder = self.folder / step.name
        if folder.exists() and not step.stage.resumes:
            shutil.rmtree(folder)
        folder.mkdir(exist_ok=True)

    def finish(self, step: Step, attempt: Outcome) -> Outcome:
        """Returns the outcome, with the time of all attempts."""
        begun = StageRecord.read(self._record_path(step))
        outcome = attempt.model_copy(update={"seconds": begun.earlier_seconds + attempt.seconds})
        StageRecord(fingerprint=begun.fingerprint, outcome=outcome).write(self._record_path(step))
        return outcome

    def _seconds_saved(self, step: Step) -> float:
        """A killed stage cannot say how long it ran, but its newest file does."""
        record = self._record(step)
        if not (record and record.attempt_began):
            return 0
        saves = [path.stat().st_mtime for path in _files_in(self.folder / step.name)]
        return record.earlier_seconds + max([record.attempt_began, *saves]) - record.attempt_began

    def _record(self, step: Step) -> StageRecord | None:
        path = self._record_path(step)
        return StageRecord.read(path) if path.exists() else None

    def _record_path(self, step: Step) -> Path:
        return self.records / f"{step.name}.json"

    def _shelf(self, step: Step, fingerprint: str) -> Path:
        return self.folder / ".superseded" / f"{step.name}-{fingerprint[:12]}"

    def _outside_files(self, step: Step) -> list[Path]:
        """What it reads that is not another stage's work."""
        files = []
        for pattern in step.stage.reads():
            path = Path(pattern).expanduser()
            if any(path.is_relative_to(self.folder / name) for name in step.needs):
                continue
            found = _files_in(path) if path.is_dir() else files_behind(str(pattern))
            if not found:
                raise InvalidInput(f"Stage {step.name} reads {pattern}, which names no file.")
            files += found
        return files


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()
