"""CommonMark with GitHub's extensions. Only the text of a block is replaced, never its frame."""

import json
import re
from collections.abc import Callable

from markdown_it.token import Token

from dragoman.documents import html
from dragoman.documents.html_tree import parse_html
from dragoman.documents.lines import line_spans
from dragoman.documents.markdown_inline import fill_inline, translate_title
from dragoman.documents.markdown_parser import Environment, parse_blocks
from dragoman.documents.splice import Draft, Span, Splice, TextFile

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=[\w#\"\[])(?:.*\n)*?\1[ \t]*\r?$", re.M)
_PROSE_FIELD = re.compile(
    r"^(?:title|subtitle|description|summary) *[:=] *"
    r"""("([^"\\\r\n]*)"|'([^'\r\n]*)'|([^\W_][^#\r\n]*?))(?=\r?\n\S)""",
    re.MULTILINE,
)
_LINK_WITHIN_PAGE = re.compile(r"(?:\]\(|\]: *|href=\")#([^\s)\"]+)")


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, lambda splice: fill(splice, target))


def fill(splice: Splice, target: str) -> None:
    _Blocks(splice, target).fill()


class _Blocks:
    def __init__(self, splice: Splice, target: str) -> None:
        self._splice = splice
        self._target = target
        self._environment: Environment = {}
        self._start = _fill_front_matter(splice)
        body = splice.source[self._start :]
        self._lines = [Span(a + self._start, b + self._start) for a, b in line_spans(body)]
        self._tokens = parse_blocks(body, self._environment)
        self._linked_slugs = set(_LINK_WITHIN_PAGE.findall(body))
        self._position = 0
        self._untranslated: list[str] = []

    def fill(self) -> None:
        parent = Token("", "", 0)
        for token in self._tokens:
            if token.type == "html_block":
                self._add_html(token)
            elif token.type == "definition" and token.map:
                translate_title(self._splice, self._lines[token.map[1] - 1])
            elif token.type == "inline" and not self._untranslated:
                self._add_inline(token, parent)
            parent = token

    def _add_inline(self, token: Token, parent: Token) -> None:
        if not any(map(str.isalpha, token.content)) or not token.map:
            return None
        if parent.type == "admonition_title_open":
            return translate_title(self._splice, self._lines[token.map[0]])
        part = Splice(token.content, self._splice)
        # An underlined heading is read as a paragraph until its underline is seen.
        is_paragraph = parent.tag == "p" or parent.markup in ("=", "-")
        fill_inline(part, self._environment, is_paragraph)
        if parent.tag in ("th", "td"):
            return self._embed(token, part, _as_cell)
        # Links within the page go by the heading's words, so the old ones stay as an anchor.
        slug = re.sub(r"[^\w -]", "", token.content.lower()).replace(" ", "-")
        is_linked = parent.type == "heading_open" and slug in self._linked_slugs
        return self._embed(token, part, prefix=f'<a id="{slug}"></a>' if is_linked else "")

    def _add_html(self, token: Token) -> None:
        """An element may be left open in one block and closed in another, with Markdown between."""
        was_translated = not self._untranslated
        for element in parse_html(token.content).walk():
            is_left_open = element.children and element.inner_end == element.end == len(
                token.content
            )
            if is_left_open and element.name != "#root":
                if self._untranslated or not html.is_translated(element, True):
                    self._untranslated.append(element.name)
            elif element.name.startswith("/") and element.name[1:] in self._untranslated:
                while self._untranslated.pop() != element.name[1:]:
                    pass
        if was_translated:
            part = Splice(token.content.rstrip("\n"), self._splice)
            html.fill(part, self._target)
            self._embed(token, part)

    def _embed(
        self, token: Token, part: Splice, spelled: Callable[[str], str] = str, prefix: str = ""
    ) -> None:
        """Puts a block's content back within the quotes, lists or table row that it stands in."""
        assert token.map is not None
        lines = (part.source if spelled is str else part.source.replace("|", "\\|")).split("\n")
        first, last = self._lines[token.map[0]], self._lines[token.map[0] + len(lines) - 1]
        source = self._splice.source
        if spelled is str:
            start = source.rfind(lines[0].strip(), *first)
        else:
            start = source.find(lines[0], max(first.start, self._position), first.end)
        last_start = source.rfind(lines[-1].strip(), *last) if lines[1:] else start
        if min(start, last_start) < 0:
            return self._splice.warn(f"Line {token.map[0] + 1} could not be translated.")
        self._position = last_start + len(lines[-1].strip())
        margin = re.sub(r"[^>\s]", " ", source[last.start : last_start]) if lines[1:] else ""
        if token.type == "html_block":
            margin = margin.removesuffix(lines[-1][: -len(lines[-1].lstrip())])
        newline = self._splice.newline + margin

        def render(draft: Draft) -> str | None:
            text = part.write(draft.translations)
            if text == part.source:
                return None
            return prefix + spelled(text).strip().replace("\n", newline)

        return self._splice.edit(Span(start, self._position), render)


def _as_cell(text: str) -> str:
    """A backslash at the very end would escape the bar that closes the cell."""
    return re.sub(r"\\\\$", "&#92;", text.replace("|", "\\|"))


def _fill_front_matter(splice: Splice) -> int:
    """Returns where the Markdown starts."""
    matter = _FRONT_MATTER.match(splice.source)
    end = matter.end() if matter else 0
    for field in _PROSE_FIELD.finditer(splice.source, 0, end):
        text = field[2] or field[3] or field[4] or ""
        # A JSON string is one in YAML and in TOML too.
        splice.translate_text(
            Span(*field.span(1)), text, lambda new: json.dumps(new, ensure_ascii=False)
        )
    return end
