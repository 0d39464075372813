"""The further rules of a sealed problem, whose programs must not see or change what surrounds them.

`evaluate` can prove a packing valid, but not that it was made online, and a spec's score is not
checked at all. For both, a program is kept from the frames, modules and objects of its caller.
"""

import ast

from funsearch.program.scan import Scan

_MODULES = {
    *("__future__", "array", "bisect", "cmath", "collections", "copy", "dataclasses", "decimal", "enum"),
    *("fractions", "functools", "heapq", "itertools", "math", "numbers", "numpy", "operator", "random"),
    *("scipy", "statistics", "typing", "warnings"),
}
_BUILTINS = {
    *("breakpoint", "compile", "delattr", "eval", "exec", "getattr", "globals", "help", "locals", "open"),
    *("setattr", "vars"),
}
_ATTRIBUTES = {
    *("ag_frame", "cr_frame", "gi_frame", "tb_frame", "f_back", "f_builtins", "f_globals", "f_locals"),
    *("attrgetter", "methodcaller", "get_type_hints", "update_wrapper", "ForwardRef"),
    *("as_strided", "ctypes", "ctypeslib", "load", "f2py", "testing"),
    *("bltns", "builtins", "gc", "importlib", "inspect", "os", "sys", "traceback", "types"),
}
_HARMLESS_DUNDERS = {"__init__", "__name__", "__len__", "__getitem__", "__doc__"}


def breach(scans: list[Scan], modules: frozenset[str]) -> str | None:
    """Why the program is refused, if it is. `modules` are those that the problem gives to programs."""
    defined = {name for scan in scans for name in scan.defines}
    for scan in scans:
        for name in sorted(scan.imports):
            module, *inner = name.split(".")
            if module in _ATTRIBUTES or module not in _MODULES | modules or any(map(_is_hidden, inner)):
                return f"a program for this problem may not import {name}"
        names = {name for name in scan.globals if name in _BUILTINS or name.startswith("__")}
        names -= _HARMLESS_DUNDERS
        names |= (scan.globals - defined) & _ATTRIBUTES
        if names := names | set(filter(_is_hidden, scan.attributes)):
            return f"a program for this problem may not use {min(names)}"
        for target in scan.assigned_attributes:
            if not (isinstance(target.value, ast.Name) and target.value.id in {"self", *scan.defines}):
                return f"a program for this problem may not set the attribute {target.attr}"
    return None


def _is_hidden(attribute: str) -> bool:
    return attribute in _ATTRIBUTES or (attribute.startswith("_") and attribute not in _HARMLESS_DUNDERS)
