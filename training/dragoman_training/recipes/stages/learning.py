"""Stages that train."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar, Self

from pydantic import field_validator

from dragoman_models.routes import RouteStore
from dragoman_training.recipes.stage import Context, Product, Stage
from dragoman_training.recipes.stored import model_names
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.search import SearchConfig, search, search_table


class TrainStage(TrainingConfig, Stage):
    resumes = True
    incidental: ClassVar[set[str]] = {"hardware", "save_minutes"}
    result = "model/"

    output: Path = Path()

    @field_validator("output")
    @classmethod
    def _is_not_given(cls, output: Path) -> Path:
        raise ValueError("a stage writes to its own folder, so leave this out")

    def run(self, context: Context) -> str:
        from dragoman_training.trainer.run import train

        result = train(self._in(context), lambda done, doing: context.progress(done, 1, doing))
        overall = (
            f"{name} {value:.2f}" for name, value in result.scores.items() if "/" not in name
        )
        return f"{result.steps:,} steps; validation {', '.join(overall)}"

    def reads(self) -> Iterable[str | Path]:
        teachers = self.distillation.teachers if self.distillation else ()
        return filter(None, (*self.corpora, self.start_from, *teachers))

    def draws_on(self) -> Mapping[Product, Iterable[str]]:
        return {"models": filter(None, [self.pretrained])}

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        return [routes.models.get(name).reference for name in model_names([self.pretrained])]

    @property
    def gpus(self) -> int:
        return 0 if self.hardware.device == "cpu" else self.hardware.processes

    def _in(self, context: Context) -> Self:
        pretrained = next(iter(model_names([self.pretrained])), None)
        return self.model_copy(update={"output": context.folder, "pretrained": pretrained})


class SearchStage(TrainStage, SearchConfig):
    """Later stages name it as they would a training stage, and get its best trial."""

    def run(self, context: Context) -> str:
        trials = search(self._in(context), context.progress)
        return search_table(trials) if len(trials) > 1 else trials[0].outcome
