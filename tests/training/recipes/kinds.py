"""A stage that costs nothing, for tests of the runner. Run as a module, this runs a recipe."""

import os
import sys
import time
from pathlib import Path
from typing import ClassVar

from dragoman_models.errors import InvalidInput
from dragoman_training.recipes import runner
from dragoman_training.recipes.recipe import plan, read_recipe
from dragoman_training.recipes.resources import Share
from dragoman_training.recipes.stage import Stage
from dragoman_training.recipes.workspace import Workspace


class Join(Stage):
    """Writes `text`: its words, and the text of what it reads."""

    resumes = True
    incidental: ClassVar[set[str]] = {"waits_for"}

    words: str = ""
    parts: tuple[Path, ...] = ()
    waits_for: Path | None = None
    cards: int = 0

    def run(self, context):
        with (context.folder / "starts").open("a") as file:
            file.write(f"{os.getpid()}\n")
        context.progress(0, 1, "waiting")
        wait_until(lambda: not self.waits_for or self.waits_for.exists())
        if self.words == "refuse":
            raise InvalidInput("That is no word.")
        if self.words == "die":
            os._exit(7)
        texts = [(part / "text" if part.is_dir() else part).read_text() for part in self.parts]
        (context.folder / "text").write_text(" ".join([self.words, *texts]).lower().strip())
        attempts = len((context.folder / "starts").read_text().split())
        (context.folder / "starts").write_text("")
        print("Libraries print things.")
        return f"attempt {attempts} on {os.environ['OMP_NUM_THREADS']} thread"

    def reads(self):
        return self.parts

    @property
    def gpus(self):
        return self.cards


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Log:
    def __init__(self):
        self.starts, self.activities = [], []

    def started(self, stage, share):
        self.starts.append(stage)

    def advanced(self, stage, done, total, activity):
        self.activities.append((stage, activity))

    def ended(self, stage, how):
        pass


def steps_of(recipe, out, *assignments):
    from tests.training.recipes.kinds import Join  # Under a name that a stage's process can import.

    return plan(read_recipe(recipe, assignments), out, {"join": Join})


def run(recipe, out, *assignments, log=None):
    """On two slots, even if there is one core."""
    log, core = log or Log(), min(os.sched_getaffinity(0))
    steps = steps_of(recipe, out, *assignments)
    runner.run(steps, Workspace(out, None), Share((core, core)), log)
    return log.starts


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
