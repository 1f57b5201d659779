"""Translates files and folders on disk, with no server and no database."""

import asyncio
import errno
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from dragoman.concurrency import LoopThread, gather
from dragoman.documents import output_name
from dragoman.jobs.inputs import DistinctNames, Input, is_supported, is_zip
from dragoman.jobs.status import FileWarning
from dragoman.jobs.translation import DocumentTranslator, Order, has_room, off_loop
from dragoman.options import Options, OptionValues
from dragoman.pipeline import Advance
from dragoman.translator import Translator
from dragoman_models.errors import Conflict, DragomanError, InvalidInput

StrPath = str | os.PathLike[str]

_NOT_TEXT = frozenset(
    [".doc", ".docx", ".epub", ".odt", ".pdf", ".ppt", ".pptx", ".rtf", ".xls", ".xlsx", ".zip"]
)
_USUAL_SUFFIX = {
    ".htm": ".html",
    ".xhtml": ".html",
    ".markdown": ".md",
    ".pot": ".po",
    ".xliff": ".xlf",
}


@dataclass(frozen=True)
class TranslatedFile:
    name: str
    output: Path
    source: str | None
    target: str
    route: str | None
    characters: int
    warnings: list[FileWarning]


@dataclass(frozen=True)
class FailedFile:
    name: str
    target: str
    error: DragomanError


