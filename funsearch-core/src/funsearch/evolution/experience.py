"""What a run has learnt so far, read from its store for the next prompt.

The store is the only source, so a resume and `funsearch prompt DIR` know all that a live run does.
"""

import heapq
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from funsearch.errors import Status
from funsearch.evolution.prompts import (
    SEED,
    Descent,
    FailedProgram,
    Forebear,
    Idea,
    InstanceRecord,
    Lessons,
    Parent,
    Plateau,
)
from funsearch.records import Credit, Sample
from funsearch.replies.ideas import stated_idea, summary_of
from funsearch.store import finds, tries
from funsearch.store.reader import Reader

_BEST_IDEAS, _IDEAS_AT_ONE_SCORE, _TUNED_IDEAS, _LATEST_IDEAS = 14, 6, 3, 6
_MOST_LEVELS, _MOST_PLATEAUS, _SMALLEST_PLATEAU = 100, 3, 3
_MOST_FAILURES, _RECENT = 3, 50
# One more sample says little in a large run, which therefore reads its store less often.
_SHARE_BETWEEN_READS, _MOST_BETWEEN_READS = 0.02, 200
_LINE_NUMBER = re.compile(r" \(line (\d+)\)$")


class _Level(NamedTuple):
    """The programs that have one score."""

    programs: int
    first: tuple[int, ...]


