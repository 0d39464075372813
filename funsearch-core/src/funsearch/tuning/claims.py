"""A child's claims to have found a better variant, which count only once they are scored in the ordinary way."""

import time
from collections import deque
from collections.abc import Iterable
from typing import Any

from funsearch.program.source import Edit, Source
from funsearch.scoring.jobs import Server
from funsearch.scoring.score import KeepFrom, score
from funsearch.tuning.comments import marked, with_former_values
from funsearch.tuning.conditions import settled
from funsearch.tuning.constant_terms import constant_terms
from funsearch.tuning.constants import TunableProgram, Values
from funsearch.tuning.pruning import pruned
from funsearch.tuning.strategy import FAILED

# Scoring claims takes at most this share of the time, and waits at least this long between two.
_CONFIRMING_SHARE, _CONFIRM_EVERY = 0.1, 1.0
_MOST_WAITING = 3

Confirmed = dict[str, Any]
"""A better program: its `source`, `values` and `outcome`, and whether it `is_tidied`."""


class Claims:
    def __init__(
        self, server: Server, template: TunableProgram, start_score: float, keep_from: KeepFrom
    ) -> None:
        """Both are in the problem's own units. Every other score here is signed."""
        self._server, self._template = server, template
        self._start_score, self._keep_from = server.problem.sign * start_score, keep_from
        self.best_score = self._start_score
        """The best confirmed score, here or in another job."""
        self._is_raced = server.problem.has_stand_ins
        """Then a later claim has beaten the earlier ones, whatever its score on the problem's own instances."""
        self._waiting: deque[tuple[Values, float]] = deque(maxlen=_MOST_WAITING)
        self._next_confirmation = 0.0

    @property
    def are_due(self) -> bool:
        return bool(self._waiting) and time.monotonic() >= self._next_confirmation

    def add(self, values: Values, claimed: float) -> None:
        self._waiting.append((values, claimed))

    def confirm(self, *, is_tidied: bool = False) -> Confirmed | None:
        """Score the claims, newest first, until one holds. `is_tidied` says that the child tidied the newest."""
        began, find = time.monotonic(), None
        while self._waiting:
            values, claimed = self._waiting.pop()
            if self._is_raced or self._is_worth_having(claimed, is_tidied):
                source, outcome = self._scored(values)
                result = self._signed(outcome)
                if self._is_worth_having(result, is_tidied):
                    self.best_score = max(self.best_score, result)
                    find = {"source": source, "values": values, "outcome": outcome, "is_tidied": is_tidied}
                if result >= claimed or (find and self._is_raced):
                    self._waiting.clear()
            is_tidied = False
        self._next_confirmation = began + max((time.monotonic() - began) / _CONFIRMING_SHARE, _CONFIRM_EVERY)
        return find

    def _scored(self, values: Values) -> tuple[str, dict[str, Any]]:
        """The variant's source and outcome. One that is worth having is simplified, where that costs no score."""
        original = self._template.source
        whole = with_former_values(self._template.render(values), original)
        text = marked(whole, original.text)
        outcome = score(self._server, text, self._keep_from)
        if self._signed(outcome) <= self._start_score:
            return text, outcome
        # Whoever stops the job waits for as long as two programs may take.
        seconds = self._server.sandbox.limits.seconds
        deadline = time.monotonic() + seconds - outcome["seconds"]

        def holds(edits: list[Edit], *, keeps_terms: bool = False) -> bool:
            nonlocal text, outcome
            short = pruned(
                Source(whole).edited(edits), original.text, self._template.exported, keeps_terms=keeps_terms
            )
            if (short := marked(short, original.text)) == text:
                return True
            if time.monotonic() > deadline:
                return False
            simpler = score(self._server, short, self._keep_from)
            if self._signed(simpler) < self._signed(outcome):
                return False
            text, outcome = short, simpler
            return True

        def keep_those_that_hold(edits: Iterable[Edit], *, keeps_terms: bool = False) -> None:
            kept: list[Edit] = []
            for edit in edits:
                if holds([*kept, edit], keeps_terms=keeps_terms):
                    kept.append(edit)

        dead = settled(self._server, Source(whole), original, (seconds - outcome["seconds"]) / 2)
        keeps_terms = False
        if not holds(dead) and dead:
            # A zero term may still matter, for its NaN or its shape. That is no reason to keep dead branches.
            keeps_terms = not holds([])
            if not (keeps_terms and holds(dead, keeps_terms=True)):
                keep_those_that_hold(dead, keeps_terms=keeps_terms)
        if not keeps_terms:
            whole = text
            keep_those_that_hold(constant_terms(self._server.problem, Source(whole)))
        return text, outcome

    def _signed(self, outcome: dict[str, Any]) -> float:
        return float(self._server.problem.sign * outcome["score"]) if "score" in outcome else FAILED

    def _is_worth_having(self, result: float, is_tidied: bool) -> bool:
        if self._is_raced:
            return result > self._start_score
        return result > self.best_score or (is_tidied and result == self.best_score > self._start_score)
