"""Between pieces and the packed network's indices."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, partial

from dragoman_models.engines import Engine, Hypothesis, Pieces, Prompt, Search
from dragoman_models.engines.packed.beams import Beams, Found, Marks
from dragoman_models.engines.packed.heads import Head
from dragoman_models.engines.packed.network import Network
from dragoman_models.engines.packed.scoring import piece_scores
from dragoman_models.engines.packed.weights import Unsupported, Weights
from dragoman_models.importers.engine_files import EngineFiles, read_json
from dragoman_models.shortlists import Shortlist


class PackedEngine:
    is_packed = True

    def __init__(
        self,
        weights: Weights,
        find_shortlist: Callable[[Pieces, str], Shortlist | None],
        load_original: Callable[[], Engine],
    ) -> None:
        folder = weights.path.parent
        config, files = read_json(folder / "config.json"), EngineFiles(folder)
        start = "bos_token" if files.is_language_model else "decoder_start_token"
        marks = [config.get(name) for name in (start, "eos_token", "unk_token")]
        if not all(marks) or config.get("add_source_bos"):
            raise Unsupported("its sentences start or end in an unusual way")
        self._pieces, source_pieces = files.vocabulary("target"), files.vocabulary("source")
        self._target = _Vocabulary(self._pieces, config["unk_token"])
        self._source = self._target
        if source_pieces != self._pieces:
            self._source = _Vocabulary(source_pieces, config["unk_token"])
        self._source_end = [config["eos_token"]] if config.get("add_source_eos") else []
        self._marks = Marks(*self._target.index(marks))
        self._network = Network(weights, config.get("layer_norm_epsilon"))
        self._original = cache(load_original)
        self._heads = _Heads(weights, partial(find_shortlist, self._pieces), self._marks)

    def generate(
        self, prompts: Sequence[Prompt], search: Search, max_pieces: int
    ) -> list[list[Hypothesis]]:
        if search.sample_above_entropy is not None or not self._network.translates:
            return self._original().generate(prompts, search, max_pieces)
        if not prompts:
            return []
        prefixes = [self._target.index(prompt.prefix) for prompt in prompts]
        copied = [self._target.index([*prompt.source, *prompt.prefix]) for prompt in prompts]
        choices = self._heads.get(search.shortlist).choices(copied)
        beams = Beams(self._network, choices, self._marks, self._sources(prompts), prefixes, search)
        return [
            [self._hypothesis(found, prompt, search) for found in n_best[: search.n_best]]
            for prompt, n_best in zip(prompts, beams.run(max_pieces), strict=True)
        ]

    def score(self, prompts: Sequence[Prompt], targets: Sequence[Pieces]) -> list[float]:
        if not prompts:
            return []
        written = [
            [*self._target.index([*prompt.prefix, *target]), self._marks.end]
            for prompt, target in zip(prompts, targets, strict=True)
        ]
        sources, head = self._sources(prompts), self._heads.get(None)
        scores = piece_scores(self._network, head, self._marks.start, sources, written)
        return [
            float(pieces[len(prompt.prefix) :].sum())
            for pieces, prompt in zip(scores, prompts, strict=True)
        ]

    def _sources(self, prompts: Sequence[Prompt]) -> list[list[int]]:
        sources = (self._source.index([*one.source, *self._source_end]) for one in prompts)
        return [source or [self._source.unknown] for source in sources]

    def _hypothesis(self, found: Found, prompt: Prompt, search: Search) -> Hypothesis:
        finished = found.indices[-1] == self._marks.end
        kept = slice(len(prompt.prefix), len(found.indices) - finished)
        return Hypothesis(
            [self._pieces[index] for index in found.indices[kept]],
            found.log_probability,
            finished,
            found.attention[kept, : len(prompt.source)] if search.attention else None,
        )


class _Heads:
    """Each is packed when it is first needed, since most servers never need the whole one."""

    def __init__(
        self, weights: Weights, find_shortlist: Callable[[str], Shortlist | None], marks: Marks
    ) -> None:
        self._weights, self._find_shortlist, self._marks = weights, find_shortlist, marks
        self._heads: dict[str | None, Head] = {}
        self._lock = threading.RLock()

    def get(self, language: str | None) -> Head:
        with self._lock:
            if language not in self._heads:
                self._heads[language] = self._build(language)
            return self._heads[language]

    def _build(self, language: str | None) -> Head:
        if language is None:
            return Head(self._weights)
        if (shortlist := self._find_shortlist(language)) is None:
            return self.get(None)
        shortlist[[self._marks.end, self._marks.unknown]] = True
        return Head(self._weights, shortlist)


class _Vocabulary:
    def __init__(self, pieces: Pieces, unknown: str) -> None:
        self._indices = {piece: index for index, piece in enumerate(pieces)}
        if unknown not in self._indices:
            raise Unsupported("its vocabulary has no piece for the unknown")
        self.unknown = self._indices[unknown]

    def index(self, pieces: Pieces) -> list[int]:
        return [self._indices.get(piece, self.unknown) for piece in pieces]
