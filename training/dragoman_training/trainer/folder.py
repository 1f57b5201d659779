"""A run's output folder.

run.json        the settings that the run must keep
state.pt        all that resuming needs, replaced whole
checkpoints/    the best so far, by step
curves/         for TensorBoard
model/          the result
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import torch
from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, JsonValue

from dragoman_models.checkpoint import FINAL_FOLDER
from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.records import Record
from dragoman_training.trainer.config import TrainingConfig

# These may change between resumptions. The corpora are known by their content, so they may move.
_FREE_SETTINGS: Any = {
    **dict.fromkeys(("corpora", "output", "stop", "hardware", "save_minutes"), True),
    "batches": {"per_step"},  # Compared once the number of processes has settled it.
    "validation": {"every_steps"},
}


class Validated(Record):
    step: int
    scores: dict[str, float]


class Progress(BaseModel):
    format_version: Literal[1] = 1
    step: int = 0
    pieces: int = 0
    """Target pieces learnt from."""
    seconds: float = 0.0
    validations: list[Validated] = Field(default_factory=list)


class _Identity(Record):
    format_version: Literal[1] = 1
    settings: dict[str, JsonValue]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.model = path / FINAL_FOLDER
        self.curves = path / "curves"
        self._checkpoints = path / "checkpoints"
        self._state = path / "state.pt"
        self._identity = path / "run.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.path / "run.lock", blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout as error:
            raise Conflict(f"Another run is training in {self.path}. Let it end first.") from error
        except OSError as error:
            raise InvalidInput(f"{self.path} cannot be written: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def objection(self, config: TrainingConfig, data: str, per_step: int) -> str | None:
        """Why this run may not use the folder. If nothing speaks against it, the folder is its."""
        settings = config.model_dump(mode="json", exclude=_FREE_SETTINGS)
        settings |= {"corpora": data, "batches.per_step": per_step}
        if self._state.exists() and self._identity.exists():
            before = _Identity.read(self._identity).settings
            if changed := [name for name in settings if settings[name] != before.get(name)]:
                return (
                    f"{self.path} holds a run that differs in {', '.join(changed)}. "
                    "Resume it with the settings in its run.json, or use another output."
                )
        elif self.model.exists() or (self._checkpoints.exists() and not self._identity.exists()):
            return f"{self.path} holds a model that would be overwritten. Choose another output."
        _Identity(settings=settings).write(self._identity)
        return None

    def check_is_no_run(self) -> None:
        """Before a search leaves its best model here."""
        if self._state.exists() or (self.model.exists() and not (self.path / "trials").exists()):
            raise Conflict(f"{self.path} holds a model that would be overwritten. Choose another.")

    def checkpoint(self, step: int) -> Path:
        return self._checkpoints / str(step)

    def keep_checkpoints(self, steps: list[int]) -> None:
        for folder in self._checkpoints.glob("*"):
            if folder.name.isdigit() and int(folder.name) not in steps:
                shutil.rmtree(folder)

    def save(self, progress: Progress, state: dict[str, Any]) -> None:
        draft = self._state.with_suffix(".draft")
        with draft.open("wb") as file:
            torch.save({"progress": progress.model_dump(), **state}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._state)

    def load(self) -> tuple[Progress, dict[str, Any] | None]:
        if not self._state.exists():
            return Progress(), None
        try:
            state = torch.load(self._state, map_location="cpu", weights_only=True)
            return Progress.model_validate(state["progress"]), state
        except Exception as error:  # Unpickling a damaged file can raise nearly anything.
            raise InvalidInput(
                f"{self._state} is damaged, or was written by a newer Dragoman. "
                "Start a new run from one of its checkpoints, with `start_from`."
            ) from error
