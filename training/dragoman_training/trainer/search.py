"""Random search over a run's settings. Its folder ends up as that of the best run would."""

import math
import shutil
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Discriminator, Field, JsonValue, Tag, model_validator

from dragoman_models.errors import InvalidInput, ModelError
from dragoman_models.records import Record
from dragoman_training.corpus.report import markdown_table
from dragoman_training.corpus.workers import Progress, silent
from dragoman_training.settings import assigned, validated
from dragoman_training.trainer.config import TrainingConfig

if TYPE_CHECKING:
    from dragoman_training.trainer.run import TrainingResult


class Range(Record):
    """Between whole numbers, a whole number is drawn."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high and, with log, above 0")
        return self

    def draw(self, random: Random) -> int | float:
        if self.log:
            value = math.exp(random.uniform(math.log(self.low), math.log(self.high)))
        else:
            value = random.uniform(self.low, self.high)
        is_whole = isinstance(self.low, int) and isinstance(self.high, int)
        return round(value) if is_whole else float(f"{value:.3g}")


Values = Annotated[
    Annotated[Range, Tag("range")] | Annotated[tuple[JsonValue, ...], Tag("values")],
    Discriminator(lambda given: "values" if isinstance(given, list | tuple) else "range"),
]


class SearchConfig(TrainingConfig):
    trials: int = Field(default=8, ge=1, le=1000)
    """The first takes the settings as they are given, so that a search never makes them worse."""
    space: dict[str, Values] = Field(min_length=1)
    """By setting, like `optimizer.learning_rate`: a range, or the values to choose from."""

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not all(self.space.values()):
            raise ValueError("give each setting of the space a range, or some values")
        try:
            for number in range(1, self.trials + 1):
                self.trial(number)
        except InvalidInput as error:
            raise ValueError(str(error)) from error
        return self

    def changes(self, number: int) -> dict[str, JsonValue]:
        """More trials leave the earlier ones as they were."""
        random = Random(f"{self.seed} {number}")
        return {
            name: values.draw(random) if isinstance(values, Range) else random.choice(values)
            for name, values in (self.space.items() if number > 1 else ())
        }

    def trial(self, number: int) -> TrainingConfig:
        settings = self.model_dump(include=set(TrainingConfig.model_fields))
        changes = self.changes(number) | {"output": str(self.output / "trials" / str(number))}
        return validated(TrainingConfig, assigned(settings, changes), f"trial {number}")


@dataclass(frozen=True)
class Trial:
    number: int
    changes: dict[str, JsonValue]
    result: "TrainingResult | None"
    """None if it diverged."""

    @property
    def outcome(self) -> str:
        from dragoman_training.trainer.monitor import summary

        return summary(self.result.scores) if self.result else "diverged"


def search(config: SearchConfig, progress: Progress = silent) -> list[Trial]:
    """The trials, best first. Each resumes as any run does."""
    from dragoman_models.checkpoint import replacing
    from dragoman_training.trainer.folder import RunFolder
    from dragoman_training.trainer.run import merit, train
    from dragoman_training.trainer.updater import Diverged

    def report(number: int, done: float, activity: str) -> None:
        progress(number - 1 + done, config.trials, f"trial {number}: {activity}")

    folder = RunFolder(config.output)
    folder.check_is_no_run()
    trials = []
    for number in range(1, config.trials + 1):
        try:
            result = train(config.trial(number), partial(report, number))
        except Diverged:
            result = None
        trials.append(Trial(number, config.changes(number), result))
    trials.sort(key=lambda t: merit(t.result.scores) if t.result else (-1, 0), reverse=True)
    if not (best := trials[0].result):
        raise ModelError("Every trial diverged. Search among lower learning rates.")
    with replacing(folder.model) as draft:
        shutil.copytree(best.checkpoint, draft, dirs_exist_ok=True)
    with replacing(folder.curves) as draft:
        shutil.copytree(RunFolder(best.checkpoint.parent).curves, draft, dirs_exist_ok=True)
    return trials


def search_table(trials: list[Trial]) -> str:
    rows = [
        [
            trial.number,
            ", ".join(f"{name} {value}" for name, value in trial.changes.items()) or "as given",
            trial.outcome,
        ]
        for trial in trials
    ]
    return markdown_table(["Trial", "Settings", "Result"], rows)
