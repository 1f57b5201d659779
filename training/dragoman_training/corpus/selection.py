"""Keeps the lines that are most like an in-domain sample, by cross-entropy difference.

Moore and Lewis (2010) score a line by H_in - H_general; Axelrod, He and Gao (2011) add up the
scores of a pair's two sides.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dragoman_models.errors import InvalidInput
from dragoman_models.records import Record
from dragoman_training.corpus.ngrams import NgramModel
from dragoman_training.corpus.shards import (
    CorpusWriter,
    Encoded,
    PreparedCorpus,
    Shard,
    new_corpus_folder,
)
from dragoman_training.corpus.sources import BATCH_LINES, find_monolingual, in_batches
from dragoman_training.corpus.vocabulary import UNKNOWN
from dragoman_training.corpus.workers import Progress, map_in_order, silent


class SelectionSettings(Record):
    corpora: tuple[Path, ...] = Field(min_length=1)
    """Prepared with one vocabulary. The first one's validation and test sets are carried over."""
    in_domain: tuple[str, ...] = Field(min_length=1)
    """Text in one language or more. It need not be parallel."""
    keep: int = Field(ge=1)
    """Lines of each language pair, and of each language's monolingual text."""
    order: int = Field(default=2, ge=1, le=6)


class _Stored(NamedTuple):
    corpus: PreparedCorpus
    shard: Shard
    name: str

    def take(self, language: str, lines: NDArray[np.int64]) -> Encoded:
        return self.corpus.sequences(self.shard, language).take(lines)


def select(
    settings: SelectionSettings, folder: Path, progress: Progress = silent
) -> PreparedCorpus:
    corpora = [PreparedCorpus(path) for path in settings.corpora]
    codec = corpora[0].codec
    groups: dict[frozenset[str], list[_Stored]] = defaultdict(list)
    for number, corpus in enumerate(corpora, start=1):
        if corpus.codec.fingerprint != codec.fingerprint:
            raise InvalidInput(
                f"{corpus.folder} has another vocabulary than {corpora[0].folder}. "
                "Prepare it with --extends."
            )
        for shard in corpus.shards("train"):
            name = shard.name if number == 1 else f"{number}+{shard.name}"
            groups[frozenset(shard.languages)].append(_Stored(corpus, shard, name))

    samples: dict[str, list[list[int]]] = defaultdict(list)
    for source in find_monolingual(settings.in_domain, sorted(frozenset().union(*groups))):
        for language, lines in source.read().items():
            samples[language] += codec.encode(filter(None, lines), language)

    with new_corpus_folder(folder):
        writer = CorpusWriter(folder, codec)
        for languages, shards in groups.items():
            domain = {code: Encoded.of(samples[code]) for code in sorted(languages & {*samples})}
            if not domain:
                raise InvalidInput(f"No in-domain text is in {' or '.join(sorted(languages))}.")
            scores = _scores(shards, domain, settings.order, progress)
            best = np.sort(np.argsort(scores, kind="stable")[: settings.keep])
            for stored, own in zip(shards, _by_shard(best, shards), strict=True):
                shard = stored.shard.model_copy(update={"name": stored.name})
                batches = (
                    [stored.take(c, step) for c in shard.languages] for step in in_batches(own)
                )
                writer.add(shard, batches)
        for shard, text in corpora[0].held_out().items():
            writer.add_text(shard, text)
        return writer.finish()


@dataclass(frozen=True)
class _Contrast:
    """One language's models, which know only the pieces that occur twice in the domain."""

    known: NDArray[np.uint32]  # [vocabulary] -> itself, or UNKNOWN
    domain: NgramModel
    general: tuple[NgramModel, NgramModel]
    """Learnt from even and from odd lines. A model would find its own lines very general."""

    @classmethod
    def learn(
        cls, domain: Encoded, general: Sequence[Encoded], order: int, pieces: int
    ) -> "_Contrast":
        repeated = np.bincount(domain.tokens, minlength=pieces) >= 2
        known = np.where(repeated, np.arange(pieces), UNKNOWN).astype(np.uint32)
        inside, even, odd = (
            NgramModel(Encoded(known[text.tokens], text.lengths), order, repeated.sum() + 2)
            for text in (domain, *general)
        )
        return cls(known, inside, (even, odd))

    def differences(self, text: Encoded, lines: NDArray[np.int64]) -> NDArray[np.float64]:
        text = Encoded(self.known[text.tokens], text.lengths)
        differences = self.domain.cross_entropies(text)
        for parity, model in enumerate(self.general):
            others = lines % 2 != parity
            differences[others] -= model.cross_entropies(text.where(others))
        return differences


@dataclass(frozen=True)
class _Scorer:
    contrasts: list[_Contrast]

    def __call__(self, job: tuple[NDArray[np.int64], list[Encoded]]) -> NDArray[np.float32]:
        lines, sides = job
        pairs = zip(self.contrasts, sides, strict=True)
        differences = [contrast.differences(side, lines) for contrast, side in pairs]
        return np.asarray(np.sum(differences, axis=0), dtype=np.float32)


def _scores(
    shards: Sequence[_Stored], domain: dict[str, Encoded], order: int, progress: Progress
) -> NDArray[np.float32]:
    """Of the shards' lines, which are numbered through. Lower is more in-domain."""
    total = sum(stored.shard.lines for stored in shards)
    if total < 2:
        return np.zeros(total, dtype=np.float32)

    def take(language: str, lines: NDArray[np.int64]) -> Encoded:
        parts = zip(shards, _by_shard(lines, shards), strict=True)
        return Encoded.joined([stored.take(language, own) for stored, own in parts if len(own)])

    random = np.random.default_rng(0)
    contrasts = []
    for language, text in domain.items():
        size = min(len(text.lengths), total // 2)
        halves = [np.sort(random.choice(total // 2, size, replace=False)) * 2 + p for p in (0, 1)]
        general = [take(language, half) for half in halves]
        contrasts.append(
            _Contrast.learn(text, general, order, len(shards[0].corpus.codec.vocabulary))
        )

    jobs = ((step, [take(code, step) for code in domain]) for step in in_batches(np.arange(total)))
    scores = []
    for batch in map_in_order(_Scorer(contrasts), jobs, total):
        scores.append(batch)
        progress(min(len(scores) * BATCH_LINES, total), total, f"scoring {'-'.join(domain)}")
    return np.concatenate(scores)


def _by_shard(lines: NDArray[np.int64], shards: Sequence[_Stored]) -> list[NDArray[np.int64]]:
    """Ascending numbers that run through all shards, as each shard's own numbers."""
    starts = np.cumsum([0, *(stored.shard.lines for stored in shards[:-1])])
    parts = np.split(lines, np.searchsorted(lines, starts[1:]))
    return [part - start for part, start in zip(parts, starts, strict=True)]
