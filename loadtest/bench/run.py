"""The sections, and the command line that runs them."""

import argparse
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name

from dragoman_models.hardware import usable_cores
from loadtest import harness
from loadtest.bench.common import Bench

# Each is imported when its turn comes, so that torch is not loaded beside the others.
SECTIONS = {
    "bulk": ("serving:bulk", "One long text, against the fastest bare translate_batch"),
    "serving": ("serving:serving", "32 clients, one client and a document, against LibreTranslate"),
    "cached": ("cached:cached", "Cached sentences in each dialect, against an empty handler"),
    "best": ("best:best", "Reranking, against a script that scores every candidate"),
    "student": ("jobs:student", "A student's document job, against its engine and its teacher"),
    "features": ("features:features", "Every interface, feature and quality"),
    "formats": ("jobs:formats", "A job in each file format"),
    "corpus": ("corpus:corpus", "Cleaning, learning a vocabulary and sharding"),
    "back-translation": ("corpus:back_translation", "Each method of back-translation"),
    "training": ("training:training", "The trainer, against eole"),
    "pytorch": ("pytorch:pytorch", "The PyTorch engine's beam search, against transformers"),
    "long-job": ("jobs:long_job", "A docx of 100,000 words, and short requests beside it"),
    "device": ("device:device", "The device's output against the CPU's, and its speed over HTTP"),
}
DEFAULT_SECTIONS = [name for name in SECTIONS if name not in ("long-job", "device")]


def options_given(sections, device):
    parser = harness.arguments("Times Dragoman beside its peers, and prints Markdown.")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "\n".join(f"{name:18}{about}" for name, (_, about) in SECTIONS.items())
    add = parser.add_argument
    add("sections", nargs="*", default=sections, help=f"By default: {' '.join(sections)}.")
    add("--quick", action="store_true", help="Tiny inputs, whose figures mean nothing.")
    add("--device", choices=["cpu", "cuda"], default=device)
    add("--student", help="A stored model. It also serves `features` and `formats`.")
    add("--teacher", default="t5-small", help="The stored model that the student learnt from.")
    add("--student-test", default="news/ntrex-dev", help="Its test set, under shared/data.")
    add("--student-text", type=Path, help="More of its source language, as gzipped lines.")
    add("--checkpoint", type=lambda name: Path(name).resolve(), help="A run on Multi30k.")
    add("--pairs", type=int, nargs="+", help="Sizes of the large corpus.")
    options = parser.parse_intermixed_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"No section is called {min(unknown)}. Choose from: {', '.join(SECTIONS)}.")
    return options


def main(sections, device):
    """A section that fails does not stop the others, but sets the exit code."""
    options, failed = options_given(sections, device), []
    print(f"# Benchmarks on {options.device}, with {usable_cores()} cores\n")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        bench = Bench(options, Path(folder), stack)
        for name in options.sections:
            function, about = SECTIONS[name]
            print(f"## {about}\n", flush=True)
            started = time.perf_counter()
            try:
                resolve_name(f"{__package__}.{function}")(bench)
            except Exception:
                traceback.print_exc()
                failed.append(name)
            print(f"`{name}` took {time.perf_counter() - started:.0f} s.\n", flush=True)
    if bench.verdicts:
        print("## Targets\n")
        harness.print_table(["Work", "Against", "Reached", "Target", "Met", "BLEU"], bench.verdicts)
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}.")
