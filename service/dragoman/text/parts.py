"""Candidates that were decoded in more than one step, put together as if there had been one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dragoman_models.alignment import Alignment
from dragoman_models.decoding import Candidate


def through(source: str, pivot: Candidate, candidate: Candidate) -> Candidate:
    """The second step's candidate, as a translation of the first step's source."""
    return replace(
        candidate,
        finished=candidate.finished and pivot.finished,
        align=lambda: candidate.alignment(pivot.text) @ pivot.alignment(source),
    )


def joined(clauses: Sequence[str], lists: Sequence[list[Candidate]]) -> list[Candidate]:
    """Candidates for a sentence from those for its clauses: all the first, all the second, …"""
    if len(clauses) == 1:
        return lists[0]
    return [_joined(clauses, row) for row in zip(*lists, strict=False)]


def has_added_stop(clause: str, translation: str) -> bool:
    """Models end whatever they are given with a full stop, even half a sentence."""
    return translation.endswith(".") and clause[-1] not in ".。"


def _joined(clauses: Sequence[str], row: Sequence[Candidate]) -> Candidate:
    texts: list[str] = []
    kept = []
    for clause, one in zip(clauses, row, strict=True):
        is_inner = len(texts) < len(clauses) - 1
        kept.append(slice(-1 if is_inner and has_added_stop(clause, one.text) else None))
        texts.append(one.text[kept[-1]])
    return Candidate(
        " ".join(filter(None, texts)),
        finished=all(one.finished for one in row),
        length=sum(one.length for one in row),
        forward=sum(one.forward for one in row),
        score=sum(one.score for one in row) / len(row),
        align=partial(_along_the_diagonal, clauses, row, kept),
    )


def _along_the_diagonal(
    clauses: Sequence[str], row: Sequence[Candidate], kept: Sequence[slice]
) -> Alignment:
    blocks = [
        one.alignment(clause)[words] for clause, one, words in zip(clauses, row, kept, strict=True)
    ]
    whole = np.zeros(np.sum([block.shape for block in blocks], axis=0), np.float32)
    top = left = 0
    for block in blocks:
        rows, columns = block.shape
        whole[top : top + rows, left : left + columns] = block
        top, left = top + rows, left + columns
    return whole
