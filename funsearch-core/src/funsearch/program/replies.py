"""Taking the program out of a model's reply."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from funsearch.errors import Rejected, Status
from funsearch.program.rules import Rules, check, check_scans
from funsearch.program.scan import MAX_PROGRAM_LENGTH, Scan, parse

MAX_REPLY_LENGTH = 500_000
_MAX_PARSES = 300

_TAG = r"(?:think|thinking|thought|reasoning)"
_THOUGHT_ENDS = re.compile(rf"</{_TAG}>|\[/THINK\]", re.IGNORECASE)
_THOUGHT_STARTS = re.compile(rf"\s*(?:<{_TAG}>|\[THINK\])", re.IGNORECASE)
_FENCE = re.compile(
    r"(?:```+|~~~+)(?:[\w+-]*[ \t]*$|(?:python3?|py)\b(?: title=.*)? ?)?|</?code>", re.I | re.M
)
_CODE_STARTS = re.compile(
    r"(?:def|class|import|from|for|while|if|try)\b|@|[\w.\[\], ]{1,80}(?::[^=]{1,80})?="
)
_CONTINUES = re.compile(r"[\s)\]}#]|$|(?:else|elif|except|finally)\b")
_DEFINITION = re.compile(r"^([ \t]*)def (\w+)[ \t]*\(", re.MULTILINE)
_RETURN = re.compile(r"^[ \t]*return\b", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    """Source text that has passed the rules, and its fingerprint."""

    source: str
    fingerprint: int


@dataclass(eq=False)
class _Statement:
    """A top-level statement, with its text and the comments above it."""

    node: ast.stmt
    text: str

    @cached_property
    def scan(self) -> Scan:
        return Scan(self.node)


def extract(reply: str, rules: Rules, parents: Sequence[str] = (), *, chat: bool = True) -> Program:
    """The program in a reply to a prompt that showed `parents`, or `Rejected`.

    It has the new function under its plain name, with the imports, constants and helpers that it
    uses. Those that the reply does not define come from the parents.
    """
    if len(reply) > MAX_REPLY_LENGTH:
        raise Rejected(Status.TOO_LONG, f"the reply is over {MAX_REPLY_LENGTH:,} characters long")
    wanted = f"{rules.function}_v{max(len(parents), 1)}"
    blocks = _blocks(_without_thoughts(reply.replace("\r\n", "\n").lstrip("\ufeff")))
    header = rules.header.replace(rules.function, wanted, 1)
    continued = not chat and _is_body(blocks[0], rules)
    if continued or (chat and not any(_versions_in(block, rules) for block in blocks)):
        blocks = _with_header(blocks[:1] if continued else blocks, header, rules)
    elif _is_body(blocks[0], rules) and _RETURN.search(blocks[0]) and len(blocks) == 1:
        blocks = _with_header(blocks, header, rules)
    name, at = _choose(blocks, wanted, rules, first=continued)
    own = _statements(blocks[at], name)
    functions = [each for each in own if isinstance(each.node, ast.FunctionDef) and each.node.name == name]
    if not functions:
        raise Rejected(Status.NO_CODE, f"the reply has no top-level function {wanted}")
    function = functions[0 if continued else -1]
    if called := sorted(other for other in function.scan.globals - {name} if _is_version(other, rules)):
        raise Rejected(Status.CALLS_PARENT, f"the program calls the earlier version {called[0]}")
    others = [*reversed(blocks[:at]), *blocks[at + 1 :]][:8]
    kept = _with_dependencies(function, own, [*others, *reversed(parents)], rules)
    source = _join(kept)
    if name != rules.function:
        source = re.sub(rf"\b{name}\b", rules.function, source)
    if len(source) > MAX_PROGRAM_LENGTH or sum(each.text.count(name) for each in kept) > 1:
        return Program(source, check(source, rules))
    # Only the `def` line changed, so the statements need not be parsed and scanned again.
    function.scan.rename_global(name, rules.function)
    return Program(source, check_scans([each.scan for each in kept], rules))


def from_file(text: str, rules: Rules) -> Program:
    """A user's file is the program as it stands. One that does not define the function is read as a reply."""
    try:
        return Program(text, check(text, rules))
    except Rejected as error:
        if error.status not in (Status.NO_CODE, Status.SYNTAX_ERROR):
            raise
        if "```" not in text and not (error.status == Status.NO_CODE and _versions_in(text, rules)):
            raise
    return extract(text, rules)


