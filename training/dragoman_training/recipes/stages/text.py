"""Stages that make text and corpora."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from dragoman_models.routes import RouteStore
from dragoman_training.augmentation.settings import (
    BackTranslationSettings,
    DistillationSettings,
    SynthesisSettings,
)
from dragoman_training.augmentation.synthesis import synthesize
from dragoman_training.augmentation.teachers import names_a_folder
from dragoman_training.corpus.datasets import DATASETS, download
from dragoman_training.corpus.holding_out import HoldOutSettings, hold_out
from dragoman_training.corpus.merging import MergeSettings, merge
from dragoman_training.corpus.prepare import CorpusSettings, prepare
from dragoman_training.corpus.report import brief, summary
from dragoman_training.corpus.selection import SelectionSettings, select
from dragoman_training.recipes.stage import Context, Stage
from dragoman_training.recipes.stored import model_names


class DownloadStage(Stage):
    resumes = True
    uses_many_cores = False
    incidental: ClassVar[set[str]] = {"url"}

    dataset: Literal["multi30k"]
    url: str | None = Field(default=None, pattern="^https?://")
    """A mirror."""

    def run(self, context: Context) -> str:
        dataset = DATASETS[self.dataset]
        download(replace(dataset, url=self.url or dataset.url), context.folder, context.progress)
        return dataset.credit


class HoldOutStage(HoldOutSettings, Stage):
    uses_many_cores = False

    def run(self, context: Context) -> str:
        return hold_out(self, context.folder, context.progress)

    def reads(self) -> Iterable[str | Path]:
        return self.text


class PrepareStage(CorpusSettings, Stage):
    def run(self, context: Context) -> str:
        return summary(prepare(self, context.folder, context.progress))

    def reads(self) -> Iterable[str | Path]:
        texts = (*self.train, *self.monolingual, *self.validation, *self.test, *self.exclude)
        return (*texts, self.extends) if self.extends else texts


class SelectStage(SelectionSettings, Stage):
    def run(self, context: Context) -> str:
        return brief(select(self, context.folder, context.progress))

    def reads(self) -> Iterable[str | Path]:
        return (*self.corpora, *self.in_domain)


class MergeStage(MergeSettings, Stage):
    uses_many_cores = False

    def run(self, context: Context) -> str:
        return brief(merge(self, context.folder, context.progress))

    def reads(self) -> Iterable[str | Path]:
        return self.corpora


class _SynthesisStage(SynthesisSettings, Stage):
    resumes = True
    incidental: ClassVar[set[str]] = {"ray"}

    def run(self, context: Context) -> str:
        settings = self.model_copy(update={"models": model_names(self.models)})
        return synthesize(settings, context.routes.models, context.folder, context.progress).outcome

    def reads(self) -> Iterable[str | Path]:
        return (*self.corpora, *filter(names_a_folder, self.models))

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        return [
            routes.models.get(name).reference for name in self.models if not names_a_folder(name)
        ]

    @property
    def gpus(self) -> int:
        return 0 if self.ray else 1


class BackTranslationStage(BackTranslationSettings, _SynthesisStage):
    pass


class DistillationStage(DistillationSettings, _SynthesisStage):
    pass
