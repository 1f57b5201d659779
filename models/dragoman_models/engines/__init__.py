"""What runs a model. Engines see pieces, never text, and are called from several threads."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from dragoman_models.hardware import Hardware
from dragoman_models.manifest import ENGINE_FOLDER, Manifest

Pieces = Sequence[str]


class Prompt(NamedTuple):
    source: Pieces
    """All that the encoder reads, tags and end mark included. Empty for a language model."""
    prefix: Pieces = ()
    """What the decoder is made to start with. It is neither returned nor scored."""


@dataclass(frozen=True, slots=True)
class Search:
    beam_size: int = 1
    n_best: int = 1
    length_penalty: float = 1.0
    """Finished hypotheses rank by log-probability / length ** length_penalty."""
    no_repeat_ngram: int = 0
    ban_unknown: bool = False
    """Never write the piece that stands for an unknown character."""
    sample_above_entropy: float | None = None
    """Draws `n_best` samples instead of searching. A step whose entropy (nats) is below this
    takes the likeliest piece, so 0 is plain sampling."""
    attention: bool = False
    margin: float | None = None
    """An engine that prunes drops a hypothesis whose log-probability is this far behind the
    leader's, and so may return fewer than `n_best`."""
    merges: bool = False
    """Only the winner matters. Of hypotheses that end alike, an engine that prunes keeps the best,
    and it spends what it saves on one more than `beam_size` where they are close."""
    shortlist: str | None = None
    """The target language, if an engine may keep to the pieces that it needs."""
    scored: bool = True
    """Otherwise an engine may give every log-probability as 0, where that is faster."""


class Hypothesis(NamedTuple):
    pieces: Pieces
    """Without prefix and end mark."""
    log_probability: float
    """Summed over the pieces and the end mark."""
    finished: bool
    """False if decoding ran into the length limit."""
    attention: NDArray[np.float32] | None = None
    """[pieces, source pieces], if it was asked for and the engine has it."""


class Engine(Protocol):
    is_packed: bool
    """Whether it runs a large model on a CPU, with a search that prunes."""

    def generate(
        self, prompts: Sequence[Prompt], search: Search, max_pieces: int
    ) -> list[list[Hypothesis]]:
        """The n-best list of each prompt, best first, decoded as one batch."""

    def score(self, prompts: Sequence[Prompt], targets: Sequence[Pieces]) -> list[float]:
        """log p(target and end mark | prompt) for each pair, as one batch."""


def load_engine(folder: Path, manifest: Manifest, hardware: Hardware) -> Engine:
    # Imported by name, so that serving CTranslate2 engines never loads torch.
    module = import_module(f"{__name__}.{manifest.engine}")
    engine: Engine = module.load(folder / ENGINE_FOLDER, manifest, hardware)
    return engine