class Destination:
    """Writes files whole or not at all, and never over an input."""

    def __init__(self, inputs: Iterable[Path], overwrite: bool) -> None:
        # By identity, since links and case-blind file systems give one file many names.
        self._inputs = {_identity(path) for path in inputs if path.exists()}
        self._overwrite = overwrite

    def check(self, path: Path) -> None:
        if not os.path.lexists(path):
            return
        if path.exists() and _identity(path) in self._inputs:
            raise InvalidInput(f"{path} is an input, which is never replaced. Name another output.")
        if not path.is_file():
            raise InvalidInput(f"{path} is not a plain file. Name another output.")
        if not self._overwrite:
            raise _exists(path)

    def write(self, path: Path, data: bytes) -> None:
        self.check(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".dragoman-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as file:
                if path.exists():
                    draft.chmod(path.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            self._publish(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def _publish(self, draft: Path, path: Path) -> None:
        if not self._overwrite:
            try:
                return path.hardlink_to(draft)  # Unlike renaming, it fails if the name is taken.
            except OSError as error:  # Otherwise the file system has no hard links.
                if error.errno == errno.EEXIST:
                    raise _exists(path) from error
        draft.replace(path)
        return None


@dataclass(frozen=True)
class _Task:
    input: Input
    target: str
    output: Path


@dataclass
class Batch:
    """Where each translation of some files, folders and zips will go."""

    destination: Destination
    tasks: list[_Task] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    """Files in the folders that are of no supported type."""

    @classmethod
    def plan(
        cls, paths: Sequence[Path], targets: Sequence[str], output: Path | None, overwrite: bool
    ) -> "Batch":
        """`output` is the file for a single translation, and otherwise a folder.

        Without it, translations go beside their inputs: `a.de.txt`, or `folder.de/a.txt`.
        """
        contents = {path: _contents(path, output) for path in paths}
        batch = cls(Destination((file for own in contents.values() for file in own), overwrite))
        names = DistinctNames()
        for path, files in contents.items():
            is_tree = path.is_dir() or is_zip(path.name)
            for one in batch._inputs(path, files):
                name = output_name(one.name)
                for target in targets:
                    if output is None:
                        place = _beside(path, target) / name if is_tree else _beside(path, target)
                    elif is_tree or len(contents) * len(targets) > 1 or output.is_dir():
                        place = _within(output, target if len(targets) > 1 else "", name)
                    else:
                        place = _of_the_same_type(output, name)
                    batch.tasks.append(_Task(one, target, Path(names.take(str(place)))))
        if not batch.tasks:
            raise InvalidInput(f"There is no file of a supported type in {paths[0]}.")
        return batch

    def _inputs(self, path: Path, files: Sequence[Path]) -> Iterator[Input]:
        if not path.is_dir():
            yield from _input(path, path.name).unpacked()
            return
        for file in files:
            if is_supported(file.name):
                yield _input(file, file.relative_to(path).as_posix())
            else:
                self.skipped.append(file)

    async def run(
        self,
        translator: Translator,
        order: Order,
        advance: Advance = lambda share: None,
        report: Callable[[TranslatedFile | FailedFile], None] = lambda outcome: None,
    ) -> list[TranslatedFile | FailedFile]:
        """One outcome for each task, in order. `report` hears of each as soon as it is known."""
        documents = DocumentTranslator(translator, order)
        total = sum(task.input.size + 1 for task in self.tasks)
        open_sizes: list[int] = []
        room = asyncio.Condition()

        async def run_one(task: _Task) -> TranslatedFile | FailedFile:
            weight, reported = (task.input.size + 1) / total, 0.0

            def advance_own(share: float) -> None:
                nonlocal reported
                reported += share
                advance(weight * share)

            async with room:
                await room.wait_for(lambda: has_room(open_sizes))
                open_sizes.append(task.input.size)
                room.notify()
            outcome = await self._attempt(documents, task, advance_own)
            advance_own(1 - reported)
            report(outcome)
            async with room:
                open_sizes.remove(task.input.size)
                room.notify()
            return outcome

        return await gather([run_one(task) for task in self.tasks])

    async def _attempt(
        self, documents: DocumentTranslator, task: _Task, advance: Advance
    ) -> TranslatedFile | FailedFile:
        name, target = task.input.name, task.target
        try:
            if task.input.error:
                raise InvalidInput(task.input.error)
            self.destination.check(task.output)
            done = await documents.translate(name, await off_loop(task.input.read), target, advance)
            await off_loop(lambda: self.destination.write(task.output, done.data))
        except DragomanError as error:
            return FailedFile(name, target, error)
        except OSError as error:
            return FailedFile(name, target, DragomanError(f"{name}: {error}"))
        except Exception as error:  # Whatever went wrong, the other files are still worth having.
            failure = DragomanError(f"{name}: {type(error).__name__}: {error}")
            failure.__cause__ = error
            return FailedFile(name, target, failure)
        return TranslatedFile(
            name, task.output, done.source, target, done.route, done.characters, done.warnings
        )


async def translate_file_async(
    translator: Translator,
    path: StrPath,
    target: str,
    output: StrPath | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[OptionValues],
) -> TranslatedFile:
    """As `translate_file`."""
    order = Order.checked(translator, [target], Options.given(**options))
    file, place = Path(path), Path(output) if output else None
    if is_zip(file.name) or len(order.targets) > 1 or await off_loop(file.is_dir):
        raise InvalidInput("Name one document and one target. Use `Batch` for more.")
    batch = await off_loop(lambda: Batch.plan([file], order.targets, place, overwrite))
    (outcome,) = await batch.run(translator, order)
    if isinstance(outcome, FailedFile):
        raise outcome.error
    return outcome


def translate_file(
    translator: Translator,
    path: StrPath,
    target: str,
    output: StrPath | None = None,
    *,
    overwrite: bool = False,
    **options: Unpack[OptionValues],
) -> TranslatedFile:
    """Writes the translation of `report.docx` to `output`, by default `report.de.docx`."""
    loop = LoopThread("dragoman-file")  # The caller's thread may be running one, as in a notebook.
    try:
        return loop.wait_for(
            translate_file_async(translator, path, target, output, overwrite=overwrite, **options)
        )
    finally:
        loop.close()


def check_holds_text(output: Path) -> None:
    if output.suffix.lower() in _NOT_TEXT:
        raise InvalidInput(f"Text cannot be saved as {output.name}. Name the output .txt.")


def _of_the_same_type(output: Path, name: str) -> Path:
    """Nothing is converted, so `output` must not promise another type than that of `name`."""
    given, own = output.suffix.lower(), Path(name).suffix.lower()
    is_typed = is_supported(output.name) or given in _NOT_TEXT
    is_other = _USUAL_SUFFIX.get(given, given) != _USUAL_SUFFIX.get(own, own)
    if is_supported(name) and is_typed and is_other:
        raise InvalidInput(
            f"A translation keeps its file's type, so it cannot be {output.name}. "
            f"Name the output {output.with_suffix(own)}."
        )
    return output


def _contents(path: Path, output: Path | None) -> list[Path]:
    """Of a folder, all but hidden files, editors' locks, and an output folder that lies in it."""
    if not path.exists():
        raise InvalidInput(f"{path} does not exist.")
    if not path.is_dir():
        return [path]
    found, excluded = [], output and output.resolve()
    for parent, folders, names in os.walk(path, onerror=_raise):
        folders[:] = [
            name for name in folders if name[0] != "." and Path(parent, name).resolve() != excluded
        ]
        found += [Path(parent, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(file for file in found if file.is_file())


def _input(path: Path, name: str) -> Input:
    return Input.of(name, path.stat().st_size, path.read_bytes)


def _beside(path: Path, target: str) -> Path:
    if path.is_dir():
        return Path(f"{path.resolve() if path.name in ('', '..') else path}.{target}")
    suffix = "" if is_zip(path.name) else path.suffix
    return path.with_name(output_name(f"{path.stem}.{target}{suffix}"))


def _within(folder: Path, *parts: str) -> Path:
    if not folder.is_dir() and (
        folder.exists() or is_supported(folder.name) or is_zip(folder.name)
    ):
        raise InvalidInput(f"There are several translations, so {folder} must be a folder.")
    return folder.joinpath(*parts)


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _exists(path: Path) -> Conflict:
    return Conflict(f"{path} exists already. Name another output, or ask to overwrite it.")


def _raise(error: OSError) -> None:
    raise error
