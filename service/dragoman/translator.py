"""The one way through, on which every interface is a thin adapter."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self, Unpack, overload

from dragoman.admission import admissions
from dragoman.backend import Backend
from dragoman.cache import Answer
from dragoman.concurrency import LoopThread, gather
from dragoman.documents import TextDocument, read_text
from dragoman.options import MAX_TEXTS, Options, OptionValues
from dragoman.pipeline import Advance, Outcome
from dragoman.queues import Traffic
from dragoman.results import Alternative, Fault, Scores, Translation
from dragoman.routing import RouteTable, detector_ready, split_target_tag
from dragoman.settings import Settings
from dragoman.text.markup import lift
from dragoman.text.segments import Segment
from dragoman.text.spans import without_patterns
from dragoman_models.detection import SAMPLE_CHARACTERS
from dragoman_models.errors import InvalidInput, TooLarge
from dragoman_models.languages import Direction, language_code

# Up to about a page, someone is waiting for the answer, and preparing it takes a millisecond.
_INTERACTIVE_CHARACTERS = 2000


@dataclass(frozen=True)
class _Text:
    document: TextDocument
    direction: Direction
    confidence: float | None


@dataclass(frozen=True)
class TranslatedSegments:
    segments: list[Segment]
    source: str
    route: str | None
    warnings: list[Fault]


class Translator:
    """Translates with the routes in a store, from any number of threads and event loops.

    with Translator() as translator:
        print(translator.translate("Good morning", "de").text)
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings.given()
        self.backend = Backend(self.settings)
        self._admissions = admissions(self.settings, self.backend.hardware, self.backend.metrics)
        self._background = LoopThread("dragoman-text")

    @overload
    def translate(  # type: ignore[overload-overlap]  # A str is a sequence of str.
        self, text: str, target: str | None = None, **options: Unpack[OptionValues]
    ) -> Translation: ...
    @overload
    def translate(
        self, text: Sequence[str], target: str | None = None, **options: Unpack[OptionValues]
    ) -> list[Translation]: ...
    def translate(self, text: Any, target: str | None = None, **options: Any) -> Any:
        """One translation for a string, or a list of them for a list."""
        return self._background.wait_for(self.translate_async(text, target, **options))

    @overload
    async def translate_async(  # type: ignore[overload-overlap]
        self, text: str, target: str | None = None, **options: Unpack[OptionValues]
    ) -> Translation: ...
    @overload
    async def translate_async(
        self, text: Sequence[str], target: str | None = None, **options: Unpack[OptionValues]
    ) -> list[Translation]: ...
    async def translate_async(self, text: Any, target: str | None = None, **options: Any) -> Any:
        """As `translate`. Cancelling it drops the work that has not started."""
        texts = [text] if isinstance(text, str) else text
        if not isinstance(texts, Sequence) or not all(isinstance(one, str) for one in texts):
            raise InvalidInput("The text must be a string, or a list of strings.")
        shared = await self.translate_texts(texts, Options.given(target=target, **options))
        translations = [one.copy() for one in shared]
        return translations[0] if isinstance(text, str) else translations

    async def translate_texts(self, texts: Sequence[str], options: Options) -> list[Translation]:
        """The translations may be those that others get too, and must not be changed."""
        size = self._checked_size(texts) + len(options.glossary) + len(options.do_not_translate)
        table, cache = self.backend.live.draw(), self.backend.cache
        if size > _INTERACTIVE_CHARACTERS:
            with self._admissions["bulk"].holding(size):
                work = self._texts(texts, options, table, "bulk")
                return (await asyncio.wrap_future(self._background.start(work))).translations
        # Any change of routes makes a new table, and detection depends on all of them.
        request = table, options.fingerprint(), *texts
        if (known := cache.recall(request, options.quality)) is not None:
            return list(known)
        with self._admissions["interactive"].holding(size):
            answer = await self._texts(texts, options, table, "interactive")
        cache.remember(request, size, answer)
        return list(answer.translations)

    async def translate_segments(
        self, segments: Sequence[Segment], options: Options, advance: Advance | None = None
    ) -> TranslatedSegments:
        """For documents: all in one language, behind short requests, and never refused for load."""
        work = self._segments(segments, options, advance)
        return await asyncio.wrap_future(self._background.start(work))

    async def direction(self, segments: Sequence[Segment], options: Options) -> Direction:
        """What `translate_segments` would use. Raises if no route serves it."""
        table = self.backend.table
        direction, _ = await _direction(segments, options.source, _target(options), table)
        table.legs(direction)
        return direction

    async def warm_up(self) -> None:
        """Loads and runs each route's first model while there is room. Raises if none works."""
        await asyncio.to_thread(self.backend.live.warm_up)

    def close(self) -> None:
        self.backend.close()
        self._background.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _checked_size(self, texts: Sequence[str]) -> int:
        size, limit = sum(map(len, texts)), self.settings.max_characters
        if size > limit or len(texts) > MAX_TEXTS:
            raise TooLarge(
                f"A request may hold {limit:,} characters in {MAX_TEXTS:,} texts, and this one "
                f"has {size:,} in {len(texts):,}. Send it in parts, or as a document."
            )
        try:
            "".join(texts).encode()
        except UnicodeEncodeError as error:
            raise InvalidInput(
                "The text holds half of a surrogate pair. Send valid Unicode, cut between "
                "characters."
            ) from error
        return size + len(texts)

    async def _texts(
        self, sources: Sequence[str], options: Options, table: RouteTable, traffic: Traffic
    ) -> Answer:
        stages, answer = self.backend.metrics.stage_seconds, Answer()
        groups: dict[Direction, dict[int, _Text]] = {}
        for index, source in enumerate(sources):
            tag, source = split_target_tag(source)
            target = _target(options, tag)
            document = read_text(source, options.format, target)
            with stages.labels("detect").time(), _naming(index, len(sources)):
                found = await _direction(document.segments, options.source, target, table)
            text = _Text(document, *found)
            groups.setdefault(text.direction, {})[index] = text
        translations: dict[int, Translation] = {}

        async def translate(direction: Direction, texts: dict[int, _Text]) -> None:
            segments = [segment for text in texts.values() for segment in text.document.segments]
            outcomes = await self._outcomes(segments, direction, table, options, traffic)
            if legs := table.legs(direction):
                answer.words[direction] = sum(outcome.words for outcome in outcomes)
                answer.sentences += len(legs) * sum(len(one.readings) for one in outcomes)
            remaining = iter(outcomes)
            with stages.labels("restore").time():
                for index, text in texts.items():
                    own = list(islice(remaining, len(text.document.segments)))
                    translations[index] = _translation(text, own, table, options)

        await gather([translate(*group) for group in groups.items()])
        answer.translations += (translations[index] for index in range(len(sources)))
        return answer

    async def _segments(
        self, segments: Sequence[Segment], options: Options, advance: Advance | None
    ) -> TranslatedSegments:
        table = self.backend.table
        direction, _ = await _direction(segments, options.source, _target(options), table)
        # Nobody sees a document's scores, but only a greedy search can do without them.
        scored = options.quality != "fast"
        outcomes = await self._outcomes(
            segments, direction, table, options, "bulk", advance, scored
        )
        return TranslatedSegments(
            [outcome.segment() for outcome in outcomes],
            direction.source,
            table.name(direction),
            [fault for outcome in outcomes for fault in outcome.faults()],
        )

    async def _outcomes(
        self,
        segments: Sequence[Segment],
        direction: Direction,
        table: RouteTable,
        options: Options,
        traffic: Traffic,
        advance: Advance | None = None,
        scored: bool = True,
    ) -> list[Outcome]:
        legs = table.legs(direction)
        if not legs:
            return [Outcome(segment) for segment in segments]
        async with self.backend.pipeline(legs, options, traffic, scored) as pipeline:
            return await pipeline.translate(segments, advance)


