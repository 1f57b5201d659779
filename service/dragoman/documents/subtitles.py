"""SubRip and WebVTT. A sentence that runs across cues is translated whole and shared out again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import unescape
from itertools import accumulate

from dragoman.documents.inline import Inline, Kind, Passage, collapsed, trimmed
from dragoman.documents.lines import UNSPACED, ends_sentence, line_spans, runs_on
from dragoman.documents.messages import defuse
from dragoman.documents.splice import Draft, Source, Span, Splice, TextFile
from dragoman.documents.tree import escape
from dragoman_models.errors import InvalidInput

_TIME = r"(\d{1,4}(?::\d{1,2}){1,2}(?:[.,:]\d{1,3})?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}")
_TAG = r"</?[a-zA-Z\d][^<>]*+>|\{\\[^{}]*+\}"
_UNSPACED_PAIR = re.compile(f"[{UNSPACED}]{{2}}")
_TAG_NAME = re.compile(r"<(/?)([a-zA-Z]+)")
_SPEAKER = re.compile(rf"(?:{_TAG}|\s)*?(?:<v[ .]|(?P<dash>(?:[-–—](?![-\d])|>>|&gt;&gt;) *))")
_ATOM = re.compile(rf"{_TAG}|&#?\w+;|[{UNSPACED}][、。！？，」]*|.", re.DOTALL)
_NAME = re.compile(r"(?<=[^\W\d_A-Z] )[^\W\d_]+")
_LANGUAGE = re.compile(r"WEBVTT(?:[^\r\n]*+(?:\r\n?+|\n)(?![\r\n]))+?Language: *([\w-]+)")
_MAX_PAUSE_SECONDS = 2.0
_MAX_LINES_IN_A_TURN = 4
_MAX_CUES_IN_A_SENTENCE = 6
_PULL_OF_PUNCTUATION = 8
"""How many characters a cut moves to fall after a comma or a full stop."""


@dataclass
class _Turn:
    """What one speaker says in one cue."""

    span: Span
    lines: int
    start: float
    end: float
    new_speaker: bool
    before: Source
    content: Sequence[Inline]
    after: Source

    @property
    def text(self) -> str:
        return Passage(self.content).segment.text


def read(data: bytes, target: str) -> TextFile:
    return TextFile(data, lambda splice: _fill(splice, target))


def _fill(splice: Splice, target: str) -> None:
    is_vtt = splice.source.lstrip().startswith("WEBVTT")
    if not is_vtt and splice.source.strip() and not _TIMING.search(splice.source):
        raise InvalidInput("The file has no cue timings. Check that it is SubRip or WebVTT.")
    if language := _LANGUAGE.match(splice.source):
        splice.replace(Span(*language.span(1)), target)
    turns = [turn for cue in _cues(splice) for turn in _turns(splice, *cue, is_vtt) if turn.content]
    for sentence in _sentences(turns):
        _add(splice, sentence, is_vtt)


def _cues(splice: Splice) -> list[tuple[re.Match[str], list[Span]]]:
    cues: list[tuple[re.Match[str], list[Span]]] = []
    in_cue = False
    for span in line_spans(splice.source):
        if timing := _TIMING.match(splice[span]):
            if in_cue and cues[-1][1] and splice[cues[-1][1][-1]].strip().isdigit():
                cues[-1][1].pop()  # The next cue's number, with no blank line before it.
            cues.append((timing, []))
            in_cue = True
        elif in_cue and splice[span].strip():
            cues[-1][1].append(span)
        elif in_cue:
            in_cue = not cues[-1][1] and span.start < span.end
    return cues


def _turns(
    splice: Splice, timing: re.Match[str], lines: Sequence[Span], is_vtt: bool
) -> Iterator[_Turn]:
    groups: list[list[Span]] = []
    previous = ""
    for line in lines:
        has_room = groups and len(groups[-1]) < _MAX_LINES_IN_A_TURN
        if not has_room or _SPEAKER.match(splice[line]) or _is_complete(previous):
            groups.append([])
        groups[-1].append(line)
        previous = re.sub(_TAG, "", splice[line])
    for group in groups:
        speaker = _SPEAKER.match(splice[group[0]])
        start = group[0].start + (speaker.end() if speaker and speaker["dash"] else 0)
        span = Span(start, group[-1].end)
        before, content, after = trimmed(_content(splice[span], is_vtt))
        begins, ends = _seconds(timing[1]), _seconds(timing[2])
        yield _Turn(span, len(group), begins, ends, bool(speaker), before, content, after)


def _seconds(time: str) -> float:
    fields = time.replace(",", ".").split(":")[:3]
    return sum(float(field) * 60**power for power, field in enumerate(reversed(fields)))


def _content(text: str, is_vtt: bool) -> list[Inline]:
    content: list[Inline] = []
    for index, part in enumerate(re.split(f"({_TAG})", text)):
        if index % 2 == 0:
            content += collapsed(unescape(part) if is_vtt else part)
        else:
            name = _TAG_NAME.match(part)
            kind = Kind.END if name and name[1] else Kind.START
            content.append(Inline(kind, part, key=name and name[2].lower()))
    return content


def _is_complete(text: str) -> bool:
    return ends_sentence(text) or text.rstrip().endswith(("]", ")", "♪"))


def _sentences(turns: Sequence[_Turn]) -> list[list[_Turn]]:
    texts = [turn.text for turn in turns]
    names = {word for text in texts for word in _NAME.findall(text)}
    is_punctuated = 3 * sum(map(ends_sentence, texts)) > len(texts)

    def continues(text: str, following: str) -> bool:
        if text.endswith(("...", "…")):
            return following.lstrip(".… ")[:1].islower()
        if _is_complete(text) or following.startswith(("[", "(", "♪")):
            return False
        if following == following.upper() and text == text.upper():
            return is_punctuated  # In capitals, or in a script that has none.
        last, first = text.rpartition(" ")[2], re.split(r"\W", following)[0]
        is_dangling = last.endswith(",") or (len(last) < 4 and last.islower() and is_punctuated)
        return runs_on(text, following) or is_dangling or first in names

    sentences: list[list[_Turn]] = []
    for index, turn in enumerate(turns):
        if (
            index
            and not turn.new_speaker
            and turn.start - turns[index - 1].end <= _MAX_PAUSE_SECONDS
            and len(sentences[-1]) < _MAX_CUES_IN_A_SENTENCE
            and continues(texts[index - 1], texts[index])
        ):
            sentences[-1].append(turn)
        else:
            sentences.append([turn])
    return sentences


def _add(splice: Splice, turns: Sequence[_Turn], is_vtt: bool) -> None:
    space = Inline(Kind.SPACE)
    passage = Passage([item for turn in turns for item in (space, *turn.content)])
    look_up = splice.add(passage.segment)
    lengths = [len(turn.text) or 1 for turn in turns]

    def edit(index: int, turn: _Turn) -> None:
        def render(draft: Draft) -> str | None:
            translation = look_up(draft)
            if translation == passage.segment or not translation.text.strip():
                return None
            text = passage.render(translation, draft, escape if is_vtt else _escape_subrip)
            shares = _share_out(text, lengths, keep_tags_whole=True)
            # Too few words for the cues: the last of them stay on the screen.
            lines = _share_out(shares[min(index, len(shares) - 1)], [1] * turn.lines)
            return draft.copy((turn.before, splice.newline.join(lines), turn.after))

        splice.edit(turn.span, render)

    for index, turn in enumerate(turns):
        edit(index, turn)


def _escape_subrip(words: str) -> str:
    return defuse(words).replace("-->", "→").replace("{\\", "{")


def _share_out(text: str, weights: Sequence[int], keep_tags_whole: bool = False) -> list[str]:
    """Cuts between words, into as many parts as there are weights if the words allow."""
    text = text.strip()
    if len(weights) <= 1:
        return [text]
    cuts, total = _possible_cuts(text, keep_tags_whole)
    count = min(len(weights), len(cuts) + 1)
    chosen, first = [0], 0
    for number, weight in enumerate(accumulate(weights[: count - 1]), 1):
        ideal = total * weight / sum(weights[:count])
        choices = range(first, len(cuts) - (count - 1 - number))
        best = min(choices, key=lambda i: abs(cuts[i][1] - ideal) - cuts[i][2])
        chosen.append(cuts[best][0])
        first = best + 1
    return [text[a:b].strip() for a, b in zip(chosen, [*chosen[1:], None], strict=True)]


def _possible_cuts(text: str, keep_tags_whole: bool) -> tuple[list[tuple[int, int, int]], int]:
    """The offset, the number of characters shown before, and the pull of each; and the length."""
    cuts = []
    shown = depth = 0
    previous = " "
    for atom in _ATOM.finditer(text):
        if len(atom[0]) > 1 and re.fullmatch(_TAG, atom[0]):
            name = _TAG_NAME.match(atom[0])
            depth = max(depth + (-1 if name[1] else 1), 0) if name and keep_tags_whole else depth
            continue
        is_gap = atom[0] == " " or _UNSPACED_PAIR.match(previous[-1] + atom[0][0])
        if is_gap and not depth and previous != " ":
            cuts.append(
                (atom.start(), shown, _PULL_OF_PUNCTUATION * (previous[-1] in ",.;:!?、。，"))
            )
        shown, previous = shown + 1, atom[0]
    return cuts, shown