class Experience:
    def __init__(self, store: Reader, function: str) -> None:
        self._store, self._function, self._sign = store, function, store.sign
        self._levels: dict[float, _Level] = {}
        """The best scores among the samples up to `_settled`, which never have to be read again."""
        self._settled = self._read_up_to = 0
        self._untuned: dict[int, int] = {}
        """For each result of the tuner, the program as it was written."""
        self._tuned_scores: dict[int, float] = {}
        self._best_tuned: list[int] = []
        self._lessons = Lessons()
        self._idea = lru_cache(maxsize=256)(self._read_idea)
        self._names = lru_cache(maxsize=256)(self._read_names)
        self.as_written = lru_cache(maxsize=4096)(self._read_written)
        """Gives the program that a sample is a copy or a tuned version of, or else that sample."""

    def parent(self, sample_id: int) -> Parent:
        sample, written = self._store.sample(sample_id), self._store.sample(self.as_written(sample_id))
        assert sample and sample.code and written
        return Parent(
            sample_id,
            sample.code,
            sample.score,
            sample.scores,
            self._store.feedback(sample_id),
            untuned_score=None if written.id == (sample.duplicate_of or sample_id) else written.score,
            attempts=finds.attempts_that_count(self._store.db, sample.duplicate_of or sample_id)
            if self._store.is_search
            else 0,
            history=self._history(written),
        )

    def lessons(self) -> Lessons:
        last = self._store.last_id()
        if last - self._read_up_to >= min(int(_SHARE_BETWEEN_READS * last), _MOST_BETWEEN_READS):
            self._lessons = self._read(last)
        return self._lessons

    def _read_written(self, sample_id: int) -> int:
        while (sample := self._store.sample(sample_id)) and (sample.origin == "tuner" or sample.duplicate_of):
            sample_id = sample.duplicate_of or self._untuned.get(sample.id, sample.parents[0])
        return sample_id

    def _name(self, sample_id: int) -> str:
        """Unlike `priority_v0`, it is the same in every prompt, and in the run's reports."""
        written = self.as_written(sample_id)
        return SEED if written == self._store.fact("seed_id") else f"#{written}"

    def _history(self, written: Sample) -> Descent:
        forebears = tuple(
            Forebear(self._name(each.id), each.score, each.code)
            for each in map(self._store.sample, written.parents)
            if each and each.code and each.score is not None
        )
        return Descent(self._name(written.id), written.code or "", self._idea(written.id), forebears)

    def _read_names(self, sample_id: int) -> list[str]:
        """Its own, and that of the best program in its prompt."""
        sample = self._store.sample(sample_id)
        assert sample is not None
        return [self._name(each) for each in (sample_id, *sample.parents[-1:])]

    def _read(self, last: int) -> Lessons:
        self._read_tuned()
        self._read_up_to = last
        levels, latest = self._read_levels(last), tries.latest(self._store.db, _RECENT)
        best = [(sample, score) for score, level in levels.items() for sample in level.first][:_BEST_IDEAS]
        scored = [(each.id, each.score) for each in latest if each.status == Status.OK][:_LATEST_IDEAS]
        tuned = [(sample, self._store.outcome(sample).score) for sample in self._best_tuned]
        ideas = {
            sample: Idea(self._idea(sample), score, self._tuned_scores.get(sample), *self._names(sample))
            for sample, score in (*scored, *tuned, *best)
            if score is not None
        }
        ranking = sorted(ideas, key=lambda each: (-self._sign * ideas[each].best_score, each))
        # Keyed by text, since a model that repeats itself has still had only one idea.
        distinct: dict[str, Idea] = {}
        for sample in ranking:
            distinct.setdefault(ideas[sample].text, ideas[sample])
        distinct.pop("", None)
        crowded = heapq.nlargest(_MOST_PLATEAUS, levels.items(), key=lambda item: item[1].programs)
        # The best program as written is progress too, though an older one leads until it has been tuned.
        leaders = [*ranking[:1], *(sample for sample, _ in best[:1])]
        since_best = [each for each in latest if leaders and each.id > max(leaders)]
        return Lessons(
            best_score=ideas[ranking[0]].best_score if ranking else None,
            ideas=tuple(distinct.values()),
            plateaus=tuple(
                Plateau(score, level.programs)
                for score, level in crowded
                if level.programs >= _SMALLEST_PLATEAU
            ),
            # Replies with no program in them say nothing against an approach.
            tries_since_best=sum(each.score is not None for each in since_best),
            failures=self._failures(latest),
            records=self._records() if self._store.is_search else (),
        )

    def _read_levels(self, last: int) -> dict[float, _Level]:
        """Best first."""
        # Further attempts change the scores of search programs, so those are never settled.
        if not self._store.is_search:
            settled = tries.settled_up_to(self._store.db, self._settled)
            self._levels, self._settled = self._with_samples_up_to(settled), settled
        return self._with_samples_up_to(last)

    def _with_samples_up_to(self, last: int) -> dict[float, _Level]:
        levels, met = dict(self._levels), set()
        for sample, exact in tries.best_first(self._store.db, self._settled, last, self._sign):
            met.add(score := float(f"{exact:.8g}"))  # As prompts show it.
            if len(met) > _MOST_LEVELS:
                break
            programs, first = levels.get(score, (0, ()))
            levels[score] = _Level(programs + 1, (*first, sample)[:_IDEAS_AT_ONE_SCORE])
        return {score: levels[score] for score in sorted(levels, reverse=self._sign > 0)[:_MOST_LEVELS]}

    def _read_tuned(self) -> None:
        scores, changed = self._tuned_scores, set(self._best_tuned)
        for sample, parent, score in tries.tuned(self._store.db, self._read_up_to):
            written = self._untuned[sample] = self._untuned.get(parent, parent)
            if score is not None:
                scores[written] = max(score, scores.get(written, score), key=lambda each: self._sign * each)
                changed.add(written)
        self._best_tuned = sorted(changed, key=lambda each: (-self._sign * scores[each], each))[:_TUNED_IDEAS]

    def _read_idea(self, sample_id: int) -> str:
        """A docstring stands in for a missing statement, unless it was only copied from a parent."""
        if sample_id == self._store.fact("seed_id"):
            return ""
        if idea := stated_idea(self._store.reply(sample_id) or ""):
            return idea
        sample = self._store.sample(sample_id)
        assert sample is not None
        summary = summary_of(sample.code or "", self._function)
        parents = (" ".join(self._store.code(each).split()) for each in sample.parents)
        return "" if not summary or any(summary in code for code in parents) else summary

    def _failures(self, latest: Iterable[tries.Try]) -> tuple[FailedProgram, ...]:
        """Oldest first, and each error once."""
        failures: dict[str, FailedProgram] = {}
        for each in latest:
            if len(failures) == _MOST_FAILURES:
                break
            if each.error and each.error not in failures and each.status != Status.PLUGIN_FAULT:
                error, line = each.error, ""
                if number := _LINE_NUMBER.search(error):
                    lines = (self._store.code(each.id) or "").split("\n")
                    line = "".join(lines[int(number[1]) - 1 : int(number[1])]).strip()
                    error = error[: number.start()] if line else error
                failures[each.error] = FailedProgram(error, line, self._idea(each.id))
        return tuple(reversed(failures.values()))

    def _records(self) -> tuple[InstanceRecord, ...]:
        given, by_seed, by_user = (
            {each.instance: each.score for each in self._store.records(credit) if each.credit == credit}
            for credit in (Credit.START, Credit.SEED, Credit.USER)
        )
        return tuple(
            InstanceRecord(
                each.instance,
                each.score,
                given.get(each.instance),
                by_seed.get(each.instance),
                by_user.get(each.instance),
            )
            for each in self._store.records()
        )
