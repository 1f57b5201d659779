"""Gettext catalogues and templates. Empty entries are filled and marked `fuzzy`."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from dragoman.documents.catalogues import PluralForms, check_language, is_language
from dragoman.documents.lines import line_spans
from dragoman.documents.messages import add_message
from dragoman.documents.splice import Draft, Span, Splice, TextFile
from dragoman_models.errors import InvalidInput

_LINE = re.compile(
    r'\s*+(msgctxt|msgid_plural|msgid|msgstr(?:\[\d+\])?)?\s*+"((?:[^"\\]|\\.)*+)"\s*'
)
_ESCAPE = re.compile(r"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|.)")
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPES = str.maketrans({"\0": "", **{char: f"\\{code}" for code, char in _ESCAPED.items()}})
_WRAPPED_LINE = re.compile(r"[^\n]{0,74}(?:\n|\Z)|[^\n]{0,73} |[^\n ]*[\n ]?")
_WIDTH = 79


@dataclass
class _Entry:
    start: int = sys.maxsize
    """Of the first line that flags must come before."""
    flags: Span | None = None
    strings: dict[str, list[str]] = field(default_factory=dict)
    msgstr: Span | None = None
    """From the first `msgstr` to the end of the last."""

    def add(self, line: str, span: Span) -> bool:
        """Returns whether the line can stand here."""
        match = _LINE.fullmatch(line)
        key = match and (match[1] or next(reversed(self.strings), None))
        if not match or not key or (key.startswith("msgstr") and "msgid" not in self.strings):
            return False
        self.strings.setdefault(key, []).append(match[2])
        self.start = min(self.start, span.start)
        if key.startswith("msgstr"):
            self.msgstr = Span((self.msgstr or span).start, span.end)
        return True

    def text(self, key: str) -> str:
        return "".join(map(_unescaped, self.strings.get(key, ())))

    @property
    def is_header(self) -> bool:
        return not self.text("msgid") and "msgctxt" not in self.strings

    @property
    def is_translated(self) -> bool:
        return any(self.text(key) for key in self.strings if key.startswith("msgstr"))


def read(data: bytes, target: str) -> TextFile:
    document = TextFile(data, lambda splice: _fill(splice, target), declares_encoding=True)
    document.encoding = "utf-8"  # Gettext refuses a byte order mark.
    return document


def _fill(splice: Splice, target: str) -> None:
    entries = list(_entries(splice))
    if not entries:
        raise InvalidInput("The file has no entries. Check that it is a gettext catalogue.")
    header = next((entry for entry in entries if entry.is_header), None)
    messages = [entry for entry in entries if not entry.is_header]
    lines = header.text("msgstr").splitlines() if header else []
    fields = {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}
    has_translations = any(entry.is_translated for entry in messages)
    plurals = _update_header(fields, target, has_translations)
    text = _keyword(
        "msgstr", "".join(f"{k}: {v}\n" for k, v in fields.items() if k), splice.newline
    )
    if header and header.msgstr:
        splice.replace(header.msgstr, text)
    else:
        splice.insert(0, f'msgid ""{splice.newline}{text}{splice.newline * 2}')
    for entry in messages:
        if not entry.is_translated:
            _fill_entry(splice, entry, plurals)


def _update_header(fields: dict[str, str], target: str, has_translations: bool) -> PluralForms:
    declared = fields.get("Language", "")
    if has_translations:
        check_language(declared, target)
    is_target = is_language(declared, target)
    own = PluralForms.parse(fields.get("Plural-Forms", ""))
    plurals = own if own and (is_target or has_translations) else PluralForms.of(target)
    if not is_target:
        fields["Language"] = target.replace("-", "_")
    fields["Content-Type"] = "text/plain; charset=UTF-8"
    fields["Plural-Forms"] = str(plurals)
    return plurals


def _entries(splice: Splice) -> Iterator[_Entry]:
    entry = _Entry()
    for number, span in enumerate(line_spans(splice.source), 1):
        line = splice[span].strip()
        if entry.msgstr and line.startswith(("#", "msgctxt", "msgid")):
            yield entry
            entry = _Entry()
        if line.startswith("#~"):
            entry = _Entry()
        elif line.startswith("#,"):
            entry.flags = span
        elif line.startswith("#|"):
            entry.start = min(entry.start, span.start)
        elif line and not line.startswith("#") and not entry.add(line, span):
            raise InvalidInput(f"Line {number} is not part of a gettext entry. Mend it.")
    if entry.msgstr:
        yield entry
    elif entry.strings:
        raise InvalidInput("The last entry has no msgstr. Check that the file is complete.")


def _fill_entry(splice: Splice, entry: _Entry, plurals: PluralForms) -> None:
    singular, plural = entry.text("msgid"), entry.text("msgid_plural")
    one = add_message(splice, singular)
    if "msgid_plural" not in entry.strings:
        forms = {"msgstr": one}
    else:
        many, form = add_message(splice, plural), plurals.singular_form(singular, plural)
        forms = {f"msgstr[{n}]": one if n == form else many for n in range(plurals.count)}

    def render(draft: Draft) -> str:
        lines = (_keyword(key, look_up(draft), splice.newline) for key, look_up in forms.items())
        return splice.newline.join(lines)

    assert entry.msgstr is not None
    splice.edit(entry.msgstr, render)
    if entry.flags is None:
        splice.insert(entry.start, f"#, fuzzy{splice.newline}")
    elif "fuzzy" not in splice[entry.flags]:
        splice.replace(entry.flags, splice[entry.flags].replace("#,", "#, fuzzy,", 1))


def _keyword(key: str, text: str, newline: str) -> str:
    lines = [f'"{line.translate(_ESCAPES)}"' for line in _WRAPPED_LINE.findall(text) if line]
    if len(lines) == 1 and len(key) + len(lines[0]) < _WIDTH:
        return f"{key} {lines[0]}"
    return newline.join([f'{key} ""', *lines])


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if code[1:] else _ESCAPED.get(code, escape[0])

    return _ESCAPE.sub(character, text)
