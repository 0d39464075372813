"""Leaving out of a copied object the methods and attributes that the copy never names."""

import ast
import re
from typing import Any

from funsearch.program.nodes import first_line
from funsearch.program.source import SourceFile

_NAMES_BY_VALUE = re.compile(r"\b(?:getattr|hasattr|vars|dir|type)\((?:self|cls)\b|__(?:dict|class)__")
_GET_BY_NAME = re.compile(r"\b(?:getattr|hasattr)\([^,()]+,\s*(?![\"']\w+[\"']\s*[,)])\S")


class UnusedMembers:
    """Of one object and its classes. At first all are unused: copy, take back, and repeat until none returns."""

    def __init__(self, owner: object) -> None:
        self._owner = owner
        kinds = () if owner is None else (owner if isinstance(owner, type) else type(owner)).__mro__
        self._kinds = [kind for kind in kinds if kind is not object]
        packages = {kind.__module__.partition(".")[0] for kind in self._kinds} - {"abc", "typing"}
        self._has_foreign_base = len(packages) > 1  # A library's class may call any method.
        self._used: set[str] = set()
        self._left_out: set[str] = set()

    def without_them(self, value: object, text: str) -> str:
        """The text of a definition, which changes only if it is one of the object's classes."""
        if not any(value is kind for kind in self._kinds):
            return text
        source = SourceFile(text, "a class")
        node = source.tree.body[0]
        assert isinstance(node, ast.ClassDef)
        lines = [(first_line(member), member.end_lineno or 0) for member in node.body]
        ends = [node.lineno, *(last for _, last in lines)]
        if any(first <= end for (first, _), end in zip(lines, ends, strict=False)):
            return text  # Its statements share lines.
        # A member goes with the comments and blank lines above it.
        starts = [lines[0][0] - 1, *ends[1:]]
        edits = [
            ((source.line_starts[start], source.line_starts[last]), b"")
            for member, start, (_, last) in zip(node.body, starts, lines, strict=False)
            if self._leaves_out(_name_of(member))
        ]
        is_emptied = len(edits) == len(node.body)
        return source.edited(edits) + (" " * node.body[0].col_offset + "pass\n") * is_emptied

    def state_of(self, value: object) -> dict[str, Any]:
        state = vars(value)
        return {name: state[name] for name in state if value is not self._owner or not self._leaves_out(name)}

    def take_back_those_in(self, text: str) -> bool:
        """Whether this copy names any member that it lacks."""
        names = set()
        for node in SourceFile(text, "a copy").nodes:
            match node:
                case ast.Call(func=ast.Name(name)) if name in (kind.__name__ for kind in self._kinds):
                    names.add("__init__")
                case ast.Attribute(ast.Call(ast.Name("super")), "__init__"):
                    pass  # Any copied exception may have this.
                case ast.Attribute(attr=name) | ast.Name(id=name) | ast.Constant(value=str(name)):
                    names.add(name)
        if self._has_foreign_base or _NAMES_BY_VALUE.search(text) or _GET_BY_NAME.search(text):
            names |= {name for name in self._left_out if not name.startswith("funsearch_")}
        # An attribute `__x` is stored as `_Class__x`.
        wanted = {name for name in self._left_out if {name, "__" + name.partition("__")[2]} & names}
        self._used |= wanted
        self._left_out = set()
        return bool(wanted)

    def _leaves_out(self, name: str | None) -> bool:
        """Python itself calls special methods. Only `__init__` is spare, since the state is restored."""
        if name is None or name in self._used or (name.endswith("__") and name != "__init__"):
            return False
        self._left_out.add(name)
        return True


def _name_of(member: ast.stmt) -> str | None:
    match member:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
            return name
    return None
