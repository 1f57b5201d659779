"""A self-hosted translation service."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dragoman.files import TranslatedFile, translate_file, translate_file_async
    from dragoman.results import Translation
    from dragoman.settings import Settings
    from dragoman.translator import Translator
    from dragoman_models.errors import DragomanError

__all__ = [
    "DragomanError",
    "Settings",
    "TranslatedFile",
    "Translation",
    "Translator",
    "translate_file",
    "translate_file_async",
]

_HOMES = {
    "DragomanError": "dragoman_models.errors",
    "Settings": "dragoman.settings",
    "TranslatedFile": "dragoman.files",
    "Translation": "dragoman.results",
    "Translator": "dragoman.translator",
    "translate_file": "dragoman.files",
    "translate_file_async": "dragoman.files",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `dragoman --help` does not wait for the engine."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
