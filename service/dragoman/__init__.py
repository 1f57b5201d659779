"""A self-hosted translation service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dragoman.results import Translation
    from dragoman.settings import Settings
    from dragoman.translator import Translator
    from dragoman_models.errors import DragomanError

__all__ = ["DragomanError", "Settings", "Translation", "Translator"]

_HOMES = {
    "DragomanError": "dragoman_models.errors",
    "Settings": "dragoman.settings",
    "Translation": "dragoman.results",
    "Translator": "dragoman.translator",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `dragoman --help` does not wait for the engine."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
