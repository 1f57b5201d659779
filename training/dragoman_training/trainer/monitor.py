"""What a run shows of itself: TensorBoard curves, and a line for a progress bar."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from rich import progress as bars
from rich.console import Console
from torch.utils.tensorboard import SummaryWriter

from dragoman_training.trainer.folder import Progress, Validated

Report = Callable[[float, str], None]
"""Is told after each step the share of the run that is done, and how it is going."""

_STEPS_PER_POINT = 20


class Monitor:
    """Without a folder for the curves it stays silent, as all but a team's leader do."""

    def __init__(self, curves: Path | None, progress: Progress, report: Report | None) -> None:
        self._progress, self._report = progress, report
        # Points that a killed run wrote after its last save are withdrawn.
        self._writer = curves and SummaryWriter(str(curves), purge_step=progress.step + 1)
        self._loss, self._pieces, self._seconds = 0.0, progress.pieces, progress.seconds
        self._training = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer:
            self._writer.close()

    def stepped(self, cross_entropy: float, learning_rate: float, done: float) -> None:
        progress = self._progress
        self._loss += cross_entropy
        if progress.step % _STEPS_PER_POINT == 0 or not self._training:
            pieces = progress.pieces - self._pieces
            loss, speed = self._loss / pieces, pieces / (progress.seconds - self._seconds)
            self._plot("training", loss=loss, learning_rate=learning_rate, pieces_per_second=speed)
            self._training = f"loss {loss:.2f}, {speed:,.0f} pieces/s"
            self._loss, self._pieces, self._seconds = 0.0, progress.pieces, progress.seconds
        if self._writer and self._report:
            latest = [summary(validated.scores) for validated in progress.validations[-1:]]
            self._report(done, ", ".join([f"step {progress.step}", self._training, *latest]))

    def validated(self, validated: Validated) -> None:
        self._plot("validation", **validated.scores)

    def _plot(self, group: str, **values: float) -> None:
        if self._writer:
            for name, value in values.items():
                self._writer.add_scalar(f"{group}/{name}", value, self._progress.step)


def summary(scores: dict[str, float]) -> str:
    if "bleu" in scores:
        return f"validation BLEU {scores['bleu']:.1f}"
    return f"validation loss {scores['loss']:.3f}"


@contextmanager
def progress_bar() -> Iterator[Report]:
    """On stderr. Where that is a log file, a line for each hundredth of the run instead."""
    console = Console(stderr=True)
    columns = (
        bars.BarColumn(bar_width=20),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("{task.description}"),
    )
    with bars.Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def report(done: float, text: str) -> None:
            percent = math.floor(100 * done)
            if not console.is_terminal and percent > math.floor(100 * bar.tasks[0].completed):
                console.print(f"{percent:3d}% {text}", soft_wrap=True)
            bar.update(task, completed=done, description=text)

        yield report
