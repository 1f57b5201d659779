"""Bytes to text, in the encodings that people save text in."""

import chardet

from dragoman_models.errors import InvalidInput

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256")
_EXCEL = ("mac-roman", "cp850")  # Its CSV for Macintosh, and for MS-DOS.
_EAST_ASIAN = ("cp932", "cp949", "gb18030", "big5")


def encoding_of(data: bytes, name: str) -> str:
    """The codec for `data`, which may be only the start of the file called `name`."""
    encoding = chardet.detect(
        data,
        max_bytes=max(len(data), 1),
        include_encodings=("ascii", *_UNICODE, *_WINDOWS, *_EXCEL, *_EAST_ASIAN),
    )["encoding"]
    if encoding is None:
        raise InvalidInput(f"{name} is not a text file. Save it as UTF-8 text.")
    return "utf-8" if encoding == "ascii" else encoding


def decode(data: bytes, name: str) -> str:
    """The text without its byte-order mark, and with its line ends as they are."""
    encoding = encoding_of(data, name)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        raise InvalidInput(
            f"{name} looks like {encoding}, but byte {error.start} is not. Save it as UTF-8."
        ) from error
