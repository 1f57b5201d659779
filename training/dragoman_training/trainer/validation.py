"""Loss and BLEU on the validation sets. Each process of a team takes a share of the batches."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from dragoman_models.engines import Search
from dragoman_models.networks import Network
from dragoman_models.search.ensemble import Ensemble, IndexedPrompt
from dragoman_models.search.strategies import generate
from dragoman_training.corpus.vocabulary import BEGIN, END, UNKNOWN
from dragoman_training.evaluation.metrics import bleu
from dragoman_training.trainer.batches import even_cuts
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.data import TrainingData, ValidationSet
from dragoman_training.trainer.team import Team


class _Outcome(NamedTuple):
    task: str
    language: str
    pieces: int
    log_probability: float
    reference: str
    translation: str | None


def validate(
    network: Network, data: TrainingData, config: TrainingConfig, team: Team
) -> dict[str, float]:
    """`loss` in nats for each piece, and `bleu`: the means of `loss/de-fr` and so on."""
    ensemble = Ensemble([network], BEGIN, END, UNKNOWN)
    outcomes = [
        outcome
        for held_out, lines in list(_batches(data, config))[team.rank :: team.size]
        for outcome in _run(ensemble, held_out, lines, data, config)
    ]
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


def _run(
    ensemble: Ensemble,
    held_out: ValidationSet,
    lines: list[int],
    data: TrainingData,
    config: TrainingConfig,
) -> Iterator[_Outcome]:
    stream, language, references = held_out
    prompts = [IndexedPrompt(stream.source[line] if stream.source else ()) for line in lines]
    targets = [stream.target.sequences[line] for line in lines]
    translations: list[str | None] = [None] * len(lines)
    if stream.source and config.validation.metric == "bleu":
        limit = 2 * max(len(prompt.source) for prompt in prompts) + 16
        found = generate(ensemble, prompts, Search(config.validation.beam_size), limit)
        translations = [data.codec.decode(best.indices, language) for (best,) in found]
    for line, target, score, translation in zip(
        lines, targets, ensemble.score(prompts, targets), translations, strict=True
    ):
        yield _Outcome(stream.task, language, len(target) + 1, score, references[line], translation)
