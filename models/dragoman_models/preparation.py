"""What is done to text before it is cut into pieces, alike in training and in serving."""

from pathlib import Path


class Preparation:
    def __init__(
        self, language: str, normalize_punctuation: bool, truecaser_path: Path | None
    ) -> None:
        from sacremoses import MosesPunctNormalizer

        self._normalizer = MosesPunctNormalizer(language) if normalize_punctuation else None

    def prepare(self, text: str) -> str:
        return str(self._normalizer.normalize(text)) if self._normalizer else text

    def restore(self, text: str) -> str:
        return text
