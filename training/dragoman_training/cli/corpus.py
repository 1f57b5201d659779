"""`dragoman corpus`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from dragoman_models.errors import NotFound
from dragoman_training.cli import synthesis
from dragoman_training.cli.display import listed, progress_bar

app = typer.Typer(no_args_is_help=True, help="Clean, select and synthesize training text.")
app.add_typer(synthesis.app)

Languages = Annotated[str, typer.Option("--languages", "-l", help="Like de,fr.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="A new folder.")]
Folder = Annotated[Path, typer.Argument(help="A prepared corpus.")]
Texts = list[str] | None


@app.command()
def prepare(
    languages: Languages,
    out: Out,
    train: Annotated[
        Texts,
        typer.Argument(help="TSV, CSV or TMX; data/train for train.de and train.fr; a.txt,b.txt."),
    ] = None,
    validation: Annotated[Texts, typer.Option(help="A set to choose checkpoints by.")] = None,
    test: Annotated[Texts, typer.Option(help="A set to report scores on.")] = None,
    monolingual: Annotated[Texts, typer.Option(help="Text without translations.")] = None,
    exclude: Annotated[Texts, typer.Option(help="Another set to keep out of training.")] = None,
    select: Annotated[Texts, typer.Option(help="Keep only sources of this name.")] = None,
    extends: Annotated[Path | None, typer.Option(help="Use this corpus's vocabulary.")] = None,
    changes: Annotated[
        Texts,
        typer.Option("--set", help="Any setting: vocabulary.size=8000, cleaning.truecase=true."),
    ] = None,
) -> None:
    """Clean text, learn a vocabulary, and write the shards that training reads.

    Example: dragoman corpus prepare data/train -l de,fr --validation data/val -o corpus
    """
    from dragoman_training.corpus.prepare import CorpusSettings, prepare
    from dragoman_training.corpus.report import summary
    from dragoman_training.settings import changed, validated

    given = {
        "languages": listed(languages),
        "train": train or (),
        "monolingual": monolingual or (),
        "validation": validation or (),
        "test": test or (),
        "exclude": exclude or (),
        "select": select or (),
        "extends": extends,
    }
    settings = validated(CorpusSettings, changed(given, changes or ()))
    with progress_bar() as progress:
        corpus = prepare(settings, out, progress)
    print(summary(corpus))


@app.command()
def select(
    corpora: Annotated[list[Path], typer.Argument(help="Prepared with one vocabulary.")],
    in_domain: Annotated[list[str], typer.Option(help="A sample of the text that matters.")],
    keep: Annotated[int, typer.Option(min=1, help="Lines of each language pair.")],
    out: Out,
) -> None:
    """Keep the lines that are most like a sample, by cross-entropy difference.

    Example: dragoman corpus select corpus --in-domain manuals.tmx --keep 100000 -o in-domain
    """
    from dragoman_training.corpus.report import summary
    from dragoman_training.corpus.selection import SelectionSettings, select

    settings = SelectionSettings(corpora=tuple(corpora), in_domain=tuple(in_domain), keep=keep)
    with progress_bar() as progress:
        corpus = select(settings, out, progress)
    print(summary(corpus))


@app.command()
def merge(
    corpora: Annotated[list[Path], typer.Argument(help="Prepared with any vocabularies.")],
    out: Out,
    size: Annotated[int, typer.Option(help="Of the new vocabulary.")] = 32_000,
) -> None:
    """Join corpora under a new vocabulary, such as a small one for a student.

    Example: dragoman corpus merge corpus taught --size 8000 -o student-corpus
    """
    from dragoman_training.corpus.merging import MergeSettings, merge
    from dragoman_training.corpus.report import summary

    settings = MergeSettings.given(corpora=corpora, vocabulary={"size": size})
    with progress_bar() as progress:
        corpus = merge(settings, out, progress)
    print(summary(corpus))


@app.command()
def show(
    folder: Folder, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False
) -> None:
    """Show what a prepared corpus holds, and what each filter took from each source.

    Example: dragoman corpus show corpus
    """
    from dragoman_training.corpus.report import cleaning_report, summary
    from dragoman_training.corpus.shards import PreparedCorpus

    corpus = PreparedCorpus(folder)
    report = cleaning_report(corpus)
    if as_json:
        cleaning = report and report.model_dump(mode="json")["sources"]
        print(json.dumps(corpus.description.model_dump() | {"cleaning": cleaning}, indent=2))
    else:
        print(summary(corpus) + (f"\n\n{report.table_by_source()}" if report else ""))


@app.command()
def text(folder: Folder, languages: Languages) -> None:
    """Print the clean training text of a language pair, or monolingual text, as TSV.

    Example: dragoman corpus text corpus -l de,fr > clean.tsv
    """
    import csv

    from dragoman_models.languages import language_code
    from dragoman_training.corpus.shards import PreparedCorpus

    corpus = PreparedCorpus(folder)
    codes = [language_code(spelling) for spelling in listed(languages)]
    shards = [shard for shard in corpus.shards("train") if {*shard.languages} == {*codes}]
    if not shards:
        raise NotFound(f"{folder} has no text in just {languages}. See `dragoman corpus show`.")
    table = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    table.writerow(codes)
    for shard in shards:
        table.writerows(zip(*(corpus.lines(shard, code) for code in codes), strict=True))


@app.command()
def preview(
    source: Annotated[str, typer.Argument(help="As for `corpus prepare`.")],
    languages: Languages,
    lines: Annotated[int, typer.Option(min=1, help="Of each source.")] = 10,
) -> None:
    """Print the first lines of parallel text as they are read, before any cleaning.

    Example: dragoman corpus preview memory.csv -l de,fr
    """
    from itertools import islice

    from dragoman_models.languages import language_code
    from dragoman_training.corpus.sources import find_parallel

    for found in find_parallel([source], [language_code(code) for code in listed(languages)]):
        rows = (row for batch in found.batches() for row in zip(*batch, strict=True))
        for row in [found.languages, *islice(filter(all, rows), lines)]:
            print("\t".join(row))
