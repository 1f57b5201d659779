"""Segments in, segments out: protect, split, decode, check, decode again, restore."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

from dragoman.cache import Cache
from dragoman.concurrency import gather
from dragoman.metrics import Metrics
from dragoman.results import Fault, SentencePair
from dragoman.text.checks import FAULTS
from dragoman.text.markup import lift, lower
from dragoman.text.parts import joined, through
from dragoman.text.plan import Plan, Rules, sentence_pairs
from dragoman.text.reading import Reading
from dragoman.text.segments import Segment
from dragoman.text.stand_ins import MaskedSentence
from dragoman_models.decoding import Candidate, Decoder, Effort

Advance = Callable[[float], None]
"""Is told what share of the work has just been done."""

_WIDE_BEAM = 4
# Two windows in the queue keep the workers busy while the next one is made ready.
_WINDOWS_IN_FLIGHT = 2


@dataclass(frozen=True)
class Outcome:
    """One segment's sentences, each with its acceptable readings, best first."""

    original: Segment
    plans: Sequence[Plan] = ()
    readings: Sequence[Sequence[Reading]] = ()

    def segment(self, rank: int = 0) -> Segment:
        if not self.plans:
            return self.original
        chosen = iter(self._chosen(rank))
        parts = [plan.translation(islice(chosen, len(plan.sentences))) for plan in self.plans]
        return lower(self.original, parts)

    def candidates(self, rank: int = 0) -> list[Candidate]:
        return [reading.candidate for reading in self._chosen(rank)]

    @property
    def words(self) -> int:
        return sum(one.original.count(" ") + 1 for plan in self.plans for one in plan.sentences)

    def faults(self) -> list[Fault]:
        return [
            Fault(check, FAULTS[check][1], reading.masked.original)
            for reading in self._chosen(0)
            for check in reading.faults
        ]

    def sentences(self) -> list[SentencePair]:
        pairs = sentence_pairs(self.original, self.plans, self._chosen(0))
        return [SentencePair(*pair) for pair in pairs]

    def _chosen(self, rank: int) -> list[Reading]:
        return [ranked[rank if rank < len(ranked) else 0] for ranked in self.readings]


