"""Reads CTranslate2's `model.bin`, one variable at a time."""

import struct
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dragoman_models.importers.engine_files import WEIGHTS

# The file format, the kind of network, and the revision of that kind's layout.
_KNOWN_HEADERS = {(6, "TransformerSpec", 7), (6, "TransformerDecoderSpec", 8)}
_TYPES = ("float32", "int8", "int16", "int32", "float16")


class Unsupported(Exception):
    """Only CTranslate2 itself can run this engine."""


class Variable(NamedTuple):
    shape: tuple[int, ...]
    type: str
    offset: int


class Weights:
    """Remembers what was asked for, because a variable that nobody read is a missed feature."""

    def __init__(self, folder: Path) -> None:
        self.path = folder.resolve() / WEIGHTS
        try:
            with self.path.open("rb") as file:
                self._variables = _index(file)
        except (struct.error, LookupError, ValueError) as error:
            raise Unsupported("the file is not laid out as expected") from error
        self.unread = set(self._variables)
        self._kept: dict[Variable, NDArray[Any]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    def locate(self, name: str) -> Variable:
        if name not in self:
            raise Unsupported(f"it has no {name}")
        self.unread.discard(name)
        return self._variables[name]

    def array(self, name: str) -> NDArray[Any]:
        shape, kind, offset = self.locate(name)
        return np.fromfile(self.path, kind, int(np.prod(shape)), offset=offset).reshape(shape)

    def shared(self, name: str) -> NDArray[Any]:
        """One copy for all the names of a tied matrix."""
        if (variable := self.locate(name)) not in self._kept:
            self._kept[variable] = self.array(name)
        return self._kept[variable]

    def mapped(self, name: str) -> NDArray[Any]:
        """For a large table of which few rows are ever read."""
        shape, kind, offset = self.locate(name)
        return np.asarray(np.memmap(self.path, kind, "r", offset, shape))

    def floats(self, name: str) -> NDArray[np.float32]:
        return self.array(name).astype(np.float32)

    def number(self, name: str, default: float = 0) -> Any:
        return self.array(name).item() if name in self else default

    def scales(self, name: str) -> NDArray[np.float32]:
        """[rows]: what each row of a matrix was multiplied by before it was stored."""
        if f"{name}_scale" in self:
            return self.floats(f"{name}_scale")
        return np.ones(self.locate(name).shape[0], np.float32)

    def layers(self, stack: str) -> list[str]:
        names = (f"{stack}/layer_{index}" for index in range(len(self._variables)))
        return [name for name in names if f"{name}/ffn/linear_0/weight" in self]

    def matrix_size(self, stack: str) -> int:
        """How many weights each piece is multiplied by."""
        return sum(
            int(np.prod(variable.shape))
            for name, variable in self._variables.items()
            if name.startswith(stack) and name.endswith("/weight") and "embeddings" not in name
        )


def _index(file: BinaryIO) -> dict[str, Variable]:
    def number(code: str) -> int:
        return int(struct.unpack(code, file.read(struct.calcsize(code)))[0])

    def text() -> str:
        return file.read(number("H"))[:-1].decode()

    if (number("I"), text(), number("I")) not in _KNOWN_HEADERS:
        raise Unsupported("it is another kind of network, or from another release")
    variables = {}
    for _ in range(number("I")):
        name = text()
        shape = tuple(number("I") for _ in range(number("B")))
        kind, size = _TYPES[number("B")], number("I")
        variables[name] = Variable(shape, kind, file.tell())
        file.seek(size, 1)
    for _ in range(number("I")):
        alias = text()
        variables[alias] = variables[text()]
    # Only a matrix's alias is written down, and its scales are meant as well.
    owners = {variables[name[:-6]]: name for name in variables if name.endswith("/weight_scale")}
    for name, variable in list(variables.items()):
        if variable in owners:
            variables.setdefault(f"{name}_scale", variables[owners[variable]])
    return variables
