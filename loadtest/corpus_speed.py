"""Time and peak memory of `dragoman corpus prepare`, over all of its processes.

    python loadtest/corpus_speed.py --data ../shared/data --pairs 300000 3000000

No public corpus of that size is at hand, so each pair is two real German-French pairs of at most
100 characters a side, joined. All pairs differ, and have about the length of news sentences. They
repeat their words more than a crawl would, which makes learning the vocabulary cheaper.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from dragoman_models.hardware import usable_cores
from dragoman_training.corpus.report import markdown_table
from dragoman_training.corpus.shards import PreparedCorpus
from dragoman_training.corpus.sources import find_parallel

LANGUAGES = ("de", "fr")
SOURCES = ("multi30k/train", "defr/wmt/train", "defr/tatoeba/train", "defr/manuals/train")


def real_pairs(data: Path) -> list[tuple[str, ...]]:
    sources = find_parallel([str(data / name) for name in SOURCES], LANGUAGES)
    rows = (row for source in sources for row in zip(*source.read().values(), strict=True))
    return sorted({row for row in rows if all(20 <= len(line) <= 100 for line in row)})


def write_corpus(pairs: list[tuple[str, ...]], size: int, folder: Path) -> int:
    """Returns the size of the text in bytes."""
    choices = np.random.default_rng(0).choice(len(pairs) ** 2, size, replace=False)
    written = 0
    for side, language in enumerate(LANGUAGES):
        with gzip.open(folder / f"train.{language}.gz", "wb", compresslevel=1) as file:
            for block in np.array_split(choices, size // 10_000 + 1):
                both = (divmod(choice, len(pairs)) for choice in block.tolist())
                text = "".join(f"{pairs[a][side]} {pairs[b][side]}\n" for a, b in both)
                written += file.write(text.encode())
    return written


def cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(command: list[str]) -> tuple[float, float, int]:
    """Seconds on the clock, seconds of CPU, and the peak of all processes' resident bytes."""
    before, started, peak = cpu_of_children(), time.monotonic(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed")
    return time.monotonic() - started, cpu_of_children() - before, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--pairs", type=int, nargs="+", default=[300_000, 3_000_000])
    arguments = parser.parse_args()
    pairs = real_pairs(arguments.data)
    rows = []
    for size in arguments.pairs:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            text_bytes = write_corpus(pairs, size, folder)
            seconds, cpu, peak = measure(
                [sys.executable, "-m", "dragoman", "corpus", "prepare", str(folder / "train"),
                 "--languages", ",".join(LANGUAGES), "--out", str(folder / "corpus"),
                 "--validation", str(arguments.data / "wmt20/newstest2019")]
            )  # fmt: skip
            kept = sum(shard.lines for shard in PreparedCorpus(folder / "corpus").shards("train"))
        figures = text_bytes / 1e6, kept, seconds, cpu, size / seconds, peak / 1e6
        rows.append([size, *map(round, figures)])
    header = ["Pairs", "Text, MB", "Kept", "Seconds", "CPU seconds", "Pairs/s", "Peak memory, MB"]
    print(f"{markdown_table(header, rows)}\n\nOn {usable_cores()} cores, with default settings.")


if __name__ == "__main__":
    main()