@dataclass(frozen=True)
class Pipeline:
    legs: Sequence[Decoder]
    """One, or two for a pivot."""
    rules: Rules
    effort: Effort
    cache: Cache
    metrics: Metrics
    window: int
    """How many sentences are queued together. Long texts take turns by windows."""

    async def translate(
        self, segments: Sequence[Segment], advance: Advance | None
    ) -> list[Outcome]:
        stage = self.metrics.stage_seconds.labels
        with stage("split").time():
            plans = [[Plan(part, self.rules) for part in lift(segment)] for segment in segments]
        flat = [plan for parts in plans for plan in parts]
        sentences = [sentence for plan in flat for sentence in plan.sentences]
        # Asking for attention throughout costs less than running two kinds of batch.
        effort = self.effort._replace(aligned=any(plan.needs_alignment for plan in flat))
        with stage("decode").time():
            readings = await self._by_windows(sentences, effort, advance)

        remaining = iter(readings)
        outcomes = [
            Outcome(segment, parts, list(islice(remaining, sum(len(p.sentences) for p in parts))))
            for segment, parts in zip(segments, plans, strict=True)
        ]
        words = sum(outcome.words for outcome in outcomes)
        self.metrics.words.labels(self.rules.direction, effort.quality).inc(words)
        return outcomes

    async def _by_windows(
        self, sentences: Sequence[MaskedSentence], effort: Effort, advance: Advance | None
    ) -> list[list[Reading]]:
        order = sorted(range(len(sentences)), key=lambda index: -len(sentences[index].text))
        total = sum(len(sentence.text) for sentence in sentences)
        readings: dict[int, list[Reading]] = {}
        in_flight = asyncio.Semaphore(_WINDOWS_IN_FLIGHT)

        async def read(window: list[int]) -> None:
            own = [sentences[index] for index in window]
            async with in_flight:
                found = await self._read(own, effort)
            # Mending now, not at the end, lets the few retries ride in the next window's batches.
            await self._mend(found, effort)
            readings.update(zip(window, found, strict=True))
            if advance:
                advance(sum(len(sentence.text) for sentence in own) / total)

        starts = range(0, len(order), self.window)
        await gather([read(order[start : start + self.window]) for start in starts])
        return [readings[index] for index in range(len(sentences))]

    async def _mend(self, readings: list[list[Reading]], effort: Effort) -> None:
        """Decodes again what failed a check, and takes the result if it has lesser faults."""
        groups: dict[Effort, dict[int, MaskedSentence]] = {}
        for index, ranked in enumerate(readings):
            if (best := ranked[0]).faults:
                sentence = self.rules.masked_harder(best)
                groups.setdefault(_harder(effort, best, sentence), {})[index] = sentence

        async def retry(harder: Effort, sentences: dict[int, MaskedSentence]) -> None:
            self.metrics.retries.inc(len(sentences))
            with self.metrics.stage_seconds.labels("mend").time():
                second = await self._read(list(sentences.values()), harder)
            for index, again in zip(sentences, second, strict=True):
                if again[0].severity < readings[index][0].severity:
                    readings[index] = again
                for check in readings[index][0].faults:
                    self.metrics.failed_checks.labels(check).inc()

        await gather([retry(*group) for group in groups.items()])

    async def _read(
        self, sentences: Sequence[MaskedSentence], effort: Effort
    ) -> list[list[Reading]]:
        clauses = [clause for sentence in sentences for clause in sentence.clauses]
        lists = iter(await self._decode(clauses, effort))
        return [
            self._acceptable(one, joined(one.clauses, list(islice(lists, len(one.clauses)))))
            for one in sentences
        ]

    def _acceptable(self, sentence: MaskedSentence, candidates: list[Candidate]) -> list[Reading]:
        """The least faulty candidates in their order, as many as the caller wants."""
        language = self.rules.direction.target
        if len(candidates) == 1:
            return [Reading(sentence, candidates[0], language)]
        readings: list[Reading] = []
        for candidate in candidates:
            readings.append(Reading(sentence, candidate, language))
            if sum(not reading.faults for reading in readings) == self.effort.candidates:
                break
        least = min(reading.severity for reading in readings)
        return [reading for reading in readings if reading.severity == least]

    async def _decode(self, texts: list[str], effort: Effort) -> list[list[Candidate]]:
        lists = await self._step(self.legs[0], texts, effort)
        for leg in self.legs[1:]:
            pivots = [candidates[0] for candidates in lists]
            onward = await self._step(leg, [pivot.text for pivot in pivots], effort)
            lists = [
                [through(text, pivot, candidate) for candidate in candidates]
                for text, pivot, candidates in zip(texts, pivots, onward, strict=True)
            ]
        return lists

    async def _step(self, leg: Decoder, texts: list[str], effort: Effort) -> list[list[Candidate]]:
        lists = await self.cache.decode(leg, texts, effort)
        if effort.quality == "best":
            penalty = leg.route.decoding.length_penalty
            changed = sum(
                ranked[0] is not max(ranked, key=lambda one: one.forward / one.length**penalty)
                for ranked in lists
            )
            for choice, count in ("changed", changed), ("kept", len(lists) - changed):
                self.metrics.rerankings.labels(leg.route.direction, choice).inc(count)
        return lists


def _harder(effort: Effort, failed: Reading, sentence: MaskedSentence) -> Effort:
    """As little changed as will help, since only the same search can share a batch."""
    faults = set(failed.faults)
    if "garbled" in faults:
        effort = effort._replace(ban_unknown=True)
    if "span" in faults:  # It may be lost again, and then the alignment has to place it.
        effort = effort._replace(aligned=True)
    if sentence.clauses != failed.masked.clauses:
        return effort
    # The input is the same, so only a wider search can change the model's mind.
    return effort._replace(
        candidates=max(effort.candidates, _WIDE_BEAM),
        no_repeat_ngram=3 if faults & {"repetition", "truncated"} else 0,
    )
