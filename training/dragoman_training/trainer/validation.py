"""Loss and BLEU on the validation sets. Each process of a team takes a share of the batches."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from dragoman_training.evaluation.metrics import bleu
from dragoman_training.trainer.batches import even_cuts
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.data import TrainingData, ValidationSet
from dragoman_training.trainer.team import Team


class Answer(NamedTuple):
    log_probability: float
    """Of the reference."""
    translation: str | None
    """Only if the metric is BLEU."""


Examine = Callable[[ValidationSet, list[int]], Iterable[Answer]]
"""A network's answers to a batch of lines."""


class _Outcome(NamedTuple):
    task: str
    language: str
    pieces: int
    reference: str
    log_probability: float
    translation: str | None


def validate(
    examine: Examine, data: TrainingData, config: TrainingConfig, team: Team
) -> dict[str, float]:
    """`loss` in nats for each piece, and `bleu`: the means of `loss/de-fr` and so on."""
    outcomes = []
    for held_out, lines in list(_batches(data, config))[team.rank :: team.size]:
        stream, language, references = held_out
        for line, answer in zip(lines, examine(held_out, lines), strict=True):
            pieces = len(stream.target[line])
            outcomes.append(_Outcome(stream.task, language, pieces, references[line], *answer))
    by_task: defaultdict[str, list[_Outcome]] = defaultdict(list)
    for outcome in sorted(team.gather(outcomes), key=lambda outcome: outcome[:5]):
        by_task[outcome.task].append(outcome)
    by_metric: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for task, group in by_task.items():
        total = sum(outcome.log_probability for outcome in group)
        by_metric["loss"][task] = -total / sum(outcome.pieces for outcome in group)
        if group[0].translation is not None:
            translations = [outcome.translation or "" for outcome in group]
            references = [outcome.reference for outcome in group]
            by_metric["bleu"][task] = bleu(translations, references, group[0].language)
    scores = {metric: fmean(values.values()) for metric, values in by_metric.items()}
    if len(by_task) > 1:
        for metric, values in by_metric.items():
            scores |= {f"{metric}/{task}": value for task, value in values.items()}
    return scores


def _batches(
    data: TrainingData, config: TrainingConfig
) -> Iterator[tuple[ValidationSet, list[int]]]:
    for held_out in data.validation:
        lines = held_out.stream.usable()[: config.validation.lines]
        lines = lines[held_out.stream.sizes(lines).argsort(kind="stable")]
        sizes = held_out.stream.sizes(lines)
        # Without gradients, several times as much fits.
        parts = min(math.ceil(sizes.sum() / (4 * config.batches.pieces)), len(lines))
        for part in np.split(lines, even_cuts(sizes, parts)):
            yield held_out, part.tolist()
