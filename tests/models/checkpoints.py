"""A small checkpoint of each family, made with transformers' own classes and taught a few lines."""

import io
import json
import tempfile
from functools import cache, wraps
from pathlib import Path

import sentencepiece
import tokenizers
import torch
import transformers

from dragoman_models import importers
from dragoman_models.importers.build import build
from dragoman_models.importers.check import ENGLISH_PROBES

# What the import's check asks, so that rounding to int8 meets no near-ties.
LINES = {
    "en": [*ENGLISH_PROBES, "English, French, German."],
    "de": ["Das Haus ist klein.", "Der Zug kam nie.", "Englisch, Französisch, Deutsch."],
    "fr": ["La maison est petite.", "Pas de train.", "Anglais, français, allemand."],
}
_OTHER_TEXT = ["translate English to German: French, Romanian"]
_BART_SHAPE = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "max_position_embeddings": 128,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "scale_embedding": True,
}
_T5_SHAPE = {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 2, "num_heads": 2}
_SCRATCH = tempfile.TemporaryDirectory()


def import_in_this_process(monkeypatch):
    """Saves the seconds that each child process would spend importing torch."""
    monkeypatch.setattr(importers, "run_in_child", build)


def _checkpoint(make):
    """Builds the folder once in a test run."""

    @cache
    @wraps(make)
    def folder():
        path = Path(_SCRATCH.name, make.__name__)
        path.mkdir()
        torch.manual_seed(0)
        make(path)
        return path

    return folder


def _sentencepiece(file, languages=("en", "de", "fr"), **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(3 * [*_OTHER_TEXT, *(x for code in languages for x in LINES[code])]),
        model_writer=model,
        vocab_size=200,
        hard_vocab_limit=False,
        character_coverage=1.0,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    file.write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(model_file=str(file))
    return processor.id_to_piece(list(range(len(processor))))


def _write_json(file, content):
    file.write_text(json.dumps(content))


def _teach(network, folder, examples):
    """Examples are (source indices, target indices)."""
    sources, labels = ([torch.tensor(x) for x in side] for side in zip(*examples, strict=True))
    pad = torch.nn.utils.rnn.pad_sequence
    batch = {
        "input_ids": pad(sources, True, network.config.pad_token_id),
        "attention_mask": pad([torch.ones_like(source) for source in sources], True),
        "labels": pad(labels, True, -100),
    }
    optimizer = torch.optim.Adam(network.eval().parameters(), lr=0.01, fused=True)
    for _ in range(400):
        loss = network(**batch).loss
        if loss < 0.01:
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if network.config.model_type == "marian":  # As in OPUS-MT, decoding starts from zeros.
            network.get_input_embeddings().weight.data[-1] = 0
    network.save_pretrained(folder)


def load_tokenizer(folder):
    return transformers.AutoTokenizer.from_pretrained(folder)


def _teach_by_request(network, folder, requests):
    tokenizer = load_tokenizer(folder)
    examples = [
        (tokenizer(request + source).input_ids, tokenizer(text_target=target).input_ids)
        for language, request in requests.items()
        for source, target in zip(LINES["en"], LINES[language], strict=True)
    ]
    _teach(network, folder, examples)


def _marian(folder, requests, tags, declared):
    pieces = _sentencepiece(folder / "source.spm", ["en"])[3:]
    pieces += _sentencepiece(folder / "target.spm", ["de", "fr"])[3:]
    vocabulary = ["</s>", "<unk>", *tags, *sorted(set(pieces)), "<pad>"]
    _write_json(folder / "vocab.json", {piece: index for index, piece in enumerate(vocabulary)})
    _write_json(folder / "tokenizer_config.json", declared)
    pad = len(vocabulary) - 1
    config = transformers.MarianConfig(
        vocab_size=len(vocabulary),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        activation_function="swish",
        **_BART_SHAPE,
    )
    config.save_pretrained(folder)
    _teach_by_request(transformers.MarianMTModel(config), folder, requests)


@_checkpoint
def opus_mt(folder):
    _marian(folder, {"de": ""}, [], {"source_lang": "en", "target_lang": "de"})
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n")


@_checkpoint
def opus_mt_tagged(folder):
    tags = [">>deu<<", ">>fra<<", ">>srp_Cyrl<<", ">>srp_Latn<<"]
    declared = {"source_lang": "eng", "target_lang": "ine"}
    _marian(folder, {"de": ">>deu<< ", "fr": ">>fra<< "}, tags, declared)


def _m2m_architecture(folder, tokenizer, vocabulary_size, codes):
    config = transformers.M2M100Config(vocab_size=vocabulary_size, **_BART_SHAPE)
    examples = []
    for language in "de", "fr":
        tokenizer.src_lang, tokenizer.tgt_lang = codes["en"], codes[language]
        batch = tokenizer(LINES["en"], text_target=LINES[language])
        examples += zip(batch.input_ids, batch.labels, strict=True)
    _teach(transformers.M2M100ForConditionalGeneration(config), folder, examples)


@_checkpoint
def m2m_100(folder):
    pieces = _sentencepiece(folder / "sentencepiece.bpe.model", model_type="bpe")
    vocabulary = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]
    _write_json(folder / "vocab.json", {piece: index for index, piece in enumerate(vocabulary)})
    tokenizer = transformers.M2M100Tokenizer.from_pretrained(folder)
    _m2m_architecture(folder, tokenizer, len(vocabulary) + 108, {code: code for code in LINES})


