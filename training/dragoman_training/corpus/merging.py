"""Prepared corpora as one, under a vocabulary of its own, such as a student's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from dragoman_models.records import Record
from dragoman_training.corpus.shards import (
    Codec,
    CorpusWriter,
    Encoded,
    PreparedCorpus,
    Shard,
    new_corpus_folder,
)
from dragoman_training.corpus.sources import in_batches
from dragoman_training.corpus.survey import Sample
from dragoman_training.corpus.vocabulary import VOCABULARY_FILE, Vocabulary, VocabularySettings
from dragoman_training.corpus.workers import Progress, silent
from dragoman_training.trainer.config import OneOrMore, UserPath


class MergeSettings(Record):
    corpora: Annotated[tuple[UserPath, ...], OneOrMore] = Field(min_length=1)
    vocabulary: VocabularySettings = VocabularySettings()


def merge(settings: MergeSettings, folder: Path, progress: Progress = silent) -> PreparedCorpus:
    corpora = [PreparedCorpus(path) for path in settings.corpora]
    languages = sorted({code for corpus in corpora for code in corpus.languages})
    samples = {c: Sample(settings.vocabulary.sample_lines // len(languages)) for c in languages}
    progress(0, 0, "learning the vocabulary")
    for corpus in corpora:
        for shard in corpus.shards("train"):
            for code in shard.languages:
                for numbers in in_batches(np.arange(shard.lines)):
                    samples[code].add(list(corpus.lines(shard, code, numbers)))

    with new_corpus_folder(folder):
        text = dict.fromkeys(line for sample in samples.values() for line in sample.lines())
        Vocabulary.learn(text, languages, folder / VOCABULARY_FILE, settings.vocabulary)
        writer = CorpusWriter(folder, Codec(folder))
        for number, corpus in enumerate(corpora, start=1):
            progress(number - 1, len(corpora), "writing")
            _copy(corpus, f"{number}+", writer)
        return writer.finish()


def _copy(corpus: PreparedCorpus, prefix: str, writer: CorpusWriter) -> None:
    def encoded(shard: Shard, code: str, numbers: Iterable[int]) -> Encoded:
        return Encoded.of(writer.codec.encode(corpus.lines(shard, code, numbers), code))

    held_out = corpus.held_out()
    for shard in corpus.description.shards:
        renamed = shard.model_copy(update={"name": prefix + shard.name})
        if shard in held_out:
            writer.add_text(renamed, held_out[shard])
        else:
            steps = in_batches(np.arange(shard.lines))
            writer.add(renamed, ([encoded(shard, c, n) for c in shard.languages] for n in steps))
