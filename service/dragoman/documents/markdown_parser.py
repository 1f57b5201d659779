"""markdown-it, taught to say where inline constructs stand and to leave dialects' syntax alone."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

from markdown_it import MarkdownIt, rules_inline
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.admon import admon_plugin
from mdit_py_plugins.footnote import footnote_plugin

from dragoman.documents.limits import MAX_DEPTH, check_depth
from dragoman.documents.splice import Span

Environment: TypeAlias = dict[str, Any]
_Rule: TypeAlias = Callable[[StateInline, bool], bool]

_TEMPLATE = r"\{\{[^{}]*+\}\}|\{%[^{}]*+\}"
_DIALECTS = re.compile(
    rf"""(?P<stop> \A\[(?:[ xX]\]\ |!\w+\]\n?)  # a task, an alert
      | (?:^|\n)(?::::.*|\{{%[^{{}}]*+\}}|\$\$[^$]++\$\$)$\n?  # a line to itself
      | \A(?:import\ .*\ from\ ["'].*|\[TOC\])$\n? )
    | (?P<point> \[\^[^][\s]++\] | \{{[#:.][^{{}}\n]*+\}} )  # a footnote, attributes
    | (?P<verbatim> {_TEMPLATE} | \[\[[^][\n]++\]\]
      | \$\$[^$]++\$\$ | \$(?![\s\d])[^$\n]++(?<!\s)\$(?!\w) )""",
    re.VERBOSE | re.MULTILINE,
)
_SPACED_REFERENCE = re.compile(r"\[([^][]++)\][ \n]\[([^][]++)\]")


def parse_blocks(text: str, environment: Environment) -> list[Token]:
    tokens = _BLOCK_PARSER.parse(text, environment)
    # Past its own limit the parser drops content without a word.
    check_depth(max((token.level for token in tokens), default=0))
    return tokens


def parse_inline(text: str, environment: Environment) -> list[Token]:
    """Tokens other than text, emphasis and `link_open` have their span in `meta`."""
    return _INLINE_PARSER.inline.parse(text, _INLINE_PARSER, environment, [])


def _located(rule: _Rule) -> _Rule:
    def located(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            token = state.tokens[-1]
            token.meta["span"] = Span(start, state.pos)
            if token.type == "link_close" and token.markup != "autolink":
                token.meta.setdefault("label_end", state.md.helpers.parseLinkLabel(state, start))
        return matched

    return located


def _dialect(state: StateInline, silent: bool) -> bool:
    match = _DIALECTS.match(state.src, state.pos, state.posMax)
    if match:
        if not silent:
            state.push(str(match.lastgroup), "", 0).content = match[0]
        state.pos = match.end()
    return match is not None


def _link(state: StateInline, silent: bool) -> bool:
    """Also reads `[text] [label]`, which the first Markdown allowed."""
    if rules_inline.link(state, silent):
        return True
    match = _SPACED_REFERENCE.match(state.src, state.pos, state.posMax)
    if not match or normalizeReference(match[2]) not in state.env.get("references", ()):
        return False
    if not silent:
        end = state.posMax
        state.pos, state.posMax = match.span(1)
        state.push("link_open", "a", 1)
        state.md.inline.tokenize(state)
        state.push("link_close", "a", -1)
        state.posMax = end
    state.pos = match.end()
    return True


def _parser(max_nesting: int) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": max_nesting})
    parser.use(footnote_plugin, inline=False, move_to_end=False).use(admon_plugin)
    parser.enable(["table", "strikethrough"])
    parser.core.ruler.enableOnly(["normalize", "block"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.inline.ruler.before("text", "dialect", _located(_dialect))
    for name, rule in {
        "escape": rules_inline.escape,
        "backticks": rules_inline.backtick,
        "link": _link,
        "image": rules_inline.image,
        "autolink": rules_inline.autolink,
        "html_inline": rules_inline.html_inline,
    }.items():
        parser.inline.ruler.at(name, _located(rule))
    return parser


_BLOCK_PARSER = _parser(MAX_DEPTH + 2)
# Each bracket costs time in proportion to this limit. Past it, brackets are only text.
_INLINE_PARSER = _parser(10)
