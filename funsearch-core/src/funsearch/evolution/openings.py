"""The first words of the next version, for a model that continues source code.

Such a model takes no instructions, so the way to ask it for a small change is to begin one.
"""

import ast
import re
import textwrap
from functools import lru_cache

_RETURNS_NUMBERS = re.compile(r"-> (?:float|int|np\.ndarray):$")
# Comes after the last word of an opening. A server that sends a whole body has ignored the opening.
_GOES_ON = re.compile(r" \S")


def opening(best: str, header: str, turn: int) -> str:
    """Two turns in three go on from the best parent and add a term. The third starts afresh."""
    if not _RETURNS_NUMBERS.search(header):
        return ""
    try:
        kept = _up_to_its_result(best, header) if turn % 3 else None
    except (RecursionError, ValueError):  # Too deep, or with a number too long, to write out again.
        kept = None
    lines = "score =" if kept is None else f"{kept}\nscore = score + 0.5 *"
    return "\n" + textwrap.indent(lines, "    ")


def completed(opening: str, reply: str) -> str:
    return opening + reply if _GOES_ON.match(reply) else reply


@lru_cache(maxsize=256)
def _up_to_its_result(code: str, header: str) -> str | None:
    """The function's body, ending with its result in `score`. None if it cannot go under `header`."""
    (wanted,) = (node for node in ast.parse(f"{header} ...").body if isinstance(node, ast.FunctionDef))
    functions = [
        node
        for node in ast.parse(code).body
        if isinstance(node, ast.FunctionDef) and node.name == wanted.name
    ]
    if not functions or [each.arg for each in functions[-1].args.args] != [
        each.arg for each in wanted.args.args
    ]:
        return None
    function = functions[-1]
    *body, last = function.body[ast.get_docstring(function) is not None :] or [ast.Pass()]
    if (
        not isinstance(last, ast.Return)
        or last.value is None
        or f"{wanted.name}(" in "".join(map(ast.unparse, body))
    ):
        return None
    lines = [ast.unparse(statement) for statement in body]
    if (result := ast.unparse(last.value)) != "score":
        lines.append(f"score = {result}")
    return "\n".join(lines)
