"""Beam search on Dragoman's PyTorch engine and on transformers', with the same weights.

Pegasus is the same pre-norm Transformer. Each side runs one batch at a time on one thread, as a
worker does. Random weights hardly ever end a sentence, so both then decode to the limit.
"""

import torch
from transformers import PegasusConfig, PegasusForConditionalGeneration

from dragoman_models.architecture import Architecture
from dragoman_models.checkpoint import END_PIECE, START_PIECE, UNKNOWN_PIECE, Checkpoint
from dragoman_models.engines import Prompt, Search
from dragoman_models.engines.pytorch import PyTorchEngine
from dragoman_models.languages import Direction
from dragoman_models.networks import build_network
from dragoman_training.corpus.shards import Codec
from loadtest import harness

BEAM, BATCH = 4, 16
RANDOM_VOCABULARY, RANDOM_LENGTH = 32_000, 24


@torch.no_grad()
def as_pegasus(network):
    shape, vocabulary = network.architecture, len(network.embedding.weight)
    sizes = {"ffn_dim": shape.feed_forward, "attention_heads": shape.heads}
    config = PegasusConfig(
        vocab_size=vocabulary,
        d_model=shape.width,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        max_position_embeddings=shape.max_pieces,
        activation_function="relu",
        scale_embedding=True,
        forced_eos_token_id=None,
        **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
    )
    pegasus = PegasusForConditionalGeneration(config).eval()
    model = pegasus.model
    model.shared.weight.copy_(network.embedding.weight)
    for theirs, layers, norm in (
        (model.encoder, network.encoder, network.encoder_norm),
        (model.decoder, network.decoder, network.decoder_norm),
    ):
        theirs.embed_positions.weight.copy_(network.positions.table)
        theirs.layer_norm.load_state_dict(norm.state_dict())
        for their_layer, layer in zip(theirs.layers, layers, strict=True):
            _copy_layer(their_layer, layer)
    return pegasus


def _copy_layer(theirs, ours):
    """Their biases stay at zero."""
    own, feed_forward = ours.own.attention, ours.feed_forward
    attentions = {"self_attn": (ours.own.norm, *own.query_key_value.weight.chunk(3), own.output)}
    if source := getattr(ours, "source", None):
        inputs = source.query.weight, *source.key_value.weight.chunk(2)
        attentions["encoder_attn"] = ours.norm, *inputs, source.output
    for name, (norm, *inputs, output) in attentions.items():
        getattr(theirs, f"{name}_layer_norm").load_state_dict(norm.state_dict())
        for part, weight in zip(("q", "k", "v", "out"), (*inputs, output.weight), strict=True):
            theirs.get_submodule(f"{name}.{part}_proj").weight.copy_(weight)
    theirs.final_layer_norm.load_state_dict(feed_forward.norm.state_dict())
    theirs.fc1.weight.copy_(feed_forward.expand.weight)
    theirs.fc2.weight.copy_(feed_forward.output.weight)


def searches(network, pieces, device, limit):
    """By name, functions from a batch of sources to their translations, all as indices."""
    pegasus = as_pegasus(network).to(device)
    engine = PyTorchEngine([network.to(device)], pieces)
    indices = {piece: index for index, piece in enumerate(pieces)}
    start, end = indices[START_PIECE], indices[END_PIECE]

    def ours(batch):
        prompts = [Prompt([pieces[index] for index in [*source, end]]) for source in batch]
        lists = engine.generate(prompts, Search(beam_size=BEAM), limit)
        return [[indices[piece] for piece in found[0].pieces] for found in lists]

    @torch.inference_mode()
    def theirs(batch):
        sources = [torch.tensor([*source, end]) for source in batch]
        padded = torch.nn.utils.rnn.pad_sequence(sources, batch_first=True, padding_value=-1)
        outputs = pegasus.generate(
            padded.clamp(min=0).to(device),
            attention_mask=(padded >= 0).to(device),
            num_beams=BEAM,
            early_stopping=True,
            max_new_tokens=limit,
            decoder_start_token_id=start,
            eos_token_id=end,
            pad_token_id=end,
        )
        return [[index for index in row[1:] if index != end] for row in outputs.tolist()]

    return {"Dragoman": ours, "transformers": theirs}


def race(bench, title, ways, sources, scores):
    """`sources` are sorted by length. `scores` gives cells for the first of their translations."""
    rows = []
    for size, count in (1, max(1, len(sources) // 8)), (BATCH, len(sources)):
        numbers = range(0, len(sources), len(sources) // count)
        chosen = [sources[number] for number in numbers]
        outputs, seconds = {name: [] for name in ways}, dict.fromkeys(ways, 0.0)
        for start in range(0, len(chosen), size):
            for name, search in ways.items():
                if not rows and not start:
                    search(chosen[:1])
                found, taken = harness.timed(search, chosen[start : start + size])
                outputs[name] += found
                seconds[name] += taken
        same = sum(a == b for a, b in zip(*outputs.values(), strict=True)) / len(chosen)
        for name, found in outputs.items():
            speed = f"{sum(map(len, found)) / seconds[name]:,.0f}"
            rows.append([name, size, speed, f"{same:.0%}", *scores(numbers, found)])
        ratio = seconds["transformers"] / seconds["Dragoman"]
        bench.judge(f"PyTorch engine, {title}, batches of {size}", "transformers", ratio, 2)
    harness.print_table([title, "Batch", "Pieces/s", "Same output", "BLEU", "chrF"], rows)


def untrained(bench):
    torch.manual_seed(0)
    preset = bench.size("transformer-base", "transformer-student")
    network = build_network(Architecture(preset=preset), RANDOM_VOCABULARY).eval()
    marks = [UNKNOWN_PIECE, START_PIECE, END_PIECE]
    pieces = marks + list(map(str, range(len(marks), RANDOM_VOCABULARY)))
    size = bench.size(BATCH, 2), RANDOM_LENGTH
    sources = torch.randint(len(marks), RANDOM_VOCABULARY, size).tolist()
    ways = searches(network, pieces, bench.device, bench.size(RANDOM_LENGTH, 6))
    race(bench, f"{preset}, random weights", ways, sources, lambda *_: ["", ""])


def trained(bench, checkpoint):
    description = checkpoint.description
    way = next(Direction(x, y) for x in description.sources for y in description.targets if x != y)
    sample = bench.sample("multi30k/test2016", way).spread(bench.size(256, 16))
    codec = Codec(checkpoint.folder, description.tokenizer)
    tags = [checkpoint.pieces.index(tag) for tag in description.targets[way.target].request]
    encoded = [tags + source for source in codec.encode(sample.sources, way.source)]
    pairs = sorted(zip(encoded, sample.references, strict=True), key=lambda pair: len(pair[0]))
    sources, references = zip(*pairs, strict=True)

    def scores(numbers, outputs):
        texts = [codec.decode(output, way.target) for output in outputs]
        found = harness.quality(texts, [references[number] for number in numbers])
        return [f"{score:.2f}" for score in found]

    ways = searches(checkpoint.network(), checkpoint.pieces, bench.device, 100)
    race(bench, f"trained on {way}", ways, sources, scores)


def pytorch(bench):
    torch.set_num_threads(1)
    untrained(bench)
    if bench.options.checkpoint:
        trained(bench, Checkpoint(bench.options.checkpoint))
    else:
        print("For BLEU and chrF, give a Transformer's run on Multi30k as `--checkpoint`.\n")
