"""What the corpus, evaluation and recipe commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars

if TYPE_CHECKING:
    from dragoman_training.corpus.workers import Progress


def bars() -> Bars:
    console = Console(stderr=True, markup=False, highlight=False)
    return Bars(
        BarColumn(20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    )


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    with bars() as display:
        task = display.add_task("starting", total=None)
        yield lambda done, total, activity: display.update(
            task, completed=done, total=total or None, description=activity
        )


def listed(text: str) -> list[str]:
    """Reads `de,fr` and `de, fr`."""
    return text.replace(",", " ").split()
