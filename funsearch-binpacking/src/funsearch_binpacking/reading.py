"""Instance files in the layouts of OR-Library and BPPLIB."""

import re
from dataclasses import dataclass
from decimal import Decimal

from funsearch import UsageError

MAX_ITEMS = 1_000_000
MAX_SEQUENCES = 10_000
MAX_CAPACITY = 10**9
MAX_DECIMALS = 6
MAX_CHARACTERS = 20_000_000

_FIELD = re.compile(r"[^\s,;|\"'\x1a\u200b\ufeff]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,3})?")
_COMMENT = re.compile(r"#.*")
_NUMBER_LINE = re.compile(rf"^[ \t\xa0,;|\"']*{_NUMBER.pattern}(?=[\s,;|\"']|$)", re.MULTILINE)
_SPLIT_NUMBER = re.compile(r"^[ \t\"]*([0-9]{1,9}[,' \t\xa0\u202f][0-9]{1,9})[ \t\";]*$", re.MULTILINE)


@dataclass(frozen=True)
class Listing:
    """One sequence of items as a file gives it."""

    name: str
    capacity: Decimal
    sizes: list[Decimal]


def read(text: str, file: str) -> list[Listing]:
    """The sequences of a file in either layout. Titles at the top and `#` comments are passed over."""
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"{file} is longer than the limit of {MAX_CHARACTERS:,} characters")
    fields = _Fields(_COMMENT.sub("", text), file)
    if fields.start_with_a_name():
        count = fields.count("the number of sequences", MAX_SEQUENCES)
        listings = [_or_library_sequence(fields) for _ in range(count)]
    else:
        count = fields.count("the number of items", MAX_ITEMS)
        listings = [fields.listing("1", fields.size("the capacity"), count)]
    fields.finish()
    return listings


def decimals(number: Decimal) -> int:
    """How many places after the point the number needs."""
    return len(f"{number:f}".partition(".")[2].rstrip("0"))


def _or_library_sequence(fields: "_Fields") -> Listing:
    name = fields.name()
    capacity = fields.size(f"the capacity of {name}")
    count = fields.count(f"the number of items of {name}", MAX_ITEMS)
    fields.number(f"the best known number of bins of {name}")
    return fields.listing(name, capacity, count)


class _Fields:
    """A file's fields, taken one at a time. Every error names the line."""

    def __init__(self, text: str, file: str) -> None:
        first = _NUMBER_LINE.search(text)
        if first is None:
            raise UsageError(
                f"{file}: expected an OR-Library or BPPLIB file, but no line starts with a number"
            )
        self._text, self._file = text, file
        self._start = self._end = first.start()
        self._items = 0

    def start_with_a_name(self) -> bool:
        """Whether the second field is a name, as in OR-Library, or else the capacity, as in BPPLIB."""
        lines = re.finditer(r"[^\n]+", self._text[self._end :])
        rows = filter(None, (_FIELD.findall(line[0][:1000]) for line in lines))
        first, second, third = (next(rows, []) for _ in range(3))
        if not all(map(_NUMBER.fullmatch, [*first, *second][:2])):
            return True
        # A name may be a number. Then the line of three numbers below it tells the layouts apart.
        if (len(first), len(second), len(third)) == (1, 1, 3):
            return sum(1 for _ in _FIELD.finditer(self._text, self._end)) != float(first[0]) + 2
        if len(first) > 2 and second:
            raise self._error("expected a count on a line of its own, as OR-Library and BPPLIB files start")
        return False

    def name(self) -> str:
        """A name may have several words, if it has a line to itself."""
        name = self._take("the name of a sequence")
        line_end = self._text.find("\n", self._end, self._end + 200)
        rest = _FIELD.findall(self._text, self._end, max(line_end, self._end))
        if rest and not (len(rest) >= 3 and all(map(_NUMBER.fullmatch, rest))):
            name, self._end = " ".join([name, *rest]), line_end
        return name[:60]

    def number(self, what: str) -> Decimal:
        field = self._take(what)
        if not _NUMBER.fullmatch(field):
            raise self._error(f"expected {what}, got {field[:40]!r}")
        return Decimal(field)

    def count(self, what: str, limit: int) -> int:
        number = self.number(what)
        if not 1 <= number <= limit or decimals(number):
            raise self._error(f"{what} is {number}: expected a whole number from 1 to {limit:,}")
        return int(number)

    def size(self, what: str, limit: Decimal = Decimal(MAX_CAPACITY)) -> Decimal:
        number = self.number(what)
        if not 0 < number <= limit:
            raise self._error(f"{what} is {number}: expected more than 0 and at most {limit:f}")
        if decimals(number) > MAX_DECIMALS:
            raise self._error(f"{what} is {number}, which has more than {MAX_DECIMALS} decimal places")
        return number

    def listing(self, name: str, capacity: Decimal, count: int) -> Listing:
        self._items += count
        if self._items > MAX_ITEMS:
            raise self._error(f"the file has more than the limit of {MAX_ITEMS:,} items")
        sizes = []
        checked: dict[str, Decimal] = {}
        for at in range(count):
            field = _FIELD.search(self._text, self._end)
            if field and field[0] in checked:
                self._start, self._end = field.span()
                sizes.append(checked[field[0]])
            else:
                sizes.append(self.size(f"size {at + 1} of the {count} in sequence {name}", capacity))
                checked[self._text[self._start : self._end]] = sizes[-1]
        # Otherwise a surplus size would pass for the next sequence's name.
        surplus = _FIELD.search(self._text, self._end)
        if surplus and "\n" not in self._text[self._end : surplus.start()] and _NUMBER.fullmatch(surplus[0]):
            self.finish()
        return Listing(name, capacity, sizes)

    def finish(self) -> None:
        if _FIELD.search(self._text, self._end):
            field = self._take("")
            raise self._error(f"{field[:40]!r} comes after all the sizes that the file's counts announce")

    def _take(self, what: str) -> str:
        field = _FIELD.search(self._text, self._end)
        if field is None:
            raise self._error(f"the file ends before {what}")
        self._start, self._end = field.span()
        return field[0]

    def _error(self, message: str) -> UsageError:
        line = self._text.count("\n", 0, self._start) + 1
        if split := _SPLIT_NUMBER.search(self._text):
            message += f" ({split[1]!r} counts as two numbers: write one number for each item, as in 1234.5)"
        return UsageError(f"{self._file}, line {line}: {message}")
