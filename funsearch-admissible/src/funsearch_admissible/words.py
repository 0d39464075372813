"""Both problems choose words, and a word's letters stand for blocks of coordinates.

A plain vector is a word of one-coordinate blocks. A symmetric word has blocks of three, and stands for
every vector that comes of rotating each block on its own.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Block = tuple[int, ...]
Alphabet = tuple[Block, ...]

DIGITS: Alphabet = ((0,), (1,), (2,))
BLOCKS: Alphabet = ((0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 1, 2), (0, 2, 1), (1, 1, 1), (2, 2, 2))


class Instance(NamedTuple):
    n: int
    w: int


def rotations(block: Block) -> list[Block]:
    return sorted({block[k:] + block[:k] for k in range(len(block))})


def weights_of(alphabet: Alphabet) -> NDArray[np.int64]:
    return np.array([len(block) - block.count(0) for block in alphabet])


WEIGHTS = weights_of(BLOCKS)
ORBIT_SIZES = np.array([len(rotations(block)) for block in BLOCKS])


def all_words(weights: NDArray[np.int64], length: int, total: int) -> NDArray[np.uint8]:
    """In lexicographic order, the words of this length whose letters' weights sum to `total`."""

    @functools.cache
    def endings(length: int, total: int) -> NDArray[np.uint8]:
        if length == 0 or total < 0:
            return np.empty((int(total == 0), length), np.uint8)
        parts = [endings(length - 1, total - weight) for weight in weights.tolist()]
        words = np.empty((sum(map(len, parts)), length), np.uint8)
        words[:, 0] = np.repeat(np.arange(len(parts), dtype=np.uint8), [len(part) for part in parts])
        np.concatenate(parts, out=words[:, 1:])
        return words

    words = endings(length, total)
    endings.cache_clear()
    return words


def spell(words: NDArray[np.integer], alphabet: Alphabet = BLOCKS) -> NDArray[np.uint8]:
    """For each word, the vector with no block rotated."""
    blocks = np.array(alphabet, np.uint8)
    return blocks.take(words, axis=0).reshape(len(words), words.shape[1] * blocks.shape[1])


def expanded_size(words: NDArray[np.integer]) -> int:
    return int(ORBIT_SIZES[words].prod(axis=1).sum())


def expand(words: NDArray[np.integer]) -> NDArray[np.uint8]:
    """All the vectors that symmetric words stand for."""
    turned = np.array([(rotations(block) * 3)[:3] for block in BLOCKS], np.uint8)
    counts = ORBIT_SIZES[words].prod(axis=1)
    letters = np.repeat(words.astype(np.uint8), counts, axis=0)
    # A vector's place among those of its word, read in mixed radix, says how far each block turns.
    place = np.arange(len(letters)) - np.repeat(counts.cumsum() - counts, counts)
    vectors = np.empty((*letters.shape, 3), np.uint8)
    for column in reversed(range(words.shape[1])):
        place, turns = np.divmod(place, ORBIT_SIZES[letters[:, column]])
        vectors[:, column] = turned[letters[:, column], turns]
    return vectors.reshape(len(letters), 3 * words.shape[1])
