"""Taking in what the user adds to a run: programs, solutions and hints."""

import logging
from collections.abc import Callable

from funsearch import wire
from funsearch.attempts.job import Found
from funsearch.errors import FunSearchError, Rejected
from funsearch.evolution.context import Context
from funsearch.evolution.scorer import Scorer
from funsearch.evolution.scoring_queue import ScoringQueue
from funsearch.program.rules import check
from funsearch.replies.extraction import Program
from funsearch.store import carried, inbox
from funsearch.store.writer import Lineage

log = logging.getLogger("funsearch")


class Additions:
    def __init__(self, context: Context, queue: ScoringQueue, scorer: Scorer) -> None:
        self._problem, self._store = context.problem, context.store
        self._queue, self._scorer = queue, scorer
        self.on_hint: Callable[[], None] = lambda: None

    def take(self) -> None:
        """Each is committed with its receipt before its file goes, so that a kill neither loses nor repeats it."""
        store = self._store
        for name, addition in inbox.waiting(store.directory):
            if store.fact(inbox.receipt_for(name)) is None:
                if addition is None:
                    log.warning("Leaving out %s in the run's inbox, which cannot be read.", name)
                store.set_facts(**{inbox.receipt_for(name): self._take(addition)})
                store.commit()
            inbox.remove(store.directory, name)

    def _take(self, addition: inbox.Addition | None) -> inbox.Receipt:
        if addition is None:
            return inbox.Receipt(was_readable=False, samples=[], solutions=[])
        solutions = [self._take_solution(instance, content) for instance, content in addition.solutions]
        hints = self._store.fact("hints") or []
        if addition.hint and addition.hint not in hints:
            self._store.set_facts(hints=[*hints, addition.hint])
            self.on_hint()
        samples = [self._take_program(each) for each in addition.programs]
        return inbox.Receipt(was_readable=True, samples=samples, solutions=solutions)

    def _take_program(self, added: inbox.AddedProgram) -> int:
        program = self._checked(added.source)
        if added.carried and isinstance(program, Program):
            self._store.set_facts(**carried.merged(self._store, {str(program.fingerprint): added.carried}))
        return self._queue.add(Lineage("user", tuple(added.parents)), program, added.reply)

    def _take_solution(self, instance: int, content: bytes) -> tuple[float | None, str | None]:
        """It is checked again, since this run's copy of the problem may not be the one that read it."""
        try:
            score = self._problem.evaluate(wire.decode(content), self._problem.instances[instance])
        except FunSearchError as error:
            log.warning("An added solution does not count: %s.", error)
            return None, str(error)
        self._scorer.add_start(instance, Found(score, content))
        return score, None

    def _checked(self, source: str) -> Program | Rejected:
        try:
            return Program(source, check(source, self._problem.rules))
        except Rejected as rejection:
            return rejection
