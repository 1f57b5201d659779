"""Fits the recipe `adapt` to a user's text, and reads the winner from its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.importers.origins import checkpoint_of
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_training.evaluation.results import Evaluation
from dragoman_training.evaluation.run import RESULTS_FILE
from dragoman_training.recipes.recipe import Recipe, literal, read_recipe, shipped_recipes
from dragoman_training.recipes.stored import model_names

_FINE_TUNING = ("fine-tune", "fine-tuned")
_DISTILLATION = ("distilled", "student-corpus", "train-student", "student")
_GENERAL_LINES = 500
# By the stage that stores each. A student has learnt its teacher's beam, and needs none itself.
_CANDIDATES = {"fine-tuned": Decoding(), "student": Decoding(beam_size=1)}


@dataclass(frozen=True)
class Adaptation:
    """Text is named as for a corpus."""

    direction: Direction
    pairs: Sequence[str] = ()
    source_text: Sequence[str] = ()
    model: str | None = None
    """By default the one that serves the direction."""
    name: str | None = None
    student: bool = False
    validation: str | None = None
    test: str | None = None
    general: str | None = None
    minutes: float | None = None

    def recipe(self, routes: RouteStore, assignments: Sequence[str] = ()) -> Recipe:
        self._check()
        base = self._base(routes)
        if self.pairs:
            checkpoint_of(base)
        stem = base.name.removesuffix("-adapted")[:80]
        texts = {"pairs": self.pairs, "monolingual": self.source_text}
        chosen = {"validation": self.validation, "test": self.test, "minutes": self.minutes}
        parameters: dict[str, Any] = {
            **{name: list(map(literal, text)) for name, text in texts.items()},
            **{name: literal(value) for name, value in chosen.items() if value},
            "model": base.reference,
            "direction": str(self.direction),
            "name": self.name or f"{stem}-adapted",
            "licence": literal(base.licence),
            "exclude": [literal(self.general)] if self.general and self.pairs else [],
            "systems": self._systems(base, routes),
        }
        stages: dict[str, Any] = dict.fromkeys(self._needless_stages())
        if self.general:
            settings = {"test": literal(self.general), "lines": _GENERAL_LINES}
            settings |= {"directions": ["${direction}"], "systems": "${systems}"}
            stages["general-scores"] = {"cores": "all", "evaluate": settings}
        if not self.pairs:
            parameters |= {"languages": [self.direction.source]}
            parameters |= {"distillation": {"teacher": base.reference}}
            stages["held-out"] = {"hold-out": {"text": "${monolingual}"}}
            stages["scores"] = {"evaluate": {"test": f"${{distilled}}/test.{self.direction}"}}
        changes = {"parameters": parameters, "stages": stages}
        return read_recipe(shipped_recipes()["adapt"], assignments, changes)

    def _check(self) -> None:
        if not (self.pairs or self.source_text):
            raise InvalidInput("Name some translated text: a TMX, TSV or CSV, or parallel files.")
        if self.source_text and not self.student:
            raise InvalidInput("Text without translations can only teach a student. Add --student.")
        if not self.pairs and (self.validation or self.test):
            raise InvalidInput("Without translated text to learn from, give that as --general.")

    def _base(self, routes: RouteStore) -> Manifest:
        live = routes.live().get(self.direction)
        if not (name := self.model or (live and live.forward and live.forward[0])):
            raise NotFound(
                f"No model serves {self.direction} directly. Run `dragoman models pull "
                f"{self.direction}`, or name a stored one with --model."
            )
        base = routes.models.get(name)
        if not base.translates(self.direction):
            raise InvalidInput(f"{base.reference} does not translate {self.direction}.")
        return base

    def _needless_stages(self) -> list[str]:
        return [
            *(() if self.pairs else _FINE_TUNING),
            *(() if self.student else _DISTILLATION),
            *(["held-out"] if self.validation and self.test else ()),
        ]

    def _systems(self, base: Manifest, routes: RouteStore) -> list[dict[str, Any]]:
        live = routes.live().get(self.direction)
        systems: list[dict[str, Any]] = [{"name": "current", "routes": [live.name]}] if live else []
        if not (live and live.forward[:1] == (base.reference,)):
            systems.append({"name": "original", "models": [base.reference]})
        return systems + [
            {"name": stage, "models": [f"${{{stage}}}"], "decoding": decoding.model_dump()}
            for stage, decoding in _CANDIDATES.items()
            if stage not in self._needless_stages()
        ]


@dataclass(frozen=True)
class Candidate:
    kind: str
    route: Route
    gain: float
    """In BLEU on the test set, over the current route or else the original model."""
    general_gain: float | None


def candidates(direction: Direction, folder: Path, stages: Sequence[str]) -> list[Candidate]:
    """Of a finished run with these stages, best first."""

    def gains(stage: str) -> Mapping[str, float]:
        evaluation = Evaluation.read(folder / stage / RESULTS_FILE)
        bleu = {row.system: row.scores["BLEU"].value for row in evaluation.rows}
        return {system: value - bleu[evaluation.systems[0]] for system, value in bleu.items()}

    own, general = gains("scores"), gains("general-scores") if "general-scores" in stages else {}
    found = []
    for kind in _CANDIDATES.keys() & own.keys():
        forward = model_names([str(folder / kind)])
        route = Route(**direction._asdict(), forward=forward, decoding=_CANDIDATES[kind])
        found.append(Candidate(kind, route, own[kind], general.get(kind)))
    return sorted(found, key=lambda candidate: (-candidate.gain, candidate.kind))
