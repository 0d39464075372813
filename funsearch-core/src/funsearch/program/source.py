"""The one owner of source text. Whoever has a question about a program's text asks its `Source`.

A program is a set of top-level definitions: functions, classes, tables and imports.

    source = Source(text)
    source.tree, source.nodes, source.parents     its syntax
    source.definitions                            what each top-level statement defines, uses and changes
    source.defines, source.globals, ...           the same names, for the whole text
    source.fingerprint(given)                     the same for programs that differ only in names and layout
    source.edited([(source.span(node), b"0")])    other text, with the comments and layout kept

Nothing is worked out until it is asked for, and nothing twice, so pass the `Source` on rather than its text.
None of the text ever runs. If it is too long or is not Python, the first question raises `Rejected`.

Behind it, `definition` walks a statement, `scopes` resolves its names, `effects` finds changes in place,
`fingerprint` hashes it, and `nodes` has questions about a single node.
"""

import ast
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from funsearch.errors import Rejected, Status, UsageError
from funsearch.program.definition import Definition
from funsearch.program.fingerprint import fingerprint_of
from funsearch.program.nodes import imports_in, is_docstring, name_bound

MAX_PROGRAM_LENGTH = 64_000

Span = tuple[int, int]
"""A start and an end in `Source.encoded`, since the parser counts columns in UTF-8 bytes."""
Edit = tuple[Span, bytes]

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
NOTEBOOK_COMMAND = re.compile(r"^(?:![ \w]|%+[a-z]).*$", re.MULTILINE)


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self._definitions: dict[ast.stmt, Definition] = {}

    @staticmethod
    def made_of(definitions: list[Definition], text: str) -> "Source":
        """A text that was put together from these, which saves parsing and walking it again."""
        source = Source(text)
        source.definitions = definitions
        return source

    # Syntax

    @cached_property
    def tree(self) -> ast.Module:
        if len(self.text) > MAX_PROGRAM_LENGTH:
            raise Rejected(Status.TOO_LONG, f"the program is over {MAX_PROGRAM_LENGTH:,} characters long")
        try:
            return _parse(self.text)
        except SyntaxError as error:
            raise Rejected(Status.SYNTAX_ERROR, f"line {error.lineno or 1}: {error.msg}") from None
        except (RecursionError, MemoryError):
            raise Rejected(Status.SYNTAX_ERROR, "the program is nested too deeply") from None
        except ValueError as error:
            raise Rejected(Status.SYNTAX_ERROR, str(error)) from None

    @property
    def parses(self) -> bool:
        try:
            return bool(self.tree)
        except Rejected:
            return False

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Every node, each after its parent."""
        return list(ast.walk(self.tree))

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    # Definitions and their names

    @cached_property
    def definitions(self) -> list[Definition]:
        """One for each top-level statement but docstrings, in order."""
        return [self.definition_of(node) for node in self.tree.body if not is_docstring(node)]

    def definition_of(self, statement: ast.stmt) -> Definition:
        """For one statement of `tree.body`, without walking the others."""
        if statement not in self._definitions:
            self._definitions[statement] = Definition(statement)
        return self._definitions[statement]

    @property
    def functions(self) -> list[ast.FunctionDef]:
        """Those at the top level."""
        return [node for node in self.tree.body if isinstance(node, ast.FunctionDef)]

    @cached_property
    def defines(self) -> set[str]:
        """The names that it binds at the top level."""
        return {name for each in self.definitions for name in each.defines}

    @cached_property
    def globals(self) -> set[str]:
        """Every global or builtin name that it mentions."""
        return {name for each in self.definitions for name in each.globals}

    @property
    def undefined(self) -> set[str]:
        """The names that it takes from outside."""
        return self.globals - self.defines

    @cached_property
    def imports(self) -> set[str]:
        """Dotted names, in any scope: `from a import b` gives `a.b`."""
        return {name for each in self.definitions for name in each.imports}

    @cached_property
    def attributes(self) -> set[str]:
        return {name for each in self.definitions for name in each.attributes}

    @cached_property
    def strings(self) -> set[str]:
        """Its string literals, but for docstrings."""
        return {text for each in self.definitions for text in each.strings}

    @cached_property
    def reads(self) -> dict[str, list[ast.Name]]:
        """The places where each name is read, whatever its scope."""
        places: dict[str, list[ast.Name]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                places.setdefault(node.id, []).append(node)
        return places

    @cached_property
    def bindings(self) -> Counter[str]:
        """How often each name is bound, whatever its scope."""
        return Counter(name for each in self.definitions for name in map(name_bound, each.nodes) if name)

    def fingerprint(self, given: frozenset[str], *, with_constants: bool = True) -> int:
        """A hash that ignores comments, layout and names, except the global names in `given`.

        Without constants, it is also the same for programs that differ only in their numbers.
        """
        return fingerprint_of(self.definitions, given, with_constants=with_constants)

    # Places and edits

    @cached_property
    def lines(self) -> list[str]:
        """With their ends, as the parser counts them. `str.splitlines` would also cut at a form feed."""
        return _LINE.findall(self.text)

    @cached_property
    def encoded(self) -> bytes:
        return self.text.encode()

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(map(len, self.encoded.splitlines(keepends=True)))]

    def span(self, node: ast.expr | ast.stmt | ast.arg) -> Span:
        assert node.end_lineno is not None and node.end_col_offset is not None
        starts = self.line_starts
        return starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset

    def bytes_of(self, node: ast.expr | ast.stmt) -> bytes:
        return self.encoded[slice(*self.span(node))]

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text with these spans, which must not overlap, replaced."""
        parts, position = [], 0
        for (start, end), new in sorted(edits):
            parts += [self.encoded[position:start], new]
            position = end
        return b"".join([*parts, self.encoded[position:]]).decode()


class SourceFile(Source):
    """One of a problem's own files. It may be long, or a notebook's export, and its faults are the user's."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text)
        self.name = name

    @cached_property
    def tree(self) -> ast.Module:
        try:
            try:
                return _parse(self.text)
            except SyntaxError:
                return _parse(NOTEBOOK_COMMAND.sub("", self.text))
        except SyntaxError as error:
            raise UsageError(f"{self.name}, line {error.lineno or 1}: {error.msg}") from None
        except (ValueError, RecursionError, MemoryError) as error:
            raise UsageError(f"{self.name} is not valid Python: {error}") from None

    @property
    def modules(self) -> list[str]:
        """All that it may import when it is used as a module, as `imports_in` names them."""
        return list(imports_in(self.tree.body))

    @property
    def meaning(self) -> list[object]:
        """Equal for files that differ only in comments and layout. Docstrings count, since prompts show them."""
        # Not `ast.dump`, which fails on a long sum and on a huge integer.
        return [(type(node), [_outline(value) for _, value in ast.iter_fields(node)]) for node in self.nodes]


def _outline(value: object) -> object:
    """A node's field without the nodes in it. The type keeps `1` apart from `1.0`."""
    if isinstance(value, list):
        return [_outline(each) for each in value]
    return type(value) if isinstance(value, ast.AST) else (type(value), value)


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)
