"""Puts a segment's marks around the words of its translation.

The result is built as a tree, so marks nest properly and appear once whatever the model did.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

from dragoman.text.segments import Mark, Segment

# A pinned token outweighs all words, and a mark's own outweighs all those of others.
_OWN, _FOREIGN = 1e8, -1e3
_GAP = -1e-3
# A word belongs under a mark if this much of it comes from there.
_MAJORITY = 0.45

Origins = tuple[tuple[int, int, float], ...]


class Token(NamedTuple):
    text: str
    origins: Origins = ()
    """The stretches of the source that it comes from, each with its share."""
    pinned: bool = False
    """Its one origin is certain: it was copied, not translated."""

    def share(self, start: int, end: int) -> float:
        return sum(
            share * (min(end, last) - max(start, first)) / (last - first)
            for first, last, share in self.origins
            if first < end and start < last and first < last
        )


class Stretch(NamedTuple):
    """A sentence, or what lies between two. Words move only within their stretch."""

    start: int
    end: int
    tokens: Sequence[Token]


class _Node(NamedTuple):
    start: int
    end: int
    """Of the stretches in the source that it belongs to."""
    token: Token
    mark: Mark | None = None
    children: Sequence["_Node"] = ()


def assemble(source: Segment, stretches: Sequence[Stretch]) -> Segment:
    if not source.marks:
        return Segment("".join(token.text for stretch in stretches for token in stretch.tokens))
    edges = sorted({edge for mark in source.all_marks() for edge in (mark.start, mark.end)})
    nodes = [
        _Node(stretch.start, stretch.end, part)
        for stretch in stretches
        for token in stretch.tokens
        for part in _cut(token, source.text, edges)
    ]
    texts: list[str] = []
    marks, _ = _flatten(_arrange(source.marks, nodes), texts, 0)
    return Segment("".join(texts), marks)


def _cut(token: Token, source: str, edges: list[int]) -> Iterator[Token]:
    """Copied text is divided wherever a mark starts or ends in it."""
    start, end, _ = token.origins[0] if token.pinned else (0, 0, 0)
    if not token.pinned or token.text != source[start:end]:
        yield token
        return
    inner = edges[bisect_right(edges, start) : bisect_left(edges, end)]
    for first, last in pairwise([start, *inner, end]):
        yield Token(source[first:last], ((first, last, 1.0),), pinned=True)


def _arrange(marks: Sequence[Mark], nodes: list[_Node]) -> list[_Node]:
    for mark in marks:
        first = bisect_left(nodes, mark.start, key=lambda node: node.end)
        last = max(first, bisect_right(nodes, mark.end, key=lambda node: node.start))
        near = nodes[first:last]
        start, end = _extent(mark, near) if mark.end > mark.start else (0, 0)
        if start == end:
            start = end = _gap(mark.start, near)
        inside: list[_Node] = []
        evicted: list[_Node] = []
        for node in near[start:end]:
            (evicted if _gain(mark, node) == _FOREIGN else inside).append(node)
        # The bounds keep the list sorted by stretch, for the marks that follow.
        beside = near[end - 1] if end else near[0] if near else _Node(0, 0, Token(""))
        whole = Token("", ((mark.start, mark.end, 1.0),), pinned=True)
        wrapped = _Node(beside.start, beside.end, whole, mark, _arrange(mark.children, inside))
        moved = (node._replace(start=beside.start, end=beside.end) for node in evicted)
        nodes[first + start : first + end] = [wrapped, *moved]
    return nodes


def _gain(mark: Mark, node: _Node) -> float:
    """What is won by having the node under the mark."""
    if node.mark:
        # An earlier point is moved aside rather than let it cut the mark short.
        return _FOREIGN
    token = node.token
    if token.pinned:
        return _OWN if token.share(mark.start, mark.end) > 0 else _FOREIGN
    if mark.verbatim:
        return _FOREIGN
    return token.share(mark.start, mark.end) - _MAJORITY if token.origins else _GAP


def _extent(mark: Mark, nodes: Sequence[_Node]) -> tuple[int, int]:
    """The run of nodes with the greatest gain, or failing any gain the likeliest word."""
    best, extent = _FOREIGN, (0, 0)
    start, total = 0, 0.0
    for index, node in enumerate(nodes):
        if total <= 0:
            start, total = index, 0.0
        if node.mark and not node.children:
            continue
        total += _gain(mark, node)
        overlaps = node.start < mark.end and mark.start < node.end
        if total > best and node.token.origins and overlaps:
            best, extent = total, (start, index + 1)
    return extent


def _gap(point: int, nodes: Sequence[_Node]) -> int:
    """The index that best parts what comes from before the point from what comes after."""

    def lead(node: _Node) -> float:
        token = node.token
        if node.mark:
            return -_FOREIGN  # Marks are placed in order, so this one came before.
        if not token.origins:
            return 0.0
        return (token.share(0, point) - 0.5) * (2 if token.pinned else 1)

    leads = list(accumulate(map(lead, nodes), initial=0.0))
    return leads.index(max(leads))


def _flatten(nodes: Sequence[_Node], texts: list[str], offset: int) -> tuple[tuple[Mark, ...], int]:
    marks = []
    for node in nodes:
        if node.mark is None:
            texts.append(node.token.text)
            offset += len(node.token.text)
        else:
            children, end = _flatten(node.children, texts, offset)
            marks.append(replace(node.mark, start=offset, end=end, children=children))
            offset = end
    return tuple(marks), offset
