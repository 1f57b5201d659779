"""Learns a shortlist from text, and stores it with a model if unseen lines can do with it."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from dragoman_models.engines import Pieces, packed
from dragoman_models.errors import InvalidInput
from dragoman_models.hardware import Hardware
from dragoman_models.importers.engine_files import EngineFiles
from dragoman_models.languages import Direction
from dragoman_models.manifest import ENGINE_FOLDER, Manifest
from dragoman_models.model import Model
from dragoman_models.offline import offline_decoder, translate_through
from dragoman_models.routes import Decoding, Route, RouteStore
from dragoman_models.shortlists import SHORTLISTS_FILE, Shortlist, Shortlists
from dragoman_models.store import ModelStore, writing

HELD_OUT_LINES = 200
# A word whose piece is missing is usually spelt with shorter ones, but may be lost.
_MOST_MISSING = 0.002


@dataclass(frozen=True)
class ShortlistText:
    direction: Direction
    sources: Sequence[str]
    """Some are held out for the check."""
    targets: Iterable[str] | None = None
    """Any text in the target language. Without it, the other sources are translated."""

    @property
    def lines_to_translate(self) -> int:
        return len(self.sources) if self.targets is None else HELD_OUT_LINES


@dataclass(frozen=True)
class Shortlisted:
    manifest: Manifest
    pieces: int
    vocabulary: int
    missing: float
    """The share of the held-out translations' pieces that the shortlist lacks."""


def add_shortlist(
    store: ModelStore,
    reference: str,
    text: ShortlistText,
    hardware: Hardware,
    advance: Callable[[int], None] = lambda lines: None,
) -> Shortlisted:
    """Stores the model again, as a new version that has the shortlist."""
    manifest, (source, target) = store.get(reference), text.direction
    engine = store.folder(manifest) / ENGINE_FOLDER
    if manifest.engine != "ctranslate2" or not packed.gains(engine, manifest):
        raise InvalidInput(
            f"{manifest.reference} would not use a shortlist. Only CTranslate2 engines in int8 do, "
            f"with at least {packed.SMALLEST_DECODER:,} weights in their decoder."
        )
    if len(text.sources) < HELD_OUT_LINES + (text.targets is None):
        raise InvalidInput(f"The check alone takes {HELD_OUT_LINES} different lines. Give more.")
    store.verify(manifest)
    whole = Decoding(exhaustive=True)
    route = Route(source=source, target=target, forward=(manifest.reference,), decoding=whole)
    decoder = offline_decoder(RouteStore(store), route, hardware)
    # From the end, not scattered: neighbouring lines often share a document, and its wording.
    sources = text.sources[-text.lines_to_translate :]
    written = translate_through([decoder], sources, "fast", advance)

    model = decoder.model(manifest.reference)
    pieces = EngineFiles(engine).vocabulary("target")
    targets = written[:-HELD_OUT_LINES] if text.targets is None else text.targets
    shortlist = learn(pieces, map(model.target_tokenizer(target).encode, targets))
    unlisted = {piece for piece, listed in zip(pieces, shortlist, strict=True) if not listed}
    held_out = list(zip(sources, written, strict=True))[-HELD_OUT_LINES:]
    missing = _missing_share(model, text.direction, held_out, unlisted)
    if missing > _MOST_MISSING:
        raise InvalidInput(
            f"This shortlist lacks {missing:.1%} of the pieces that held-out lines need, and may "
            f"lack {_MOST_MISSING:.1%}. Nothing was stored. Give more text, or more varied text."
        )
    shortlists = Shortlists.of(store.folder(manifest), manifest, pieces).adding(target, shortlist)
    stored = _stored_with(shortlists, manifest, store)
    return Shortlisted(stored, int(shortlist.sum()), len(pieces), missing)


def learn(pieces: Pieces, lines: Iterable[Pieces]) -> Shortlist:
    """The pieces of the lines, with those that spell any name, number or stand-in."""
    seen = {piece for line in lines for piece in line}
    return np.array(
        [
            piece in seen or len(piece.strip("▁Ġ@")) <= 1 or any(map(str.isdigit, piece))
            for piece in pieces
        ]
    )


def _missing_share(
    model: Model, direction: Direction, pairs: Iterable[tuple[str, str]], unlisted: set[str]
) -> float:
    missing = total = 0
    for source, translation in pairs:
        copied = model.prompt(source, direction).source
        needed = model.target_tokenizer(direction.target).encode(translation)
        missing += sum(piece in unlisted and piece not in copied for piece in needed)
        total += len(needed)
    return missing / max(total, 1)


def _stored_with(shortlists: Shortlists, manifest: Manifest, store: ModelStore) -> Manifest:
    with store.staging() as staged, writing(manifest.name):
        for name in manifest.checksums:
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(store.folder(manifest) / name, staged / name)
        shortlists.write(staged / SHORTLISTS_FILE)
        return store.add(staged, manifest)