def _without_thoughts(reply: str) -> str:
    reply = _THOUGHT_ENDS.split(reply)[-1]
    if _THOUGHT_STARTS.match(reply):
        raise Rejected(Status.CUT_OFF, "the reply ended while the model was still thinking; raise max_tokens")
    return reply


def _blocks(reply: str) -> list[str]:
    """The stretches between fences. Prose among them does no harm, and fences need not be balanced."""
    first, *rest = _FENCE.split(reply)
    return [first, *(_dedent(block) for block in rest if block.strip())]


def _dedent(block: str) -> str:
    return textwrap.dedent(block).strip("\n") if block.lstrip("\n")[:1].isspace() else block.strip("\n")


def _is_version(name: str, rules: Rules) -> bool:
    return name == rules.function or bool(rules.versions.fullmatch(name))


def _versions_in(block: str, rules: Rules) -> list[str]:
    return [name for _, name in _DEFINITION.findall(block) if _is_version(name, rules)]


def _is_body(block: str, rules: Rules) -> bool:
    """Whether the text goes on from a `def` line: it starts indented, and does not start the function anew."""
    opening = re.split(r"\n(?=[^\s#])", block.lstrip("\n"), maxsplit=1)[0]
    return opening[:1] in (" ", "\t") and bool(opening.strip()) and not _versions_in(opening, rules)


def _with_header(blocks: list[str], header: str, rules: Rules) -> list[str]:
    """Put the `def` line above the last block that is only a function's body."""
    for at in reversed(range(len(blocks))):
        block = blocks[at]
        if at == 0 and _is_body(block, rules):
            body = block
        elif re.search(r"^return\b", block, re.MULTILINE) and not _DEFINITION.match(block):
            body = textwrap.indent(block, "    ")
        elif re.search(r"\A[^\n]*\n", block) and _RETURN.search(block) and not _DEFINITION.search(block):
            # The service stripped the first line's indentation, or prose stands above the body.
            first, _, rest = block.partition("\n")
            indent = re.findall(r"^([ \t]*)return\b", rest, re.MULTILINE)[-1:] or ["    "]
            body = f"{indent[0]}{first}\n{rest}" if _CODE_STARTS.match(first) or '"""' in first else rest
        else:
            continue
        return [*blocks[:at], f"{header}\n{body.lstrip(chr(10))}", *blocks[at + 1 :]]
    return blocks


def _choose(blocks: list[str], wanted: str, rules: Rules, *, first: bool) -> tuple[str, int]:
    """The name of the new function and its block. Of several attempts at it, the last counts."""

    def merit(name: str) -> tuple[int, int]:
        version = rules.versions.fullmatch(name)
        if name == wanted and first:
            return 4, 0
        if version and int(version[1]) >= int(wanted.rpartition("v")[2]):
            return 3, int(version[1])
        if name == rules.function:
            return 2, 0
        return (1, int(version[1])) if version else (0, rules.function in name)

    found = []
    for at, block in enumerate(blocks):
        definitions = _DEFINITION.findall(block)
        # Prose may quote the `def` line without giving the function.
        complete = bool(_RETURN.search(block)) or " return " in block
        for order, (indent, name) in enumerate(definitions):
            if not indent or _is_version(name, rules):
                found.append((merit(name)[0] > 0, merit(name), complete, at, order, name, indent))
    if not found:
        raise Rejected(Status.NO_CODE, "the reply holds no function")
    *_, at, _, name, indent = max(found)
    if indent:
        blocks[at] = re.sub(rf"(?m)^{indent}", "", blocks[at])
    return name, at


def _statements(block: str, required: str | None = None) -> list[_Statement]:
    """The top-level statements that parse. Raises `Rejected` if the function `required` does not."""
    try:
        return _parse(block)
    except Rejected:
        pass
    chunks = list(_chunks(block))
    found: list[_Statement] = []
    failure = None
    at = parses = 0
    while at < len(chunks) and parses < _MAX_PARSES:
        chunk, at = chunks[at], at + 1
        if not _CODE_STARTS.match(chunk):
            continue
        # A string or bracket may run on over lines that are not indented.
        for end in range(at, min(at + 30, len(chunks)) + 1):
            parses += 1
            try:
                found += _parse(chunk + "".join(chunks[at:end]))
            except Rejected as error:
                if end == at and required and re.search(rf"^def {required}\b", chunk, re.MULTILINE):
                    failure = chunk, error
                if not _is_unfinished(error):
                    break
            else:
                failure = None if failure and failure[0] is chunk else failure
                at = end
                break
    return found + _salvage(*failure) if failure else found


