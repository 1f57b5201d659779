"""A stored model, loaded: its engine, and the way between its pieces and text."""

import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

from dragoman_models.engines import Engine, Hypothesis, Pieces, Prompt, Search, load_engine
from dragoman_models.errors import ModelError
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.tokenizers import Tokenizer, load_tokenizer

Item = TypeVar("Item")
Result = TypeVar("Result")

_OUT_OF_MEMORY = re.compile("out of memory|ALLOC_FAILED")
_WARM_UP_TEXT = "We waited for the last train, but it never came."


class Model:
    def __init__(self, folder: Path, manifest: Manifest, engine: Engine) -> None:
        self.manifest = manifest
        self.engine = engine
        self._tokenizer = cache(
            lambda name, language: load_tokenizer(folder, manifest.tokenizer, name, language)
        )

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, hardware: Hardware) -> "Model":
        try:
            model = cls(folder, manifest, load_engine(folder, manifest, hardware))
            if hardware.device == "cuda":
                model.warm_up(hardware)
            return model
        except (OSError, RuntimeError, ValueError, MemoryError) as error:
            raise ModelError(
                f"{manifest.reference} does not load: {error}. Pull or import it again."
            ) from error

    def unload(self) -> None:
        """Frees the weights and tokenizers, even if an idle worker or a traceback still holds this.

        A batch that is running keeps its engine until it ends.
        """
        del self.engine
        self._tokenizer.cache_clear()

    def source_tokenizer(self, language: str) -> Tokenizer:
        return self._tokenizer(self.manifest.tokenizer.source, language)

    def target_tokenizer(self, language: str) -> Tokenizer:
        return self._tokenizer(self.manifest.tokenizer.target, language)

    def prompt(self, text: str, direction: Direction) -> Prompt:
        """What asks for the translation of `text`. A language model does not see the text."""
        manifest = self.manifest
        tags = manifest.targets[direction.target]
        if manifest.kind == "language":
            return Prompt((), tags.prefix)
        pieces = self.source_tokenizer(direction.source).encode(text)
        opening = manifest.sources[direction.source] + tags.request
        return Prompt([*opening, *pieces, *manifest.source_end], tags.prefix)

    def text_within(self, prompt: Prompt, direction: Direction) -> slice:
        """Where the text's own pieces are in the prompt's source."""
        manifest = self.manifest
        opening = manifest.sources[direction.source] + manifest.targets[direction.target].request
        return slice(len(opening), len(prompt.source) - len(manifest.source_end))

    def generate(self, prompts: Sequence[Prompt], search: Search) -> list[list[Hypothesis]]:
        # A model that loops holds up its whole batch, so stop where no translation would reach.
        plausible = 3 * max(len(prompt.source) for prompt in prompts) + 16
        engine, longest = self.engine, min(plausible, self.manifest.max_pieces)
        return _within_memory(lambda some: engine.generate(some, search, longest), prompts)

    def score(self, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]:
        engine = self.engine
        return _within_memory(
            lambda some: engine.score([pair[0] for pair in some], [pair[1] for pair in some]), pairs
        )

    def warm_up(self, hardware: Hardware) -> None:
        """A GPU compiles kernels, and each worker reserves memory, on its first full batch."""
        manifest = self.manifest
        direction = next(iter(manifest.directions), Direction("", min(manifest.targets)))
        prompt = self.prompt(_WARM_UP_TEXT, direction)
        pair = prompt, self.target_tokenizer(direction.target).encode(_WARM_UP_TEXT)

        def run(_: int) -> object:
            if manifest.kind == "language":
                return self.score([pair] * (hardware.batch_pieces // scoring_cost(pair)))
            search = Search(beam_size=2)
            count = hardware.batch_pieces // generation_cost(prompt, search)
            return self.generate([prompt] * count, search)

        with ThreadPoolExecutor(hardware.workers) as workers:
            list(workers.map(run, range(hardware.workers)))


def _within_memory(
    run: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]
) -> list[Result]:
    """Halves a batch until its parts fit."""
    try:
        return run(items)
    except (MemoryError, RuntimeError) as error:
        is_full = isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))
        if len(items) == 1 or not is_full:
            raise
    # Only out here has the traceback let go of the failed batch's tensors.
    half = len(items) // 2
    return _within_memory(run, items[:half]) + _within_memory(run, items[half:])


def generation_cost(prompt: Prompt, search: Search) -> int:
    """In pieces, to be set against `Hardware.batch_pieces`."""
    rows = max(search.beam_size, search.n_best)
    # A pruned beam is seldom full, and its rows share most of their memory.
    return len(prompt.source) * (rows if search.margin is None else max(2, rows // 2))


def scoring_cost(pair: tuple[Prompt, Pieces]) -> int:
    # Scoring holds a whole vocabulary's logits for every piece at once, so it counts fourfold.
    # Rounding keeps a sentence's candidates in one batch, where they can share work.
    return 4 * 8 * math.ceil(max(len(pair[0].source), len(pair[1]) + 1) / 8)
