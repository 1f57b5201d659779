"""The parts of a text that a model must not touch."""

from collections.abc import Iterable, Iterator, Sequence
from html import unescape
from typing import Literal, NamedTuple

import regex

from dragoman.text.segments import Segment
from dragoman_models.alignment import UNSPACED

Kind = Literal["thing", "count", "symbol", "word"]


class Span(NamedTuple):
    """`text[start:end]` is hidden from the model, and `output` is written in its place."""

    start: int
    end: int
    output: str
    kind: Kind = "thing"
    """The model sees a name for a thing, a number for a count, and `stand_in` for a word.
    A symbol is a thing that stays outside the sentence when it stands at its edge."""
    stand_in: str = ""
    required: bool = True
    """False for an ordinary word that the model cannot spell: it may translate it."""


# A letter or digit of a script with spaces. In the others, an address touches the words around it.
_A = rf"[\p{{L}}\p{{N}}--[{UNSPACED}\p{{Hangul}}]]"
_NAME = rf"[{_A}_-]"
_IN_ADDRESS = r"""[^\s<>"“”„«»—…()\[\]`\u3000-\u303f\uff00-\uffef\ufffc]"""

CODE = r"""
    (?m: ^[ ]*+ (?P<fence>```|~~~) [^`\n]*+ \n (?: (?![ ]*+(?P=fence)) .*+\n )*+ [ ]*+ (?P=fence) )
  | (?P<ticks>`{1,3}) [^`\n]++ (?P=ticks)
"""
ADDRESS = rf"""
    (?<!{_A}) (?: [A-Za-z][A-Za-z0-9+.-]{{1,15}}:// | www\. | mailto: )
    (?: {_IN_ADDRESS} | \({_IN_ADDRESS}*+\) | \[{_IN_ADDRESS}*+\] )+ (?<![.,;:!?'’*])
"""
# A folder's name may hold spaces if another backslash follows, and a file's if its type does.
_WINDOWS_PATH = rf"""
    (?<![{_A}_\\]) (?: [A-Za-z]: | \\ | %\w++% | [A-Z]++_[A-Z_]++ | HK[A-Z]++ | \.\.? ) \\
    (?: [\w.$()-]++ (?:[ ][\w$()-]++){{0,3}} \\ )*+
    (?: [\w-]++ (?:[ ][\w-]++)? \.[A-Za-z0-9]{{1,5}}\b | [\w.$*-]* (?<!\.) )
"""
_PRINTF = r"% (?:\d+\$|\(\w+\))? [-+\#0']* (?:\d+|\*)? (?:\.(?:\d+|\*))? (?:hh|ll|[hlzjtL])?"
_BRACES = r"\{ (?: [^{}\n]++ | \{ (?: [^{}\n]++ | \{[^{}\n]*+\} )*+ \} )*+ \}"
# Nothing starts within such a word, so prose is passed over without trying the rest at each letter.
_PLAIN_WORD = r"""
    ["(“„‘]?+
    (?: (?: (?: [A-ZÀ-ÖØ-ÞЀ-Я]?+ [a-zß-öø-ɏа-џ]++ | [A-Z]{1,5}+ ) (?: ['’-] | (?!\w) ) )++
      | \d{1,4}+ (?:[.,]\d{1,3}+)?+ (?![.,:]*+[ ]-->) | [–-] )
    [,.;:!?]?+ [")”“’]?+ [,.]?+
"""

