"""The rules for computing with arrays, picking from them and writing to them."""

import ast
from collections.abc import Hashable, Sequence

from funsearch_binpacking.proof.values import Kind, Value, require

# With these, NumPy takes a shortcut when the later operands have one entry, and may round differently.
_SHORTCUTS = {"Pow", "numpy.power", "numpy.pow", "numpy.float_power", "numpy.clip"}


class Arrays:
    """Applies the rules, and remembers what the program has done to its arrays so far."""

    def __init__(self) -> None:
        self.redirects: dict[ast.Call, str] = {}
        """The calls that `pointwise` must replace as the program runs, each with the name of what it does."""
        self.result: ast.expr | None = None
        """The expression that the program is about to return."""
        self.bin_loop: set[str] | None = None
        """Inside a loop over the bins: whether it "reduces" an array, and whether it "writes" to one."""
        self.writes = 0
        self._mask_writes = 0
        self._called: dict[ast.Call, Hashable] = {}

    def combine(self, operation: str, operands: Sequence[Value], boolean: bool = False) -> Value:
        """The result of an operation that works entry by entry."""
        require(
            all(each.kind in (Kind.SCALAR, Kind.VECTOR) for each in operands), f"{operation} of a non-number"
        )
        key = (operation, self.writes, *(each.key for each in operands))
        parts = {each.part for each in operands if each.kind is Kind.VECTOR}
        if not parts:
            return Value(Kind.SCALAR, boolean=boolean, key=key)
        self.outside_bin_loop()
        require(len(parts) == 1, "arrays that may cover different bins")
        if operation in _SHORTCUTS:
            require(all(each.part is None for each in operands[1:]), "an operand that may have one entry")
        return Value(Kind.VECTOR, part=parts.pop(), boolean=boolean, key=key)

    def pick(self, array: Value, index: Value) -> Value:
        """`array[index]`, for a mask or the positions of one."""
        self.outside_bin_loop()
        if index.kind is Kind.TUPLE and [each.kind for each in index.content] == [Kind.POSITIONS]:
            index = index.content[0]
        if index.kind is not Kind.POSITIONS:
            index = self.positions(index)
        require(array.kind is Kind.VECTOR and array.part == index.part, "a mask of other bins")
        return Value(Kind.VECTOR, part=index.content, boolean=array.boolean)

    def positions(self, mask: Value) -> Value:
        require(mask.kind is Kind.VECTOR and mask.boolean, "a subscript that is not a mask")
        return Value(Kind.POSITIONS, (mask.key, self._mask_writes), mask.part)

    def redirect(self, call: ast.Call, name: str) -> None:
        self.redirects[call] = name

    def called(self, call: ast.Call, function: Hashable) -> None:
        """A redirect holds for every time that the call is made, so it must always call the same."""
        require(self._called.setdefault(call, function) == function, "one call with two meanings")

    def write(self, target: Value, value: Value) -> None:
        """Overwrite each entry. Other names for the array stay pointwise too, so aliases need no tracking."""
        require(target.kind is Kind.VECTOR, "a write to something other than an array")
        self.combine("write", [target, value])
        self._changed(target)

    def write_entry(self, target: Value, value: Value) -> None:
        """Overwrite the current bin's entry."""
        require(target.is_whole_vector() or target.kind is Kind.LIST, "a write to other than a bin's entry")
        require(value.kind is Kind.SCALAR, "an entry that is not a number")
        self._in_bin_loop("writes")
        self._changed(target)

    def reduce(self, call: ast.Call, name: str, array: Value) -> Value:
        require(array.kind is Kind.VECTOR, f"{name} of something other than an array")
        self.redirect(call, name)
        self._in_bin_loop("reduces")
        key = (name, self.writes, array.key)
        return Value(Kind.SCALAR, boolean=name in ("any", "all"), key=key)

    def outside_bin_loop(self) -> None:
        require(self.bin_loop is None, "a whole array used inside a loop over the bins")

    def _in_bin_loop(self, action: str) -> None:
        if self.bin_loop is not None:
            self.bin_loop.add(action)
            require(len(self.bin_loop) == 1, "a reduction of an array that may be half written")

    def _changed(self, target: Value) -> None:
        self.writes += 1
        self._mask_writes += target.boolean
