"""Scores given translations. Those of one source share its encoding and their common openings."""

from collections.abc import Sequence

import numpy as np

from dragoman_models.engines.packed.heads import Head
from dragoman_models.engines.packed.network import Floats, Network

# A whole vocabulary's probabilities are held for this many pieces at a time.
_ROWS_AT_ONCE = 96


def piece_scores(
    network: Network,
    head: Head,
    start: int,
    sources: Sequence[Sequence[int]],
    targets: Sequence[Sequence[int]],
) -> list[Floats]:
    """The log-probability of each piece of each target, by a head without a shortlist."""
    sentences: dict[tuple[int, ...], int] = {}
    owners = [sentences.setdefault(tuple(source), len(sentences)) for source in sources]
    # Each sentence's tree gives a place to every piece that is read, by its parent's place.
    trees: list[dict[tuple[int, int], int]] = [{} for _ in sentences]
    paths = []
    for owner, target in zip(owners, targets, strict=True):
        tree, path = trees[owner], [-1]
        for piece in (start, *target[:-1]):
            path.append(tree.setdefault((path[-1], piece), len(tree)))
        paths.append(np.array(path[1:]))

    sizes = np.array([len(tree) for tree in trees])
    used = np.arange(sizes.max()) < sizes[:, None]
    memory = network.encode(list(sentences))
    slots = memory.positions.shape[1]
    pieces, positions = np.zeros((2, *used.shape), np.intp)
    sees = np.zeros((*used.shape, slots + used.shape[1]), bool)
    pieces[used] = [piece for tree in trees for _, piece in tree]
    for owner, places in zip(owners, paths, strict=True):
        positions[owner, places] = np.arange(len(places))
        sees[owner, places[:, None], slots + places] = np.tri(len(places), dtype=bool)
    decoded, *_ = network.decode(memory, used, pieces, positions, sees)

    firsts = sizes.cumsum() - sizes
    rows = np.concatenate([firsts[owner] + path for owner, path in zip(owners, paths, strict=True)])
    wanted, scores = np.concatenate(targets), np.empty(len(rows), np.float32)
    for first in range(0, len(decoded), _ROWS_AT_ONCE):
        table = head.run(decoded[first : first + _ROWS_AT_ONCE])[0]
        here = (first <= rows) & (rows < first + len(table))
        scores[here] = table[rows[here] - first, wanted[here]]
    return np.split(scores, np.cumsum([len(target) for target in targets[:-1]], dtype=int))
