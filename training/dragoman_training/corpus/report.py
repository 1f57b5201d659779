"""What cleaning took away, laid out as Table 1 of Lai, Libovický and Fraser (2021)."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from dragoman_models.records import Record
from dragoman_training.corpus.cleaning import Verdict
from dragoman_training.corpus.shards import PreparedCorpus

REPORT_FILE = "cleaning.json"

_FILTERS = {
    Verdict.INCOMPLETE: "+ empty or malformed filter",
    Verdict.PUNCTUATION: "+ punctuation filter",
    Verdict.DUPLICATE: "+ duplicate filter",
    Verdict.LANGUAGE: "+ language filter",
    Verdict.LENGTH: "+ length filter",
    Verdict.COPY: "+ copy filter",
    Verdict.EVALUATION: "+ evaluation set filter",
}


class SourceCounts(Record):
    name: str
    languages: tuple[str, ...]
    selected: bool
    verdicts: dict[str, int]
    """How many lines each filter removed, and how many were `kept`."""

    def left_before(self, verdict: Verdict) -> int:
        return sum(self.verdicts[later.name.lower()] for later in Verdict if later >= verdict)


class CleaningReport(Record):
    format_version: Literal[1] = 1
    sources: tuple[SourceCounts, ...]

    def table(self) -> str:
        pairs = [source for source in self.sources if len(source.languages) > 1]
        columns = {"Whole": pairs}
        if not all(source.selected for source in pairs):
            columns["Select"] = [source for source in pairs if source.selected]
        columns["Monolingual"] = [source for source in self.sources if len(source.languages) == 1]
        columns = {name: sources for name, sources in columns.items() if sources}
        rows = [
            [label, *(sum(s.left_before(step) for s in sources) for sources in columns.values())]
            for step, label in zip(Verdict, ["No filter", *_FILTERS.values()], strict=True)
        ]
        return markdown_table(["Lines", *columns], rows)

    def table_by_source(self) -> str:
        rows = [
            [
                source.name + ("" if source.selected else " (not selected)"),
                *source.verdicts.values(),
            ]
            for source in self.sources
        ]
        return markdown_table(["Source", *(verdict.name.lower() for verdict in Verdict)], rows)


def cleaning_report(corpus: PreparedCorpus) -> CleaningReport | None:
    """A selection from another corpus has none."""
    path = corpus.folder / REPORT_FILE
    return CleaningReport.read(path) if path.exists() else None


def summary(corpus: PreparedCorpus) -> str:
    """In Markdown."""
    lines: dict[tuple[str, str], int] = {}
    for shard in corpus.description.shards:
        split = shard.split if shard.origin == "real" else f"{shard.split}, {shard.origin}"
        key = split, " ".join(shard.languages)
        lines[key] = lines.get(key, 0) + shard.lines
    parts = [
        markdown_table(["Split", "Languages", "Lines"], ([*key, n] for key, n in lines.items())),
        f"The vocabulary has {len(corpus.codec.vocabulary):,} pieces.",
    ]
    if report := cleaning_report(corpus):
        parts.insert(0, report.table())
    return "\n\n".join(parts)


def brief(corpus: PreparedCorpus) -> str:
    """The training text, in one line."""
    lines: Counter[str] = Counter()
    for shard in corpus.shards("train"):
        kind = f"{shard.origin} pairs" if len(shard.languages) > 1 else "monolingual lines"
        lines[kind] += shard.lines
    return ", ".join(f"{count:,} {kind}" for kind, count in lines.items()) or "nothing"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Padded, so that it reads well in a terminal too. Columns of figures stand to the right."""
    body = [
        [f"{cell:,}" if isinstance(cell, int) else str(cell).replace("|", "\\|") for cell in row]
        for row in rows
    ]
    columns: list[list[str]] = []
    for title, *cells in zip(header, *body, strict=True):
        width = max(3, len(title), *map(len, cells))
        figures = bool(columns) and all(cell[:1].isdigit() for cell in cells if cell)
        pad = str.rjust if figures else str.ljust
        rule = "-" * (width - 1) + (":" if figures else "-")
        columns.append([pad(cell, width) for cell in (title, rule, *cells)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
