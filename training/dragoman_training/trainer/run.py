"""A training run from its first step, or from where it was killed, to its model."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from dragoman_models.errors import Conflict
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.distillation import DistillationTask
from dragoman_training.trainer.folder import RunFolder, Validated
from dragoman_training.trainer.monitor import Monitor, Report
from dragoman_training.trainer.optimizers import learning_rate
from dragoman_training.trainer.task import NetworkTask, Task
from dragoman_training.trainer.team import Team, assemble, is_leader
from dragoman_training.trainer.updater import Updater

TaskMaker = Callable[[TrainingConfig, Team], Task]


@dataclass(frozen=True)
class TrainingResult:
    checkpoint: Path
    scores: dict[str, float]
    """Of that checkpoint, on the validation sets."""
    averaged_steps: list[int]
    """The checkpoints whose mean it is, or the one that it is."""
    steps: int
    pieces: int
    seconds: float
    validations: list[Validated]


def usual_task(config: TrainingConfig, team: Team) -> Task:
    if config.pretrained:
        from dragoman_training.trainer.pretrained import PretrainedTask  # Which loads transformers.

        return PretrainedTask(config, team)
    return (DistillationTask if config.distillation else NetworkTask)(config, team)


def train(
    config: TrainingConfig, report: Report | None = None, make_task: TaskMaker = usual_task
) -> TrainingResult:
    """Starts the run in `config.output`, or resumes it. Each process calls `make_task` once."""
    started = time.monotonic()
    with ExitStack() as stack:
        if is_leader():
            stack.enter_context(RunFolder(config.output).locked())
        team = stack.enter_context(assemble(config.hardware, partial(_follow, config, make_task)))
        return _Run(config, make_task(config, team), team, started).complete(report)


def _follow(config: TrainingConfig, make_task: TaskMaker, team: Team) -> None:
    _Run(config, make_task(config, team), team, time.monotonic()).complete(None)


class _Run:
    """All processes hold the same progress and the same scores, so they all decide alike."""

    def __init__(self, config: TrainingConfig, task: Task, team: Team, started: float) -> None:
        self._config, self._task, self._team = config, task, team
        self._folder = RunFolder(config.output)
        self._updater = Updater(task, config, team)
        per_step = self._updater.batches_per_step
        objection = self._folder.objection(config, task.identity, per_step) if team.leads else None
        if objection := team.gather([objection])[0]:
            raise Conflict(objection)
        self._progress, state = self._folder.load()
        if state:
            self._updater.restore(state)
        self._clock_zero = started - self._progress.seconds
        self._saved_at = self._progress.seconds

    def complete(self, report: Report | None) -> TrainingResult:
        progress = self._progress
        with Monitor(
            self._folder.curves if self._team.leads else None, progress, report
        ) as monitor:
            self._task.network.train()
            while self._done() < 1 and not self._is_out_of_patience():
                self._step(monitor)
                if progress.step % self._config.validation.every_steps == 0:
                    self._validate(monitor)
                elif progress.seconds - self._saved_at >= 60 * self._config.save_minutes:
                    self._save()
            if not progress.validations or progress.validations[-1].step < progress.step:
                self._validate(monitor)
        return self._conclude()

    def _done(self) -> float:
        """The share of the run that lies behind, by the limit that is nearest."""
        stop, progress = self._config.stop, self._progress
        epochs = progress.step / self._updater.steps_per_epoch
        used = (
            (progress.step, stop.steps),
            (epochs, stop.epochs),
            (progress.seconds / 60, stop.minutes),
        )
        return min(max(amount / limit for amount, limit in used if limit), 1)

    def _is_out_of_patience(self) -> bool:
        patience, validations = self._config.stop.patience, self._progress.validations
        if not (patience and validations):
            return False
        best = self._best()[0]
        return sum(later.step > best.step for later in validations) >= patience

    def _step(self, monitor: Monitor) -> None:
        progress = self._progress
        rate = learning_rate(self._config.optimizer, progress.step + 1, self._done())
        own_loss, pieces = self._updater.update(progress.step + 1, rate)
        # Only the leader's clock counts.
        own_seconds = (time.monotonic() - self._clock_zero) * self._team.leads
        own = torch.tensor([own_loss.item(), own_seconds], dtype=torch.float64)
        loss, progress.seconds = self._team.sum(own.to(self._team.device)).tolist()
        progress.step += 1
        progress.pieces += pieces
        monitor.stepped(loss, rate, self._done())

    def _validate(self, monitor: Monitor) -> None:
        latest = Validated(step=self._progress.step, scores=self._scores())
        self._progress.validations.append(latest)
        monitor.validated(latest)
        kept = [validated.step for validated in self._best()]
        # In this order, the saved state never names a checkpoint that is not there.
        if self._team.leads and latest.step in kept:
            self._task.save(self._folder.checkpoint(latest.step), latest.step, latest.scores)
        self._save()
        if self._team.leads:
            self._folder.keep_checkpoints(kept)

    def _scores(self) -> dict[str, float]:
        self._task.network.eval()
        scores = self._task.validate()
        self._task.network.train()
        return scores

    def _save(self) -> None:
        self._saved_at = self._progress.seconds
        if self._team.leads:
            self._folder.save(self._progress, self._updater.state())

    def _best(self) -> list[Validated]:
        ranked = sorted(self._progress.validations, key=lambda one: merit(one.scores), reverse=True)
        return ranked[: self._config.validation.average]

    def _conclude(self) -> TrainingResult:
        self._team.wait()
        best, progress = self._best(), self._progress
        steps, scores = [best[0].step], best[0].scores
        if len(best) > 1:
            all_steps = sorted(validated.step for validated in best)
            self._task.load_average([self._folder.checkpoint(step) for step in all_steps])
            if merit(averaged := self._scores()) > merit(scores):
                steps, scores = all_steps, averaged
        if self._team.leads:
            self._task.load_average([self._folder.checkpoint(step) for step in steps])
            self._task.save(self._folder.model, steps[-1], scores)
        self._team.wait()
        return TrainingResult(
            checkpoint=self._folder.model,
            scores=scores,
            averaged_steps=steps,
            steps=progress.step,
            pieces=progress.pieces,
            seconds=progress.seconds,
            validations=progress.validations,
        )


def merit(scores: dict[str, float]) -> tuple[float, float]:
    """BLEU if it was measured. The loss breaks ties, as while BLEU is still 0."""
    return scores.get("bleu", 0), -scores["loss"]
