"""A stored model, loaded: its engine, and the way between its pieces and text."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from dragoman_models.engines import Engine, Hypothesis, Pieces, Prompt, Search, load_engine
from dragoman_models.errors import ModelError
from dragoman_models.hardware import Hardware
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.tokenizers import Tokenizer, load_tokenizer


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
            return cls(folder, manifest, load_engine(folder, manifest, hardware))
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
        return self.engine.generate(prompts, search, min(plausible, self.manifest.max_pieces))

    def score(self, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]:
        return self.engine.score([prompt for prompt, _ in pairs], [target for _, target in pairs])


def generation_cost(prompt: Prompt, search: Search) -> int:
    """In pieces, to be set against `Hardware.batch_pieces`."""
    return len(prompt.source) * max(search.beam_size, search.n_best)


def scoring_cost(pair: tuple[Prompt, Pieces]) -> int:
    # Scoring holds a whole vocabulary's logits for every piece at once, so it counts fourfold.
    return 4 * max(len(pair[0].source), len(pair[1]) + 1)