@_checkpoint
def nllb(folder):
    tags = transformers.models.nllb.tokenization_nllb.FAIRSEQ_LANGUAGE_CODES
    _sentencepiece(folder / "sentencepiece.bpe.model", model_type="bpe")
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=tags)
    tokenizer.save_pretrained(folder)
    codes = {"en": "eng_Latn", "de": "deu_Latn", "fr": "fra_Latn"}
    _m2m_architecture(folder, tokenizer, len(tokenizer) + 2, codes)


def _t5(folder, **options):
    _sentencepiece(folder / "spiece.model", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder)
    tokenizer.save_pretrained(folder)
    config = transformers.T5Config(
        vocab_size=len(tokenizer) + 3, decoder_start_token_id=0, **_T5_SHAPE, **options
    )
    requests = {"de": "translate English to German: ", "fr": "translate English to French: "}
    _teach_by_request(transformers.T5ForConditionalGeneration(config), folder, requests)


@_checkpoint
def t5(folder):
    _t5(folder)


@_checkpoint
def flan_t5(folder):
    _t5(folder, feed_forward_proj="gated-gelu", tie_word_embeddings=False)


@_checkpoint
def madlad(folder):
    tags = ["<2de>", "<2en>", "<2fr>", "<2fr_CA>", "<2zh_Hant>", "<2translate>"]
    pieces = _sentencepiece(folder / "spiece.model", user_defined_symbols=tags)
    settings = {"tokenizer_class": "T5Tokenizer", "extra_ids": 0, "pad_token": "<s>"}
    _write_json(folder / "tokenizer_config.json", settings)
    config = transformers.T5Config(
        vocab_size=len(pieces),
        decoder_start_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        **_T5_SHAPE,
    )
    config.save_pretrained(folder)
    network = transformers.T5ForConditionalGeneration(config)
    _teach_by_request(network, folder, {"de": "<2de> ", "fr": "<2fr> "})


def _byte_level_bpe(folder):
    """As GPT-2 keeps it, in `vocab.json` and `merges.txt`."""
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator(3 * LINES["en"], special_tokens=["<|endoftext|>"], show_progress=False)
    bpe.save_model(str(folder))
    _write_json(folder / "tokenizer_config.json", {"tokenizer_class": "GPT2Tokenizer"})
    return {"vocab_size": bpe.get_vocab_size(), "bos_token_id": 0, "eos_token_id": 0}


@_checkpoint
def gpt2(folder):
    config = transformers.GPT2Config(
        n_embd=32, n_layer=2, n_head=2, initializer_range=0.3, **_byte_level_bpe(folder)
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    (folder / "README.md").write_text("---\nlanguage: en\nlicense: mit\n---\n")


@_checkpoint
def llama(folder):
    config = transformers.LlamaConfig(
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.3,
        **_byte_level_bpe(folder),
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
