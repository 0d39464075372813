"""Taking in what the user adds to a run: programs, solutions and hints."""

import logging
from collections.abc import Callable
from itertools import zip_longest

from funsearch import wire
from funsearch.attempts.job import Found
from funsearch.errors import FunSearchError, Rejected
from funsearch.evolution.context import Context
from funsearch.evolution.scorer import Scorer
from funsearch.evolution.scoring_queue import ScoringQueue
from funsearch.program.rules import check
from funsearch.replies.extraction import Program
from funsearch.store import inbox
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
            if addition is None:
                log.warning("Leaving out %s in the run's inbox, which cannot be read.", name)
            elif store.fact(inbox.receipt_for(name)) is None:
                store.set_facts(**{inbox.receipt_for(name): self._take(addition)})
                store.commit()
            inbox.remove(store.directory, name)

    def _take(self, addition: inbox.Addition) -> list[int]:
        for instance, content in addition.solutions:
            self._take_solution(instance, content)
        if addition.hint:
            self._store.set_facts(hints=[*(self._store.fact("hints") or []), addition.hint])
            self.on_hint()
        return [
            self._queue.add(Lineage("user", tuple(parents)), self._checked(source), reply)
            for source, parents, reply in zip_longest(addition.programs, addition.parents, addition.replies)
        ]

    def _take_solution(self, instance: int, content: bytes) -> None:
        """It is checked again, since the problem may have changed while it waited."""
        try:
            score = self._problem.evaluate(wire.decode(content), self._problem.instances[instance])
        except FunSearchError as error:
            log.warning("An added solution does not count: %s.", error)
            return
        self._scorer.add_start(instance, Found(score, content))

    def _checked(self, source: str) -> Program | Rejected:
        try:
            return Program(source, check(source, self._problem.rules))
        except Rejected as rejection:
            return rejection
