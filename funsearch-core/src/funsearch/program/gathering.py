"""Writing live functions out as one file, with all that they use.

Workers and referees have neither the notebook nor the plugin that a function lives in. So the functions and
classes of the author's own modules are copied, data is written as it is now, and libraries are imported.
"""

import ast
import builtins
import dataclasses
import enum
import functools
import inspect
import math
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from funsearch.errors import UsageError
from funsearch.program.live_code import LiveCode, code_of_class, code_of_function, function_behind
from funsearch.program.source import Edit, SourceFile
from funsearch.program.unused_members import UnusedMembers

_MISSING = object()
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, tuple, list, set, frozenset, dict)


class Gathering:
    """One file in the making. Whatever cannot be written raises `UsageError`."""

    def __init__(
        self,
        is_copied: Callable[[str], bool],
        left_out: Iterable[object] = (),
        unused: UnusedMembers | None = None,
    ) -> None:
        """`is_copied` tells the modules to copy from, by name. `left_out` are decorators to do without."""
        self._is_copied, self._left_out = is_copied, list(left_out)
        self._unused = unused or UnusedMembers(None)
        self._values: dict[str, object] = {}
        self._imports: set[str] = set()
        self._statements: list[str] = []

    @property
    def text(self) -> str:
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        text = "".join(line + "\n" for line in imports)
        for statement in self._statements:
            text += f"\n\n{statement}"
        return text.lstrip("\n")

    @property
    def names(self) -> Iterable[str]:
        return self._values.keys()

    def bind(self, name: str, value: Any) -> None:
        """Have the file give `name` this value."""
        if name in self._values:
            known = self._values[name]
            if known is not value and not (type(known) in (int, str) and repr(known) == repr(value)):
                raise UsageError(f"the name {name} stands for two different things; rename one of them")
            return
        self._values[name] = value
        if isinstance(value, ModuleType) and not self._is_copied(value.__name__):
            self._imports.add(f"import {value.__name__}" + (f" as {name}" if name != value.__name__ else ""))
        elif self._copied_name(value) == name:
            self._copy(value)
        elif statement := self._import_of(name, value):
            self._imports.add(statement)
        else:
            try:
                self._statements.append(f"{name} = {self.expression(value)}\n")
            except RecursionError:
                raise UsageError(f"{name} holds itself, or is nested too deeply to be written out") from None

    def expression(self, value: Any) -> str:
        """Source that gives an equal value in the file."""
        if type(value) in _PLAIN:
            return self._plain(value)
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
            self.bind("np", np)
            array = f"np.array({self._plain(value.tolist())}, {str(value.dtype)!r})"
            shaped = array if value.size else f"{array}.reshape{value.shape}"
            return shaped if isinstance(value, np.ndarray) else f"{array}[()]"
        if type(value) is type(Path()):  # Not pickled, so that a reader sees where it leads.
            return self.call(Path, [str(value)], {})
        name = self._copied_name(value) or getattr(value, "__name__", None)
        if isinstance(name, str) and (self._copied_name(value) or self._import_of(name, value)):
            if not self._copied_name(value) and self._is_taken(name, value):  # As by `np.bool`.
                name = f"{str(getattr(value, '__module__', '')).partition('.')[0]}_{name}"
            self.bind(name, value)
            return name
        if isinstance(value, functools.partial):
            return self.call(functools.partial, (value.func, *value.args), value.keywords)
        if inspect.ismethod(value):
            return f"{self.expression(value.__self__)}.{value.__name__}"
        if self._copied_name(type(value)):
            return self._instance(value)
        return self._pickled(value)

    def call(self, function: object, arguments: Iterable[object], keywords: Mapping[str, object]) -> str:
        parts = [
            *map(self.expression, arguments),
            *(f"{k}={self.expression(v)}" for k, v in keywords.items()),
        ]
        return f"{self.expression(function)}({', '.join(parts)})"

    def _is_taken(self, name: str, value: object) -> bool:
        return self._values.get(name, getattr(builtins, name, value)) is not value

    # Data

    def _plain(self, value: Any) -> str:
        match value:
            case float() if not math.isfinite(value):
                return f"float('{value}')"
            case dict():
                pairs = (f"{self.expression(key)}: {self.expression(each)}" for key, each in value.items())
                return f"{{{', '.join(pairs)}}}"
            case list():
                return f"[{', '.join(map(self.expression, value))}]"
            case tuple():
                return f"({', '.join(map(self.expression, value))}{',' * (len(value) == 1)})"
            case set() | frozenset():
                return f"{type(value).__name__}([{', '.join(sorted(map(self.expression, value)))}])"
        return repr(value)

    def _instance(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, enum.Enum):
            return f"{self.expression(kind)}[{value.name!r}]"
        if isinstance(value, tuple) and hasattr(value, "_asdict"):
            return self.call(kind, (), value._asdict())
        if dataclasses.is_dataclass(value) and not hasattr(value, "__post_init__"):
            fields = dataclasses.fields(value)
            if all(field.init for field in fields):
                return self.call(kind, (), {field.name: getattr(value, field.name) for field in fields})
        if (
            not hasattr(value, "__dict__")
            or inspect.getattr_static(kind, "__new__") is not vars(object)["__new__"]
        ):
            raise UsageError(f"an object of the class {kind.__name__} cannot be written out")
        return self.call(restored, (kind, self._unused.state_of(value)), {})

    def _pickled(self, value: object) -> str:
        """An object of a library, such as a graph."""
        try:
            content = pickle.dumps(value, protocol=4)
        except Exception:  # Pickling runs the library's code.
            content = None
        if content is None or isinstance(value, ModuleType) or b"__main__" in content:
            raise UsageError(f"a {type(value).__name__} cannot be written out; make it inside a function")
        self.bind("pickle", pickle)
        return f"pickle.loads({content!r})"

    def _import_of(self, name: str, value: object) -> str | None:
        if type(value) in _PLAIN:
            return None
        home, own_name = getattr(value, "__module__", None), getattr(value, "__name__", name)
        # A module that exports it comes first, since its own may be private.
        exporters = [key for key, module in sys.modules.copy().items() if _exports(module, own_name, value)]
        for module in [*sorted(exporters, key=lambda key: (key != home, "._" in key, len(key))), home]:
            is_library = isinstance(module, str) and not self._is_copied(module)
            if is_library and getattr(sys.modules.get(str(module)), own_name, _MISSING) is value:
                return f"from {module} import {own_name}" + (f" as {name}" if name != own_name else "")
        return None

    # Code

    def _copied_name(self, value: object) -> str | None:
        """The name in its definition, if it is a function or class to copy."""
        if isinstance(value, type):
            return value.__name__ if self._is_copied(value.__module__) else None
        function = function_behind(value) if not inspect.ismethod(value) else None
        if function and (function is restored or self._is_copied(function.__module__ or "__main__")):
            return function.__code__.co_name
        return None

    def _copy(self, value: Any) -> None:
        function = function_behind(value)
        code = code_of_function(function) if function else code_of_class(value)
        source = SourceFile(self._unused.without_them(value, code.text), "a definition")
        node = source.tree.body[0]
        assert isinstance(node, ast.FunctionDef | ast.ClassDef)
        if function and function is not value and not node.decorator_list:
            raise UsageError(f"{node.name} is wrapped after its definition; write the wrapper as a decorator")
        imported: dict[str, Any] = {}
        edits = [*self._without_decorators(source, code), *self._without_imports(source, code, imported)]
        edits += _without_hints(source, code)
        if function and isinstance(node, ast.FunctionDef):
            edits += self._with_defaults(source, node, function)
        text = self._without_modules(SourceFile(source.edited(edits), node.name), code.names | imported)
        self._statements.append(text)

    def _without_modules(self, source: SourceFile, names: dict[str, Any]) -> str:
        """Bind what a definition uses. `helpers.f` becomes `f` if that module is copied."""
        edits: list[Edit] = []
        for name in sorted(source.undefined & names.keys() - {"__name__", "__file__"}):
            value = names[name]
            uses = [source.parents[each] for each in source.reads.get(name, ())]
            members = [each for each in uses if isinstance(each, ast.Attribute)]
            if isinstance(value, ModuleType) and self._is_copied(value.__name__) and members == uses:
                for member in members:
                    if not hasattr(value, member.attr):
                        raise UsageError(f"the module {name} has no {member.attr}")
                    new_name = f"{name}_{member.attr}" if source.bindings[member.attr] else member.attr
                    self.bind(new_name, getattr(value, member.attr))
                    edits.append((source.span(member), new_name.encode()))
                continue
            self.bind(name, value)
            if isinstance(value, ModuleType) and name == value.__name__:
                dotted = (f"{name}.{each.attr}" for each in members)
                self._imports.update(f"import {each}" for each in dotted if each in sys.modules)
        return source.edited(edits)

    def _without_decorators(self, source: SourceFile, code: LiveCode) -> Iterator[Edit]:
        for node in source.nodes:
            for each in getattr(node, "decorator_list", ()):
                decorator = _value_of(each.func if isinstance(each, ast.Call) else each, code.names)
                if any(decorator is other for other in self._left_out):
                    yield (source.line_starts[each.lineno - 1], source.line_starts[each.end_lineno]), b""

    def _without_imports(self, source: SourceFile, code: LiveCode, found: dict[str, Any]) -> Iterator[Edit]:
        """Those of copied modules, inside a function. `found` gets what they would have given."""
        for node in source.nodes:
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            given: dict[str, Any] = {}
            try:  # Where it stands, since a problem's file has an importer of its own.
                exec(ast.unparse(node), dict(code.names), given)
            except ImportError:
                continue
            homes = [each.__name__ if isinstance(each, ModuleType) else None for each in given.values()]
            if isinstance(node, ast.ImportFrom):
                homes += [node.module, f"{code.names.get('__package__')}.{node.module}"]
            if getattr(node, "level", 0) or any(h in sys.modules and self._is_copied(h) for h in homes if h):
                found |= given
                yield _removal(source, node)

    def _with_defaults(self, source: SourceFile, node: ast.FunctionDef, live: FunctionType) -> Iterator[Edit]:
        """A default is what its expression gave when the function was defined, as in `k=k` in a loop."""
        written = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        values = [*(live.__defaults__ or ()), *(live.__kwdefaults__ or {}).values()]
        for default, value in zip(written, values, strict=False):
            if any(isinstance(each, ast.Name) for each in ast.walk(default)):
                yield source.span(default), self.expression(value).encode()


