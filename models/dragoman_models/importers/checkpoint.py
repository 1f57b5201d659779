"""A transformers checkpoint: converted to an engine, and then asked what that engine should say."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from ctranslate2.converters import TransformersConverter

from dragoman_models.errors import InvalidInput
from dragoman_models.importers.check import CheckFailed, Expectation, Probe
from dragoman_models.importers.engine_files import read_json
from dragoman_models.manifest import ENGINE_FOLDER, Manifest, Precision

_PROBE_PIECES = 24


def is_language_model(folder: Path) -> bool:
    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    return not config.is_encoder_decoder


def convert(folder: Path, staged: Path, precision: Precision) -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if read_json(folder / "tokenizer_config.json").get("separate_vocabs"):
        raise InvalidInput(
            "The engine cannot convert an OPUS-MT checkpoint with separate vocabularies. Convert "
            "its Marian original with `ct2-opus-mt-converter`, and import that folder."
        )
    _Converter(str(folder)).convert(str(staged / ENGINE_FOLDER), quantization=precision)


def save_tokenizer(folder: Path, file: Path) -> None:
    """Writes a `tokenizer.json`, whichever files the checkpoint keeps its tokenizer in."""
    _load_tokenizer(folder).backend_tokenizer.save(str(file))


class _Converter(TransformersConverter):  # type: ignore[misc]
    def load_model(self, model_class: Any, folder: str, **options: Any) -> Any:
        return load_network(model_class, Path(folder))

    def load_tokenizer(self, tokenizer_class: Any, folder: str, **options: Any) -> Any:
        return _load_tokenizer(Path(folder))

    def _load(self) -> Any:
        spec = super()._load()
        if not hasattr(spec, "decoder"):
            raise InvalidInput("The model has no decoder. Import one that translates or writes.")
        if hasattr(spec, "encoder"):
            # Markup follows cross-attention. The default, one head of the last layer, aligns badly.
            as_stored = type(spec.decoder.alignment_layer)
            spec.decoder.alignment_layer = as_stored(alignment_layer(len(spec.decoder.layer)))
            spec.decoder.alignment_heads = as_stored(0)  # That is: all of them.
        return spec


def alignment_layer(depth: int) -> int:
    """Four fifths of the way up, where T5 (6 layers) and FLAN-T5 (12) attend most to the word."""
    return depth * 4 // 5


def load_network(network_class: Any, folder: Path) -> Any:
    network, loading = network_class.from_pretrained(
        folder,
        dtype=torch.float32,
        weights_only=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers fills the gaps with random numbers, which a faithful conversion would keep.
    if missing := loading["missing_keys"]:
        raise CheckFailed(f"its checkpoint lacks {len(missing)} weights, such as {min(missing)}")
    return network


def _load_tokenizer(folder: Path) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # M2M-100's tokenizer keeps its tags out of its vocabulary unless its files list them.
    tokenizer.add_tokens(list(getattr(tokenizer, "lang_token_to_id", ())), special_tokens=True)
    return tokenizer


class Original:
    """The model as transformers runs it, in float32."""

    def __init__(self, folder: Path, manifest: Manifest, vocabulary_size: int) -> None:
        self._manifest = manifest
        self._vocabulary_size = vocabulary_size
        self._tokenizer = _load_tokenizer(folder)
        self._network = load_network(
            transformers.AutoModelForCausalLM
            if manifest.kind == "language"
            else transformers.AutoModelForSeq2SeqLM,
            folder,
        )

    @torch.inference_mode()
    def expect(self, probe: Probe) -> Expectation:
        return self._read(probe) if self._manifest.kind == "language" else self._translate(probe)

    def _read(self, probe: Probe) -> Expectation:
        tokenizer = self._tokenizer
        text = tokenizer.encode(probe.text, add_special_tokens=False)
        end = tokenizer.eos_token_id
        start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        logits = self._network(torch.tensor([[start, *text]])).logits[0]
        return Expectation(text, text, self._log_probability(logits, [*text, end]))

    def _translate(self, probe: Probe) -> Expectation:
        tokenizer, network = self._tokenizer, self._network
        tags = self._manifest.targets[probe.direction.target]
        opening = self._manifest.sources[probe.direction.source]
        if hasattr(tokenizer, "src_lang"):  # Such a tokenizer places the source tag itself.
            tokenizer.src_lang, opening = opening[0].strip("_"), ()
        request = "".join(opening + tags.request).replace("▁", " ")
        source = tokenizer.encode(f"{request} {probe.text}".strip())
        encoded = network.get_encoder()(torch.tensor([source]))

        # Greedy search by hand, since `generate` obeys whatever the checkpoint's settings say.
        end = tokenizer.eos_token_id
        start = [
            network.config.decoder_start_token_id,
            *map(tokenizer.convert_tokens_to_ids, tags.prefix),
        ]
        target: list[int] = []
        while True:
            step = network(
                encoder_outputs=encoded, decoder_input_ids=torch.tensor([start + target])
            )
            logits = step.logits[0, len(start) - 1 :]
            best = int(logits[-1, : self._vocabulary_size].argmax())
            if best == end or len(target) == _PROBE_PIECES:
                return Expectation(source, target, self._log_probability(logits, [*target, end]))
            target.append(best)

    def _log_probability(self, logits: torch.Tensor, pieces: Sequence[int]) -> float:
        """Logits are [pieces, vocabulary]. OPUS-MT's last row, for padding, is not converted."""
        table = logits[:, : self._vocabulary_size].log_softmax(-1)
        return float(table[range(len(pieces)), list(pieces)].sum())
