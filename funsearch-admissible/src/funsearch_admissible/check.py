"""The check of vectors and of words. It shares no logic with the solver, so that a fault in one shows.

It states the rule the other way round: three vectors clash if, wherever one is zero, the others are equal.
"""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from funsearch import InvalidSolution, kit
from funsearch_admissible.words import BLOCKS, WEIGHTS, Block, Instance, rotations

_UNSEPARATED = "no coordinate holds {0, 0, 1}, {0, 0, 2} or {0, 1, 2}"
# With fewer vectors, looking for symmetry costs more than it saves.
_FEW_VECTORS = 1000
_ONE = np.uint64(1)


def check_vectors(solution: object, instance: Instance) -> int:
    """The size of any admissible set of vectors, symmetric or not."""
    vectors = kit.distinct_vectors(solution, length=instance.n, below=3)
    codes, zeros, weights = _pack(vectors)
    _check_supports(vectors, weights, zeros, instance.w, "have the same support")
    # Vectors known not to clash among themselves go first, and need not be a triple's last.
    cleared = _in_admissible_words(vectors) if len(vectors) > _FEW_VECTORS else np.zeros(len(vectors), bool)
    order = np.argsort(~cleared, kind="stable")
    clash = _find_clash(codes[order], zeros[order], int(cleared.sum()))
    if clash[0] >= 0:
        a, b, c = vectors[np.sort(order[list(clash)])].tolist()
        raise InvalidSolution(f"{a}, {b} and {c} are not admissible together: {_UNSEPARATED}")
    return len(vectors)


