"""Taking the program out of a model's reply.

A text is a sequence of top-level statements. Its drafts, placeholders and demonstrations are left out, and the
rest means what CPython makes of it.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from funsearch.errors import Rejected, Status
from funsearch.program.rules import Rules, check, check_source
from funsearch.program.source import MAX_PROGRAM_LENGTH, Source
from funsearch.replies import blocks as cutting
from funsearch.replies.blocks import Block
from funsearch.replies.classes import with_whole_classes
from funsearch.replies.demonstrations import without_demonstrations
from funsearch.replies.dependencies import corrected, lacking_in, needed_by, with_dependencies
from funsearch.replies.diffs import diffs_as_edits
from funsearch.replies.drafts import Drafts
from funsearch.replies.edits import edits_in, has_edits
from funsearch.replies.endings import Ending
from funsearch.replies.partial import with_parents_function
from funsearch.replies.patching import patched_parent, unversioned
from funsearch.replies.placeholders import is_placeholder
from funsearch.replies.statements import (
    Broken,
    Statement,
    joined,
    pieces_in,
    renamed,
)

MAX_REPLY_LENGTH = 500_000
_MOST_PROSE_BLOCKS = 8
_AT_MARGIN = re.compile(r"^(?:def |class )?(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    """Source text that has passed the rules, and its fingerprint."""

    source: str
    fingerprint: int


def extract(reply: str, rules: Rules, parents: Sequence[str] = (), *, cut_off: bool = False) -> Program:
    """The program in an answer to a prompt that showed `parents`, or `Rejected`.

    It has the function under its plain name, with all that it and the solver use. What the reply does
    not give comes from the parents, of which the last is the best. `cut_off` says that the reply ran into
    its token limit.
    """
    parents = parents or [rules.seed.text]
    text, has_thoughts = cutting.answer_in(_within_limit(reply))
    text = diffs_as_edits(text)
    if has_edits(text):
        if cut_off:  # Nothing shows that no further edit was to come.
            raise _out_of_tokens()
        return _edited(text, rules, parents)
    blocks, header = cutting.blocks_in(text, has_thoughts), _next_header(rules, parents)
    if cutting.is_only_a_body(blocks, rules):
        return extract_continuation(reply, rules, parents, cut_off=cut_off)
    blocks = cutting.as_answer(blocks, header, rules)
    return _program_in(blocks, rules, parents, cut_off=cut_off, runs_on=False)


def extract_continuation(
    reply: str, rules: Rules, parents: Sequence[str] = (), *, cut_off: bool = False
) -> Program:
    """As `extract`, of source text that goes on from the next version's `def` line, or starts it anew."""
    parents = parents or [rules.seed.text]
    blocks, header = cutting.blocks_in(*cutting.answer_in(_within_limit(reply))), _next_header(rules, parents)
    if cutting.is_body(blocks[0].text, rules):
        blocks = [cutting.continuation(blocks, header, rules)]
    else:
        blocks = cutting.as_answer(blocks, header, rules)
    # With fences in it, it is an answer after all.
    return _program_in(blocks, rules, parents, cut_off=cut_off, runs_on=len(blocks) == 1)


def _edited(text: str, rules: Rules, parents: Sequence[str]) -> Program:
    """The program after a reply's edits, and after any whole definitions that stand beside them."""
    reply = edits_in(text)
    above = cutting.code_beside_edits(reply.before, parents)
    below = [block for each in reply.after for block in cutting.code_beside_edits(each, parents)]
    drafts = Drafts(pieces_in(above), rules, parents)
    if drafts.has_new_version:  # The edits correct the reply's own draft.
        draft = _program_in(above, rules, parents, cut_off=False, runs_on=False)
        parents, above = [*parents[:-1], draft.source], []
    source = patched_parent([edit for edit in reply.edits if edit.old], rules, parents)
    try:
        _ = Source(source).tree
    except Rejected as error:
        raise Rejected(error.status, f"after the edits, {error.message}") from None
    # An edit that searches for nothing adds definitions.
    added = [
        Block(unversioned("\n".join(edit.new), rules, parents), True) for edit in reply.edits if not edit.old
    ]
    if beside := [*above, *added, *below]:
        closed = [*beside, Block("", is_last=True)]
        with_source = [*parents[:-1], source]
        drafts = Drafts(with_whole_classes(pieces_in(closed), with_source), rules, with_source)
        if drafts.has_new_version or with_parents_function(drafts):
            return _program_in(closed, rules, with_source, cut_off=False, runs_on=False)
    return Program(source, check(source, rules))


def _out_of_tokens() -> Rejected:
    return Rejected(Status.CUT_OFF, "the reply ran into its token limit; raise max_tokens")


