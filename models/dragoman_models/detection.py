"""Which language a text is in."""

import threading
from functools import cache
from typing import Any

from dragoman_models.languages import language_code

SAMPLE_CHARACTERS = 2000

_loading = threading.Lock()
_loaded = threading.Event()


def load_detector() -> Any:
    """Takes half a second the first time. After that, detecting a sentence takes 0.2 ms."""
    with _loading:
        identifier = _identifier()
    _loaded.set()
    return identifier


def is_detector_loaded() -> bool:
    return _loaded.is_set()


def language_probabilities(text: str) -> dict[str, float]:
    """By language, likeliest first. Scripts are not told apart: Serbian is always `sr`."""
    probabilities: dict[str, float] = {}
    for label, probability in load_detector().rank(text[:SAMPLE_CHARACTERS]):
        code = _language(label)
        probabilities[code] = probabilities.get(code, 0.0) + probability
    return probabilities


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    for label in identifier.labels:
        _language(label)
    return identifier


@cache
def _language(label: str) -> str:
    return language_code(label).partition("-")[0]
