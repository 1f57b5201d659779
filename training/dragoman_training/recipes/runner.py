"""Runs the steps that are out of date, side by side where they do not depend on each other."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial
from typing import NamedTuple, Protocol

from filelock import FileLock, Timeout

from dragoman_models.errors import Conflict, DragomanError
from dragoman_training.corpus.report import markdown_table
from dragoman_training.recipes.process import StageProcess
from dragoman_training.recipes.recipe import Step
from dragoman_training.recipes.resources import Resources, Share
from dragoman_training.recipes.workspace import Outcome, Workspace

REPORT_FILE = "report.md"


class Watcher(Protocol):
    def started(self, stage: str, share: Share) -> None: ...

    def advanced(self, stage: str, done: float, total: float, activity: str) -> None:
        """Called from other threads."""

    def ended(self, stage: str, how: str) -> None: ...


def up_to_date(steps: Sequence[Step], workspace: Workspace) -> dict[str, Outcome]:
    """Checks the steps' input, and changes nothing."""
    finished: dict[str, Outcome] = {}
    for step in steps:
        workspace.check(step)
        if step.needs <= finished.keys():
            outcome = workspace.outcome(step, workspace.fingerprint(step, finished))
            finished |= {step.name: outcome} if outcome else {}
    return finished


def run(steps: Sequence[Step], workspace: Workspace, machine: Share, watcher: Watcher) -> str:
    """Returns the report. After a failure, all that does not depend on it is still done."""
    for step in steps:
        workspace.check(step)
    workspace.records.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(workspace.records / "lock", blocking=False):
            (workspace.folder / REPORT_FILE).unlink(missing_ok=True)
            outcomes = _Run(steps, workspace, Resources(machine), watcher).complete()
            report = _report([(step.name, outcomes[step.name]) for step in steps])
            (workspace.folder / REPORT_FILE).write_text(report + "\n", encoding="utf-8")
    except Timeout as error:
        raise Conflict(f"Another run is using {workspace.folder}. Wait for it to end.") from error
    return report


class _Running(NamedTuple):
    step: Step
    share: Share
    process: StageProcess


class _Run:
    def __init__(
        self, steps: Sequence[Step], workspace: Workspace, resources: Resources, watcher: Watcher
    ) -> None:
        self._workspace, self._resources, self._watcher = workspace, resources, watcher
        self._waiting = list(steps)
        self._ready: list[Step] = []
        self._running: dict[Future[Outcome], _Running] = {}
        self._finished: dict[str, Outcome] = {}
        self._failures: list[DragomanError] = []
        self._fingerprints: dict[str, str] = {}

    def complete(self) -> dict[str, Outcome]:
        with ThreadPoolExecutor(max(len(self._waiting), 1)) as listeners:
            try:
                while self._start_what_can(listeners):
                    for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                        self._collect(future)
            finally:
                for running in self._running.values():
                    running.process.stop()
        if self._failures:
            raise self._failures[0]
        return self._finished

    def _start_what_can(self, listeners: ThreadPoolExecutor) -> bool:
        """Whether anything is running."""
        for step in list(self._waiting):
            if step.needs <= self._finished.keys():
                self._waiting.remove(step)
                try:
                    self._skip_or_queue(step)
                except DragomanError as error:
                    self._fail(step, error)
        for share in self._resources.take(self._ready).values():
            step = self._ready.pop(0)
            self._workspace.begin(step, self._fingerprints[step.name])
            context, log = self._workspace.context(step), self._workspace.log(step)
            self._watcher.started(step.name, share)
            process = StageProcess(step.stage, context, share, log)
            future = listeners.submit(process.wait, partial(self._watcher.advanced, step.name))
            self._running[future] = _Running(step, share, process)
        return bool(self._running)

    def _skip_or_queue(self, step: Step) -> None:
        fingerprint = self._workspace.fingerprint(step, self._finished)
        self._fingerprints[step.name] = fingerprint
        self._workspace.switch(step, fingerprint)
        if outcome := self._workspace.outcome(step, fingerprint):
            self._finished[step.name] = outcome
            self._watcher.ended(step.name, "is up to date")
        else:
            self._ready.append(step)

    def _collect(self, future: Future[Outcome]) -> None:
        step, share, _ = self._running.pop(future)
        self._resources.give_back(share)
        try:
            outcome = future.result()
        except DragomanError as error:
            self._fail(step, error)
        else:
            outcome = self._finished[step.name] = self._workspace.finish(step, outcome)
            self._watcher.ended(step.name, f"took {_duration(outcome.seconds)}")

    def _fail(self, step: Step, error: DragomanError) -> None:
        self._failures.append(type(error)(f"Stage {step.name} failed: {error}"))
        self._watcher.ended(step.name, f"failed: {error}")


def _report(outcomes: Sequence[tuple[str, Outcome]]) -> str:
    """One-line summaries go into a table of the stages, and longer ones follow it."""
    rows = [
        [name, _duration(outcome.seconds), "below" if "\n" in outcome.summary else outcome.summary]
        for name, outcome in outcomes
    ]
    sections = [f"## {name}\n\n{o.summary}" for name, o in outcomes if "\n" in o.summary]
    return "\n\n".join([markdown_table(["Stage", "Time", "Result"], rows), *sections])


def _duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
