from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman_training.corpus.shards import Sequences
from dragoman_training.trainer.batches import Batches, Side, Stream, even_cuts
from dragoman_training.trainer.config import BatchSettings


def stream(task, lines, first=0, max_pieces=99, is_real=True):
    """Each line repeats its own number, counted from `first`, up to 20 times."""
    lengths = np.random.default_rng(first).integers(1, 21, lines, np.int32)
    tokens = np.repeat(np.arange(first, first + lines, dtype=np.uint32), lengths)
    side = Side(Sequences(tokens, np.append(0, lengths.cumsum()), lengths), (), ())
    return Stream(task, side, side, max_pieces, is_real)


def drawn(batches, numbers):
    targets = [batches[number].target for number in numbers]
    return [line for target in targets for line in target.pieces[target.positions == 0].tolist()]


def test_epochs_show_every_line_equally_often():
    batches = Batches([stream("de-fr", 1000)], BatchSettings(pieces=100, sorted_together=5), seed=1)
    counts = Counter(drawn(batches, range(round(3 * batches.per_epoch / 5) * 5)))
    assert len(counts) == 1000
    assert set(counts.values()) <= {2, 3, 4}
    assert Counter(counts.values())[3] > 970


def test_batches_are_even_and_hardly_padded():
    batches = Batches([stream("de-fr", 9000)], BatchSettings(pieces=500), seed=1)
    targets = [batches[number].target for number in range(96)]
    sizes = [len(target.pieces) for target in targets]
    assert sizes == [batches.target_pieces(number) for number in range(96)]
    assert 450 < min(sizes) <= max(sizes) < 550
    assert sum(target.mask.numel() for target in targets) < 1.1 * sum(sizes)


def test_a_batch_depends_on_its_number_and_the_seed_alone():
    def make(seed):
        return Batches([stream("a", 70), stream("b", 30, 70)], BatchSettings(pieces=50), seed)

    used = make(1)
    drawn(used, range(200))
    assert drawn(used, [77]) == drawn(make(1), [77]) != drawn(make(2), [77])


@pytest.mark.parametrize(
    ("tasks", "settings", "share"),
    [
        ("ab", {}, 1 / 17),
        ("ab", {"temperature": 2}, 1 / 5),
        ("ab", {"temperature": 1000}, 1 / 2),
        ("aa", {"temperature": 2}, 1 / 17),
        ("aa", {"real_weight": 16}, 1 / 2),
    ],
)
def test_the_share_of_a_small_stream(tasks, settings, share):
    streams = [stream(tasks[0], 100), stream(tasks[1], 1600, 100, is_real=False)]
    lines = drawn(Batches(streams, BatchSettings(pieces=200, **settings), seed=1), range(128))
    assert np.mean(np.array(lines) < 100) == pytest.approx(share, abs=0.005)


def test_lines_too_long_for_the_network_are_passed_over():
    batches = Batches([stream("de-fr", 200, max_pieces=9)], BatchSettings(pieces=50), seed=1)
    assert max(batches[number].target.mask.shape[1] for number in range(64)) == 9


@given(st.lists(st.integers(1, 500), min_size=1, max_size=30), st.data())
def test_no_part_is_empty(sizes, data):
    parts = data.draw(st.integers(1, len(sizes)))
    ascending = np.sort(sizes)
    lengths = list(map(len, np.split(ascending, even_cuts(ascending, parts))))
    assert len(lengths) == parts
    assert min(lengths) > 0
