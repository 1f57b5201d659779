"""Raw text to a prepared corpus, in two passes: one to learn the tokenizer, one to write shards."""

import math
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from dragoman_models.errors import InvalidInput
from dragoman_models.preparation import Preparation, Truecaser, learn_typography
from dragoman_models.records import Record
from dragoman_training.corpus.cleaning import (
    Cleaner,
    CleaningSettings,
    Judged,
    LineFilters,
    Seen,
    Verdict,
)
from dragoman_training.corpus.report import REPORT_FILE, CleaningReport, SourceCounts
from dragoman_training.corpus.shards import (
    PLAIN_TOKENIZER,
    Codec,
    CorpusWriter,
    Encoded,
    Origin,
    PreparedCorpus,
    Shard,
    Split,
    new_corpus_folder,
)
from dragoman_training.corpus.sources import (
    BATCH_LINES,
    Language,
    Source,
    find_monolingual,
    find_parallel,
)
from dragoman_training.corpus.survey import check, survey
from dragoman_training.corpus.vocabulary import VOCABULARY_FILE, Vocabulary, VocabularySettings
from dragoman_training.corpus.workers import Progress, map_in_order, silent

_LINES_FOR_TYPOGRAPHY = 20_000


class CorpusSettings(Record):
    """Text is named by the patterns of `find_parallel`."""

    languages: tuple[Language, ...] = Field(min_length=1)
    train: tuple[str, ...] = ()
    monolingual: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Further evaluation sets, whose lines are kept out of training but are not stored."""
    select: tuple[str, ...] = ()
    """Only parallel sources with such a folder or name are kept. The others are only counted."""
    origin: Origin = "real"
    """Synthetic pairs go from the first of their languages into the second."""
    cleaning: CleaningSettings = CleaningSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    extends: Path | None = None
    """A prepared corpus whose tokenizer is used, and whose evaluation lines are kept out."""

    @model_validator(mode="after")
    def _has_text(self) -> Self:
        if not (self.train or self.monolingual):
            raise ValueError("name some parallel or monolingual text to train on")
        if len(set(self.languages)) < max(len(self.languages), 2 if self.train else 1):
            raise ValueError("list each language once, and two or more for parallel text: de,fr")
        return self


@dataclass(frozen=True)
class Part:
    """A source, and the shard that it becomes if it is selected."""

    source: Source
    shard: Shard
    selected: bool


def find_parts(settings: CorpusSettings) -> list[Part]:
    """Selected ones first, so that a pair which occurs twice is counted where it is kept."""
    languages = settings.languages
    pairs = [pair for found in find_parallel(settings.train, languages) for pair in found.pairs()]
    for pattern in settings.select:
        if not any(pair.matches(pattern) for pair in pairs):
            raise InvalidInput(f"No source has a folder or a name like {pattern!r} to select.")
    splits: list[tuple[Split, list[Source]]] = [
        ("train", pairs + find_monolingual(settings.monolingual, languages)),
        ("validation", _find_held_out(settings.validation, languages)),
        ("test", _find_held_out(settings.test, languages)),
    ]
    names = iter(_names([source for _, sources in splits for source in sources]))
    parts = []
    for split, sources in splits:
        for source in sources:
            is_pair = split == "train" and len(source.languages) == 2
            origin = settings.origin if is_pair else "real"
            shard = Shard(name=next(names), split=split, languages=source.languages, origin=origin)
            selected = not is_pair or any(map(source.matches, settings.select or ["*"]))
            parts.append(Part(source, shard, selected))
    return sorted(parts, key=lambda part: not part.selected)


def _find_held_out(patterns: Sequence[str], languages: Sequence[str]) -> list[Source]:
    return (find_parallel if len(languages) > 1 else find_monolingual)(patterns, languages)


def _names(sources: Sequence[Source]) -> list[str]:
    """Paths from the folder that all share, and languages or a number where that is not enough."""
    locations = [source.location.absolute() for source in sources]
    root = os.path.commonpath([location.parent for location in locations])
    names: list[str] = []
    for source, location in zip(sources, locations, strict=True):
        name = re.sub(r"[^\w.+-]+", "_", ".".join(location.relative_to(root).parts)).strip(".+-")
        name = name[-150:].lstrip(".+-") or "text"
        if locations.count(location) > 1:
            name += "." + "-".join(source.languages)
        names.append(f"{name}.{len(names)}" if name in names else name)
    return names


def prepare(settings: CorpusSettings, folder: Path, progress: Progress = silent) -> PreparedCorpus:
    parts = find_parts(settings)
    training = [part for part in parts if part.shard.split == "train"]
    evaluation = [part for part in parts if part.shard.split != "train"]
    held_out = [(part.shard, part.source.read()) for part in evaluation]
    base = PreparedCorpus(settings.extends) if settings.extends else None
    other_sets = find_monolingual(settings.exclude, settings.languages)
    sets = [part.source for part in evaluation] + other_sets
    check(sets, settings.cleaning.identify_languages, progress)
    excluded = [source.read() for source in other_sets]
    excluded += base.held_out().values() if base else ()
    filters = LineFilters.avoiding(
        [*(text for _, text in held_out), *excluded],
        settings.cleaning,
    )
    with new_corpus_folder(folder):
        found = survey(
            [(part.source, part.selected) for part in training],
            0 if base else settings.vocabulary.sample_lines,
            settings.cleaning.identify_languages,
            progress,
        )
        progress(0, 0, "learning the vocabulary")
        codec = base.codec if base else _learn_codec(found.samples, filters, settings, folder)
        writer = CorpusWriter(folder, codec)
        sized = list(zip(training, found.lines, strict=True))
        report = _write_clean(sized, Cleaner(filters, codec), writer, progress)
        if not any(source.selected and source.verdicts["kept"] for source in report.sources):
            raise InvalidInput(f"Cleaning left nothing to train on.\n\n{report.table()}")
        for shard, text in held_out:
            rows = [row for row in zip(*text.values(), strict=True) if all(row)]
            writer.add_text(shard, {code: [row[i] for row in rows] for i, code in enumerate(text)})
        report.write(folder / REPORT_FILE)
        return writer.finish()


def _learn_codec(
    samples: dict[str, list[str]], filters: LineFilters, settings: CorpusSettings, folder: Path
) -> Codec:
    """Uses the samples up, to make room for SentencePiece."""
    typography = {
        language: learn_typography(lines[:_LINES_FOR_TYPOGRAPHY])
        for language, lines in samples.items()
        if settings.cleaning.normalize_punctuation
    }
    clean: dict[str, dict[str, None]] = {language: {} for language in samples}
    lines = sum(map(len, samples.values()))
    for language, kept in map_in_order(_SampleCleaner(filters), _drain(samples), lines):
        clean[language].update(dict.fromkeys(kept))
    if not any(clean.values()):
        raise InvalidInput("No line passes cleaning. Check the languages and the evaluation sets.")

    truecasers = {}
    for language in clean if settings.cleaning.truecase else ():
        truecaser = Truecaser.learn(clean[language])
        truecasers[language] = f"truecaser.{language}.json"
        truecaser.write(folder / truecasers[language])
        clean[language] = dict.fromkeys(map(truecaser.truecase, clean[language]))

    text = (line for language in list(clean) for line in clean.pop(language))
    Vocabulary.learn(text, settings.languages, folder / VOCABULARY_FILE, settings.vocabulary)
    files = {
        "normalize_punctuation": settings.cleaning.normalize_punctuation,
        "truecasers": truecasers,
        "typography": typography,
    }
    return Codec(folder, PLAIN_TOKENIZER.model_copy(update=files))


def _drain(samples: dict[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
    for language, lines in samples.items():
        while lines:
            yield language, lines[-BATCH_LINES:]
            del lines[-BATCH_LINES:]


@dataclass(frozen=True)
class _SampleCleaner:
    filters: LineFilters

    def __call__(self, job: tuple[str, list[str]]) -> tuple[str, list[str]]:
        language, lines = job
        preparation = Preparation(language, self.filters.settings.normalize_punctuation, None)
        lines = list(map(preparation.prepare, lines))
        verdicts, _ = self.filters.judge(lines, language)
        return language, [lines[index] for index in np.flatnonzero(verdicts == Verdict.KEPT)]


def _write_clean(
    parts: Sequence[tuple[Part, int]], cleaner: Cleaner, writer: CorpusWriter, progress: Progress
) -> CleaningReport:
    """Each part comes with its number of lines."""
    total = sum(lines for _, lines in parts)
    jobs = ((part.source.languages, batch) for part, _ in parts for batch in part.source.batches())
    seen = Seen()
    counts = np.zeros((len(parts), len(Verdict)), dtype=np.int64)

    def sift(results: Iterable[Judged], index: int) -> Iterator[list[Encoded]]:
        for verdicts, hashes, encoded in results:
            if cleaner.filters.settings.deduplicate:
                reached = np.flatnonzero(verdicts > Verdict.DUPLICATE)
                verdicts[reached[seen.repeats(hashes[reached])]] = Verdict.DUPLICATE
            counts[index] += np.bincount(verdicts, minlength=len(Verdict))
            progress(counts.sum(), total, "cleaning")
            yield [side.where(verdicts == Verdict.KEPT) for side in encoded]

    with closing(map_in_order(cleaner, jobs, total)) as results:
        for index, (part, lines) in enumerate(parts):
            batches = sift(islice(results, math.ceil(lines / BATCH_LINES)), index)
            if part.selected:
                writer.add(part.shard, batches)
            else:
                deque(batches, maxlen=0)
    return CleaningReport(
        sources=tuple(
            SourceCounts(
                name=part.shard.name,
                languages=part.shard.languages,
                selected=part.selected,
                verdicts={verdict.name.lower(): row[verdict] for verdict in Verdict},
            )
            for (part, _), row in zip(parts, counts.tolist(), strict=True)
        )
    )
