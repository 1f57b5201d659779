"""The base of everything that is stored as JSON or given by a user."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from dragoman_models.errors import InvalidInput


class Record(BaseModel):
    """Immutable, and strict about unknown fields so that a typing error is never ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def given(cls, **values: Any) -> Self:
        """From a user's values, whose faults are theirs to mend."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise InvalidInput(f"{describe(error)[:500]}.") from error

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InvalidInput(
                f"{path} is damaged, or was written by a newer Dragoman: {describe(error)}"
            ) from error

    def write(self, path: Path) -> None:
        """Replaces the file whole, so that a crash leaves either the old or the new content."""
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8") as file:
                file.write(self.model_dump_json(indent=2) + "\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def describe(error: ValidationError) -> str:
    """Pydantic's findings on one line, without the offending values."""
    return "; ".join(
        f"{'.'.join(map(str, finding['loc']))}: {finding['msg']}".removeprefix(": ")
        for finding in error.errors()
    )