def check_words(solution: object, instance: Instance) -> NDArray[np.int64]:
    """The words, if the vectors that they stand for are admissible."""
    words = kit.distinct_vectors(solution, length=instance.n // 3, below=len(BLOCKS))
    weights = WEIGHTS[words]
    shapes = weights @ 4 ** np.arange(words.shape[1])
    _check_supports(words, weights.sum(axis=1), shapes, instance.w, "stand for vectors with the same support")
    partners = _clashing_words(words, _clash_table(), True)
    if len(clashing := np.flatnonzero(partners[:, 0] >= 0)):
        a, b, c = words[[*partners[clashing[0]], clashing[0]]].tolist()
        turned = [_clashing_turns(*letters)[0] for letters in zip(a, b, c, strict=True)]
        x, y, z = np.hstack(turned).tolist()
        raise InvalidSolution(
            f"the words {a}, {b} and {c} are not admissible together: in {x}, {y} and {z}, {_UNSEPARATED}"
        )
    return words


def _check_supports(
    rows: NDArray[np.int64], weights: NDArray[np.int64], supports: NDArray[np.integer], w: int, alike: str
) -> None:
    if len(wrong := np.flatnonzero(weights != w)):
        row = int(wrong[0])
        raise kit.InvalidRows(f"{rows[row].tolist()} has weight {weights[row]}, not {w}", row)
    ordered = np.sort(supports)
    if len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(supports == shared[0])[:2].tolist()
        raise kit.InvalidRows(f"{rows[first].tolist()} and {rows[second].tolist()} {alike}", first, second)


def _clashing_turns(*letters: int) -> list[tuple[Block, ...]]:
    return [
        blocks
        for blocks in itertools.product(*(rotations(BLOCKS[letter]) for letter in letters))
        if all((a or b == c) and (b or a == c) and (c or a == b) for a, b, c in zip(*blocks, strict=True))
    ]


@functools.cache
def _clash_table() -> NDArray[np.bool_]:
    triples = itertools.product(range(len(BLOCKS)), repeat=3)
    return np.reshape([bool(_clashing_turns(*letters)) for letters in triples], (len(BLOCKS),) * 3)


def _in_admissible_words(vectors: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which vectors lie in one admissible set of words, as all of an expanded set do, and most of a damaged one.

    Triples with two vectors of one word need no check: with `BLOCKS`, they clash only if the third
    vector's blocks have the same weights, and the rotations of one block never clash.
    """
    if vectors.shape[1] % 3:
        return np.zeros(len(vectors), bool)
    letter_of = np.full((3, 3, 3), -1)
    for letter, block in enumerate(BLOCKS):
        letter_of[tuple(np.transpose(rotations(block)))] = letter
    numbers = _word_numbers(vectors, letter_of)
    found, counts = np.unique(numbers[numbers >= 0], return_counts=True)
    # The words with most vectors come first, so that it is the damage that is left over.
    found = found[np.argsort(-counts, kind="stable")]
    columns = np.arange(vectors.shape[1] // 3)
    words = found[:, None] >> 3 * columns & 7
    one_a_shape = np.sort(np.unique(WEIGHTS[words] @ 4**columns, return_index=True)[1])
    partners = _clashing_words(words[one_a_shape], _clash_table(), False)
    return np.isin(numbers, found[one_a_shape][partners[:, 0] < 0])


@kit.kernel
def _word_numbers(vectors: NDArray[np.int64], letter_of: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each vector's word, three bits a letter. Negative if one of its blocks is no letter."""
    numbers = np.zeros(len(vectors), np.int64)
    for row in range(len(vectors)):
        for at in range(0, vectors.shape[1], 3):
            numbers[row] |= letter_of[vectors[row, at], vectors[row, at + 1], vectors[row, at + 2]] << at
    return numbers


@kit.kernel
def _clashing_words(words: NDArray[np.int64], table: NDArray[np.bool_], stop: bool) -> NDArray[np.int64]:
    """For each word, two earlier ones that it clashes with, or -1. A word that clashes is then left out."""
    count, length = words.shape
    partners = np.full((count, 2), -1)
    # third[column, a, b] is the bit set of the words whose letter in this column can clash with a and b.
    third = np.zeros((length, len(table), len(table), count // 64 + 1), np.uint64)
    common = np.empty(count // 64 + 1, np.uint64)
    for middle in range(count):
        if partners[middle, 0] >= 0:
            if stop:
                break
            continue
        used = (middle + 63) // 64
        for last in range(middle + 1, count):
            common[:used] = ~np.uint64(0)
            for column in range(length):
                a, b = words[middle, column], words[last, column]
                for part in range(used):
                    common[part] &= third[column, a, b, part]
            for part in range(used):
                if common[part] and partners[last, 0] < 0:
                    lowest = common[part] & (~common[part] + _ONE)
                    partners[last, 0], partners[last, 1] = 64 * part + round(np.log2(lowest)), middle
        for column in range(length):
            for a in range(len(table)):
                for b in range(len(table)):
                    if table[a, b, words[middle, column]]:
                        third[column, a, b, middle // 64] |= _ONE << np.uint64(middle % 64)
    return partners


@kit.kernel
def _pack(vectors: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """Each vector at two bits an entry, a mask of the entries that are zero, and its weight."""
    codes, zeros, weights = np.zeros((3, len(vectors)), np.int64)
    for row in range(len(vectors)):
        code = zero = weight = 0
        for value in vectors[row]:
            code, zero, weight = code << 2 | value, zero << 2 | 3 * (value == 0), weight + (value != 0)
        codes[row], zeros[row], weights[row] = code, zero, weight
    return codes, zeros, weights


@kit.kernel
def _find_clash(codes: NDArray[np.int64], zeros: NDArray[np.int64], start: int) -> tuple[int, int, int]:
    """Three rows that clash, the last of them `start` or later, or -1s.

    The other two are equal where the last is zero, so they meet in a hash table of those entries.
    """
    bits = int(np.log2(len(codes) + 1)) + 2
    heads, links = np.empty(1 << bits, np.uint32), np.empty(len(codes), np.uint32)
    for last in range(start, len(codes)):
        code, zero = codes[last], zeros[last]
        heads[:] = last
        for middle in range(last):
            slot = np.uint64(codes[middle] & zero) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)
            first = links[middle] = heads[slot]
            heads[slot] = middle
            while first != last:
                apart = (codes[first] ^ codes[middle]) & zero | (codes[first] ^ code) & zeros[middle]
                if not apart | (codes[middle] ^ code) & zeros[first]:
                    return int(first), middle, last
                first = links[first]
    return -1, -1, -1
