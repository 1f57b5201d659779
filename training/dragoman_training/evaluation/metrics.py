"""The metrics that only evaluation uses."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU

from dragoman_models.errors import InvalidInput
from dragoman_models.metrics import SacreMetric, bleu_metric
from dragoman_training.corpus.identification import identifier

_FLORES_TOKENIZERS = {
    "sacrebleu_tokenizer_spm.model": "flores101",
    "flores200sacrebleuspm": "flores200",
    "flores200_sacrebleu_tokenizer_spm.model": "flores200",
}
_FLORES_PIECES = 256_000
_OFF_TARGET_ODDS = 3


def bleu(hypotheses: Sequence[str], references: Sequence[str], language: str = "") -> float:
    """Cased sacreBLEU of detokenised text in `language`, from 0 to 100."""
    return float(bleu_metric(language).scorer.corpus_score(hypotheses, [references]).score)


def piece_bleu_metric(path: Path) -> SacreMetric:
    """BLEU over a SentencePiece model's pieces. It is called spBLEU only with FLORES's models."""
    try:
        processor = sentencepiece.SentencePieceProcessor(model_file=str(path))
    except (OSError, RuntimeError) as error:
        raise InvalidInput(f"{path} is not a SentencePiece model.") from error
    flores = processor.get_piece_size() == _FLORES_PIECES and _FLORES_TOKENIZERS.get(path.name)
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    return SacreMetric(
        "spBLEU" if flores else "piece BLEU",
        BLEU(tokenize="none", force=True),
        lambda line: " ".join(processor.encode(line, out_type=str)),
        f"{flores or path.name}-{checksum}",
    )


class MeanOverLines:
    def score(self, totals: NDArray[np.float64]) -> float:
        return float(100 * totals[0] / totals[1])

    @staticmethod
    def counted(values: Any) -> NDArray[np.float64]:
        return np.column_stack([values, np.ones(len(values))])


@dataclass(frozen=True)
class OffTarget(MeanOverLines):
    """The share of lines that are in another language than they should be."""

    language: str
    name = "off-target %"
    signature = f"py3langid|odds:{_OFF_TARGET_ODDS}"

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> NDArray[np.float64]:
        return self.counted(identifier().foreign(hypotheses, [self.language], _OFF_TARGET_ODDS))
