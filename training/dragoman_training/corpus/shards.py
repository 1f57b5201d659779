"""A prepared corpus: token shards that are mapped, not loaded, and all that describes them.

corpus.json               the description, written last
vocabulary.model          and a truecaser for each language, if the text is truecased
SHARD.LANGUAGE.tokens     every line's indices, end to end
SHARD.LANGUAGE.offsets    where each line starts, and where the last one ends
SHARD.LANGUAGE.lengths
SHARD.LANGUAGE.txt        held-out lines as they were given, to score translations against
"""

import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dragoman_models.errors import Conflict, InvalidInput
from dragoman_models.languages import Direction
from dragoman_models.manifest import TokenizerFiles
from dragoman_models.preparation import Preparation
from dragoman_models.records import Record
from dragoman_training.corpus.vocabulary import PAD, VOCABULARY_FILE, Vocabulary

DESCRIPTION_FILE = "corpus.json"
_UNFINISHED = ".unfinished"
PLAIN_TOKENIZER = TokenizerFiles(source=VOCABULARY_FILE, target=VOCABULARY_FILE)

Split = Literal["train", "validation", "test"]
Origin = Literal["real", "back-translated", "distilled"]


class Shard(Record):
    """Lines that are aligned across its languages: one of them, a pair, or more."""

    name: str = Field(pattern=r"^\w[\w.+-]*$")
    split: Split = "train"
    languages: tuple[str, ...] = Field(min_length=1)
    origin: Origin = "real"
    """Synthetic pairs teach one direction only, from the first language into the second."""
    lines: int = 0

    @property
    def directions(self) -> list[Direction]:
        if self.origin != "real":
            return [Direction(*self.languages)]
        return [Direction(a, b) for a in self.languages for b in self.languages if a != b]


class CorpusDescription(Record):
    format_version: Literal[1] = 1
    tokenizer: TokenizerFiles
    """Ready for the manifest of a model that is trained on this corpus."""
    token_type: Literal["<u2", "<u4"]
    shards: tuple[Shard, ...]


@dataclass(frozen=True)
class Sequences:
    """One language of one shard. Processes that read the same shard share its memory."""

    tokens: NDArray[np.unsignedinteger[Any]]  # [all pieces]
    offsets: NDArray[np.int64]  # [lines + 1]
    lengths: NDArray[np.int32]  # [lines], without tags and end mark

    @classmethod
    def of(cls, lines: "Encoded") -> "Sequences":
        offsets = np.concatenate([[0], lines.lengths.cumsum(dtype=np.int64)])
        return cls(lines.tokens, offsets, lines.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, line: int) -> NDArray[np.int64]:
        return self.tokens[self.offsets[line] : self.offsets[line + 1]].astype(np.int64)

    def take(self, lines: NDArray[np.integer[Any]]) -> "Encoded":
        lengths = self.lengths[lines]
        shifts = self.offsets[lines] - (lengths.cumsum() - lengths)
        places = np.arange(lengths.sum()) + np.repeat(shifts, lengths)
        return Encoded(self.tokens[places].astype(np.uint32), lengths)

    def padded(self, lines: NDArray[np.integer[Any]]) -> NDArray[np.int64]:
        """[lines, longest], padded on the right."""
        lengths = self.lengths[lines]
        filled = np.arange(lengths.max(initial=0)) < lengths[:, None]
        block = np.full(filled.shape, PAD, dtype=np.int64)
        block[filled] = self.take(lines).tokens
        return block


class Encoded(NamedTuple):
    """Lines as two flat arrays, which are cheap to pass between processes."""

    tokens: NDArray[np.uint32]
    lengths: NDArray[np.int32]

    @classmethod
    def of(cls, lines: Sequence[Sequence[int]]) -> "Encoded":
        tokens = np.fromiter(chain.from_iterable(lines), dtype=np.uint32)
        return cls(tokens, np.fromiter(map(len, lines), dtype=np.int32))

    @classmethod
    def joined(cls, parts: Sequence["Encoded"]) -> "Encoded":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: NDArray[np.bool_]) -> "Encoded":
        return Encoded(self.tokens[np.repeat(kept, self.lengths)], self.lengths[kept])


