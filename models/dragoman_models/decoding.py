"""Sentences to ranked candidates through one route: n-best, score, choose."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from dragoman_models.alignment import Alignment, align, diagonal
from dragoman_models.engines import Hypothesis, Pieces, Prompt, Search
from dragoman_models.languages import Direction
from dragoman_models.model import Model
from dragoman_models.reranking import Features, Weights, agreements, combine
from dragoman_models.routes import Quality, Route
from dragoman_models.unknown_letters import respelt

# How far behind the leader a hypothesis may fall, and a candidate be and still be scored, in nats.
_SEARCH_MARGINS = {"balanced": 1.0, "best": 2.5}
_SCORING_MARGIN = 1.0


class Runner(Protocol):
    """Decides when work is done, and in which batches."""

    async def generate(
        self, model: Model, prompts: Sequence[Prompt], search: Search
    ) -> list[list[Hypothesis]]: ...

    async def score(self, model: Model, pairs: Sequence[tuple[Prompt, Pieces]]) -> list[float]: ...


class Effort(NamedTuple):
    quality: Quality = "balanced"
    candidates: int = 1
    """At least this many are searched for."""
    no_repeat_ngram: int = 0
    ban_unknown: bool = False
    aligned: bool = False
    scored: bool = True
    """False if nobody will look at the score of a lone candidate."""


@dataclass(slots=True)
class Candidate:
    text: str
    finished: bool
    length: int
    forward: float
    score: float
    reverse: float | None = None
    language_model: float | None = None
    agreement: float | None = None
    align: Callable[[], Alignment] | None = None
    """Called on demand, since few candidates ever have a mark to place."""

    def alignment(self, source: str) -> Alignment:
        return self.align() if self.align else diagonal(source, self.text)

    @property
    def features(self) -> Features:
        return Features(
            self.forward,
            self.reverse or 0.0,
            self.language_model or 0.0,
            self.length,
            self.agreement or 0.0,
        )


@dataclass(frozen=True)
class Decoder:
    """A direct route, with the means to run it."""

    route: Route
    model: Callable[[str], Model]
    """Gives a loaded model by its reference."""
    runner: Runner

    async def decode(self, sentences: Sequence[str], effort: Effort) -> list[list[Candidate]]:
        """Each sentence's candidates, best first."""
        if effort.quality != "best":
            return await self._propose(self.route.forward[0], sentences, effort)
        weights = self.route.weights or Weights(length=self.route.decoding.length_penalty)
        lists = await self.scored_candidates(sentences, effort, weights)
        for candidates in lists:
            scores = combine(np.array([candidate.features for candidate in candidates]), weights)
            for candidate, score in zip(candidates, scores.tolist(), strict=True):
                candidate.score = score
            candidates.sort(key=lambda candidate: -candidate.score)
        return lists

    async def scored_candidates(
        self, sentences: Sequence[str], effort: Effort, weights: Weights
    ) -> list[list[Candidate]]:
        """The members' pooled lists, top beam first, with every feature that has a weight."""
        route = self.route
        lists = await self._pool(sentences, effort)
        # Elsewhere scorers are cheap, and what pruning loses counts for more than what it saves.
        is_costly = len(route.forward) == 1 and self.model(route.forward[0]).engine.is_packed
        if is_costly and self._prunes(effort):
            lists = list(map(_contenders, lists))
        flat = [candidate for candidates in lists for candidate in candidates]
        pairs = [
            (sentence, candidate.text)
            for sentence, candidates in zip(sentences, lists, strict=True)
            for candidate in candidates
        ]
        reverse, language_model = await asyncio.gather(
            self._score(
                route.reverse if weights.reverse else None,
                route.direction.reversed,
                [(target, source) for source, target in pairs],
            ),
            self._score(
                route.language_model if weights.language_model else None, route.direction, pairs
            ),
        )
        for candidate, score in zip(flat, reverse, strict=False):
            candidate.reverse = score
        for candidate, score in zip(flat, language_model, strict=False):
            candidate.language_model = score
        for candidates in lists if weights.agreement else ():
            texts = [candidate.text for candidate in candidates]
            for candidate, score in zip(candidates, agreements(texts), strict=True):
                candidate.agreement = score
        return lists

    async def _pool(self, sentences: Sequence[str], effort: Effort) -> list[list[Candidate]]:
        """Every member proposes, and `forward` becomes the mean of all members' scores."""
        members = self.route.forward
        proposals = await asyncio.gather(
            *(self._propose(member, sentences, effort) for member in members)
        )
        lists = [
            _distinct([candidate for own in lists for candidate in own])
            for lists in zip(*proposals, strict=True)
        ]
        if len(members) == 1:
            return lists
        opinions = await asyncio.gather(
            *(
                self._opinions(member, sentences, own, lists)
                for member, own in zip(members, proposals, strict=True)
            )
        )
        tokenizer = self.model(members[0]).target_tokenizer(self.route.target)
        for index, candidates in enumerate(lists):
            for candidate in candidates:
                scores = [opinion[index, candidate.text] for opinion in opinions]
                candidate.forward = sum(scores) / len(scores)
                candidate.length = len(tokenizer.encode(candidate.text)) + 1
        return lists

    async def _opinions(
        self,
        member: str,
        sentences: Sequence[str],
        own: list[list[Candidate]],
        pooled: list[list[Candidate]],
    ) -> dict[tuple[int, str], float]:
        """A member's score by sentence and text. What it proposed itself, it has scored already."""
        scores = {(index, c.text): c.forward for index, list_ in enumerate(own) for c in list_}
        keys = [(index, c.text) for index, list_ in enumerate(pooled) for c in list_]
        foreign = [key for key in keys if key not in scores]
        pairs = [(sentences[index], text) for index, text in foreign]
        found = await self._score(member, self.route.direction, pairs)
        return scores | dict(zip(foreign, found, strict=True))

    async def _score(
        self, reference: str | None, direction: Direction, pairs: Sequence[tuple[str, str]]
    ) -> list[float]:
        if reference is None:
            return []
        model = self.model(reference)
        encode = model.target_tokenizer(direction.target).encode
        # Only a runaway candidate can outgrow a scorer. Its start is enough to rank it last.
        longest = model.manifest.max_pieces - 4
        encoded = []
        for source, target in pairs:
            prompt = model.prompt(source, direction)
            encoded.append(
                (Prompt(prompt.source[:longest], prompt.prefix), encode(target)[:longest])
            )
        return await self.runner.score(model, encoded)

    async def _propose(
        self, member: str, sentences: Sequence[str], effort: Effort
    ) -> list[list[Candidate]]:
        model, search = self.model(member), self._search(effort)
        prompts = [model.prompt(sentence, self.route.direction) for sentence in sentences]
        results = await self.runner.generate(model, prompts, search)
        return [
            _distinct([self._candidate(model, sentence, prompt, found) for found in n_best])
            for sentence, prompt, n_best in zip(sentences, prompts, results, strict=True)
        ]

    def _prunes(self, effort: Effort) -> bool:
        return effort.candidates == 1 and not self.route.decoding.exhaustive

    def _search(self, effort: Effort) -> Search:
        decoding = self.route.decoding
        beams = {"fast": 1, "balanced": decoding.beam_size, "best": decoding.n_best}
        beam = max(beams[effort.quality], effort.candidates)
        prunes = beam > 1 and self._prunes(effort)
        return Search(
            beam_size=beam,
            n_best=beam,
            length_penalty=decoding.length_penalty,
            no_repeat_ngram=effort.no_repeat_ngram,
            ban_unknown=effort.ban_unknown,
            attention=effort.aligned,
            margin=_SEARCH_MARGINS[effort.quality] if prunes else None,
            merges=prunes and effort.quality == "balanced",
            shortlist=None if decoding.exhaustive else self.route.target,
            scored=effort.scored or beam > 1 or effort.quality == "best",
        )

    def _candidate(self, model: Model, source: str, prompt: Prompt, found: Hypothesis) -> Candidate:
        tokenizer = model.target_tokenizer(self.route.target)
        pieces = respelt(found.pieces, tokenizer, self.route.target)
        text = tokenizer.decode(pieces)
        length = len(found.pieces) + 1
        score = found.log_probability / length**self.route.decoding.length_penalty
        candidate = Candidate(text, found.finished, length, found.log_probability, score)
        if found.attention is not None and text:
            own = model.text_within(prompt, self.route.direction)
            attention = found.attention[:, own]
            candidate.align = partial(align, source, prompt.source[own], text, pieces, attention)
        return candidate


def _contenders(candidates: list[Candidate]) -> list[Candidate]:
    """Those near the best, in all or for their length. No weight has a say, so tuning sees the
    lists that serving will."""
    best = max(candidate.forward for candidate in candidates)
    best_rate = max(candidate.forward / candidate.length for candidate in candidates)
    return [
        candidate
        for candidate in candidates
        if candidate.forward >= min(best, best_rate * candidate.length) - _SCORING_MARGIN
    ]


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    """The first of each text, leaving out unfinished ones if any did finish."""
    by_text: dict[str, Candidate] = {}
    for candidate in [candidate for candidate in candidates if candidate.finished] or candidates:
        by_text.setdefault(candidate.text, candidate)
    return list(by_text.values())
