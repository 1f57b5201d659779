"""Draws a test and a validation set from text that has none.

The text itself stays as it is: `prepare` keeps held-out lines, and their repetitions, out of
training. The draw goes by a hash of each source, so it does not depend on the order of the lines,
and new text displaces few of them.
"""

import hashlib
import heapq
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import Field

from dragoman_models.errors import InvalidInput
from dragoman_models.promotion import MIN_LINES
from dragoman_models.records import Record
from dragoman_training.corpus.cleaning import CleaningSettings, LineFilters, Verdict
from dragoman_training.corpus.sources import (
    Batch,
    Language,
    Source,
    find_monolingual,
    find_parallel,
)
from dragoman_training.corpus.survey import check
from dragoman_training.corpus.workers import Progress, silent

_LARGEST_SHARE = 0.1
_FEWEST_LINES = 4 * MIN_LINES
_LONGEST_LINE = 600
"""In characters. Hardly a sentence is longer, and every model can take this much."""

Row = tuple[str, ...]


class HoldOutSettings(Record):
    languages: tuple[Language, ...] = Field(min_length=1, max_length=2)
    """The source language first. With only that one, the text is monolingual."""
    text: tuple[str, ...] = Field(min_length=1)
    test: int = Field(default=1000, ge=MIN_LINES)
    """Lines at most, and no more than a tenth of all. The validation set is half as large."""
    cleaning: CleaningSettings = CleaningSettings()


def hold_out(settings: HoldOutSettings, folder: Path, progress: Progress = silent) -> str:
    """Writes `test.LANGUAGE` and `validation.LANGUAGE`, and says how many lines they have."""
    find = find_parallel if len(settings.languages) > 1 else find_monolingual
    sources = find(settings.text, settings.languages)
    check(sources, settings.cleaning.identify_languages, progress)
    # Enough to know whether the test set may have its full size.
    enough = max(round(settings.test / _LARGEST_SHARE), _FEWEST_LINES)
    lowest: dict[bytes, Row] = {}
    for source in sources:
        for lot, row in _usable(source, settings):
            lowest[lot] = min(row, lowest.get(lot, row))
            if len(lowest) > 2 * enough:
                lowest = dict(heapq.nsmallest(enough, lowest.items()))
    if len(lowest) < _FEWEST_LINES:
        raise InvalidInput(
            f"The text has {len(lowest)} different usable lines of up to {_LONGEST_LINE} "
            f"characters, and {_FEWEST_LINES} are needed to learn from some and test on others. "
            "Put one sentence on each line or, for a few terms, use a glossary."
        )
    rows = [row for _, row in sorted(lowest.items())]
    size = min(settings.test, max(int(len(rows) * _LARGEST_SHARE), MIN_LINES))
    for split, own in {"test": rows[:size], "validation": rows[size : size + size // 2]}.items():
        for language, lines in zip(settings.languages, zip(*own, strict=True), strict=True):
            (folder / f"{split}.{language}").write_text("\n".join([*lines, ""]), "utf-8")
    return f"{size:,} lines to test on, and {size // 2:,} to validate on"


def _usable(source: Source, settings: HoldOutSettings) -> Iterator[tuple[bytes, Row]]:
    filters = LineFilters(settings.cleaning, {})
    for batch in source.batches():
        sides: Batch = [batch[source.languages.index(code)] for code in settings.languages]
        verdicts, keys = zip(*map(filters.judge, sides, settings.languages), strict=True)
        alike = settings.cleaning.are_alike_in_length(sides)
        is_short = np.max([list(map(len, side)) for side in sides], axis=0) <= _LONGEST_LINE
        kept = (np.min(verdicts, axis=0) == Verdict.KEPT) & alike & is_short
        for line in np.flatnonzero(kept).tolist():
            if len({side[line] for side in keys}) == len(sides):  # Not an untranslated copy.
                lot = hashlib.blake2b(keys[0][line].encode(), digest_size=8).digest()
                yield lot, tuple(side[line] for side in sides)
