"""Public corpora that a recipe can fetch from their authors."""

import hashlib
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import langcodes

from dragoman_models.errors import DragomanError, InvalidInput
from dragoman_models.line_files import read_lines
from dragoman_training.corpus.workers import Progress, silent

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Dataset:
    url: str
    files: dict[str, tuple[str, str | None]]
    """By the name that it is saved under: its name at `url`, and its `text_checksum` unless the
    address names one commit."""
    credit: str
    alternative: str = "a folder with --data"


DATASETS = {
    "multi30k": Dataset(
        "https://raw.githubusercontent.com/multi30k/dataset/master/data/task1/raw",
        {
            "train.de.gz": (
                "train.de.gz",
                "5f5a16f51d74e73cea19c401b60c6d6d98bd3d530a275feb19ecdf41dd4b56fe",
            ),
            "train.fr.gz": (
                "train.fr.gz",
                "28eced1c10cdfd2fa9c5d29691c4a4449e646086598d26cda24f98dad6ab1e5f",
            ),
            "train.en.gz": (
                "train.en.gz",
                "b3c14b23af0c8beb427ea6cf3acf9abeed7fa9408a4dd79243db3bcce5a589ae",
            ),
            "val.de.gz": (
                "val.de.gz",
                "e4a42d2b6885a4902dd3ccbfb91a8f9b68f97d4ff4e1082f08d61ab4dbed4fff",
            ),
            "val.fr.gz": (
                "val.fr.gz",
                "8cffbc5bd805e045c7b468f2b8b7b47c22c5eeb7d479c21bed6c3698758503c3",
            ),
            "val.en.gz": (
                "val.en.gz",
                "eecab95d3e8e3b4e82c0e049625a6aa8ffb65314acf78c357a049d349d1cfb8d",
            ),
            "test2016.de.gz": (
                "test_2016_flickr.de.gz",
                "bb3e48712d8d4f8d6e16352ea830d2b3c64ff50439cb6e02486e02f8475d138e",
            ),
            "test2016.fr.gz": (
                "test_2016_flickr.fr.gz",
                "a15d2fd11c0fe4b36a395ea2f1261047983e95cb487a1c399cafa3b1b828fa3b",
            ),
            "test2016.en.gz": (
                "test_2016_flickr.en.gz",
                "a1efdee92d83876dbd9bc65f019b58eda88f1fc910e954aea943914d23fe89ca",
            ),
        },
        "Multi30k, by Elliott, Frank, Sima'an and Specia (2016) and Elliott et al. (2017), "
        "is for non-commercial research and education.",
    )
}


NTREX_URL = (
    "https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/"
    "c9f006f2c132c932b83ccd7aaa6a35930dd9c370/NTREX-128"
)
# The files that are not named by their language's three letters alone.
_NTREX_NAMES = {
    "en": "src.eng",
    "ar": "ref.arb",
    "az": "ref.aze-Latn",
    "no": "ref.nob",
    "sr": "ref.srp-Cyrl",
    "sr-Latn": "ref.srp-Latn",
    "zh": "ref.zho-CN",
    "zh-Hant": "ref.zho-TW",
}


def ntrex(languages: Iterable[str]) -> Dataset:
    """The same news in over a hundred languages, saved as `news.de` and so on."""
    names = {
        code: _NTREX_NAMES.get(code) or f"ref.{langcodes.Language.get(code).to_alpha3()}"
        for code in languages
    }
    return Dataset(
        NTREX_URL,
        {f"news.{code}": (f"newstest2019-{name}.txt", None) for code, name in names.items()},
        "NTREX-128, by Federmann, Kocmi and Xin (2022), is under CC BY-SA 4.0.",
        "a test set with --general",
    )


def text_checksum(path: Path) -> str:
    """SHA-256 of the words and lines, which stays the same however the file is compressed."""
    text = "\n".join(" ".join(line.split()) for line in read_lines(path))
    return hashlib.sha256(text.rstrip().encode()).hexdigest()


def download(dataset: Dataset, folder: Path, progress: Progress = silent) -> None:
    """A file gets its name only once it is verified, and is then not fetched again."""
    folder.mkdir(parents=True, exist_ok=True)
    for done, (name, (remote, checksum)) in enumerate(dataset.files.items()):
        progress(done, len(dataset.files), name)
        if (folder / name).exists():
            continue
        url, draft = f"{dataset.url.rstrip('/')}/{remote}", folder / f".{name}"
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as reply, draft.open("wb") as file:
                shutil.copyfileobj(reply, file)
            if checksum and text_checksum(draft) != checksum:
                raise InvalidInput("its checksum is not that of the published file")
            draft.replace(folder / name)
        except (OSError, HTTPException, InvalidInput) as error:
            raise DragomanError(
                f"{url} could not be fetched: {error}. Try again, or give {dataset.alternative}."
            ) from error
        finally:
            draft.unlink(missing_ok=True)
