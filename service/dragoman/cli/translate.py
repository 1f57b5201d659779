"""`dragoman translate`."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dragoman_models.errors import InvalidInput

if TYPE_CHECKING:
    from dragoman.files import FailedFile, TranslatedFile
    from dragoman.glossaries import Glossary
    from dragoman.options import Options
    from dragoman.pipeline import Advance
    from dragoman.results import Translation
    from dragoman.translator import Translator

app = typer.Typer()

_SOME_FAILED = 3


@dataclass(frozen=True)
class _Request:
    targets: list[str]
    options: "Options"
    glossary: "Glossary | None"
    output: str | None
    overwrite: bool
    as_json: bool


@app.command()
def translate(
    text: Annotated[
        list[str] | None, typer.Argument(help="Texts. With none and no file, standard input.")
    ] = None,
    to: Annotated[list[str] | None, typer.Option("--to", "-t", help="de, or de,fr.")] = None,
    source: Annotated[str | None, typer.Option("--from", help="Detected if missing.")] = None,
    file: Annotated[
        list[Path] | None, typer.Option("--file", "-f", help="A document, folder or zip.")
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", help="A file or folder. By default a.de.txt.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace existing files, but never an input.")
    ] = False,
    quality: Annotated[
        Literal["fast", "balanced", "best"],
        typer.Option(help="Greedy, a narrow beam, or the ensemble and reranker."),
    ] = "balanced",
    format: Annotated[
        Literal["text", "html", "markdown"], typer.Option(help="Of text. Files go by extension.")
    ] = "text",
    alternatives: Annotated[int, typer.Option(help="Show up to this many runners-up.")] = 0,
    glossary: Annotated[Path | None, typer.Option(help="A CSV or TSV file of terms.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Translate text, standard input, files or folders.

    Exits with 2 for input that cannot be used, 3 if only some files failed, and otherwise 1.

    Example: dragoman translate "Good morning" --to de

    Example: dragoman translate --file manual/ --to de,fr -o translated/
    """
    from dragoman.options import Options
    from dragoman_models.detection import load_detector

    if source in (None, "auto"):
        # Unpacking it needs no GIL, and takes about as long as the rest of the start.
        threading.Thread(target=load_detector).start()
    from dragoman.jobs.translation import target_codes

    options = Options.given(
        source=source, quality=quality, format=format, alternatives=alternatives
    )
    targets = target_codes(to or [])
    terms = _read_glossary(glossary, options, targets) if glossary else None
    request = _Request(targets, options, terms, output, overwrite, as_json)
    if not file:
        _translate_text(text, request)
    elif text or alternatives or format != "text":
        raise InvalidInput("--file goes with no text, --format or --alternatives. Drop them.")
    else:
        _translate_files(file, request)


def _read_glossary(path: Path, options: "Options", targets: list[str]) -> "Glossary":
    from dragoman.glossaries import ANY_SOURCE, Glossary, named_source
    from dragoman.glossaries.sheets import read_sheet

    if not path.exists():
        raise InvalidInput(f"{path} does not exist.")
    if path.is_dir():
        raise InvalidInput(f"{path} is a folder. Give --glossary a CSV or TSV file.")
    source = named_source(options) or ANY_SOURCE
    dictionaries = read_sheet(path.read_bytes(), str(path), source, targets)
    return Glossary.given(name="--glossary", dictionaries=dictionaries)


def _translator(request: _Request) -> "Translator":
    from dragoman.cli.startup import ensure_some_route
    from dragoman.documents.limits import MAX_TEXT_BYTES
    from dragoman.glossaries import named_source
    from dragoman.settings import Settings
    from dragoman.translator import Translator

    # The limit on a request shields a server's other callers, and here there are none.
    settings = Settings.given(max_characters=MAX_TEXT_BYTES)
    ensure_some_route(settings, named_source(request.options), request.targets)
    return Translator(settings)


def _translate_text(arguments: list[str] | None, request: _Request) -> None:
    import asyncio

    from dragoman.files import Destination, check_holds_text
    from dragoman.glossaries import translate_with_glossary

    is_piped = arguments in (None, [], ["-"])
    destination = Destination([Path("/dev/stdin")] if is_piped else [], request.overwrite)
    if path := Path(request.output) if request.output not in (None, "-") else None:
        check_holds_text(path)
        destination.check(path)
    for argument in filter(_names_a_file, arguments or ()):
        _say(f"note: {argument} is taken as text. For what it holds, use --file {argument}")
    texts = [_standard_input()] if is_piped or not arguments else arguments
    if not request.targets and not all(text.startswith("<2") for text in texts):
        raise InvalidInput("Name a target language, such as --to de.")
    translations: list[Translation] = []
    with _translator(request) as translator:
        for target in request.targets or [""]:
            options = request.options.model_copy(update={"target": target})
            work = translate_with_glossary(translator, texts, options, request.glossary)
            translations += asyncio.run(work)
    for fault in (fault for one in translations for fault in one.warnings):
        _say(f"warning: {fault.message} In: {fault.sentence}")
    data = _written(translations, request, is_piped).encode()
    if path:
        destination.write(path, data)
    else:
        _print(data)


