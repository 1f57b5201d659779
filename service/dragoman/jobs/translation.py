"""One document from bytes to bytes, alike for jobs, the command line and Python."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

from dragoman.concurrency import gather
from dragoman.documents import read_document
from dragoman.glossaries import Glossary, named_source
from dragoman.jobs.chunks import Allowance, Chunk, split
from dragoman.jobs.status import FileWarning
from dragoman.options import Options
from dragoman.pipeline import Advance
from dragoman.translator import TranslatedSegments, Translator
from dragoman_models.errors import InvalidInput
from dragoman_models.languages import Direction, language_code
from dragoman_models.records import Record

Result = TypeVar("Result")

MAX_TARGETS = 50
MAX_WARNINGS = 200
# Sentences are sorted by length within a chunk, so it must fill dozens of batches to pad little.
CHUNK_CHARACTERS_PER_BATCH_PIECE = 64
_CHUNKS_IN_FLIGHT = 2
_FILES_AT_ONCE = 16
_BYTES_AT_ONCE = 4 * 2**20

# Not asyncio's own pool, for which short requests wait while the detector loads.
_threads = ThreadPoolExecutor(4, "dragoman-documents")


async def off_loop(work: Callable[[], Result]) -> Result:
    return await asyncio.wrap_future(_threads.submit(work))


class Order(Record):
    """What is asked for every file of a job."""

    targets: list[str]
    options: Options
    glossary: Glossary | None = None

    @classmethod
    def checked(
        cls,
        translator: Translator,
        targets: Sequence[str],
        options: Options,
        glossary: Glossary | None = None,
    ) -> "Order":
        """Refuses now what would fail for every file. A target may be a list, like `de,fr`."""
        codes, source = target_codes(targets), named_source(options)
        if not 0 < len(codes) <= MAX_TARGETS:
            raise InvalidInput(f"Name from 1 to {MAX_TARGETS} target languages, such as de,fr.")
        table = translator.backend.table
        for target in codes:
            table.legs(Direction(source, target)) if source else table.sources(target)
        if glossary is not None:
            glossary.check(source, codes)
            glossary = Glossary.model_construct(
                **{name: getattr(glossary, name) for name in Glossary.model_fields}
            )
        return cls(targets=codes, options=options, glossary=glossary)


def target_codes(targets: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(language_code, " ".join(targets).replace(",", " ").split())))


@dataclass(frozen=True)
class TranslatedDocument:
    data: bytes
    source: str | None
    """None if it was not named, and there was no text to tell it by."""
    route: str | None
    characters: int
    warnings: list[FileWarning]


class Checkpoints(Protocol):
    async def load(self, key: str) -> bytes | None: ...
    async def save(self, key: str, content: bytes) -> None: ...


def has_room(sizes: Sequence[int]) -> bool:
    """Whether to open one more file beside those of these sizes in bytes.

    Small files must overlap to fill batches. Of large ones, the next is read while one finishes.
    """
    return len(sizes) < 2 or (len(sizes) < _FILES_AT_ONCE and sum(sizes) < _BYTES_AT_ONCE)


class DocumentTranslator:
    """Translates the files of one order, which share one place in the queue."""

    def __init__(self, translator: Translator, order: Order) -> None:
        self._translator, self._order = translator, order
        pieces = translator.backend.hardware.batch_pieces
        self._chunk_size = max(1, int(CHUNK_CHARACTERS_PER_BATCH_PIECE * pieces))
        self._allowance = Allowance(_CHUNKS_IN_FLIGHT * self._chunk_size)

    async def translate(
        self,
        name: str,
        data: bytes,
        target: str,
        advance: Advance,
        checkpoints: Checkpoints | None = None,
        charge: Callable[[int], Awaitable[None]] | None = None,
    ) -> TranslatedDocument:
        """`advance` is called from other threads too. `charge` may refuse the file's characters."""
        document = await off_loop(lambda: read_document(name, data, target))
        segments = document.segments
        characters = sum(len(segment.text) for segment in segments)
        options = self._order.options.model_copy(update={"target": target})
        source, notes = named_source(options), list(document.warnings)
        parts: list[TranslatedSegments] = []
        if segments:
            try:
                direction = await self._translator.direction(segments, options)
            except InvalidInput as error:
                raise InvalidInput(f"{name}: {error}") from error
            if charge:
                await charge(characters)
            source = direction.source
            options = self._options(options, direction, notes)
            chunks = await off_loop(lambda: list(split(segments, self._chunk_size)))
            parts = await self._chunks(chunks, options, advance, checkpoints)
        else:
            notes.append("There is no text to translate in this file.")
        translated = [segment for part in parts for segment in part.segments]
        return TranslatedDocument(
            await off_loop(lambda: document.write(translated)),
            source,
            ", ".join(dict.fromkeys(part.route for part in parts if part.route)) or None,
            characters,
            _warnings(notes, parts),
        )

    def _options(self, options: Options, direction: Direction, notes: list[str]) -> Options:
        if direction.source == direction.target:
            notes.append(f"The file is in {direction.target} already. If not, name its language.")
        elif glossary := self._order.glossary:
            dictionaries = glossary.matching(*direction)
            if glossary.dictionaries and not dictionaries:
                notes.append(f"The glossary has no dictionary for {direction}.")
            options = glossary.applied(options, dictionaries)
        return options.model_copy(update={"source": direction.source})

    async def _chunks(
        self,
        chunks: Sequence[Chunk],
        options: Options,
        advance: Advance,
        checkpoints: Checkpoints | None,
    ) -> list[TranslatedSegments]:
        total = sum(chunk.size for chunk in chunks)
        # A file of one chunk is over as soon as it could be checkpointed.
        checkpoints = checkpoints if len(chunks) > 1 else None
        # Chunks that start together end together, and the engine would wait while the next two are
        # split. So each starts when the one before is half done.
        halfway, loop = [asyncio.Event() for _ in chunks], asyncio.get_running_loop()

        async def translate(number: int, chunk: Chunk) -> TranslatedSegments:
            reported = 0.0

            def report(share: float) -> None:
                nonlocal reported
                if reported < 0.5 <= reported + share:
                    loop.call_soon_threadsafe(halfway[number].set)
                reported += share
                advance(share * chunk.size / total)

            if number:
                await halfway[number - 1].wait()
            async with self._allowance.spending(chunk.size):
                if checkpoints is not None and (saved := await checkpoints.load(chunk.key)):
                    report(1)
                    return await off_loop(lambda: chunk.load(saved))
                done = await self._translator.translate_segments(chunk.segments, options, report)
            report(1 - reported)  # Segments with nothing to translate report nothing.
            if checkpoints is not None:
                await checkpoints.save(chunk.key, await off_loop(lambda: chunk.dump(done)))
            return done

        return await gather([translate(*numbered) for numbered in enumerate(chunks)])


def _warnings(notes: Sequence[str], parts: Sequence[TranslatedSegments]) -> list[FileWarning]:
    faults = dict.fromkeys(fault for part in parts for fault in part.warnings)
    warnings = [FileWarning(note) for note in notes]
    warnings += [FileWarning(one.message, one.check, one.sentence) for one in faults]
    if (excess := len(warnings) - MAX_WARNINGS) > 0:
        warnings[MAX_WARNINGS:] = [FileWarning(f"{excess:,} more warnings are not listed.")]
    return warnings
