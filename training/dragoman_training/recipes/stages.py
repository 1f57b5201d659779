"""The kinds of stage. To add one, subclass `Stage` and name it in `KINDS`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest, Precision
from dragoman_models.records import Record
from dragoman_models.reranking import Weights
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_training.corpus.datasets import DATASETS, download
from dragoman_training.corpus.prepare import CorpusSettings, prepare
from dragoman_training.corpus.report import summary
from dragoman_training.corpus.selection import SelectionSettings, select
from dragoman_training.evaluation.run import GRID_FILE, EvaluationSettings, evaluate, held_out_sets
from dragoman_training.evaluation.systems import System
from dragoman_training.recipes.stage import Context, Stage
from dragoman_training.trainer.config import DirectionName, TrainingConfig

STORED_FILE = "stored.json"


class Stored(Record):
    """What a stage put into the store, left in its folder for later stages to name."""

    format_version: Literal[1] = 1
    models: tuple[Manifest, ...] = ()
    routes: tuple[Route, ...] = ()

    def is_in(self, routes: RouteStore) -> bool:
        manifests, live = routes.models.manifests(), routes.live().values()
        return all(m in manifests for m in self.models) and all(r in live for r in self.routes)


def stored_names(entries: Iterable[str | None]) -> tuple[str, ...]:
    """Replaces the folders of stages by the names of the models and routes that they stored."""
    names: list[str] = []
    for entry in filter(None, entries):
        if Path(entry).is_absolute():
            stored = Stored.read(Path(entry) / STORED_FILE)
            names += [model.reference for model in stored.models]
            names += [route.name for route in stored.routes]
        else:
            names.append(entry)
    return tuple(names)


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


class PrepareStage(CorpusSettings, Stage):
    def run(self, context: Context) -> str:
        return summary(prepare(self, context.folder, context.progress))

    def reads(self) -> Iterable[str | Path]:
        texts = (*self.train, *self.monolingual, *self.validation, *self.test, *self.exclude)
        return (*texts, self.extends) if self.extends else texts


class SelectStage(SelectionSettings, Stage):
    def run(self, context: Context) -> str:
        return summary(select(self, context.folder, context.progress))

    def reads(self) -> Iterable[str | Path]:
        return (*self.corpora, *self.in_domain)


class TrainStage(TrainingConfig, Stage):
    resumes = True
    incidental: ClassVar[set[str]] = {"hardware", "save_minutes"}

    output: Path = Path()

    @field_validator("output")
    @classmethod
    def _is_not_given(cls, output: Path) -> Path:
        raise ValueError("a stage writes to its own folder, so leave this out")

    def run(self, context: Context) -> str:
        from dragoman_training.trainer.run import train

        settings = {name: getattr(self, name) for name in TrainingConfig.model_fields}
        config = TrainingConfig(**settings | {"output": context.folder})
        result = train(config, lambda done, activity: context.progress(done, 1, activity))
        overall = (
            f"{name} {value:.2f}" for name, value in result.scores.items() if "/" not in name
        )
        return f"{result.steps:,} steps; validation {', '.join(overall)}"

    def reads(self) -> Iterable[str | Path]:
        return (*self.corpora, self.start_from) if self.start_from else self.corpora

    @property
    def gpus(self) -> int:
        return 0 if self.hardware.device == "cpu" else self.hardware.processes


class _StoringStage(Stage):
    uses_many_cores = False

    def is_in_effect(self, context: Context) -> bool:
        return Stored.read(context.folder / STORED_FILE).is_in(context.routes)


class ExportStage(_StoringStage):
    checkpoints: tuple[Path, ...] = Field(min_length=1)
    """Several make one per-step ensemble."""
    name: str = Field(pattern=Manifest.model_fields["name"].metadata[0].pattern)
    engine: Literal["ctranslate2", "pytorch"] | None = None
    precision: Precision | None = None
    licence: str = "unknown"

    def run(self, context: Context) -> str:
        from dragoman_models.export import ExportOptions, export

        options = ExportOptions(self.engine, self.precision, self.licence)
        manifest = export(self.checkpoints, context.routes.models, self.name, options)
        Stored(models=(manifest,)).write(context.folder / STORED_FILE)
        return f"model {manifest.reference}: {manifest.engine}, {manifest.precision}"

    def reads(self) -> Iterable[str | Path]:
        return self.checkpoints


class RouteStage(_StoringStage):
    """Of the models named for a role, each direction gets those that can play it."""

    uses_many_cores = True

    directions: tuple[DirectionName, ...] = Field(min_length=1)
    forward: tuple[str, ...] = Field(min_length=1)
    reverse: tuple[str, ...] = ()
    language_model: tuple[str, ...] = ()
    weights: Weights | None = None
    tune_on: str | None = None
    """A validation set, on which to find the weights instead."""
    decoding: Decoding = Decoding()

    def run(self, context: Context) -> str:
        store, before = context.routes, context.routes.live()
        wanted = [store.checked(self._route(Direction.parse(d), store)) for d in self.directions]
        routes, lines = [], []
        for route in self._tuned(wanted, context):
            old = before.get(route.direction)
            is_live = old and old.model_copy(update={"version": 0}) == route
            routes.append(old if old and is_live else store.set(route))
            replacing = f" in place of {old.name}" if old and not is_live else ""
            lines.append(f"{routes[-1].name} is live{replacing}")
        Stored(routes=tuple(routes)).write(context.folder / STORED_FILE)
        return "; ".join(lines)

    def reads(self) -> Iterable[str | Path]:
        return filter(None, [self.tune_on])

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        names = stored_names((*self.forward, *self.reverse, *self.language_model))
        return [routes.models.get(name).reference for name in names]

    def _tuned(self, routes: list[Route], context: Context) -> list[Route]:
        if self.tune_on is None:
            return routes
        from dragoman_models.tuning import tune_route

        texts = held_out_sets(self.tune_on, [route.direction for route in routes])
        tuned: list[Route] = []
        for route in routes:
            context.progress(len(tuned), len(routes), f"tuning {route.direction}")
            sides = texts[route.direction]
            sources, references = sides[route.source], sides[route.target]
            tuning = tune_route(context.routes, route, sources, references, Hardware.detect())
            tuned.append(tuning.applied_to(route))
        return tuned

    def _route(self, direction: Direction, routes: RouteStore) -> Route:
        def fitting(entries: Sequence[str], way: Direction | None) -> tuple[str, ...]:
            """If none fits, all do, so that the store says what is wrong with them."""
            manifests = [routes.models.get(name) for name in stored_names(entries)]
            able = [
                m
                for m in manifests
                if (m.translates(way) if way else direction.target in m.targets)
            ]
            return tuple(manifest.reference for manifest in able or manifests)

        return Route(
            source=direction.source,
            target=direction.target,
            forward=fitting(self.forward, direction),
            reverse=next(iter(fitting(self.reverse, direction.reversed)), None),
            language_model=next(iter(fitting(self.language_model, None)), None),
            weights=self.weights,
            decoding=self.decoding,
        )


class EvaluateStage(EvaluationSettings, Stage):
    def run(self, context: Context) -> str:
        settings = self.model_copy(update={"systems": self._stored_systems()})
        evaluation = evaluate(settings, context.routes, context.folder, context.progress)
        if len(self.all_directions) <= 2:
            return evaluation.summary()
        from dragoman_training.evaluation.grid import draw_grid

        draw_grid(evaluation, context.folder / GRID_FILE)
        return (
            f"{evaluation.summary()}\n\n![Scores by direction]({context.folder.name}/{GRID_FILE})"
        )

    def reads(self) -> Iterable[str | Path]:
        files = (system.file(way) for system in self.systems for way in self.all_directions)
        return filter(None, (self.test, self.spbleu, *files))

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        return [
            leg.model_dump_json()
            for system in self._stored_systems()
            for direction in (() if system.hypotheses else self.all_directions)
            for leg in routes.legs(system.route(direction, routes))
        ]

    @property
    def gpus(self) -> int:
        return 1

    def _stored_systems(self) -> tuple[System, ...]:
        return tuple(
            system.model_copy(
                update={
                    "models": stored_names(system.models),
                    "routes": stored_names(system.routes),
                }
            )
            for system in self.systems
        )


KINDS: dict[str, type[Stage]] = {
    "download": DownloadStage,
    "prepare": PrepareStage,
    "select": SelectStage,
    "train": TrainStage,
    "export": ExportStage,
    "route": RouteStage,
    "evaluate": EvaluateStage,
}
