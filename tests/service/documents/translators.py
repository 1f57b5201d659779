"""Stand-ins for translation that keep the contract of `Segment` and nothing more."""

import random
from dataclasses import replace

from dragoman.documents import read_document, read_text
from dragoman.text.segments import Mark, Segment

HOSTILE = [
    "<b>", "</p>", "<script", "&amp;", "&", "]]>", "<!--", '"', "'", "\x0b", "\x00", "\uffff",
    "*a*", "_b_", "`", "[x](y)", "# ", "- ", "1. ", "> ", "|", "\\", "~~c~~", "!", "===", "$a$",
    "00:00:09,000 --> 00:00:10,000", "{\\an8}", "=1+1", "_x0041_", "&P", "Ж", "語", "\n", "\n\n",
]  # fmt: skip


def rewrite(segment, change, shuffle=lambda marks: marks):
    """Changes each stretch of text between marks, and the order of the marks within each line."""
    text = ""

    def within(parent):
        nonlocal text
        start, children = len(text), []
        if parent.verbatim:
            text += segment.text[parent.start : parent.end]
        else:
            one_line = "\n" not in segment.text[parent.start : parent.end]
            order = shuffle(list(parent.children)) if one_line else parent.children
            position = parent.start
            for place, mark in zip(parent.children, order, strict=True):
                text += change(segment.text[position : place.start])
                children.append(within(mark))
                position = place.end
            text += change(segment.text[position : parent.end])
        return replace(parent, start=start, end=len(text), children=tuple(children))

    marks = within(Mark(0, len(segment.text), children=segment.marks)).children
    return Segment(text, marks)


def identity(segment):
    return segment


def upper(segment):
    return rewrite(segment, str.upper)


def reverse(segment):
    return rewrite(segment, str.upper, lambda marks: marks[::-1])


def table(translations):
    return lambda segment: Segment(translations.get(segment.text, segment.text))


def scrambler(seed, insertions=("ü",)):
    """Swaps the case, adds words from `insertions`, and shuffles sibling marks."""
    rng = random.Random(seed)

    def change(text):
        words = text.swapcase().split(" ")
        if text.strip():
            words.insert(rng.randrange(len(words) + 1), rng.choice(insertions))
        return " ".join(words)

    return lambda segment: rewrite(segment, change, lambda marks: rng.sample(marks, len(marks)))


def translate(name, content, translator=upper, target="de"):
    """Gives text for text, and bytes for bytes."""
    is_text = isinstance(content, str)
    document = read_document(name, content.encode() if is_text else content, target)
    output = document.write([translator(segment) for segment in document.segments])
    return output.decode() if is_text else output


def translate_text(text, format, translator=upper):
    document = read_text(text, format, "de")
    return document.write([translator(segment) for segment in document.segments])


def texts(name, content, target="de"):
    data = content.encode() if isinstance(content, str) else content
    return [segment.text for segment in read_document(name, data, target).segments]
