"""Maxima and minima over the bins, taken as a proved program runs."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from funsearch_binpacking.proof.values import Unproved, require

# These give the same bits for a number and for an entry of an array. Powers do not.
_ALIKE_ON_ARRAYS = {
    *(np.add, np.subtract, np.multiply, np.divide, np.negative, np.absolute, np.maximum, np.minimum),
    *(np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal),
    *(np.sqrt, np.exp, np.log, np.log1p),
}


class Depends(IntEnum):
    """What must stay the same for the scores of one offer of rooms to hold for any choice among them."""

    ON_ITEM = 0
    """Only the item. The largest room is always on offer, since some bin is still empty."""
    ON_SMALLEST = 1
    """The smallest room too."""
    ON_ALL = 2
    """Which rooms are on offer, though not their order or how often each occurs."""


class OneOffer:
    """An extreme that is reached at a room which is sure to be on offer is the same for every choice."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.depends = Depends.ON_ITEM

    def extreme(self, array: Any, name: str) -> Any:
        values = _comparable(array, name)
        if len(values) != self.length:
            self.depends = Depends.ON_ALL
            return getattr(values, name)()
        found = values[values.argmax() if name in ("max", "any") else values.argmin()]
        if found != values[-1]:
            needs = Depends.ON_SMALLEST if found == values[0] else Depends.ON_ALL
            self.depends = max(self.depends, needs)
        return found


class ManyOffers:
    """Offers laid end to end, so that one call scores them all. An extreme must be at an end of its offer."""

    def __init__(self, lengths: NDArray[np.int64]) -> None:
        self.lengths = lengths
        self._lasts = lengths.cumsum() - 1
        self.starts = self._lasts - lengths + 1
        self.length = int(self._lasts[-1]) + 1

    def extreme(self, array: Any, name: str) -> Any:
        values = _comparable(array, name)
        require(len(values) == self.length, "an extreme over some of the bins")
        found = (np.maximum if name in ("max", "any") else np.minimum).reduceat(values, self.starts)
        if found.tobytes() == found[:1].tobytes() * len(found) == values[self._lasts].tobytes():
            return found[0]
        at_an_end = (found == values[self.starts]) | (found == values[self._lasts])
        require(at_an_end.all(), "an extreme between the smallest and the largest room")
        return _PerOffer(found, self)


class _PerOffer(NDArrayOperatorsMixin):
    """Stands for a number that differs between offers. It refuses what it cannot do exactly as that number."""

    def __init__(self, numbers: NDArray[Any], offers: ManyOffers) -> None:
        self._numbers = numbers
        self._offers = offers

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        require(ufunc in _ALIKE_ON_ARRAYS, "an operation that may round differently on arrays")
        if keywords.get("out", [None])[0] is self:
            del keywords["out"]  # `x += 1` makes a new number.
        if not any(type(each) is np.ndarray for each in operands):
            require(not keywords, "a number written to an array")
            numbers = (each._numbers if type(each) is _PerOffer else each for each in operands)
            return _PerOffer(ufunc(*numbers), self._offers)
        shapes = {each.shape for each in operands if type(each) is np.ndarray}
        require(shapes == {(self._offers.length,)}, "an extreme used with some of the bins")
        spread = self._numbers.repeat(self._offers.lengths)
        return ufunc(*(spread if each is self else each for each in operands), **keywords)

    def __bool__(self) -> bool:
        raise Unproved("a branch on an extreme")

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        raise Unproved("an extreme used as an array")


def _comparable(array: Any, name: str) -> NDArray[Any]:
    """The array, if its extreme is the same in any order."""
    require(type(array) is np.ndarray and array.ndim == 1, "an extreme of other than an array")
    values: NDArray[Any] = array.astype(bool) if name in ("any", "all") else array
    if values.dtype.kind not in "ib":
        require(values.dtype.kind == "f" and not np.isnan(values).any(), "an extreme of NaN or of objects")
        negative = np.signbit(values[values == 0])
        require(np.count_nonzero(negative) in (0, len(negative)), "an extreme among zeros of both signs")
    return values
