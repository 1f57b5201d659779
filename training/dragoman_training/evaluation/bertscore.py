"""BERTScore F1 (Zhang et al., 2020), without idf weights or baseline rescaling."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from dragoman_models.errors import InvalidInput, ModelError
from dragoman_training.evaluation.metrics import MeanOverLines

# The layers that the metric's authors tuned.
_BEST_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "distilbert-base-multilingual-cased": 5,
    "distilbert-base-uncased": 5,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}
_BATCH_LINES = 32
_MAX_PIECES = 512


class BertScore(MeanOverLines):
    name = "BERTScore"

    def __init__(self, model: str, layer: int | None = None) -> None:
        """`model` is a name on the Hugging Face hub, or a folder."""
        layer = layer or _BEST_LAYERS.get(model.rstrip("/").rpartition("/")[2])
        if layer is None:
            raise InvalidInput(f"BERTScore has no usual layer for {model}. Name one.")
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            self._network = transformers.AutoModel.from_pretrained(model).eval()
        except (OSError, ValueError) as error:
            cause = str(error).splitlines()[0]
            raise ModelError(f"{model} does not load for BERTScore: {cause}") from error
        if layer > self._network.config.num_hidden_layers:
            raise InvalidInput(f"{model} has only {self._network.config.num_hidden_layers} layers.")
        self._network.to("cuda" if torch.cuda.is_available() else "cpu")
        self._layer = layer
        self.signature = f"model:{model}|layer:{layer}|idf:no|rescaled:no"

    def statistics(
        self, hypotheses: Sequence[str], references: Sequence[str]
    ) -> NDArray[np.float64]:
        scores = np.empty(len(references))
        by_length = np.argsort([len(line) for line in references])
        for start in range(0, len(by_length), _BATCH_LINES):
            rows = by_length[start : start + _BATCH_LINES]
            scores[rows] = self._f1([hypotheses[i] for i in rows], [references[i] for i in rows])
        return self.counted(scores)

    @torch.inference_mode()
    def _f1(self, hypotheses: list[str], references: list[str]) -> list[float]:
        ours, our_words = self._embed(hypotheses)
        theirs, their_words = self._embed(references)
        similarity = ours @ theirs.mT  # [lines, hypothesis pieces, reference pieces]
        precision = (similarity.amax(2) * our_words).sum(1) / our_words.sum(1)
        recall = (similarity.amax(1) * their_words).sum(1) / their_words.sum(1)
        scores: list[float] = (2 * precision * recall / (precision + recall)).nan_to_num().tolist()
        return scores

    def _embed(self, lines: list[str]) -> tuple[torch.Tensor, torch.Tensor]:
        """Unit vectors, zero at padding: [lines, pieces, width]. And which pieces are text."""
        batch = self._tokenizer(
            lines,
            padding=True,
            truncation=True,
            max_length=min(self._tokenizer.model_max_length, _MAX_PIECES),
            split_special_tokens=True,
            return_special_tokens_mask=True,
            return_tensors="pt",
        ).to(self._network.device)
        words = 1 - batch.pop("special_tokens_mask")
        states = self._network(**batch, output_hidden_states=True).hidden_states[self._layer]
        vectors = torch.nn.functional.normalize(states.float(), dim=-1)
        return vectors * batch["attention_mask"][..., None], words
