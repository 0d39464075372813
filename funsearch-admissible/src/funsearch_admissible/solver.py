"""The greedy pass of both problems.

A word's shape is the list of its letters' weights, and a set holds at most one word of each shape. Each
shape keeps a queue of its words that are still allowed, best first. Two chosen words rule out few shapes'
words, and bit sets find those shapes for 64 pairs at a time, so most queues are never read.
"""

import functools
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from funsearch import kit
from funsearch_admissible.words import Alphabet, Instance, all_words, rotations, spell, weights_of

_SEPARATING = ([0, 0, 1], [0, 0, 2], [0, 1, 2])
_ONE = np.uint64(1)


class Space(NamedTuple):
    """The words of one instance, in the order in which the candidate sees them."""

    words: NDArray[np.uint8]
    codes: NDArray[np.uint64]
    """Each word with one bit set for each column: bit `column * letters + letter`."""
    shapes: NDArray[np.uint16]
    """The number of each word's shape."""
    starts: NDArray[np.uint32]
    """Where each shape's queue starts."""
    halves: NDArray[np.uint16]
    """The first and second half of each shape, each read as a number."""
    safe: NDArray[np.uint64]
    """For two letters, a bit for each third letter that some coordinate separates however they turn."""
    at_risk: NDArray[np.bool_]
    """For two letters and a weight, whether any third letter of that weight is not safe."""


def solve(candidate: Callable[..., float], alphabet: Alphabet, instance: Instance) -> NDArray[np.uint8]:
    """The words taken, in lexicographic order."""
    space, vectors = prepare(alphabet, instance)
    return space.words[_greedy(kit.rank(candidate, vectors, *instance), *space)]


