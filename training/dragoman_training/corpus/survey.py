"""A first pass over all text, so that a faulty file is found before any long work starts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dragoman_models.errors import InvalidInput
from dragoman_training.corpus.identification import identifier, in_any_script
from dragoman_training.corpus.sources import Source
from dragoman_training.corpus.workers import Progress

_LINES_TO_IDENTIFY = 300
_FEWEST_TO_IDENTIFY = 10
_MOSTLY = 0.6


class Sample:
    """A uniform sample of a stream: the lines that drew the lowest lots."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._random = np.random.default_rng(0)
        self._lines: list[str] = []
        self._lots = [np.empty(0)]
        self._highest = 1.0

    def add(self, lines: Sequence[str]) -> None:
        lots = self._random.random(len(lines))
        drawn = np.flatnonzero(lots < self._highest)
        self._lines += [lines[index] for index in drawn.tolist()]
        self._lots.append(lots[drawn])
        if len(self._lines) > 1.2 * self._size:
            self._prune()

    def lines(self) -> list[str]:
        """In random order."""
        self._prune()
        return self._lines

    def _prune(self) -> None:
        lots = np.concatenate(self._lots)
        lowest = np.argsort(lots)[: self._size]
        self._lines, self._lots = [self._lines[index] for index in lowest.tolist()], [lots[lowest]]
        if len(lots) > self._size:
            self._highest = lots[lowest].max(initial=0)


@dataclass(frozen=True)
class Survey:
    lines: list[int]
    """Of each source."""
    samples: dict[str, list[str]]
    """By language, of the selected sources."""


def survey(
    sources: Sequence[tuple[Source, bool]], sample_lines: int, identify: bool, progress: Progress
) -> Survey:
    """Each source comes with whether it is selected."""
    languages = {code for source, selected in sources if selected for code in source.languages}
    samples = {language: Sample(sample_lines // len(languages)) for language in sorted(languages)}
    lines: list[int] = []
    for source, selected in sources:
        lines.append(0)
        own = {language: Sample(_LINES_TO_IDENTIFY) for language in source.languages}
        for batch in source.batches():
            for language, side in zip(source.languages, batch, strict=True):
                own[language].add(side)
                if selected:
                    samples[language].add(side)
            lines[-1] += len(batch[0])
            progress(0, 0, f"reading: {sum(lines):,} lines")
        for language, sample in own.items() if identify and selected else ():
            _check_language(source, language, [line for line in sample.lines() if line])
    return Survey(lines, {language: sample.lines() for language, sample in samples.items()})


def check(sources: Sequence[Source], identify: bool, progress: Progress) -> None:
    """For text of which no sample is needed."""
    survey([(source, True) for source in sources], 0, identify, progress)


def _check_language(source: Source, language: str, lines: list[str]) -> None:
    """Filtering would hide swapped files, and leave their short lines to teach the reverse."""
    if len(lines) < _FEWEST_TO_IDENTIFY:
        return
    if identifier().foreign(lines, in_any_script(language)).mean() > _MOSTLY:
        ((column, _),) = Counter(identifier().probabilities(lines).argmax(1)).most_common(1)
        raise InvalidInput(
            f"What should be {language} in {source.files[language]} reads as "
            f"{identifier().labels[column]}. Check the names and the order of the languages, or "
            "turn the check off: --set cleaning.identify_languages=false."
        )
