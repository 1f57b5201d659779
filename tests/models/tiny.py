"""A real CTranslate2 Transformer whose weights are set, not learnt, to translate into a cipher.

The decoder attends to the source piece at its own position and writes that piece's counterpart.
So tests run the real engine, with its beams, scores and attention, and still know the answer.
"""

import io
import string

import numpy as np
import sentencepiece
from ctranslate2.specs import TransformerSpec

from dragoman_models.manifest import ENGINE_FOLDER, Manifest, TargetTags, TokenizerFiles

# ROT13, which undoes itself, but for X: a model has to copy stand-ins such as X1.
_SWAPS = str.maketrans("abcdefghijlmnopqrstuvwyz", "nopqrstuvwyzabcdefghijlm")
_SWAPS |= {ord(chr(a).upper()): ord(chr(b).upper()) for a, b in _SWAPS.items()}
_CHARACTERS = string.ascii_letters + string.digits + ".,;:!?'\"()-%/*#äöüéÄÖÜ"
_PIECES, _POSITIONS = 96, 160
_WIDTH = _PIECES + _POSITIONS


def cipher(text):
    return text.translate(_SWAPS)


def add_cipher_model(store, name="cipher", languages=("en", "de", "fr"), spell=cipher):
    """Stores a model that turns each character into `spell(character)`, in every direction."""
    tokenizer = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join(_CHARACTERS)]),
        model_writer=tokenizer,
        model_type="char",
        character_coverage=1,
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.getvalue())
    pieces = [processor.id_to_piece(index) for index in range(len(processor))]
    with store.staging() as staged:
        (staged / "pieces.model").write_bytes(tokenizer.getvalue())
        (staged / ENGINE_FOLDER).mkdir()
        _network(pieces, spell).save(str(staged / ENGINE_FOLDER))
        manifest = Manifest(
            name=name,
            precision="float32",
            tokenizer=TokenizerFiles(source="pieces.model", target="pieces.model"),
            sources=dict.fromkeys(languages, ()),
            targets=dict.fromkeys(languages, TargetTags()),
            source_end=("</s>",),
            max_pieces=_POSITIONS,
            origin="a test",
        )
        return store.add(staged, manifest)


def _network(pieces, spell):
    identity = np.eye(_WIDTH, dtype=np.float32)
    zeros = np.zeros_like(identity)
    of_piece = identity * (np.arange(_WIDTH) < _PIECES)
    of_position = identity - of_piece
    spec = TransformerSpec.from_config(num_layers=1, num_heads=1)
    encoder, decoder = spec.encoder, spec.decoder
    reading, writing = encoder.layer[0], decoder.layer[0]

    encoder.embeddings[0].weight = identity[: len(pieces)]
    decoder.embeddings.weight = zeros[: len(pieces)]
    for stack, layer in (encoder, reading), (decoder, writing):
        stack.scale_embeddings = False
        stack.position_encodings.encodings = identity[_PIECES:]
        layer.self_attention.linear[0].weight = np.vstack([zeros] * 3)
        layer.self_attention.linear[1].weight = zeros
        layer.ffn.linear_0.weight, layer.ffn.linear_1.weight = zeros[:16], zeros[:, :16].copy()
    for part in encoder, decoder, reading.self_attention, writing.self_attention:
        _leave_unscaled(part.layer_norm)
    for part in reading.ffn, writing.ffn, writing.attention:
        _leave_unscaled(part.layer_norm)
    query, key_and_value, output = writing.attention.linear
    query.weight, output.weight = 2 * of_position, identity
    # Past the source's end no position matches, and a weaker pull towards the end mark takes over.
    end = identity[pieces.index("</s>")]
    query.bias = 12 * end
    key_and_value.weight = np.vstack([of_position + np.diag(end), of_piece])
    read_as = {(spell(piece) if len(piece) == 1 else piece): i for i, piece in enumerate(pieces)}
    rows = [identity[read_as[piece]] if piece in read_as else zeros[0] for piece in pieces]
    decoder.projection.weight = np.array(rows)
    # The slope leaves no two wrong pieces equally likely, so that n-best lists are repeatable.
    decoder.projection.bias = np.linspace(0, 1, len(pieces), dtype=np.float32)
    decoder.projection.bias[:3] = -5

    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.validate()
    spec.optimize()
    return spec


def _leave_unscaled(norm):
    norm.gamma, norm.beta = np.ones(_WIDTH, np.float32), np.zeros(_WIDTH, np.float32)