@functools.cache
def prepare(alphabet: Alphabet, instance: Instance) -> tuple[Space, kit.Rows]:
    weights, length = weights_of(alphabet), instance.n // len(alphabet[0])
    base = int(weights.max()) + 1
    words = all_words(weights, length, instance.w)
    numbers = all_words(np.arange(base), length, instance.w) @ base ** np.arange(length)[::-1]
    shape_of_number = np.zeros(base**length, np.uint16)
    shape_of_number[numbers] = np.arange(len(numbers))
    codes, shapes, counts = _encode(words, weights, shape_of_number, len(numbers))
    starts = (counts.cumsum() - counts).astype(np.uint32)
    halves = np.array(np.divmod(numbers, base ** (length - length // 2)), np.uint16)
    safe = _safe_triples(alphabet)
    safe_bits = (safe @ (1 << np.arange(len(alphabet)))).astype(np.uint64)
    at_risk = np.stack([~safe[:, :, weights == weight].all(axis=2) for weight in range(base)], axis=2)
    # In pieces, since indexing widens the letters to eight bytes.
    vectors = np.empty((len(words), instance.n), np.uint8)
    for start in range(0, len(words), 1 << 14):
        vectors[start : start + (1 << 14)] = spell(words[start : start + (1 << 14)], alphabet)
    return Space(words, codes, shapes, starts, halves, safe_bits, at_risk), kit.Rows(vectors)


@functools.cache
def _safe_triples(alphabet: Alphabet) -> NDArray[np.bool_]:
    safe = [
        all(
            any(sorted(values) in _SEPARATING for values in zip(*turned, strict=True))
            for turned in itertools.product(*orbits)
        )
        for orbits in itertools.product(map(rotations, alphabet), repeat=3)
    ]
    return np.reshape(safe, (len(alphabet),) * 3)


@kit.kernel
def _encode(
    words: NDArray[np.uint8], weights: NDArray[np.int64], shape_of_number: NDArray[np.uint16], total: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint16], NDArray[np.int64]]:
    codes, shapes = np.empty(len(words), np.uint64), np.empty(len(words), np.uint16)
    counts = np.zeros(total, np.int64)
    base = weights.max() + 1
    for row in range(len(words)):
        code = number = 0
        for column in range(words.shape[1]):
            code |= 1 << (column * len(weights) + words[row, column])
            number = number * base + weights[words[row, column]]
        codes[row], shapes[row] = code, shape_of_number[number]
        counts[shapes[row]] += 1
    return codes, shapes, counts


@kit.kernel
def _greedy(
    order: NDArray[np.int64],
    words: NDArray[np.uint8],
    codes: NDArray[np.uint64],
    shapes: NDArray[np.uint16],
    starts: NDArray[np.uint32],
    halves: NDArray[np.uint16],
    safe: NDArray[np.uint64],
    at_risk: NDArray[np.bool_],
) -> NDArray[np.int64]:
    length, (letters, _, base) = words.shape[1], at_risk.shape
    queues, ends = np.empty(len(words), np.uint64), starts.copy()
    for word in order:
        queues[ends[shapes[word]]] = codes[word]
        ends[shapes[word]] += 1
    live = np.arange(len(starts)).astype(np.uint16)
    chosen, chosen_codes = np.empty(len(starts), np.int64), np.empty(len(starts), np.uint64)
    escapes = np.empty(len(starts), np.uint64)
    # threats[group, column, letter, weight] has a bit for each of 64 chosen words that, with this
    # letter in this column, puts some letter of this weight at risk.
    threats = np.zeros((len(starts) // 64 + 1, length, letters, base), np.uint64)
    left, right = np.empty((2, base ** (length - length // 2)), np.uint64)
    count = 0
    for word in order:
        shape = shapes[word]
        if ends[shape] == starts[shape] or queues[starts[shape]] != codes[word]:
            continue
        ends[shape] = starts[shape]
        live, new = _still_live(live, starts, ends), words[word]
        _find_escapes(escapes[:count], chosen_codes, new, safe)
        for group in range((count + 63) // 64):
            _tabulate(left, threats[group], new, 0, length // 2)
            _tabulate(right, threats[group], new, length // 2, length)
            _strike(queues, starts, ends, live, halves, left, right, escapes[64 * group :])
        bit = _ONE << np.uint64(count % 64)
        for column in range(length):
            for letter in range(letters):
                for weight in range(base):
                    threats[count // 64, column, letter, weight] |= bit * at_risk[new[column], letter, weight]
        chosen[count], chosen_codes[count] = word, codes[word]
        count += 1
    return np.sort(chosen[:count])


@kit.kernel
def _still_live(
    live: NDArray[np.uint16], starts: NDArray[np.uint32], ends: NDArray[np.uint32]
) -> NDArray[np.uint16]:
    kept = 0
    for shape in live:
        live[kept] = shape
        kept += ends[shape] != starts[shape]
    return live[:kept]


@kit.kernel
def _find_escapes(
    escapes: NDArray[np.uint64], codes: NDArray[np.uint64], new: NDArray[np.uint8], safe: NDArray[np.uint64]
) -> None:
    """For each chosen word, the bits of which a third word needs one to be admissible with it and `new`."""
    letters = np.uint64(len(safe))
    escapes[:] = 0
    for letter in range(len(safe)):
        safe_bits = first_bits = np.uint64(0)
        for column in range(len(new)):
            safe_bits |= safe[new[column], letter] << (np.uint64(column) * letters)
            first_bits |= _ONE << (np.uint64(column) * letters)
        for old in range(len(escapes)):
            has_letter = (codes[old] >> np.uint64(letter)) & first_bits
            escapes[old] |= ((has_letter << letters) - has_letter) & safe_bits


@kit.kernel
def _tabulate(
    table: NDArray[np.uint64], threats: NDArray[np.uint64], new: NDArray[np.uint8], first: int, stop: int
) -> None:
    """For every half of a shape, the chosen words that threaten it in all of its columns."""
    table[0] = ~np.uint64(0)
    size = np.uint64(1)
    for column in range(stop - 1, first - 1, -1):
        for weight in range(threats.shape[2] - 1, -1, -1):
            threat, offset = threats[column, new[column], weight], np.uint64(weight) * size
            for entry in range(size):
                table[offset + np.uint64(entry)] = table[np.uint64(entry)] & threat
        size *= np.uint64(threats.shape[2])


@kit.kernel
def _strike(
    queues: NDArray[np.uint64],
    starts: NDArray[np.uint32],
    ends: NDArray[np.uint32],
    live: NDArray[np.uint16],
    halves: NDArray[np.uint16],
    left: NDArray[np.uint64],
    right: NDArray[np.uint64],
    escapes: NDArray[np.uint64],
) -> None:
    """Remove from the queues the words that have no escape from one of 64 pairs."""
    for shape in live:
        olds = left[halves[0, shape]] & right[halves[1, shape]]
        while olds:
            escape = escapes[trailing_zeros(olds)]
            olds &= olds - _ONE
            end = np.uint64(starts[shape])
            for at in range(end, np.uint64(ends[shape])):
                code = queues[at]
                queues[end] = code
                end += np.uint64(code & escape != 0)
            ends[shape] = end
