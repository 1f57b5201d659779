"""Fits the recipe `adapt` to a user's text, and reads the winner from its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dragoman_models.errors import InvalidInput, NotFound
from dragoman_models.importers.origins import checkpoint_of
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.promotion import MIN_LINES
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_training.corpus import survey
from dragoman_training.corpus.cleaning import CleaningSettings
from dragoman_training.corpus.sources import find_monolingual, find_parallel
from dragoman_training.corpus.workers import silent
from dragoman_training.evaluation.results import Evaluation
from dragoman_training.evaluation.run import RESULTS_FILE, held_out_sets
from dragoman_training.recipes.recipe import Recipe, literal, read_recipe, shipped_recipes
from dragoman_training.recipes.stored import model_names
from dragoman_training.settings import validated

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
    """By default the one that serves the direction, or did before it was adapted."""
    name: str | None = None
    student: bool = False
    validation: str | None = None
    test: str | None = None
    general: str | None = None
    minutes: float | None = None

    def recipe(self, routes: RouteStore, assignments: Sequence[str] = ()) -> Recipe:
        self._check()
        base = self._base(routes)
        stem = base.name[:70].removesuffix(f"-{self.direction}")
        chosen = {"validation": self.validation, "test": self.test, "minutes": self.minutes}
        parameters: dict[str, Any] = {
            **{name: literal(value) for name, value in chosen.items() if value},
            "pairs": list(map(literal, self.pairs)),
            "model": base.reference,
            "direction": str(self.direction),
            "name": self.name or f"{stem}-{self.direction}-adapted",
            "licence": literal(base.licence),
            "exclude": [literal(self.general)] if self.general and self.pairs else [],
            "systems": self._systems(base, routes),
        }
        stages: dict[str, Any] = dict.fromkeys(self._needless_stages())
        if self.general:
            settings = {"test": literal(self.general), "lines": _GENERAL_LINES}
            settings |= {"directions": ["${direction}"], "systems": "${systems}"}
            stages["general-scores"] = {"cores": "all", "evaluate": settings}
        text = {"languages": [self.direction.source], "cleaning": "${cleaning}"}
        text |= {"monolingual": list(map(literal, self.source_text))}
        if not self.pairs:
            parameters["distillation"] = {"teacher": base.reference}
            parameters["languages"] = text["languages"]
            stages["held-out"] = {"hold-out": {"text": text["monolingual"]}}
            stages["corpus"] = {"prepare": text}
            stages["scores"] = {"evaluate": {"test": f"${{distilled}}/test.{self.direction}"}}
        elif self.source_text:
            parameters["taught"] = ["${corpus}", "${source-text}"]
            stages["source-text"] = {"prepare": text | {"extends": "${corpus}"}}
        changes = {"parameters": parameters, "stages": stages}
        recipe = read_recipe(shipped_recipes()["adapt"], assignments, changes)
        if self.general:
            cleaning = validated(CleaningSettings, recipe.parameters["cleaning"], "cleaning")
            sets = find_parallel([self.general], self.direction)
            survey.check(sets, cleaning.identify_languages, silent)
        return recipe

    def _check(self) -> None:
        """Finds now what would otherwise come out after the training."""
        if not (self.pairs or self.source_text):
            raise InvalidInput("Name some translated text: a TMX, TSV or CSV, or parallel files.")
        if self.source_text and not self.student:
            raise InvalidInput("Text without translations can only teach a student. Add --student.")
        if not self.pairs and (self.validation or self.test):
            raise InvalidInput("Without translated text to learn from, give that as --general.")
        find_monolingual(self.source_text, [self.direction.source])
        for pattern in filter(None, (self.test, self.general)):
            lines = held_out_sets(pattern, [self.direction])[self.direction][self.direction.source]
            if pattern == self.test and len(lines) < MIN_LINES:
                raise InvalidInput(f"{pattern} has too few lines to test on. Give {MIN_LINES}.")

    def _base(self, routes: RouteStore) -> Manifest:
        base = routes.models.get(self.model) if self.model else self._served(routes)
        if not base.translates(self.direction):
            raise InvalidInput(f"{base.reference} does not translate {self.direction}.")
        if self.pairs:
            checkpoint_of(base, routes.models)
        return base

    def _served(self, routes: RouteStore) -> Manifest:
        """The live model or, if that was made here, the last one before it that was not.

        Fine-tuning starts afresh, so that forgetting does not add up, and no test line is old
        training text.
        """
        live, store = routes.live().get(self.direction), routes.models
        if not (live and live.forward):
            raise NotFound(
                f"No model serves {self.direction} directly. Run `dragoman models pull "
                f"{self.direction}`, or name a stored one with --model."
            )
        stored = {manifest.reference: manifest for manifest in store.manifests()}
        for route in reversed(routes.history(self.direction).versions[: live.version]):
            model = stored.get(route.forward[0]) if route.forward else None
            is_adapted = model and self.pairs and store.kept_checkpoint(model)
            if model and not (is_adapted or model.name.endswith("-student")):
                return model
        return store.get(live.forward[0])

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
    is_significant: bool
    beats_original: bool
    general_gain: float | None


def candidates(direction: Direction, folder: Path, stages: Sequence[str]) -> list[Candidate]:
    """Of a finished run with these stages, the fine-tuned model first."""

    def gains(stage: str) -> dict[str, tuple[float, bool]]:
        rows = Evaluation.read(folder / stage / RESULTS_FILE).rows if stage in stages else ()
        bleu = {row.system: row.scores["BLEU"] for row in rows}
        return {
            system: (score.value - rows[0].scores["BLEU"].value, score.is_significant)
            for system, score in bleu.items()
        }

    own, general = gains("scores"), gains("general-scores")
    found = []
    for kind in filter(own.__contains__, _CANDIDATES):
        forward = model_names([str(folder / kind)])
        route = Route(**direction._asdict(), forward=forward, decoding=_CANDIDATES[kind])
        gain, is_significant = own[kind]
        original_gain, _ = own.get("original") or own["current"]
        general_gain = general[kind][0] if general else None
        found.append(
            Candidate(kind, route, gain, is_significant, gain > original_gain, general_gain)
        )
    return found
