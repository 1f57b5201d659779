"""Reads zip files from strangers: uploaded archives, and the packages of office formats."""

import copy
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import PurePosixPath, PureWindowsPath

from dragoman.documents.limits import MAX_ARCHIVE_ENTRIES, MAX_EXPANDED_BYTES, MIB, check_size
from dragoman_models.errors import InvalidInput, TooLarge

_DIRECTORY_RECORD = b"PK\x01\x02"
_ENCRYPTED = 0x1


class Archive:
    """A zip file in memory, checked against the limits before anything is expanded."""

    def __init__(self, data: bytes) -> None:
        # Counted in the raw bytes, since `ZipFile` would first build an object for each record.
        # The margin is for the records of packages that are stored uncompressed.
        _check_count(data.count(_DIRECTORY_RECORD) // 20)
        with _damage_reported():
            self._zip = zipfile.ZipFile(BytesIO(data))
        entries = self._zip.infolist()
        _check_count(len(entries))
        expanded = sum(entry.file_size for entry in entries)
        check_size(expanded, MAX_EXPANDED_BYTES, "The archive's content")
        self._entries = {_checked_path(entry): entry for entry in entries if not entry.is_dir()}
        if len(self._entries) < sum(not entry.is_dir() for entry in entries):
            raise InvalidInput("The archive holds two files of the same name. Pack it again.")

    @property
    def names(self) -> list[str]:
        """Relative paths with `/` between their parts, none of which is `..`."""
        return list(self._entries)

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def size(self, name: str) -> int:
        if name not in self._entries:
            raise InvalidInput(f"The part {name} is missing. Is the file of the type it is named?")
        return self._entries[name].file_size

    def read(self, name: str) -> bytes:
        size = self.size(name)
        # Without a size, `read` would expand all of an entry that lies about its own.
        with _damage_reported(), self._zip.open(self._entries[name]) as entry:
            return entry.read(size + 1)

    def verify(self, name: str) -> None:
        with _damage_reported(), self._zip.open(self._entries[name]) as entry:
            while entry.read(MIB):
                pass

    def uploads(self) -> list[str]:
        """The names, less the files that operating systems and editors leave in folders.

        Archives among them are not opened: `read_document` refuses them like any unknown type.
        """
        return [name for name in self._entries if not _is_litter(PurePosixPath(name))]

    def rewritten(self, changed: Mapping[str, bytes]) -> bytes:
        """Keeps the order and compression of the entries, which OpenDocument and EPUB rely on."""
        output = BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, entry in self._entries.items():
                content = changed[name] if name in changed else self.read(name)
                header = copy.copy(entry)
                header.extra = b""
                archive.writestr(header, content)
        return output.getvalue()


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        OSError,
        ValueError,
    ) as error:
        raise InvalidInput(
            f"The file is damaged or not of the type it is named ({error}). Save it again."
        ) from error


def _check_count(entries: int) -> None:
    if entries > MAX_ARCHIVE_ENTRIES:
        raise TooLarge(f"The archive holds more than {MAX_ARCHIVE_ENTRIES:,} files. Split it.")


def _checked_path(entry: zipfile.ZipInfo) -> str:
    path = PureWindowsPath(entry.filename)
    if path.anchor or not path.parts or ".." in path.parts:
        raise InvalidInput(f"The path {entry.filename!r} leads out of the archive. Pack it again.")
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise InvalidInput(f"{entry.filename!r} is a link. Pack the file that it points to.")
    if entry.flag_bits & _ENCRYPTED:
        raise InvalidInput("The archive is encrypted. Pack it without a password.")
    # Python expands the other methods without a bound on the output.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput("The archive's compression is not supported. Pack it with Deflate.")
    return path.as_posix()


def _is_litter(path: PurePosixPath) -> bool:
    return (
        path.parts[0] == "__MACOSX"
        or path.name.startswith(("._", "~$", ".~lock."))
        or path.name.lower() in (".ds_store", "thumbs.db", "desktop.ini")
    )