def _names_a_file(text: str) -> bool:
    """A folder counts only with a slash, since many are named with a plain word."""
    try:
        return Path(text).is_file() or (os.sep in text and Path(text).is_dir())
    except OSError:  # Most texts are too long to be a name.
        return False


def _standard_input() -> str:
    from dragoman.documents.limits import MAX_TEXT_BYTES, check_size
    from dragoman_models.text_files import decode

    if sys.stdin.isatty():
        _say(f"Type the text, then press {'Ctrl-Z' if os.name == 'nt' else 'Ctrl-D'}.")
    data = sys.stdin.buffer.read(MAX_TEXT_BYTES + 1)
    check_size(len(data), MAX_TEXT_BYTES, "Standard input")
    return decode(data, "Standard input")


def _written(translations: list["Translation"], request: _Request, is_piped: bool) -> str:
    if request.as_json:
        return _json({"translations": [asdict(one) for one in translations]})
    if is_piped and len(translations) == 1 and not translations[0].alternatives:
        return translations[0].text
    lines = []
    for one in translations:
        lines.append(f"{one.target}: {one.text}" if len(request.targets) > 1 else one.text)
        lines += [f"  or: {other.text}" for other in one.alternatives]
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)


def _translate_files(paths: list[Path], request: _Request) -> None:
    import asyncio

    from dragoman.files import Batch, FailedFile
    from dragoman.jobs.translation import Order

    if not request.targets:
        raise InvalidInput("Name a target language, such as --to de.")
    if request.output == "-":
        raise InvalidInput("A file's translation goes to a file. To print text, pipe it in.")
    output = Path(request.output) if request.output else None
    if output and request.output and request.output.endswith(("/", os.sep)):
        output.mkdir(parents=True, exist_ok=True)
    batch = Batch.plan(paths, request.targets, output, request.overwrite)
    for path in batch.skipped:
        _say(f"skipped: {path} is of no supported type.")
    with _translator(request) as translator, _progress_bar() as advance:
        order = Order.checked(translator, request.targets, request.options, request.glossary)
        outcomes = asyncio.run(batch.run(translator, order, advance, _report))
    if request.as_json:
        _print(_json({"files": [_facts(one) for one in outcomes]}).encode(errors="replace"))
    else:
        written = (one.output for one in outcomes if not isinstance(one, FailedFile))
        _print(b"".join(os.fsencode(path) + b"\n" for path in written))
    if errors := [one.error for one in outcomes if isinstance(one, FailedFile)]:
        if len(errors) < len(outcomes):
            _say(f"{len(errors)} of {len(outcomes)} translations failed.")
            raise typer.Exit(_SOME_FAILED)
        raise typer.Exit(2 if all(isinstance(error, InvalidInput) for error in errors) else 1)


def _report(outcome: "TranslatedFile | FailedFile") -> None:
    from dragoman.files import FailedFile

    if isinstance(outcome, FailedFile):
        _say(f"dragoman: {outcome.error}")
        return
    for warning in outcome.warnings:
        place = f" In: {warning.sentence}" if warning.sentence else ""
        _say(f"warning: {outcome.output}: {warning.message}{place}")


def _facts(outcome: "TranslatedFile | FailedFile") -> dict[str, object]:
    from dragoman.files import FailedFile

    if isinstance(outcome, FailedFile):
        return vars(outcome) | {"status": "failed", "error": str(outcome.error)}
    return asdict(outcome) | {"status": "done", "output": str(outcome.output)}


@contextmanager
def _progress_bar() -> Iterator["Advance"]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Translating", total=1)
        yield lambda share: bar.advance(task, share)


def _json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _print(data: bytes) -> None:
    """As bytes, so that neither the locale nor the platform changes a letter or a line end."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _say(message: str) -> None:
    """Messages quote files, whose control characters must not reach a terminal."""
    print("".join(c if c.isprintable() else " " for c in message), file=sys.stderr)
