"""Which language a text is in."""

from functools import cache
from typing import Any

from dragoman_models.languages import language_code

SAMPLE_CHARACTERS = 2000


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def language_probabilities(text: str) -> dict[str, float]:
    """By language, likeliest first. Scripts are not told apart: Serbian is always `sr`."""
    probabilities: dict[str, float] = {}
    for label, probability in _identifier().rank(text[:SAMPLE_CHARACTERS]):
        code = language_code(label).partition("-")[0]
        probabilities[code] = probabilities.get(code, 0.0) + probability
    return probabilities
