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

    def generate(self, prompts: Sequence[Prompt], search: Search) -> list[list[Hypothesis]]:
        # A model that loops holds up its whole batch, so stop where no translation would reach.
        plausible = 3 * max(len(prompt.source) for prompt in prompts) + 16
        return self.engine.generate(prompts, search, min(plausible, self.manifest.max_pieces))

    def score(self, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]:
        return self.engine.score([prompt for prompt, _ in pairs], [target for _, target in pairs])