class Codec:
    """Text to indices and back, by the tokenizer files of a corpus or a checkpoint."""

    def __init__(self, folder: Path, files: TokenizerFiles = PLAIN_TOKENIZER) -> None:
        self.folder, self.files = folder, files
        self.vocabulary = Vocabulary(folder / files.source)
        self._preparations: dict[str, Preparation] = {}

    def encode(self, lines: Iterable[str], language: str) -> list[list[int]]:
        return self.vocabulary.encode(list(map(self.preparation(language).prepare, lines)))

    def decode(self, indices: Iterable[int], language: str) -> str:
        return self.preparation(language).restore(self.vocabulary.decode(indices))

    def preparation(self, language: str) -> Preparation:
        if language not in self._preparations:
            truecaser = self.files.truecasers.get(language)
            self._preparations[language] = Preparation(
                language,
                self.files.normalize_punctuation,
                self.folder / truecaser if truecaser else None,
                self.files.typography.get(language),
            )
        return self._preparations[language]

    @cached_property
    def fingerprint(self) -> str:
        """Equal for corpora and checkpoints in which an index means the same text."""
        digest = hashlib.sha256(self.files.model_dump_json().encode())
        for name in self._names():
            digest.update((self.folder / name).read_bytes())
        return digest.hexdigest()

    def copy_to(self, folder: Path) -> None:
        for name in self._names():
            if not (folder / name).exists() or not (folder / name).samefile(self.folder / name):
                shutil.copyfile(self.folder / name, folder / name)

    def _names(self) -> list[str]:
        return sorted({self.files.source, *self.files.truecasers.values()})


class PreparedCorpus:
    def __init__(self, folder: Path) -> None:
        if (folder / _UNFINISHED).exists() and not (folder / DESCRIPTION_FILE).is_file():
            raise InvalidInput(f"{folder} is unfinished. Run the command that began it again.")
        if not (folder / DESCRIPTION_FILE).is_file():
            raise InvalidInput(f"{folder} is not a prepared corpus. Run `dragoman corpus prepare`.")
        self.folder = folder
        self.description = CorpusDescription.read(folder / DESCRIPTION_FILE)
        self.codec = Codec(folder, self.description.tokenizer)

    @property
    def languages(self) -> list[str]:
        return sorted({code for shard in self.description.shards for code in shard.languages})

    def shards(self, split: Split) -> list[Shard]:
        return [shard for shard in self.description.shards if shard.split == split]

    def sequences(self, shard: Shard, language: str) -> Sequences:
        stem = self.folder / f"{shard.name}.{language}"
        offsets = _mapped(Path(f"{stem}.offsets"), "<i8", shard.lines + 1)
        return Sequences(
            _mapped(Path(f"{stem}.tokens"), self.description.token_type, int(offsets[-1])),
            offsets,
            _mapped(Path(f"{stem}.lengths"), "<i4", shard.lines),
        )

    def lines(
        self, shard: Shard, language: str, numbers: Iterable[int] | None = None
    ) -> Iterator[str]:
        """As text again: all of them, or those with these numbers."""
        sequences = self.sequences(shard, language)
        for number in range(shard.lines) if numbers is None else numbers:
            yield self.codec.decode(sequences[number].tolist(), language)

    def text(self, shard: Shard, language: str) -> list[str]:
        """Of a validation or test shard, before any preparation."""
        content = (self.folder / f"{shard.name}.{language}.txt").read_bytes()
        return content.decode().split("\n")[:-1]

    def held_out(self) -> dict[Shard, dict[str, list[str]]]:
        """The text of every validation and test shard, by language."""
        return {
            shard: {language: self.text(shard, language) for language in shard.languages}
            for shard in self.shards("validation") + self.shards("test")
        }


