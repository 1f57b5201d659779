"""JSON files of user-interface strings, flat or nested. Keys, numbers and layout stay."""

import json
import re
from collections.abc import Iterator

from dragoman.documents.limits import check_depth
from dragoman.documents.messages import add_message
from dragoman.documents.splice import Draft, Span, Splice, TextFile
from dragoman_models.errors import InvalidInput

_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*+:)?|[][{}]', re.DOTALL)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_LANGUAGE_KEYS = (["@@locale"], ["locale"], ["lang"])
_LANGUAGE_CODE = re.compile(r"[a-z]{2}([-_][A-Za-z]{2,4})*")


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, lambda splice: _fill(splice, target))


def _fill(splice: Splice, target: str) -> None:
    values = list(_string_values(splice.source))
    try:
        json.loads(splice.source, parse_int=str)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"The JSON is damaged ({error}). Mend it there.") from error
    keep_ascii = splice.source.isascii() and "\\u" in splice.source
    for path, span in values:
        text = json.loads(splice[span])
        if path in _LANGUAGE_KEYS and _LANGUAGE_CODE.fullmatch(text):
            splice.replace(span, json.dumps(target))
        elif _SURROGATE.search(text):
            splice.warn("Strings that hold half of a surrogate pair were not translated.")
        elif not any(map(_is_metadata, path)):
            _add(splice, span, text, keep_ascii)


def _string_values(source: str) -> Iterator[tuple[list[str], Span]]:
    """Each with the keys that lead to it, as they are spelled."""
    path: list[str] = []
    for token in _TOKEN.finditer(source):
        if token[2]:
            path[-1:] = [token[1][1:-1]]
        elif token[1]:
            yield path.copy(), Span(*token.span(1))
        elif token[0] in "[{":
            path.append("")
            check_depth(len(path))
        else:
            del path[-1:]


def _is_metadata(key: str) -> bool:
    """Flutter keeps notes under `@name`, and schemas are named by `$schema`."""
    return key.startswith("@") or key == "$schema"


def _add(splice: Splice, span: Span, text: str, keep_ascii: bool) -> None:
    look_up = add_message(splice, text)

    def render(draft: Draft) -> str | None:
        translation = look_up(draft)
        return None if translation == text else json.dumps(translation, ensure_ascii=keep_ascii)

    splice.edit(span, render)
