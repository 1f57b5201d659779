"""A segment taken apart into sentences, and put together again from their translations."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import regex

from dragoman.text.checks import missing_numbers
from dragoman.text.glossary import Glossary
from dragoman.text.markup import lower
from dragoman.text.numbers import NUMBER
from dragoman.text.placement import Stretch, Token, assemble
from dragoman.text.reading import Reading
from dragoman.text.repertoire import Repertoire
from dragoman.text.segments import Mark, Segment
from dragoman.text.sentences import Sentence, clauses, find_sentences
from dragoman.text.spans import Span, blanked, disjoint, pattern_spans, verbatim_spans
from dragoman.text.stand_ins import MaskedSentence
from dragoman_models.alignment import UNSPACED
from dragoman_models.languages import Direction

_MENDED_BY_HIDING = frozenset({"number", "span", "order", "garbled"})
_LONG_CHARACTERS = 200
_UNSPACED = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")


@dataclass(frozen=True)
class Rules:
    """How text is to be prepared for one request and route."""

    direction: Direction
    repertoire: Repertoire
    glossary: Glossary

    def spans(self, segment: Segment) -> list[Span]:
        text = segment.text
        spans = disjoint(text, verbatim_spans(segment)) if segment.marks else []
        # Later finders see what is still free, so that they take the rest of a word or address.
        free = blanked(text, spans, " ", " ")
        patterns = list(pattern_spans(free))
        terms = list(self.glossary.spans(text))
        if patterns or terms:
            things = (span for span in patterns if span.kind != "word")
            spans = disjoint(text, spans, things, terms, patterns)
        unknown = list(self.repertoire.spans(blanked(text, spans, " ", " ")))
        return _joined(disjoint(text, spans, unknown)) if spans or unknown else []

    def masked_harder(self, failed: Reading) -> MaskedSentence:
        """For a second attempt: a name for every span and lost number, and less at a time."""
        masked = failed.masked
        source, sentence = masked.source, masked.sentence
        lost = missing_numbers(masked, failed.candidate.text, self.direction.target)
        numbers = [
            Span(number.start(), number.end(), number[0])
            for number in NUMBER.finditer(source, sentence.start, sentence.end)
            if number[0] in lost
            and all(s.end <= number.start() or number.end() <= s.start for s in masked.spans)
        ]
        spans = sorted([*masked.spans, *numbers])
        harder = MaskedSentence(source, sentence, spans, self.repertoire, names_only=True)
        if len(harder.text) > _LONG_CHARACTERS or not _MENDED_BY_HIDING.issuperset(failed.faults):
            harder.clauses = clauses(harder.text)
        return harder


def _joined(spans: list[Span]) -> list[Span]:
    """Spans that touch share a stand-in, unless they must be free to move or to be translated."""
    runs: list[list[Span]] = []
    for span in spans:
        last = runs[-1][-1] if runs else None
        if last and last.end == span.start and last.kind == span.kind and _is_run(last, span):
            runs[-1].append(span)
        else:
            runs.append([span])
    return [
        run[0]._replace(end=run[-1].end, output="".join(span.output for span in run))
        for run in runs
    ]


def _is_run(first: Span, second: Span) -> bool:
    return first.kind == "symbol" or (first.kind == "thing" and second.output.isalpha())


class Plan:
    def __init__(self, segment: Segment, rules: Rules) -> None:
        self.segment = segment
        self._spans = rules.spans(segment)
        self._edges = sorted(
            edge
            for mark in segment.all_marks()
            if not (mark.verbatim and mark.end > mark.start)
            for edge in (mark.start, mark.end)
        )
        found = find_sentences(
            segment.text, self._spans, rules.direction.source, rules.repertoire.count_pieces
        )
        self.sentences = [
            MaskedSentence(segment.text, one, self._within(one.start, one.end), rules.repertoire)
            for one in found
        ]

    @property
    def needs_alignment(self) -> bool:
        return bool(self._edges) and any(self._has_marks(one.sentence) for one in self.sentences)

    def translation(self, readings: Iterable[Reading]) -> Segment:
        """Takes one reading for each of `sentences`."""
        stretches: list[Stretch] = []
        cursor = 0
        for reading in readings:
            if reading.changes_nothing:
                continue
            start, end, _ = sentence = reading.masked.sentence
            tokens = (
                list(reading.tokens(self._has_marks(sentence)))
                if self.segment.marks
                else [Token(reading.plain())]
            )
            if start > cursor:
                stretches.append(Stretch(cursor, start, list(self._copied(cursor, start))))
            elif stretches and _space_is_due(self.segment.text[start - 1], tokens[0].text):
                tokens.insert(0, Token(" "))
            stretches.append(Stretch(start, end, tokens))
            cursor = end
        end = len(self.segment.text)
        stretches.append(Stretch(cursor, end, list(self._copied(cursor, end))))
        return assemble(self.segment, stretches)

    def pair(self, reading: Reading) -> tuple[Segment, Segment]:
        """One sentence and its translation, each with the marks that lie wholly in it."""
        start, end, _ = sentence = reading.masked.sentence
        text = self.segment.text
        marked = Segment(text, tuple(_marks_within(self.segment.marks, start, end)))
        source = Token(text[start:end], ((start, end, 1.0),), pinned=True)
        tokens = (
            self._copied(start, end)
            if reading.changes_nothing
            else reading.tokens(self._has_marks(sentence))
        )
        return (
            assemble(marked, [Stretch(start, end, [source])]),
            assemble(marked, [Stretch(start, end, list(tokens))]),
        )

    def _copied(self, start: int, end: int) -> Iterator[Token]:
        text = self.segment.text
        for span in self._within(start, end):
            if span.output != text[span.start : span.end]:  # A glossary's term.
                yield Token(text[start : span.start], ((start, span.start, 1.0),), pinned=True)
                yield Token(span.output, ((span.start, span.end, 1.0),), pinned=True)
                start = span.end
        if start < end:
            yield Token(text[start:end], ((start, end, 1.0),), pinned=True)

    def _within(self, start: int, end: int) -> Sequence[Span]:
        if not self._spans:
            return ()
        first = bisect_left(self._spans, start, key=lambda span: span.start)
        return self._spans[first : bisect_right(self._spans, end, key=lambda span: span.end)]

    def _has_marks(self, sentence: Sentence) -> bool:
        return bisect_right(self._edges, sentence.start) < bisect_left(self._edges, sentence.end)


def sentence_pairs(
    original: Segment, plans: Sequence[Plan], readings: Iterable[Reading]
) -> Iterator[tuple[str, str]]:
    """Each sentence of a segment with its translation. An ICU choice stays in its sentence."""
    remaining = iter(readings)
    chosen = [list(islice(remaining, len(plan.sentences))) for plan in plans]
    sources = [plan.segment for plan in plans]
    translations = [plan.translation(own) for plan, own in zip(plans, chosen, strict=True)]
    for reading in chosen[0] if plans else ():
        sources[0], translations[0] = plans[0].pair(reading)
        yield lower(original, sources).text, lower(original, translations).text


def _marks_within(marks: Sequence[Mark], start: int, end: int) -> Iterator[Mark]:
    first = bisect_right(marks, start, key=lambda mark: mark.end)
    for mark in marks[first : bisect_left(marks, end, key=lambda mark: mark.start)]:
        if start <= mark.start and mark.end <= end:
            yield mark
        else:
            yield from _marks_within(mark.children, start, end)


def _space_is_due(source_before: str, translation: str) -> bool:
    """Chinese sets no space between sentences, but its translation into English needs one."""
    return bool(_UNSPACED.match(source_before)) and not _UNSPACED.match(translation)
