"""What the proof knows of a value."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any


class Unproved(Exception):
    """The program may well be fine, but it has to take the general path."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unproved(otherwise)


class Kind(Enum):
    SCALAR = auto()
    """An immutable number, the same for all bins, or in a loop over the bins depending on the current one.

    `content` is its truth value, if that is known.
    """
    VECTOR = auto()
    """An array with an entry for each bin of `part`, which depends on that bin alone."""
    LIST = auto()
    """A Python list with such an entry for each bin."""
    SCORES = auto()
    """Made from a LIST, with a dtype that may depend on all the entries. It can only be returned."""
    POSITIONS = auto()
    """Where a mask was true, good for subscripts. `content` identifies the mask."""
    EMPTY = auto()
    """`[]`, to which a loop over the bins may append."""
    APPENDED = auto()
    """That list, once the current bin has its entry."""
    LENGTH = auto()
    """The number of bins, good for making arrays and ranges."""
    SHAPE = auto()
    """That number in a tuple."""
    INDEX = auto()
    """The current bin's position, good for subscripts."""
    TUPLE = auto()
    """A tuple or list of the values in `content`. Nothing that the proof allows can change it."""
    SERIES = auto()
    """The same with any number of entries, each like `content`."""
    FUNCTION = auto()
    """One of the program's own."""
    LIBRARY = auto()
    """What the dotted name in `content` stands for."""
    TEXT = auto()
    UNUSABLE = auto()
    """A variable that may hold anything, such as a value left by another bin."""


@dataclass(frozen=True, eq=False)
class Value:
    kind: Kind
    content: Any = None
    part: Hashable = None
    """Which bins a VECTOR covers: None for all, or else what identifies the mask that picked them."""
    boolean: bool = False
    """Known to be of dtype bool, so that as a subscript it is a mask and not positions."""
    key: Hashable = field(default_factory=object)
    """A formula, equal for two temporary values only if they are equal, or else a token for one object."""

    def stored(self) -> "Value":
        """Equal arrays can be changed apart once they have names, so each gets a token of its own."""
        return replace(self, key=object()) if type(self.key) is tuple else self

    def is_whole_vector(self) -> bool:
        return self.kind is Kind.VECTOR and self.part is None


UNUSABLE = Value(Kind.UNUSABLE)
_WITHOUT_CONTENT = {Kind.SCALAR, Kind.VECTOR, Kind.LIST, Kind.SCORES, Kind.EMPTY, Kind.APPENDED, Kind.LENGTH}


def either(one: Value, other: Value) -> Value:
    """What is known of a value that may be either."""
    if one is other:
        return one
    kinds = {one.kind, other.kind}
    if one.part != other.part:
        return UNUSABLE
    if kinds == {Kind.SCALAR}:
        return Value(Kind.SCALAR, boolean=one.boolean and other.boolean)
    if kinds == {Kind.TUPLE} and len(one.content) == len(other.content):
        return Value(Kind.TUPLE, tuple(map(either, one.content, other.content)))
    if kinds == {Kind.SERIES}:
        return Value(Kind.SERIES, either(one.content, other.content))
    if len(kinds) == 1 and kinds <= _WITHOUT_CONTENT and one.boolean == other.boolean:
        return Value(one.kind, part=one.part, boolean=one.boolean)
    if one.boolean or other.boolean:
        return UNUSABLE
    # As in `total = 0` before a loop that adds arrays. Where a number cannot stand for an array, it raises.
    if kinds == {Kind.SCALAR, Kind.VECTOR}:
        return Value(Kind.VECTOR)
    return Value(Kind.SCORES) if kinds <= {Kind.VECTOR, Kind.LIST, Kind.SCORES} and not one.part else UNUSABLE


def outline(value: Value) -> Hashable:
    """All that is known of a value, but for its identity."""
    content = value.content
    if value.kind in (Kind.TUPLE, Kind.SERIES):
        content = tuple(map(outline, content if value.kind is Kind.TUPLE else [content]))
    return value.kind, content, value.part, value.boolean


def entry(sequence: Value) -> Value:
    """Any one entry of a TUPLE or SERIES."""
    require(sequence.kind in (Kind.TUPLE, Kind.SERIES) and sequence.content, "not a fixed sequence")
    found, *others = sequence.content if sequence.kind is Kind.TUPLE else [sequence.content]
    for other in others:
        found = either(found, other)
    require(found.kind is not Kind.UNUSABLE, "a sequence of unlike things")
    return renewed(found)


def renewed(value: Value) -> Value:
    """Another value of the same kind, not known to be equal."""
    if value.kind is Kind.TUPLE:
        return Value(Kind.TUPLE, tuple(map(renewed, value.content)))
    return replace(value, key=object())