def users_modules(*definitions: object) -> Callable[[str], bool]:
    """For `Gathering`: the notebook or script, the modules beside it, and those of these definitions."""
    packages = {"__main__", *(str(getattr(each, "__module__", "")).partition(".")[0] for each in definitions)}
    beside = {Path.cwd(), Path(sys.path[0]).absolute()}

    def is_copied(module: str) -> bool:
        package = module.partition(".")[0]
        file = Path(getattr(sys.modules.get(package), "__file__", None) or "/")
        folder = file.parent.parent if file.name == "__init__.py" else file.parent
        return package != "funsearch" and (package in packages or (file.suffix == ".py" and folder in beside))

    return is_copied


def restored(kind, state):  # type: ignore[no-untyped-def]
    """An object as it was when this file was written."""
    value = object.__new__(kind)
    vars(value).update(state)
    return value


def _exports(module: object, name: str, value: object) -> bool:
    names = getattr(module, "__dict__", {})
    return names.get(name, _MISSING) is value and name in names.get("__all__", ())


def _removal(source: SourceFile, node: ast.stmt) -> Edit:
    """Its lines go, unless they hold more, or its block would be left empty."""
    lines = source.line_starts[node.lineno - 1], source.line_starts[node.end_lineno or node.lineno]
    is_alone = source.encoded[slice(*lines)].strip() == source.bytes_of(node)
    parent = source.parents[node]
    has_more = isinstance(parent, ast.FunctionDef) and parent.body[-1] is not node
    return (lines, b"") if is_alone and has_more else (source.span(node), b"pass")


def _value_of(node: ast.expr, names: Mapping[str, Any]) -> object:
    if isinstance(node, ast.Attribute):
        return getattr(_value_of(node.value, names), node.attr, _MISSING)
    return names.get(node.id, _MISSING) if isinstance(node, ast.Name) else _MISSING


def _without_hints(source: SourceFile, code: LiveCode) -> Iterator[Edit]:
    """A signature's type hints do nothing, so those that would need more than NumPy are dropped."""

    def is_dear(hint: ast.expr | None) -> bool:
        names = [each.id for each in ast.walk(hint) if isinstance(each, ast.Name)] if hint else []
        return any(code.names.get(name) is not np and not hasattr(builtins, name) for name in names)

    for node in source.nodes:
        if isinstance(node, ast.arg) and is_dear(node.annotation):
            yield source.span(node), node.arg.encode()
        elif isinstance(node, ast.FunctionDef) and node.returns and is_dear(node.returns):
            start, end = source.span(node.returns)
            yield (source.encoded.rindex(b")", 0, source.encoded.rindex(b"->", 0, start)) + 1, end), b""
