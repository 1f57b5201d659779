"""Stages that put models into the store, and make routes of them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import Hardware
from dragoman_models.importers import ImportOptions, import_model
from dragoman_models.importers.origins import keep
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest, Precision, checked_name
from dragoman_models.reranking import Weights
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_training.evaluation.run import Directions, held_out_sets
from dragoman_training.recipes.stage import Context, Product, Stage
from dragoman_training.recipes.stored import STORED_FILE, Stored, model_names
from dragoman_training.trainer.config import DirectionName

ModelName = Annotated[str, AfterValidator(checked_name)]


class _StoringStage(Stage):
    uses_many_cores = False
    stores: ClassVar[Product] = "models"

    def is_in_effect(self, context: Context) -> bool:
        return Stored.read(context.folder / STORED_FILE).is_in(context.routes)

    def _stored(self, manifest: Manifest, context: Context) -> str:
        Stored(models=(manifest,)).write(context.folder / STORED_FILE)
        return f"model {manifest.reference}: {manifest.engine}, {manifest.precision}"


class ExportStage(_StoringStage):
    checkpoints: tuple[Path, ...] = Field(min_length=1)
    """Several make one per-step ensemble."""
    name: ModelName
    engine: Literal["ctranslate2", "pytorch"] | None = None
    precision: Precision | None = None
    licence: str = "unknown"

    def run(self, context: Context) -> str:
        from dragoman_models.export import ExportOptions, export

        options = ExportOptions(self.engine, self.precision, self.licence)
        manifest = export(self.checkpoints, context.routes.models, self.name, options)
        return self._stored(manifest, context)

    def reads(self) -> Iterable[str | Path]:
        return self.checkpoints


class ImportStage(_StoringStage):
    origin: str
    """A name on the hub, or a folder, such as the `model` of a run that fine-tuned an import."""
    name: ModelName
    directions: tuple[DirectionName, ...] = ()
    precision: Precision | None = None

    def run(self, context: Context) -> str:
        origin, store = self.origin, context.routes.models
        if Path(origin).is_relative_to(context.folder.parent):
            origin = str(keep(Path(origin), store))
        directions = tuple(map(Direction.parse, self.directions))
        options = ImportOptions(origin, self.name, self.precision, directions)
        return self._stored(import_model(options, store), context)

    def reads(self) -> Iterable[str | Path]:
        return filter(Path.exists, [Path(self.origin).expanduser()])


class TuneStage(Directions, _StoringStage):
    """Routes for later stages to score. Each direction gets the models that can serve it."""

    uses_many_cores = True
    stores = "routes"

    forward: tuple[str, ...] = Field(min_length=1)
    reverse: tuple[str, ...] = ()
    language_model: tuple[str, ...] = ()
    weights: Weights | None = None
    tune_on: str | None = None
    """A validation set, on which to find the weights instead."""
    decoding: Decoding = Decoding()

    def run(self, context: Context) -> str:
        routes = self._routes(context)
        Stored(routes=tuple(routes)).write(context.folder / STORED_FILE)
        return "; ".join(f"{route.direction}: {route.weights or 'no weights'}" for route in routes)

    def reads(self) -> Iterable[str | Path]:
        return filter(None, [self.tune_on])

    def draws_on(self) -> Mapping[Product, Iterable[str]]:
        return {"models": (*self.forward, *self.reverse, *self.language_model)}

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        names = model_names(self.draws_on()["models"])
        return [routes.models.get(name).reference for name in names]

    @property
    def gpus(self) -> int:
        return 1 if self.tune_on else 0

    def _routes(self, context: Context) -> list[Route]:
        store = context.routes
        routes = [store.checked(self._route(way, store)) for way in self.all_directions]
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
        def fitting(role: str, way: Direction | None) -> tuple[str, ...]:
            manifests = [routes.models.get(name) for name in model_names(getattr(self, role))]
            able = [
                m.reference
                for m in manifests
                if (m.translates(way) if way else direction.target in m.targets)
            ]
            if manifests and not able:
                raise InvalidInput(
                    f"No model in `{role}` fits {direction}, which needs one for "
                    f"{way or direction.target}."
                )
            return tuple(able)

        return Route(
            source=direction.source,
            target=direction.target,
            forward=fitting("forward", direction),
            reverse=next(iter(fitting("reverse", direction.reversed)), None),
            language_model=next(iter(fitting("language_model", None)), None),
            weights=self.weights,
            decoding=self.decoding,
        )


class RouteStage(TuneStage):
    """Also makes them live."""

    def run(self, context: Context) -> str:
        before = context.routes.live()
        routes, lines = [], []
        for route in self._routes(context):
            old = before.get(route.direction)
            is_live = old and old.model_copy(update={"version": 0}) == route
            routes.append(old if old and is_live else context.routes.set(route))
            replacing = f" in place of {old.name}" if old and not is_live else ""
            lines.append(f"{routes[-1].name} is live{replacing}")
        Stored(routes=tuple(routes)).write(context.folder / STORED_FILE)
        return "; ".join(lines) if len(lines) <= 2 else "\n".join(f"- {line}" for line in lines)
