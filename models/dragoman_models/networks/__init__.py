"""The networks that Dragoman trains, built from shared parts."""

from dragoman_models.architecture import Architecture
from dragoman_models.networks.base import Network
from dragoman_models.networks.msc import Msc
from dragoman_models.networks.rnmt import Rnmt
from dragoman_models.networks.transformer import LanguageModel, Transformer

__all__ = ["Network", "build_network"]

_NETWORKS: dict[str, type[Network]] = {
    "transformer": Transformer,
    "msc": Msc,
    "rnmt": Rnmt,
    "language": LanguageModel,
}


def build_network(architecture: Architecture, vocabulary_size: int) -> Network:
    return _NETWORKS[architecture.kind](architecture, vocabulary_size)
