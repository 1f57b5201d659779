"""Runs a CTranslate2 engine's weights on a CPU, with ONNX Runtime's packed kernels.

CTranslate2 rearranges each matrix for every product unless the processor is Intel's, and keeps
every beam full to the end. Here matrices are packed once, and a beam holds only close rivals.
"""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from dragoman_models.engines import Engine
from dragoman_models.engines.packed.weights import Unsupported, Weights
from dragoman_models.hardware import Hardware
from dragoman_models.manifest import Manifest

logger = logging.getLogger(__name__)

# With fewer weights in the decoder, a step's Python takes longer than packing saves.
SMALLEST_DECODER = 10_000_000


def gains(folder: Path, manifest: Manifest) -> bool:
    """Whether the engine is of a kind and size for which packing pays."""
    # A language model gains in float32 too, since its candidates share their openings.
    scores_only = (manifest.kind, manifest.precision) == ("language", "float32")
    try:
        suits = manifest.precision.startswith("int8") or scores_only
        return suits and Weights(folder).matrix_size("decoder") >= SMALLEST_DECODER
    except Unsupported:
        return False


def load(
    folder: Path, manifest: Manifest, hardware: Hardware, load_original: Callable[[], Engine]
) -> Engine | None:
    """None where CTranslate2 itself has to run the engine, or is faster."""
    if not (hardware.packs and gains(folder, manifest)):
        return None
    from dragoman_models.engines.packed.engine import PackedEngine
    from dragoman_models.shortlists import find_shortlist

    try:
        shortlists = partial(find_shortlist, folder.parent, manifest)
        return PackedEngine(Weights(folder), shortlists, load_original)
    except Unsupported as reason:
        logger.info("%s runs without packing: %s", manifest.reference, reason)
        return None