# Possessive quantifiers and look-behinds keep every alternative linear in the text's length.
_PATTERN = regex.compile(
    rf"""
    (?<!\S) (?: {_PLAIN_WORD} (?:[ ]|\Z) )++ (*SKIP)(*FAIL)
  | (?P<elided> (?<!{_A}) {_A}++ &(?:\#0?39|\#x27|\#8217|apos|rsquo); {_A}++ )
  | (?P<thing>
        {CODE} | {ADDRESS} | {_WINDOWS_PATH}
      | \A --- \r?\n (?: [\w -]++ (?::.*+|\r)? \n )+? ---                        # front matter
      | \A WEBVTT | (?m:^) [\d:.,]++ [ ]-->[ ] \d [^\r\n]*+                       # cue timings
      | (?<![{_A}._+%-]) [{_A}._+%-]++ @ {_NAME}++ (?:\.{_NAME}++)++            # e-mail
      | %%\w[\w ]{{0,40}}%% | <<\w[\w ]{{0,40}}>>
      | \[ (?: /\w++ | \w++ (?:[ ]\w++)?=[^\[\]\n]*+ ) \]
      | %[A-Z_][A-Z0-9_]++% | %% | (?<!\d) (?: {_PRINTF} [sdiufFeEgGxXocpr@] | %L?\d\d?(?!\d) )
      | [$%\#]? {_BRACES} | \[\[ [^\[\]\n]++ \]\] | <% [^<>\n]*? %>              # templates
      | \$[A-Za-z_][A-Za-z0-9_]*+ | \$\( [^()\n]++ \)                            # shell
      | </? \w[\w:.-]*+ (?: (?:\s++[\w:-]++)? = (?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++) )*+ \s*+ /?>
      | &\#?[A-Za-z0-9]{{2,8}}; | \\[nrt] | (?<!\S) :[a-z][a-z0-9_+-]++:         # escapes
      | (?<![{_A}_./@\#-]) (?:
            (?: ~ | \.\.? )? (?:/\.?{_NAME}++(?:\.{_NAME}++)*+){{2,}} /?          # paths
          | (?: ~/ | \.\.?/ | (?<!\S)\.(?=[a-z]{{2}}) ) {_NAME}++ (?:[./]{_NAME}++)*+
          | (?:[a-z_-]{{3,}}+/)++ (?!\S)
          | (?:[a-z_-]{{4,}}+/){{2,}}+ [a-z_-]{{4,}}+ (?![{_A}/]|\.\w)
          | (?:{_NAME}++/)*+ {_NAME}{{2,}}+ (?:\.[a-z]{_NAME}++)++                # files, hosts
            (?: \(\) | (?:/{_NAME}++(?:\.{_NAME}++)*+)*+ /? )
          | [@\#] \p{{L}} [{_A}_]++ | --[a-z][a-z0-9-]++ (?:=\S+(?<![.,;]))?
        )
      | (?<![{_A}_]) (?: _*+ {_A}++ (?:_++{_A}++)++ _*+ (?:\(\))? | __{_A}++__ | {_A}++\(\) )
      | (?<!{_NAME}) (?=[a-f-]*+\d) (?=[\d-]*+[a-f]) [0-9a-f-]{{7,}}+ (?!{_A})    # hashes
      | (?<!{_A}) (?=[A-Z0-9]{{8}}) (?:[A-Z]++\d|\d++[A-Z]) [A-Z0-9]*+ (?!{_A})  # long codes
    )
  | (?P<word> (?<![{_A}.,]) (?:
        [a-z]++ [A-Z] {_A}*+ | (?:[A-Z][a-z]++){{3,}}                            # camel case
      | [A-Za-z]++ \d {_A}*+ (?:\.\d++)*+ | [A-Z]++ (?:-[A-Z]++)*+ -\d [A-Z0-9]*+ (?:-[A-Z0-9]++)*+
      | \d++ [A-Za-z]++ \d {_A}*+ (?<!\dh\d\d)
      | (?! \d{{1,3}} (?:\.\d{{3}})++ (?!\.?\d) | \d\d?\.\d\d?\.\d{{2,4}} (?!\.?\d) )
        \d++ (?:\.\d++){{2,}}+                                       # versions, but not dates
    ))
  | (?P<symbol> (?: (?=[\p{{Extended_Pictographic}}\p{{RI}}]|[\#*0-9]\ufe0f?\u20e3) \X )++
      | (?: \x1b | \\x1[bB] | \\033 | \\e ) \[ [\d;]*+ m                       # terminal colours
    )
    """,
    regex.VERBOSE | regex.V1,
)
_COUNT = regex.compile(
    rf"\# | {_PRINTF} [diu] | \$?\{{+ \s* (?:n|num|number|total|\w*[cC]ount) \s* \}}+",
    regex.VERBOSE,
)
_FOOTNOTE = regex.compile(r"\[?\d{1,3}\]?")
_AFTER_WORD = regex.compile(r"(?<=\p{L}\p{P}{0,2})")
_POSITIONAL = regex.compile(r"%[^$(%{]*[a-zA-Z@]|\{(?:[:!][^{}]*)?\}")


def verbatim_spans(segment: Segment) -> Iterator[Span]:
    """Verbatim marks, and footnote numbers, which would otherwise join the word before them."""
    text = segment.text
    for mark in segment.all_marks():
        if _FOOTNOTE.fullmatch(text, mark.start, mark.end) and _AFTER_WORD.match(text, mark.start):
            yield Span(mark.start, mark.end, text[mark.start : mark.end], "symbol")
        elif mark.verbatim and mark.end > mark.start:
            yield _thing(text, mark.start, mark.end)


def pattern_spans(text: str) -> Iterator[Span]:
    """Addresses, placeholders, code, identifiers and emoji."""
    for match in _PATTERN.finditer(text):
        if match["elided"]:
            yield Span(*match.span(), match[0], "word", unescape(match[0]), required=False)
        elif match["thing"]:
            yield _thing(text, *match.span())
        elif match["word"]:
            yield Span(match.start(), match.end(), match[0], "word", stand_in=match[0])
        else:
            yield Span(match.start(), match.end(), match[0], "symbol")


def _thing(text: str, start: int, end: int) -> Span:
    output = text[start:end]
    return Span(start, end, output, "count" if _COUNT.fullmatch(output) else "thing")


def is_positional(span: Span) -> bool:
    """Whether a program fills the placeholder by its place among the others, as it does `%s`."""
    return bool(_POSITIONAL.fullmatch(span.output))


def without_patterns(text: str) -> str:
    return _PATTERN.sub(" ", text)


def disjoint(text: str, *ranked: Iterable[Span]) -> list[Span]:
    """In the order of the text. Where spans overlap, the one from the earlier argument stays."""
    taken = bytearray(len(text))
    kept = []
    for spans in ranked:
        for span in spans:
            if taken.find(1, span.start, span.end) < 0:
                taken[span.start : span.end] = b"\1" * (span.end - span.start)
                kept.append(span)
    return sorted(kept)


def blanked(text: str, spans: Sequence[Span], thing: str, symbol: str) -> str:
    """The text at the same length, with each required span overwritten by a filler character."""
    if not spans:
        return text
    parts: list[str] = []
    cursor = 0
    for span in spans:
        if span.required:
            filler = symbol if span.kind == "symbol" else thing
            parts += text[cursor : span.start], filler * (span.end - span.start)
            cursor = span.end
    return "".join((*parts, text[cursor:]))