def _chunks(block: str) -> Iterator[str]:
    """The block cut before each line that can start a top-level statement."""
    chunk: list[str] = []
    for line in block.split("\n"):
        if chunk and not _CONTINUES.match(line) and not chunk[-1].startswith("@"):
            yield "".join(chunk)
            chunk = []
        chunk.append(line + "\n")
    yield "".join(chunk)


def _is_unfinished(error: Rejected) -> bool:
    return "never closed" in error.message or "unterminated triple" in error.message


def _salvage(chunk: str, error: Rejected) -> list[_Statement]:
    """A function is whole if what does not parse comes after its closing `return`."""
    lines = chunk.rstrip().split("\n")
    ends = [end for end, line in enumerate(lines, start=1) if _RETURN.match(line)]
    for end in ends[:8] if error.status == Status.SYNTAX_ERROR else []:
        try:
            statements = _parse("\n".join(lines[:end]))
        except Rejected:
            continue
        function = statements[-1].node
        if isinstance(function, ast.FunctionDef) and isinstance(function.body[-1], ast.Return):
            return statements
    if _is_unfinished(error) or (error.message.startswith(f"line {len(lines)}:") and not ends):
        raise Rejected(Status.CUT_OFF, f"the reply ends in the middle of the function ({error})")
    raise error


def _parse(text: str) -> list[_Statement]:
    lines = text.replace("\r", "\n").split("\n")
    statements = []
    previous_end = 0
    for node in parse("\n".join(lines)).body:
        start = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))]) - 1
        end = node.end_lineno or node.lineno
        while start > previous_end and lines[start - 1].startswith("#"):
            start -= 1
        shares_line = node.col_offset > 0 or (not hasattr(node, "body") and ";" in lines[end - 1])
        source = ast.get_source_segment(text, node) if shares_line else None
        statements.append(_Statement(node, source or "\n".join(lines[start:end])))
        previous_end = end
    return statements


def _with_dependencies(
    function: _Statement, own: list[_Statement], elsewhere: list[str], rules: Rules
) -> list[_Statement]:
    """The function and what it needs, in an order that runs. Demonstrations and tests are left behind."""
    needed = set(function.scan.globals)
    kept = _needed(own, needed, function, rules)
    for block in elsewhere:
        missing = needed.difference(rules.given, *(each.scan.defines for each in kept))
        if not missing:
            break
        if any(name in block for name in missing):
            borrowed = _needed(_statements(block), missing, function, rules)
            # Definitions go first, so that the reply's own replace any of the same name.
            kept = borrowed + kept
            needed |= missing
    return kept


def _needed(
    statements: list[_Statement], names: set[str], function: _Statement, rules: Rules
) -> list[_Statement]:
    """The statements that define or fill in `names`, which grows by what those use."""
    own_names = function.scan.defines

    def provides(statement: _Statement) -> bool:
        node, scan = statement.node, statement.scan
        if isinstance(node, ast.FunctionDef):
            return node.name in names and not _is_version(node.name, rules) and node.name not in own_names
        if isinstance(node, ast.ImportFrom) and (node.module == "__future__" or "*" in scan.defines):
            return True
        if isinstance(node, ast.Assign):
            # State kept on the function itself, as in `priority.cache = {}`.
            owners = {getattr(target.value, "id", None) for target in scan.assigned_attributes}
            if owners & own_names:
                return True
        if not {"print", "__name__", *own_names}.isdisjoint(scan.globals) or isinstance(node, ast.Assert):
            return False
        return not names.isdisjoint(scan.defines | _changed_in_place(node, names - rules.given))

    kept = {function} & set(statements)
    for _ in statements:
        added = [each for each in statements if each not in kept and provides(each)]
        if not added:
            break
        kept.update(added)
        names.update(*(each.scan.globals for each in added))
    return [each for each in statements if each in kept]


def _changed_in_place(statement: ast.stmt, names: set[str]) -> set[str]:
    """Those of `names` that a statement such as `TABLE[0] = 1` or `TABLE.append(1)` may change."""
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return set()
    changed = set()
    for node in ast.walk(statement):
        stores = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
        if stores or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)):
            changed |= {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return changed & names


def _join(statements: list[_Statement]) -> str:
    text = statements[0].text
    for before, after in pairwise(statements):
        spacious = any(isinstance(each.node, ast.FunctionDef | ast.ClassDef) for each in (before, after))
        alike = isinstance(before.node, ast.Assign) == isinstance(after.node, ast.Assign)
        text += "\n" * (3 if spacious else 1 if alike else 2) + after.text
    return text + "\n"
