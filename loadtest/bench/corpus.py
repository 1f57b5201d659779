"""`dragoman corpus prepare` and `dragoman corpus back-translate`, over all of their processes.

No large public corpus is at hand, so each pair of the large one is two real German-French pairs of
at most 100 characters a side, joined. All pairs differ, and have about the length of news
sentences. They repeat their words more than a crawl would, which makes the vocabulary cheaper.
"""

import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dragoman_models.checkpoint import Checkpoint
from dragoman_models.languages import Direction
from dragoman_training.corpus.shards import PreparedCorpus
from dragoman_training.corpus.sources import find_parallel
from loadtest import harness
from loadtest.bench.common import EN_DE, Sample, print_results

LANGUAGES = ("de", "fr")
SOURCES = ("multi30k/train", "defr/wmt/train", "defr/tatoeba/train", "defr/manuals/train")


class Prepared(NamedTuple):
    folder: Path
    run: harness.Finished


def real_pairs(data: Path) -> list[tuple[str, ...]]:
    sources = find_parallel([str(data / name) for name in SOURCES], LANGUAGES)
    rows = (row for source in sources for row in zip(*source.read().values(), strict=True))
    return sorted({row for row in rows if all(20 <= len(line) <= 100 for line in row)})


def write_corpus(pairs: list[tuple[str, ...]], size: int, folder: Path) -> None:
    choices = np.random.default_rng(0).choice(len(pairs) ** 2, size, replace=False)
    for side, language in enumerate(LANGUAGES):
        with gzip.open(folder / f"train.{language}.gz", "wb", compresslevel=1) as file:
            for block in np.array_split(choices, size // 10_000 + 1):
                both = (divmod(choice, len(pairs)) for choice in block.tolist())
                text = "".join(f"{pairs[a][side]} {pairs[b][side]}\n" for a, b in both)
                file.write(text.encode())


def prepare(bench, *arguments):
    folder = bench.new_folder() / "corpus"
    command = [*harness.DRAGOMAN, "corpus", "prepare", *arguments, "--out", folder]
    return Prepared(folder, harness.run(command))


@cache
def captions(bench):
    """Multi30k in three languages. Its test set is the monolingual text, so it has references."""
    data = bench.data / "multi30k"
    train = data / bench.size("train", "val")
    arguments = [train, "--languages", "de,en,fr", "--set", "vocabulary.size=4000"]
    for language in "de", "en", "fr":
        arguments += "--monolingual", data / f"test2016.{language}.gz"
    validation = bench.size(data / "val", bench.data / "flores/dev")
    return prepare(bench, *arguments, "--validation", validation)


def corpus(bench):
    prepared = {"Multi30k, three languages": captions(bench)}
    pairs = real_pairs(bench.data)
    for size in bench.options.pairs or [bench.size(200_000, 2000)]:
        write_corpus(pairs, size, folder := bench.new_folder())
        arguments = [folder / "train", "--languages", ",".join(LANGUAGES)]
        arguments += bench.size([], ["--set", "vocabulary.size=4000"])
        validation = bench.data / "wmt20/newstest2019"
        prepared[f"{size:,} pairs"] = prepare(bench, *arguments, "--validation", validation)
    rows = []
    for name, (folder, run) in prepared.items():
        kept = sum(shard.lines for shard in PreparedCorpus(folder).shards("train"))
        figures = kept, run.seconds, run.cpu_seconds, kept / run.seconds, run.peak_bytes / 1e6
        rows.append([name, *(f"{figure:,.0f}" for figure in figures)])
    header = ["Cleaned and sharded", "Lines kept", "Seconds", "CPU seconds", "Lines/s", "Peak MB"]
    harness.print_table(header, rows)


def back_translated(bench, home, model, way, method, lines):
    """The start of the command counts. What it drops as implausible does not."""
    source, out = PreparedCorpus(captions(bench).folder), bench.new_folder() / "pairs"
    command = [*harness.DRAGOMAN, "corpus", "back-translate", source.folder, "--model", model]
    command += "--directions", way.reversed, "--method", method, "--lines", lines, "--out", out
    seconds = harness.run(command, DRAGOMAN_HOME=home).seconds

    test, codec = bench.sample("multi30k/test2016", way), source.codec
    as_stored = (codec.decode(one, way.source) for one in codec.encode(test.sources, way.source))
    references = dict(zip(as_stored, test.references, strict=True))
    pairs = PreparedCorpus(out)
    (shard,) = pairs.shards("train")
    sources, outputs = (list(pairs.lines(shard, language)) for language in way)
    sample = Sample(way, sources, [references[line] for line in sources])
    return sample.result(f"{Path(model).name}, {method}, {lines:,} lines", outputs, seconds)


def back_translation(bench):
    home, few, many = bench.routes(EN_DE).models.home, bench.size(10, 4), bench.size(100, 4)
    cases = [("t5-small", EN_DE, "beam", few), ("t5-small", EN_DE, "beam", many)]
    cases.append(("t5-small", EN_DE, "sampling", many))
    if folder := bench.options.checkpoint:
        shape = Checkpoint(folder).description
        way = next(Direction(x, y) for x in shape.sources for y in shape.targets if x != y)
        cases += [(folder, way, method, 10 * many) for method in ("beam", "controllable")]
    else:
        print("Controllable sampling runs on the PyTorch engine, and needs --checkpoint.\n")
    print_results(
        "Captions", [back_translated(bench, home, *case) for case in dict.fromkeys(cases)]
    )
