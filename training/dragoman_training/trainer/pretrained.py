"""Fine-tunes an imported model, as transformers runs it.

Text is cut, tagged and numbered by the stored model's own files, so the network learns from just
what it will be served. Nothing here depends on the family.
"""

import shutil
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import metadata_save
from torch import Tensor
from torch.nn import functional

from dragoman_models import hub
from dragoman_models.checkpoint import END_PIECE, UNKNOWN_PIECE, average_weights, replacing
from dragoman_models.errors import InvalidInput
from dragoman_models.importers.checkpoint import load_network
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.importers.origins import checkpoint_of
from dragoman_models.languages import Direction
from dragoman_models.manifest import ENGINE_FOLDER
from dragoman_models.store import ModelStore, default_home
from dragoman_models.tokenizers import Tokenizer, load_tokenizer
from dragoman_training.corpus.shards import Encoded, PreparedCorpus, Sequences, Shard
from dragoman_training.trainer.batches import Batch, Side
from dragoman_training.trainer.config import TrainingConfig
from dragoman_training.trainer.data import TrainingData, ValidationSet
from dragoman_training.trainer.loss import Loss
from dragoman_training.trainer.team import Team
from dragoman_training.trainer.validation import Answer, validate


class _ImportedData(TrainingData):
    """The corpora's text, in the pieces of a stored model."""

    def __init__(self, config: TrainingConfig, store: ModelStore, reference: str) -> None:
        self.manifest = store.get(reference)
        self.original = checkpoint_of(self.manifest, store)
        self._folder = store.folder(self.manifest)
        self.pieces = EngineFiles(self._folder / ENGINE_FOLDER).vocabulary("target")
        self._indices = {piece: index for index, piece in enumerate(self.pieces)}
        super().__init__(config, self.manifest.max_pieces)

    def sides(self, corpus: PreparedCorpus, shard: Shard, way: Direction) -> tuple[Side, Side]:
        manifest, files = self.manifest, self.manifest.tokenizer
        if not manifest.translates(way):
            raise InvalidInput(f"{manifest.reference} does not translate {way}. Set `directions`.")
        tags = manifest.targets[way.target]
        source = self._sequences(corpus, shard, way.source, files.source)
        target = self._sequences(corpus, shard, way.target, files.target)
        opening = self.index(manifest.sources[way.source] + tags.request)
        return (
            Side(source, opening, self.index(manifest.source_end)),
            Side(target, self.index(tags.prefix), self.index([END_PIECE])),
        )

    def index(self, pieces: Sequence[str]) -> tuple[int, ...]:
        return tuple(self._indices.get(piece, self._indices[UNKNOWN_PIECE]) for piece in pieces)

    def tokenizer(self, name: str, language: str) -> Tokenizer:
        return load_tokenizer(self._folder, self.manifest.tokenizer, name, language)

    def _sequences(self, corpus: PreparedCorpus, shard: Shard, code: str, file: str) -> Sequences:
        encode = self.tokenizer(file, code).encode
        lines = corpus.lines(shard, code)
        return Sequences.of(Encoded.of([self.index(encode(line)) for line in lines]))


class PretrainedTask:
    def __init__(self, config: TrainingConfig, team: Team) -> None:
        assert config.pretrained
        self._config, self._team = config, team
        self._data = _ImportedData(config, ModelStore(default_home()), config.pretrained)
        self.streams = self._data.streams
        self.identity = f"{self._data.manifest.reference} {self._data.identity}"
        self.seed = config.seed
        self.network: Any = _load(self._data.original).to(team.device)
        # A user's text has few of the pieces, and training the table would cost the others. It is
        # also most of M2M-100's weights, and holds the zeros that OPUS-MT starts decoding from.
        self.network.get_input_embeddings().requires_grad_(False)
        # M2M-100 would skip layers at random, which processes cannot agree on.
        for stack in self.network.get_encoder(), self.network.get_decoder():
            stack.layerdrop = 0

    def loss(self, batch: Batch) -> Loss:
        predicted = self._log_probabilities(batch)
        cross_entropy = functional.nll_loss(predicted, batch.target.pieces, reduction="none")
        smoothing = self._config.smoothing
        objective = (1 - smoothing) * cross_entropy.sum() - smoothing * predicted.mean(1).sum()
        return Loss(objective, cross_entropy)

    def validate(self) -> dict[str, float]:
        return validate(self._answers, self._data, self._config, self._team)

    def save(self, folder: Path, step: int, scores: dict[str, float]) -> None:
        """As a transformers checkpoint, which `models import` takes."""
        manifest = self._data.manifest
        with replacing(folder) as draft:
            for name in hub.companions([path.name for path in self._data.original.iterdir()]):
                shutil.copyfile(self._data.original / name, draft / name)
            self.network.save_pretrained(draft)
            (draft / "README.md").unlink(missing_ok=True)
            card = {"license": manifest.licence, "base_model": manifest.origin, "step": step}
            metadata_save(draft / "README.md", card | {"validation": scores})

    def load_average(self, folders: Sequence[Path]) -> None:
        self.network.load_state_dict(average_weights(_load(one).state_dict() for one in folders))

    def _log_probabilities(self, batch: Batch) -> Tensor:
        """[pieces, vocabulary]. The engine's vocabulary lacks OPUS-MT's last row, for padding."""
        source, read = batch.source, batch.target.shifted(self._start)
        device = source.pieces.device.type
        is_half = torch.get_autocast_dtype(device) == torch.float16
        overflows = is_half and not self._data.manifest.float16_safe
        with torch.autocast(device, enabled=torch.is_autocast_enabled(device) and not overflows):
            logits = self.network(
                input_ids=source.pad(source.pieces),
                attention_mask=source.mask,
                decoder_input_ids=read.pad(read.pieces),
                use_cache=False,
            ).logits
        return read.unpad(logits)[:, : len(self._data.pieces)].log_softmax(-1, dtype=torch.float32)

    @torch.inference_mode()
    def _answers(self, held_out: ValidationSet, lines: list[int]) -> Iterator[Answer]:
        batch = Batch.of([(held_out.stream, line) for line in lines]).to(self._team.device)
        scores = -batch.target.pad(self.loss(batch).cross_entropy).sum(1)
        translates = self._config.validation.metric == "bleu"
        translations = self._translate(batch, held_out) if translates else [None] * len(lines)
        return map(Answer, scores.tolist(), translations)

    def _translate(self, batch: Batch, held_out: ValidationSet) -> Sequence[str | None]:
        data, source, target = self._data, batch.source, held_out.stream.target
        opening = torch.tensor([self._start, *target.opening], device=self._team.device)
        rows = self.network.generate(
            input_ids=source.pad(source.pieces),
            attention_mask=source.mask,
            decoder_input_ids=opening.repeat(len(source.mask), 1),
            num_beams=self._config.validation.beam_size,
            max_length=min(2 * source.mask.shape[1] + 16, data.manifest.max_pieces),
        )[:, len(opening) :].tolist()
        decode = data.tokenizer(data.manifest.tokenizer.target, held_out.language).decode
        written = (row[: list(chain(row, target.closing)).index(*target.closing)] for row in rows)
        return [decode([data.pieces[n] for n in row if n < len(data.pieces)]) for row in written]

    @property
    def _start(self) -> int:
        return int(self.network.config.decoder_start_token_id)


def _load(folder: Path) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return load_network(transformers.AutoModelForSeq2SeqLM, folder)
