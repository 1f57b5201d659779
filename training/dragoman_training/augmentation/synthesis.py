"""Prepared text, through teachers, into a corpus of synthetic pairs."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU

from dragoman_models.bleu import bleu_tokenizer
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction
from dragoman_models.store import ModelStore
from dragoman_training.augmentation.cluster import ray_workers
from dragoman_training.augmentation.settings import DistillationSettings, SynthesisSettings
from dragoman_training.augmentation.teachers import Request, Teacher, Translations
from dragoman_training.augmentation.workers import answers, local_workers
from dragoman_training.corpus.cleaning import CleaningSettings
from dragoman_training.corpus.report import brief
from dragoman_training.corpus.shards import (
    CorpusWriter,
    Encoded,
    PreparedCorpus,
    Shard,
    new_corpus_folder,
)
from dragoman_training.corpus.sources import in_batches
from dragoman_training.corpus.workers import Progress, silent

PART_LINES = 2048
_PARTS_FOLDER = ".parts"


@dataclass(frozen=True)
class _Job:
    """Some lines of one shard, for one teacher to translate one way."""

    corpus: PreparedCorpus
    shard: Shard
    numbers: NDArray[np.int64]
    teacher: Teacher
    way: Direction

    @property
    def parts(self) -> list[NDArray[np.int64]]:
        return in_batches(self.numbers, PART_LINES)

    def text(self, language: str, part: NDArray[np.int64]) -> list[str]:
        return list(self.corpus.lines(self.shard, language, part.tolist()))


class SyntheticCorpus(PreparedCorpus):
    def __init__(self, folder: Path, translated_lines: int) -> None:
        super().__init__(folder)
        self._translated_lines = translated_lines

    @property
    def outcome(self) -> str:
        """So that users see how much the filters dropped."""
        return f"{brief(self)} from {self._translated_lines:,} lines"


def synthesize(
    settings: SynthesisSettings, store: ModelStore, folder: Path, progress: Progress = silent
) -> SyntheticCorpus:
    """The same call resumes a run that was killed."""
    corpora = [PreparedCorpus(path) for path in settings.corpora]
    with tempfile.TemporaryDirectory() as scratch:
        teachers = [
            Teacher.find(name, settings.search, store, ModelStore(Path(scratch)))
            for name in settings.models
        ]
        jobs = _plan(settings, corpora, teachers)
        requests = (
            Request(job.teacher, job.way, settings.search, job.text(job.way.source, part))
            for job in jobs
            for part in job.parts
        )
        with (
            ray_workers(settings.ray) if settings.ray else local_workers() as workers,
            new_corpus_folder(folder),
        ):
            writer = CorpusWriter(folder, corpora[0].codec)
            translated = answers(requests, workers, folder / _PARTS_FOLDER)
            _write(settings, jobs, _counted(translated, jobs, progress), writer)
            if not any(shard.lines for shard in writer.shards if shard.split == "train"):
                raise InvalidInput(
                    "No translation was kept: none came to an end at a plausible length, or "
                    "reached min_bleu. Use a better model, or a lower min_bleu."
                )
            writer.finish()
    shutil.rmtree(folder / _PARTS_FOLDER)
    lines = sum(len(job.numbers) for job in jobs if job.shard.split == "train")
    return SyntheticCorpus(folder, lines)


def _plan(
    settings: SynthesisSettings, corpora: Sequence[PreparedCorpus], teachers: Sequence[Teacher]
) -> list[_Job]:
    asked = [settings.translated(Direction.parse(name)) for name in settings.directions]
    shards = [(corpus, shard) for corpus in corpora for shard in corpus.description.shards]
    random = np.random.default_rng(settings.seed)
    jobs: list[_Job] = []
    for teacher in teachers:
        for way in filter(teacher.manifest.translates, asked or teacher.manifest.directions):
            taken = [(c, s) for c, s in shards if s.split == "train" and settings.takes(s, way)]
            drawn = _draw([shard.lines for _, shard in taken], settings.lines, random)
            jobs += (_Job(*one, own, teacher, way) for one, own in zip(taken, drawn, strict=True))
    ways = {job.way: job.teacher for job in reversed(jobs)}
    if missing := [way for way in asked if way not in ways]:
        raise InvalidInput(
            f"Pairs for {settings.translated(missing[0])} need a model that translates "
            f"{missing[0]}, and text in {missing[0].source}. See `dragoman corpus show`."
        )
    for name, teacher in zip(settings.models, teachers, strict=True):
        if not any(job.teacher is teacher for job in jobs):
            raise InvalidInput(f"{name} translates none of the text in the directions asked for.")
    if settings.origin == "distilled":
        # Where no translation exists, a student is validated by how well it copies its teacher.
        jobs += (
            _Job(corpus, shard, np.arange(shard.lines), teacher, way)
            for (way, teacher), (corpus, shard) in product(ways.items(), shards)
            if shard.split != "train" and shard.languages == (way.source,)
        )
    return [job for job in jobs if len(job.numbers)]


def _draw(
    sizes: Sequence[int], most: int | None, random: np.random.Generator
) -> list[NDArray[np.int64]]:
    """Line numbers for each of the shards, uniformly from all of them."""
    if most is None or most >= sum(sizes):
        return [np.arange(size) for size in sizes]
    counts = random.multivariate_hypergeometric(sizes, most)
    return [np.sort(random.choice(n, k, replace=False)) for n, k in zip(sizes, counts, strict=True)]


def _counted(
    translated: Iterator[Translations], jobs: Sequence[_Job], progress: Progress
) -> Iterator[Translations]:
    done, total = 0, sum(len(job.numbers) for job in jobs)
    progress(done, total, "translating")
    for part in translated:
        done += len(part)
        progress(done, total, "translating")
        yield part


def _write(
    settings: SynthesisSettings,
    jobs: Sequence[_Job],
    translated: Iterator[Translations],
    writer: CorpusWriter,
) -> None:
    names: list[str] = []
    for job in jobs:
        taught = settings.translated(job.way)
        name = f"{job.shard.split}.{taught}"
        names.append(name)
        name += f".{names.count(name)}" * (names.count(name) > 1)
        shard = Shard(name=name, split=job.shard.split, languages=taught, origin=settings.origin)
        parts = zip(job.parts, islice(translated, len(job.parts)), strict=True)
        batches = (_pairs(settings, job, *part) for part in parts)
        if shard.split == "train":
            writer.add(shard, (_plausible(batch, taught, writer) for batch in batches))
        else:
            whole = list(batches)
            writer.add_text(shard, {c: [x for batch in whole for x in batch[c]] for c in taught})


def _pairs(
    settings: SynthesisSettings, job: _Job, part: NDArray[np.int64], translations: Translations
) -> dict[str, list[str]]:
    """By language, aligned."""
    source, target = job.way
    min_bleu = settings.min_bleu if isinstance(settings, DistillationSettings) else 0
    if min_bleu and target in job.shard.languages:
        bleu = BLEU(effective_order=True, tokenize=bleu_tokenizer(target))
        translations = [
            [text for text in texts if bleu.sentence_score(text, [real]).score >= min_bleu]
            for texts, real in zip(translations, job.text(target, part), strict=True)
        ]
    lines = zip(job.text(source, part), translations, strict=True)
    return {
        source: [line for line, texts in lines for _ in texts],
        target: [text for texts in translations for text in texts],
    }


def _plausible(
    pairs: dict[str, list[str]], taught: Direction, writer: CorpusWriter
) -> list[Encoded]:
    """Without the pairs in which a teacher gave up, or ran on.

    Pieces are no measure here, as the vocabulary may have been learnt from one language alone.
    """
    alike = CleaningSettings().are_alike_in_length([pairs[code] for code in taught])
    return [Encoded.of(writer.codec.encode(pairs[code], code)).where(alike) for code in taught]