@contextmanager
def _naming(index: int, count: int) -> Iterator[None]:
    """Says which of several texts an error is about."""
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"Text {index + 1}: {error}" if count > 1 else error) from None


def _target(options: Options, tag: str | None = None) -> str:
    target = language_code(options.target) if options.target else tag
    if target is None:
        raise InvalidInput("Name a target language, or start the text with a tag such as <2de>.")
    if tag not in (None, target):
        raise InvalidInput(f"The text's tag asks for {tag}, but the target is {target}. Drop one.")
    return target


async def _direction(
    segments: Sequence[Segment], source: str | None, target: str, table: RouteTable
) -> tuple[Direction, float | None]:
    """With the confidence in the source, if that had to be detected."""
    if source and source.lower() != "auto":
        return Direction(language_code(source), target), None
    # Taken from all through a document, whose title page or menu may be in another language.
    spread = segments[:: len(segments) // 200 + 1]
    sample = "\n".join(segment.text[:SAMPLE_CHARACTERS] for segment in spread)
    parts = lift(Segment(sample[: 2 * SAMPLE_CHARACTERS]))
    prose = " ".join(without_patterns(part.text) for part in parts)
    await detector_ready()
    detected, confidence = table.detect(prose, target)
    return Direction(detected, target), confidence


def _translation(
    text: _Text, outcomes: Sequence[Outcome], table: RouteTable, options: Options
) -> Translation:
    distinct: dict[str, Alternative] = {}
    for rank in range(options.alternatives + 1):
        written = text.document.write([outcome.segment(rank) for outcome in outcomes])
        scores = Scores.of([one for outcome in outcomes for one in outcome.candidates(rank)])
        distinct.setdefault(written, Alternative(written, scores))
    best, *others = distinct.values()
    return Translation(
        best.text,
        *text.direction,
        table.name(text.direction),
        text.confidence,
        best.scores,
        others,
        [fault for outcome in outcomes for fault in outcome.faults()],
        [pair for outcome in outcomes for pair in outcome.sentences()] if options.sentences else [],
    )
