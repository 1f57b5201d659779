"""The production engine, on CPU and GPU."""

import json
import math
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from dragoman_models.engines import Engine, Hypothesis, Pieces, Prompt, Search, packed
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import Hardware
from dragoman_models.manifest import Manifest

# Fastest first. Activations in float16 come before bfloat16 only for their better precision.
_INT8_TYPES = ("int8_float16", "int8_bfloat16", "int8_float32", "float16", "bfloat16")
_PREFERRED_TYPES = {
    "int8": _INT8_TYPES,
    "int8_float16": _INT8_TYPES,
    "float16": ("float16", "bfloat16"),
    "bfloat16": ("bfloat16",),
    "float32": (),
}


def compute_type(manifest: Manifest, supported: Collection[str]) -> str:
    """The fastest type that the device has and the model's activations fit in."""
    for name in _PREFERRED_TYPES[manifest.precision]:
        overflows = "float16" in name.split("_") and not manifest.float16_safe
        if name in supported and not overflows:
            return name
    return "float32"


def load(folder: Path, manifest: Manifest, hardware: Hardware) -> Engine:
    load_original = partial(_load, folder, manifest, hardware)
    return packed.load(folder, manifest, hardware, load_original) or load_original()


def _load(folder: Path, manifest: Manifest, hardware: Hardware) -> Engine:
    is_translation = manifest.kind == "translation"
    runtime = (ctranslate2.Translator if is_translation else ctranslate2.Generator)(
        str(folder),
        device=hardware.device,
        device_index=list(range(hardware.devices)),
        compute_type=compute_type(
            manifest, ctranslate2.get_supported_compute_types(hardware.device)
        ),
        # Short requests run beside long ones, on workers of their own. All share the weights.
        inter_threads=math.ceil(2 * hardware.workers / hardware.devices),
        intra_threads=1,
    )
    config_file = folder / "config.json"  # Early Argos engines have none.
    config = json.loads(config_file.read_bytes()) if config_file.exists() else {}
    start, end = config.get("bos_token", "<s>"), config.get("eos_token", "</s>")
    return (
        TranslationEngine(runtime, end) if is_translation else LanguageEngine(runtime, start, end)
    )


class TranslationEngine:
    is_packed = False

    def __init__(self, translator: Any, end: str) -> None:
        self._translator = translator
        self._end = end

    def generate(
        self, prompts: Sequence[Prompt], search: Search, max_pieces: int
    ) -> list[list[Hypothesis]]:
        if search.sample_above_entropy:
            raise InvalidInput("Controllable sampling needs a model on the PyTorch engine.")
        sampling = search.sample_above_entropy is not None
        prefixes = [list(prompt.prefix) for prompt in prompts]
        results = self._translator.translate_batch(
            [list(prompt.source) for prompt in prompts],
            prefixes if any(prefixes) else None,
            beam_size=1 if sampling else search.beam_size,
            sampling_topk=0 if sampling else 1,
            num_hypotheses=search.n_best,
            length_penalty=search.length_penalty,
            no_repeat_ngram_size=search.no_repeat_ngram,
            disable_unk=search.ban_unknown,
            max_input_length=0,
            max_decoding_length=max_pieces,
            return_scores=search.scored or search.n_best > 1,
            return_end_token=True,
            return_attention=search.attention,
        )
        found = [
            [
                self._hypothesis(result, rank, pieces, prompt, search)
                for rank, pieces in enumerate(result.hypotheses)
            ]
            for result, prompt in zip(results, prompts, strict=True)
        ]
        if search.attention and search.beam_size > 1 and len(prompts) > 1:
            self._mend_first_attention(prompts, found)
        return found

    def _mend_first_attention(
        self, prompts: Sequence[Prompt], found: Sequence[list[Hypothesis]]
    ) -> None:
        """On a CPU, CTranslate2's beam search gives a prompt's first step the attention of another
        in the batch. That step is the same in every search, so a greedy one repeats it."""
        if self._translator.device != "cpu":
            return
        unprefixed = [index for index, prompt in enumerate(prompts) if not prompt.prefix]
        steps = self._translator.translate_batch(
            [list(prompts[index].source) for index in unprefixed],
            beam_size=1,
            max_input_length=0,
            max_decoding_length=1,
            return_attention=True,
        )
        for index, step in zip(unprefixed, steps, strict=True):
            for hypothesis in found[index]:
                assert hypothesis.attention is not None
                hypothesis.attention[:1] = step.attention[0]

    def _hypothesis(
        self, result: Any, rank: int, pieces: list[str], prompt: Prompt, search: Search
    ) -> Hypothesis:
        scores = result.scores
        finished = pieces[-1:] == [self._end]
        kept = slice(len(prompt.prefix), len(pieces) - finished)
        return Hypothesis(
            pieces[kept],
            # CTranslate2 has divided by the length, with prefix and end mark counted.
            scores[rank] * len(pieces) ** search.length_penalty if scores else 0.0,
            finished,
            np.array(result.attention[rank][kept], np.float32) if search.attention else None,
        )

    def score(self, prompts: Sequence[Prompt], targets: Sequence[Pieces]) -> list[float]:
        results = self._translator.score_batch(
            [list(prompt.source) for prompt in prompts],
            [[*prompt.prefix, *target] for prompt, target in zip(prompts, targets, strict=True)],
            max_input_length=0,
        )
        return [
            sum(result.log_probs[len(prompt.prefix) :])
            for result, prompt in zip(results, prompts, strict=True)
        ]


class LanguageEngine:
    is_packed = False

    def __init__(self, generator: Any, start: str, end: str) -> None:
        self._generator = generator
        self._start = start
        self._end = end

    def generate(
        self, prompts: Sequence[Prompt], search: Search, max_pieces: int
    ) -> list[list[Hypothesis]]:
        raise InvalidInput("A language model scores translations, but cannot make them.")

    def score(self, prompts: Sequence[Prompt], targets: Sequence[Pieces]) -> list[float]:
        results = self._generator.score_batch(
            [
                [self._start, *prompt.prefix, *target, self._end]
                for prompt, target in zip(prompts, targets, strict=True)
            ],
            max_input_length=0,
        )
        return [
            sum(result.log_probs[len(prompt.prefix) :])
            for result, prompt in zip(results, prompts, strict=True)
        ]
