"""A stored model on CTranslate2 and SentencePiece alone, as a user's own script would run it."""

from typing import NamedTuple

import ctranslate2
import sentencepiece

from dragoman_models.engines.ctranslate2 import compute_type
from dragoman_models.hardware import usable_cores
from dragoman_models.manifest import ENGINE_FOLDER
from loadtest import harness


class Setting(NamedTuple):
    rows: int
    """Of a batch: sentences times beams."""
    workers: int
    """They share the cores."""


def runtime(store, name, device, workers):
    manifest = store.get(name)
    kind = ctranslate2.Translator if manifest.kind == "translation" else ctranslate2.Generator
    return kind(
        str(store.folder(manifest) / ENGINE_FOLDER),
        device=device,
        compute_type=compute_type(manifest, ctranslate2.get_supported_compute_types(device)),
        inter_threads=workers,
        intra_threads=max(1, usable_cores() // workers),
    )


def usual_setting(device):
    return Setting(64, usable_cores()) if device == "cpu" else Setting(1024, 2)


class Bare:
    def __init__(self, store, name, direction, device, setting):
        self.setting, manifest = setting, store.get(name)
        self.engine = runtime(store, name, device, setting.workers)
        pieces = store.folder(manifest) / manifest.tokenizer.source
        self.tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(pieces))
        tags = manifest.targets[direction.target]
        if tags.prefix:
            raise RuntimeError(f"{name} needs a target prefix, which the bare script lacks.")
        self._opening = [*manifest.sources[direction.source], *tags.request]
        self._end = list(manifest.source_end)

    def prompts(self, lines):
        encoded = self.tokenizer.encode(lines, out_type=str)
        return [self._opening + pieces + self._end for pieces in encoded]

    def search(self, lines, beam, **more):
        """CTranslate2 sorts the lines by length, and shares the batches among its workers."""
        batch = max(1, self.setting.rows // beam)
        prompts = self.prompts(lines)
        return self.engine.translate_batch(prompts, beam_size=beam, max_batch_size=batch, **more)

    def translate(self, lines, beam):
        return self.tokenizer.decode([one.hypotheses[0] for one in self.search(lines, beam)])

    def result(self, sample, beam):
        rows, workers = self.setting
        name = f"Bare, beam {beam}, batches of {max(1, rows // beam)}, workers: {workers}"
        return sample.timed(name, lambda lines: self.translate(lines, beam))


def tuned(bench, store, name, sample, beam, trial_lines):
    """The model at its fastest setting. Trials are on lines of like length, as batches are."""
    rows, workers = usual_setting(bench.device)
    settings = [Setting(size, workers) for size in (rows // 2, rows, 2 * rows)] + [Setting(rows, 1)]
    by_length = sorted(dict.fromkeys(sample.sources), key=len)
    start = max(0, (len(by_length) - trial_lines) // 2)
    trial, seconds = by_length[start : start + trial_lines], {}
    for setting in dict.fromkeys(settings):
        bare = Bare(store, name, sample.direction, bench.device, setting)
        bare.translate(trial[:2], beam)
        seconds[bare] = harness.timed(bare.translate, trial, beam)[1]
    harness.print_table(
        [f"Bare trials at beam {beam}: rows of a batch", "Workers", "Words/s"],
        [[*bare.setting, f"{harness.words(trial) / seconds[bare]:,.0f}"] for bare in seconds],
    )
    return min(seconds, key=seconds.get)
