"""What to import, and what its files may leave unsaid."""

from dataclasses import dataclass

from dragoman_models.languages import Direction
from dragoman_models.manifest import Precision


@dataclass(frozen=True)
class ImportOptions:
    origin: str
    """A path, or a name on the hub."""
    name: str | None = None
    """In the store. By default, the last part of the origin."""
    precision: Precision | None = None
    """By default int8, or float32 for a language model."""
    directions: tuple[Direction, ...] = ()
    """Directions that the model is known to translate."""
    languages: tuple[str, ...] = ()
    """Those of a language model."""
    licence: str | None = None
    remote: bool = False
    """Asked for over the network: the origin is never a path, and no pickle is read."""

    def precision_for(self, is_language_model: bool) -> Precision:
        # GPT-2's activations have outliers that int8 cannot hold: it nearly doubles perplexity.
        return self.precision or ("float32" if is_language_model else "int8")
