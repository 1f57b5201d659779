"""Shows a long job's steps and notices on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from dragoman_models.importers.reports import Notice, Report, Step


@contextmanager
def progress(spell: Callable[[int], str] = decimal) -> Iterator[Report]:
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[size]}"),
        TimeElapsedColumn(),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bars:

        def report(event: Step | Notice) -> None:
            if isinstance(event, Notice):
                console.print(event.message)
                return
            if [task.description for task in bars.tasks] != [event.description]:
                for finished in bars.task_ids:
                    bars.remove_task(finished)
                bars.add_task(event.description, total=event.total, size="")
                if not console.is_terminal:  # A log gets one line a step instead of bars.
                    console.print(event.description)
            size = f"{spell(event.done)} of {spell(event.total)}" if event.total else ""
            bars.update(bars.task_ids[0], completed=event.done, size=size)

        yield report
