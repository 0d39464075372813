"""Beginning the next version, for a model that continues source code.

Such a model takes no instructions, so the way to ask it for a small change is to begin one.
"""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache

_RETURNS_NUMBERS = re.compile(r"-> (?:float|int|np\.ndarray):$")
_STARTS_ANEW = re.compile(r"\A(?:[\r\n\t]|  |def |import |<think)|```")


@dataclass(frozen=True)
class Opening:
    """The text around a completion that makes it a program."""

    before: str = ""
    after: str = ""
    """If there is any, the model is asked for the rest of one line only."""

    def completed(self, reply: str) -> str:
        """A server that takes the prompt for a question sends a whole body or function, which stands alone."""
        if not self.before or _STARTS_ANEW.search(reply):
            return reply
        return self.before + (reply.partition("\n")[0] + self.after if self.after else reply)


def returns_numbers(header: str) -> bool:
    return bool(_RETURNS_NUMBERS.search(header))


FRESH = Opening("\n    score =")


@lru_cache(maxsize=256)
def another_term(code: str, name: str) -> Opening | None:
    """The program up to its result, and the start of a term to add. None if it does not end in a `return`."""
    function = ast.parse(code).body[-1]
    if not isinstance(function, ast.FunctionDef) or function.name != name:
        return None
    last, lines = function.body[-1], code.split("\n")
    indent = lines[last.lineno - 1][: last.col_offset]
    if not isinstance(last, ast.Return) or last.value is None or not indent.isspace():
        return None
    result = "\n".join(lines[last.lineno - 1 : last.end_lineno])[last.col_offset + len("return") :]
    kept = lines[: last.lineno - 1] + ([] if result.strip() == "score" else [f"{indent}score ={result}"])
    # The weight is there for the tuner to choose.
    return Opening("\n".join([*kept, f"{indent}score = score + 0.5 * ("]), f"\n{indent}return score\n")
