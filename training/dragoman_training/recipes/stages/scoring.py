"""Stages that make a recipe's report."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import Field

from dragoman_models.routes import RouteStore
from dragoman_training.evaluation.run import GRID_FILE, EvaluationSettings, evaluate
from dragoman_training.evaluation.systems import System
from dragoman_training.recipes.stage import Context, Product, Stage
from dragoman_training.recipes.stored import model_names, routes_named

_CURVES_FILE = "curves.png"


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

    def draws_on(self) -> Mapping[Product, Iterable[str]]:
        routes = (route for system in self.systems for route in system.routes)
        return {
            "models": [model for system in self.systems for model in system.models],
            "routes": [route for route in routes if isinstance(route, str)],
        }

    def looks_up(self, routes: RouteStore) -> Iterable[str]:
        return [
            leg.model_dump_json(exclude_defaults=True)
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
                update={"models": model_names(system.models), "routes": routes_named(system.routes)}
            )
            for system in self.systems
        )


class CurvesStage(Stage):
    uses_many_cores = False

    runs: tuple[Path, ...] = Field(min_length=1)

    def run(self, context: Context) -> str:
        from dragoman_training.evaluation.curves import curves_figure

        figure = curves_figure({run.name: run / "curves" for run in self.runs})
        figure.savefig(context.folder / _CURVES_FILE, dpi=120)
        return (
            "Each run's loss, with the last on the validation set in its title:\n\n"
            f"![Learning curves]({context.folder.name}/{_CURVES_FILE})"
        )

    def reads(self) -> Iterable[str | Path]:
        return self.runs
