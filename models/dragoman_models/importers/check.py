"""What a model must show before it is stored. It runs as the server will run it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import langcodes

from dragoman_models.engines import Search
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.languages import Direction
from dragoman_models.manifest import Manifest
from dragoman_models.model import Model

ENGLISH_PROBES = ("The house is small.", "We waited for the last train, but it never came.")

# The mean difference in log-probability per piece that rounding explains. T5 in int8 has 0.03.
_FLOAT32_TOLERANCE = 0.005
_ROUNDED_TOLERANCE = 0.3


class CheckFailed(Exception):
    """Raised with the finding alone, as a clause: "it writes nothing"."""


class Probe(NamedTuple):
    text: str
    direction: Direction


class Expectation(NamedTuple):
    """What the original model makes of a probe. Pieces are given by index."""

    read: list[int]
    target: list[int]
    log_probability: float
    """Of the target and the end mark."""


def probes(manifest: Manifest) -> list[Probe]:
    target = _preferred(manifest.targets, ("de", "en"))
    source = _preferred(set(manifest.sources) - {target} or [target], ("en", "de"))
    # The names of languages are words that can be had in nearly every language.
    names = (langcodes.Language.get(code).display_name(source) for code in ("en", "fr", "de"))
    texts = (*ENGLISH_PROBES, ", ".join(names) + ".")
    return [Probe(text, Direction(source, target)) for text in texts]


def _preferred(codes: Iterable[str], favourites: tuple[str, ...]) -> str:
    return next((code for code in favourites if code in codes), min(codes))


def smoke_test(model: Model, engine: EngineFiles) -> None:
    """Tags, tokenizer and engine belong together, and the model writes something and stops."""
    manifest = model.manifest
    readable, writable = set(engine.vocabulary("source")), set(engine.vocabulary("target"))
    for tags in manifest.targets.values():
        if unknown := (set(tags.request) - readable) | (set(tags.prefix) - writable):
            raise CheckFailed(f"its vocabulary lacks the tag {min(unknown)}")

    # A model for another script need not know the English probes.
    if all(_is_unreadable(_read(model, probe), readable) for probe in probes(manifest)):
        raise CheckFailed("its tokenizer makes pieces that its vocabulary lacks")

    prompts = [model.prompt(*probe) for probe in probes(manifest)]
    if manifest.kind == "language":
        scores = model.score([(prompts[0], _read(model, probe)) for probe in probes(manifest)])
        if not all(score < 0 for score in scores):
            raise CheckFailed("it gives text no probability")
    elif not any(
        best.finished and best.log_probability <= 0 and set(best.pieces) - {"<unk>"}
        for best, *_ in model.generate(prompts, Search())
    ):
        raise CheckFailed("it completes no translation of three short sentences")


def _is_unreadable(pieces: list[str], vocabulary: set[str]) -> bool:
    return sum(piece in vocabulary for piece in pieces) <= 0.8 * len(pieces)


def compare(model: Model, engine: EngineFiles, expect: Callable[[Probe], Expectation]) -> None:
    """The model reads the same pieces as its original, and scores the original's output alike."""
    indices = {piece: index for index, piece in enumerate(engine.vocabulary("source"))}
    target_pieces = engine.vocabulary("target")
    difference, length = 0.0, 0
    for probe in probes(model.manifest):
        expected = expect(probe)
        read = [indices.get(piece, indices.get("<unk>")) for piece in _read(model, probe)]
        if read != expected.read:
            raise CheckFailed(f"it tokenizes {probe.text!r} differently from the original")
        target = [target_pieces[index] for index in expected.target]
        (score,) = model.score([(model.prompt(*probe), target)])
        difference += abs(score - expected.log_probability)
        length += len(target) + 1

    exact = model.manifest.precision == "float32"
    if not difference / length <= (_FLOAT32_TOLERANCE if exact else _ROUNDED_TOLERANCE):  # Or NaN.
        raise CheckFailed(
            f"its log-probabilities are {difference / length:.2f} a piece off the original's"
            + ("" if exact else " (`--precision float32` rules out rounding)")
        )


def _read(model: Model, probe: Probe) -> list[str]:
    if model.manifest.kind == "language":
        return model.target_tokenizer(probe.direction.target).encode(probe.text)
    return list(model.prompt(*probe).source)