def _within_limit(reply: str) -> str:
    if len(reply) > MAX_REPLY_LENGTH:
        raise Rejected(Status.TOO_LONG, f"the reply is over {MAX_REPLY_LENGTH:,} characters long")
    return reply


def _next_header(rules: Rules, parents: Sequence[str]) -> str:
    return rules.header.replace(f"def {rules.function}", f"def {rules.function}_v{max(len(parents), 1)}", 1)


def _program_in(
    blocks: list[Block], rules: Rules, parents: Sequence[str], *, cut_off: bool, runs_on: bool
) -> Program:
    """`runs_on` says that the author does not stop when the program is done."""
    try:
        code = [block for block in blocks if block.is_code]
        drafts = Drafts(pieces_in(code or blocks), rules, parents)
        completed = Drafts(with_whole_classes(drafts.pieces, parents), rules, parents)
        whole, function = with_parents_function(completed) or (completed, completed.final())
        kept = _meant(whole, function, [block.text for block in blocks if code and not block.is_code])
    except Rejected as error:
        if cut_off and error.status in (Status.NO_CODE, Status.SYNTAX_ERROR):
            raise _out_of_tokens() from None
        raise
    ending = Ending(blocks, drafts, function, kept)
    if cut_off and (ending.is_early_for_a_continuation() if runs_on else ending.is_early_for_an_answer()):
        raise _out_of_tokens()
    if ending.is_evidently_early():
        raise Rejected(Status.CUT_OFF, "the reply breaks off before its code is finished")
    return _under_plain_name(kept, function, drafts)


def _meant(drafts: Drafts, function: Statement, prose: list[str]) -> list[Statement]:
    """The function and what it needs, each in its final form."""
    rules, (name, *_) = drafts.rules, function.binds
    # A parent's own version of one of the problem's helpers is inherited like any other definition.
    if overridden := rules.helpers and rules.helpers.intersection(_AT_MARGIN.findall(drafts.parents[-1])):
        rules = replace(rules, helpers=rules.helpers - overridden)
    if len(drafts.pieces) == 1 and not lacking_in([function], rules):
        return [function]
    own = without_demonstrations(drafts, function)
    end = max(at for at, each in enumerate(own, start=1) if each.block is function.block)
    own = corrected(own[:end], own[end:]) if own[end:] else own
    elsewhere = [*prose[-_MOST_PROSE_BLOCKS:], *reversed(drafts.parents), drafts.stubs(own)]
    kept = with_dependencies(name, own, elsewhere, rules)
    # A broken part is an error, which neither a parent's helper nor a half-filled table may hide.
    if broken := [each for each in drafts.pieces if isinstance(each, Broken) and not is_placeholder(each)]:
        defined = {bound for each in kept for bound in each.binds}
        missing = lacking_in(needed_by({name}, own), rules) | defined.difference(
            *(each.binds for each in own)
        )
        for each in broken:
            if each.name in missing or (each.block is function.block and each.changes & defined):
                raise each.rejection()
    return kept


def _under_plain_name(kept: list[Statement], function: Statement, drafts: Drafts) -> Program:
    rules, (name, *_) = drafts.rules, function.binds
    others = {other for each in kept for other in each.definition.globals} - {name}
    defined = {other for each in kept for other in each.binds}
    source = joined(kept)
    for other in sorted(filter(rules.is_version, others - rules.helpers)):
        if other not in defined or not drafts.is_new_version(other):
            raise Rejected(Status.CALLS_PARENT, f"the program calls the earlier version {other}")
        # Prompts give out such names, so a helper cannot keep one.
        source = renamed(source, other, f"{other}_base")
    is_only_defined = isinstance(function.node, ast.FunctionDef) and _mentions(kept, name) == 1
    if is_only_defined:
        source = re.sub(rf"(?m)^(?:[ \t]*\f)*def[\s\\]+{name}\b", f"def {rules.function}", source)
    elif name != rules.function:
        # A variable with the plain name would hide the function from its own recursive calls.
        if any(variable == rules.function for each in kept for _, _, variable in each.definition.variables):
            source = renamed(source, rules.function, f"{rules.function}_value")
        source = renamed(source, name, rules.function)
    if not is_only_defined or len(source) > MAX_PROGRAM_LENGTH or any(map(rules.is_version, others)):
        return Program(source, check(source, rules))
    # Only the `def` line changed, so the statements need not be parsed and walked again.
    function.definition.rename_global(name, rules.function)
    return Program(source, check_source(Source.made_of([each.definition for each in kept], source), rules))


def _mentions(statements: list[Statement], name: str) -> int:
    return sum(each.definition.mentions(name) for each in statements)
