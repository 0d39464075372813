"""Checks of a solution's form, after which a kernel can index with it safely."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from funsearch.errors import InvalidSolution


def integers(solution: object, dimensions: int = 1) -> NDArray[np.int64]:
    """The solution as an integer array with so many dimensions."""
    return np.ascontiguousarray(_integer_array(solution, dimensions), np.int64)


def distinct_integers(solution: object, *, below: int) -> NDArray[np.int64]:
    """The solution as a set of integers from 0 to `below - 1`."""
    values = integers(solution)
    if len(outside := values[(values < 0) | (values >= below)]):
        raise InvalidSolution(f"{outside[0]} is out of range: expected 0 to {below - 1}")
    ordered = np.sort(values)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise InvalidSolution(f"{repeated[0]} is repeated")
    return values


def distinct_vectors(solution: object, *, length: int, below: int) -> NDArray[np.int64]:
    """The solution as a set of vectors, a row each, of `length` integers from 0 to `below - 1`."""
    if isinstance(solution, list) and len(solution) == length and type(solution[0]) is int:
        solution = [solution]  # A file of one vector reads as a flat list.
    elif isinstance(solution, np.ndarray) and solution.ndim == 1 and length == 1:
        solution = solution[:, None]
    vectors = _integer_array(solution, 2)
    if not len(vectors):
        return np.empty((0, length), np.int64)
    if vectors.shape[1] != length:
        raise InvalidSolution(
            f"{reprlib.repr(vectors[0, :40].tolist())} has {vectors.shape[1]} entries, "
            f"but this instance's vectors have {length}"
        )
    if vectors.min() < 0 or vectors.max() >= below:
        row = int(((vectors < 0) | (vectors >= below)).any(axis=1).argmax())
        raise InvalidSolution(
            f"{vectors[row].tolist()} (vector {row + 1}) is out of range: expected entries 0 to {below - 1}"
        )
    vectors = np.ascontiguousarray(vectors, np.int64)
    keys: NDArray[Any]
    if below**length < 2**63:
        keys = vectors @ below ** np.arange(length)
    else:
        keys = vectors.view(f"V{8 * length}").ravel()
    ordered = np.sort(keys)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = np.flatnonzero(keys == repeated[0])[:2]
        raise InvalidSolution(f"{vectors[first].tolist()} is repeated (vectors {first + 1} and {second + 1})")
    return vectors


def _integer_array(solution: object, dimensions: int) -> NDArray[Any]:
    expected = "a list of whole numbers" if dimensions == 1 else "equally long vectors of whole numbers"
    # One long string in a list would make NumPy widen every entry to its size.
    if not isinstance(solution, np.ndarray) and not _holds_numbers(solution, dimensions):
        raise InvalidSolution(f"expected {expected}, got {reprlib.repr(solution)}")
    try:
        array = np.asarray(solution)
    except ValueError:
        raise InvalidSolution(f"expected {expected}, but their lengths differ") from None
    if array.shape == (0,):
        return np.empty((0,) * dimensions, np.int64)
    if array.ndim != dimensions or (len(array) and not array.size):
        raise InvalidSolution(f"expected {expected}, got an array of shape {array.shape}")
    if array.dtype.kind not in "iuf":
        raise InvalidSolution(f"expected {expected} below 2^63, got {reprlib.repr(solution)}")
    if array.dtype.kind != "i":
        wrong = np.argwhere((array != np.floor(array)) | ~(np.abs(array.astype(float)) < 2.0**63))
        if len(wrong):
            raise InvalidSolution(f"expected {expected}, got {reprlib.repr(array[wrong[0, 0]].tolist())}")
    return array


def _holds_numbers(value: object, depth: int) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == depth
    if not isinstance(value, list | tuple):
        return False
    if depth == 1:
        return all(
            issubclass(kind, int | float | np.number) and kind is not bool for kind in set(map(type, value))
        )
    return all(_holds_numbers(item, depth - 1) for item in value)