def _mapped(path: Path, dtype: str, count: int) -> NDArray[Any]:
    if not path.is_file() or path.stat().st_size != count * np.dtype(dtype).itemsize:
        raise InvalidInput(f"{path} is missing or damaged. Prepare the corpus again.")
    # A plain view, since indexing the memmap subclass is several times slower.
    return np.asarray(np.memmap(path, dtype, mode="r")) if count else np.empty(0, dtype)


@contextmanager
def new_corpus_folder(folder: Path) -> Iterator[None]:
    """Never writes over anything but the remains of a run that did not finish."""
    unfinished = folder / _UNFINISHED
    if folder.is_file():
        raise InvalidInput(f"{folder} is a file. Name a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if unfinished.exists():
        for path in folder.iterdir():
            if path.suffix in (".tokens", ".offsets", ".lengths"):
                path.unlink()
    elif any(folder.iterdir()):
        raise Conflict(f"{folder} is not empty, and is not written over. Choose a new folder.")
    unfinished.touch()
    yield
    unfinished.unlink()


class CorpusWriter:
    """The folder is a corpus only after `finish`, so a killed run leaves nothing to train on."""

    def __init__(self, folder: Path, codec: Codec) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / DESCRIPTION_FILE).unlink(missing_ok=True)
        codec.copy_to(folder)
        self._folder, self.codec = folder, codec
        self._token_type: Literal["<u2", "<u4"] = "<u2" if len(codec.vocabulary) <= 2**16 else "<u4"
        self.shards: list[Shard] = []

    def add(self, shard: Shard, batches: Iterable[Sequence[Encoded]]) -> Shard:
        """Streams a shard to disk. Each batch has one entry for each of the shard's languages."""
        if any(shard.name == other.name for other in self.shards):
            raise InvalidInput(f"Two shards are named {shard.name!r}. Rename one of the sources.")
        sides = [
            _SideWriter(self._folder / f"{shard.name}.{language}", self._token_type)
            for language in shard.languages
        ]
        for batch in batches:
            for side, encoded in zip(sides, batch, strict=True):
                side.append(encoded)
        if len({side.lines for side in sides}) > 1:
            raise InvalidInput(f"The languages of {shard.name} differ in their number of lines.")
        self.shards.append(shard.model_copy(update={"lines": sides[0].lines}))
        return self.shards[-1]

    def add_text(self, shard: Shard, lines: Mapping[str, Sequence[str]]) -> Shard:
        """Adds lines, by language, as they are: nothing is filtered."""
        if shard.split != "train":
            for language in shard.languages:
                content = "".join(line.replace("\n", " ") + "\n" for line in lines[language])
                (self._folder / f"{shard.name}.{language}.txt").write_bytes(content.encode())
        batch = [Encoded.of(self.codec.encode(lines[code], code)) for code in shard.languages]
        return self.add(shard, [batch])

    def finish(self) -> PreparedCorpus:
        filled = tuple(shard for shard in self.shards if shard.lines)
        CorpusDescription(
            tokenizer=self.codec.files, token_type=self._token_type, shards=filled
        ).write(self._folder / DESCRIPTION_FILE)
        return PreparedCorpus(self._folder)


class _SideWriter:
    def __init__(self, stem: Path, token_type: str) -> None:
        self.lines = 0
        self._stem, self._token_type, self._pieces = stem, token_type, 0
        for kind in ("tokens", "lengths", "offsets"):
            Path(f"{stem}.{kind}").write_bytes(b"")
        self._write("offsets", np.zeros(1, "<i8"))

    def append(self, encoded: Encoded) -> None:
        self._write("tokens", encoded.tokens.astype(self._token_type))
        self._write("lengths", encoded.lengths.astype("<i4"))
        self._write("offsets", self._pieces + encoded.lengths.cumsum(dtype="<i8"))
        self._pieces += len(encoded.tokens)
        self.lines += len(encoded.lengths)

    def _write(self, kind: str, values: NDArray[Any]) -> None:
        with Path(f"{self._stem}.{kind}").open("ab") as file:
            values.tofile(file)
