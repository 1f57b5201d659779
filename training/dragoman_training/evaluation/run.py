"""Scores systems on a test set, in any number of directions."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from dragoman_models.line_files import tidy
from dragoman_models.metrics import Metric, bleu_metric, chrf_metric
from dragoman_models.records import Record
from dragoman_models.routes import RouteStore
from dragoman_models.significance import RESAMPLES, SEED, Estimate
from dragoman_training.corpus.identification import identifier
from dragoman_training.corpus.sources import Language, find_parallel
from dragoman_training.corpus.workers import Progress, silent
from dragoman_training.evaluation.metrics import OffTarget, piece_bleu_metric
from dragoman_training.evaluation.results import MEAN, Evaluation, Row, Score
from dragoman_training.evaluation.systems import System
from dragoman_training.trainer.config import DirectionName

RESULTS_FILE = "evaluation.json"
GRID_FILE = "grid.png"

Estimates = dict[str, dict[str, Estimate]]
"""By direction and metric."""


class Directions(Record):
    directions: tuple[DirectionName, ...] = ()
    languages: tuple[Language, ...] = ()
    """Stands for every direction among them."""

    @model_validator(mode="after")
    def _names_some(self) -> Self:
        if not self.all_directions:
            raise ValueError("name the directions, like de-fr, or two or more languages")
        return self

    @property
    def all_directions(self) -> list[Direction]:
        among = (Direction(*pair) for pair in permutations(dict.fromkeys(self.languages), 2))
        return list(dict.fromkeys([*map(Direction.parse, self.directions), *among]))


class EvaluationSettings(Directions):
    test: str
    """Parallel text, named as for a corpus."""
    systems: tuple[System, ...] = Field(default=(System(name="route"),), min_length=1)
    baseline: Literal["first", "previous"] = "first"
    """What each system is tested against."""
    lines: int | None = Field(default=None, ge=1)
    """Scores only this many, from the start."""
    speed: bool = False
    """Also reports source words a second, which is worth nothing on a busy machine."""
    spbleu: Path | None = None
    """FLORES's SentencePiece model."""
    bertscore: str | None = None
    """An encoder on the Hugging Face hub, or its folder."""
    bertscore_layer: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        if len({system.name for system in self.systems}) < len(self.systems):
            raise ValueError("each system needs a name of its own")
        for system in self.systems:
            files = [system.file(direction) for direction in self.all_directions]
            if system.hypotheses and len(set(files)) < len(files):
                raise ValueError(f"put {{source}} and {{target}} in the path {system.hypotheses}")
        return self


def evaluate(
    settings: EvaluationSettings,
    routes: RouteStore,
    folder: Path | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """With a folder, leaves the translations and the scores there."""
    texts = {
        direction: {code: lines[: settings.lines] for code, lines in text.items()}
        for direction, text in held_out_sets(settings.test, settings.all_directions).items()
    }
    jobs = [
        (system.name, direction, system.translations(direction, text[direction.source], routes))
        for system in settings.systems
        for direction, text in texts.items()
    ]
    metrics = _metrics_by_language(settings)
    total, done = len(settings.systems) * sum(len(text[d.source]) for d, text in texts.items()), 0
    estimates: dict[str, Estimates] = defaultdict(dict)
    speeds: dict[tuple[str, str], float] = {}
    for name, direction, translate in jobs:

        def advance(lines: int, activity: str = f"{name}, {direction}") -> None:
            nonlocal done
            done += lines
            progress(done, total, activity)

        lines, seconds = translate(advance)
        hypotheses = list(map(tidy, lines))
        sources, references = (texts[direction][code] for code in direction)
        if settings.speed and seconds:
            speeds[name, str(direction)] = sum(len(line.split()) for line in sources) / seconds
        estimates[name][str(direction)] = {
            metric.name: Estimate.of(metric, metric.statistics(hypotheses, references))
            for metric in metrics(direction.target)
        }
        if folder:
            number = list(estimates).index(name) + 1
            _save(hypotheses, folder / f"{number}-{_file_name(name)}.{direction}.txt")

    used = (metric for direction in texts for metric in metrics(direction.target))
    signatures = dict.fromkeys(f"{metric.name}: {metric.signature}" for metric in used)
    evaluation = Evaluation(
        test=settings.test,
        baseline=settings.baseline,
        rows=tuple(_rows(estimates, settings.baseline, speeds)),
        signatures=(*signatures, f"bootstrap: resamples:{RESAMPLES}|seed:{SEED}"),
    )
    if folder:
        evaluation.write(folder / RESULTS_FILE)
    return evaluation


def held_out_sets(
    pattern: str, directions: Sequence[Direction]
) -> dict[Direction, dict[str, list[str]]]:
    languages = list(dict.fromkeys(code for direction in directions for code in direction))
    sources = [source.read() for source in find_parallel([pattern], languages)]
    texts = {}
    for direction in directions:
        fitting = [text for text in sources if text.keys() >= {*direction}]
        if len(fitting) != 1:
            raise InvalidInput(f"{pattern} must name one set for {direction}, not {len(fitting)}.")
        texts[direction] = fitting[0]
    return texts


def _metrics_by_language(settings: EvaluationSettings) -> Callable[[str], list[Metric]]:
    for_all: list[Metric] = [chrf_metric()]
    if settings.spbleu:
        for_all.append(piece_bleu_metric(settings.spbleu))
    if settings.bertscore:
        from dragoman_training.evaluation.bertscore import BertScore  # Which needs torch.

        for_all.append(BertScore(settings.bertscore, settings.bertscore_layer))

    @cache
    def metrics(language: str) -> list[Metric]:
        off_target = [OffTarget(language)] if identifier().knows(language) else []
        return [bleu_metric(language), *for_all, *off_target]

    return metrics


def _rows(
    estimates: dict[str, Estimates], baseline: str, speeds: dict[tuple[str, str], float]
) -> list[Row]:
    """Direction by direction, so that what is compared stands together."""
    for own in estimates.values():
        if len(own) > 1:
            each = list(own.values())
            common = [name for name in each[0] if all(name in found for found in each)]
            own[MEAN] = {name: Estimate.mean([found[name] for found in each]) for name in common}
    systems = list(estimates.values())
    rows = []
    for direction in systems[0]:
        for number, (name, own) in enumerate(estimates.items()):
            other = systems[0 if baseline == "first" else number - 1][direction]
            scores = {
                metric: Score(
                    value=estimate.value,
                    margin=estimate.margin,
                    p_value=estimate.p_value(other[metric]) if number else None,
                )
                for metric, estimate in own[direction].items()
            }
            speed = speeds.get((name, direction))
            rows.append(Row(system=name, direction=direction, scores=scores, speed=speed))
    return rows


def _file_name(system: str) -> str:
    return re.sub(r"[^\w@]+", "-", system).strip("-")[-60:]


def _save(lines: Sequence[str], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
