"""A program's way from arrival to a stored result: duplicates, and the queue for the workers."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from funsearch.errors import Rejected, Status
from funsearch.evolution.context import Context
from funsearch.evolution.scorer import Scorer
from funsearch.program.rules import check
from funsearch.records import Outcome
from funsearch.replies.extraction import Program
from funsearch.store.writer import Lineage


@dataclass
class Entry:
    """A stored program that waits for its result."""

    id: int
    lineage: Lineage
    length: int
    code: str | None = None
    """None if it has to be read from the store."""
    duplicates: list["Entry"] = field(default_factory=list)

    @property
    def is_given(self) -> bool:
        """Whether it is the seed, or somebody may be waiting for its score."""
        return any(each.lineage.origin in ("seed", "user") for each in (self, *self.duplicates))


class ScoringQueue:
    def __init__(self, context: Context, scorer: Scorer) -> None:
        self._problem, self._events, self._scorer = context.problem, context.events, scorer
        self._store = store = context.store
        self.on_result: Callable[[Entry, Outcome], None] = lambda *_: None
        self.on_new_score: Callable[[Entry, float], None] = lambda *_: None
        """Unlike `on_result`, only for a program that has a score and is no duplicate."""
        summary, best = store.summary(), store.best()
        self.samples = summary.samples
        holders = summary.search.records if summary.search else [best] if best else []
        self.samples_at_best = max((each.number for each in holders), default=0)
        scorer.on_record = self._note_record
        self._first_with = store.fingerprints()
        self._waiting: dict[int, Entry] = {}
        self._unsent: deque[Entry] = deque()
        for sample, lineage, length, original in store.pending():
            self._enqueue(Entry(sample, lineage, length), original)

    @property
    def backlog(self) -> int:
        """Programs that wait for a worker, or are being scored."""
        return len(self._waiting)

    @property
    def best_score(self) -> float | None:
        return self._scorer.best_score

    def first_like(self, program: Program) -> int | None:
        return self._first_with.get(program.fingerprint)

    def add(self, lineage: Lineage, program: Program | Rejected, reply: str | None = None) -> int:
        self.samples += lineage.origin == "model"
        add_sample = partial(self._store.add_sample, lineage, self.samples, self._events.now(), reply=reply)
        if isinstance(program, Rejected):
            return add_sample(status=program.status, error=program.message)
        original = self.first_like(program)
        sample = add_sample(code=program.source, fingerprint=program.fingerprint, duplicate_of=original)
        self._first_with.setdefault(program.fingerprint, sample)
        self._enqueue(Entry(sample, lineage, len(program.source), program.source), original)
        return sample

    def add_scored(self, lineage: Lineage, program: Program, outcome: Outcome, untidy: int | None) -> int:
        """Store a new program that a worker has scored. It takes the record from an equal `untidy` form of it."""
        now = self._events.now()
        sample = self._store.add_sample(
            lineage, self.samples, now, code=program.source, fingerprint=program.fingerprint
        )
        self._first_with[program.fingerprint] = sample
        self._waiting[sample] = entry = Entry(sample, lineage, len(program.source), program.source)
        self._finish(entry, outcome, untidy)
        return sample

    def keep_only_given(self) -> None:
        """The others stay pending in the store, for a resume. Nothing may be added after this."""
        self._unsent = deque(each for each in self._unsent if each.is_given)
        self._waiting = {each.id: each for each in self._unsent}

    def dispatch(self) -> None:
        """Hand programs to the workers. Call it after a commit, so that they are stored before they run."""
        while self._unsent and self._scorer.has_room:
            entry = self._unsent.popleft()
            if entry.code is None:
                entry.code = self._store.code(entry.id)
                try:  # The problem, and so its rules, may have changed since it was stored.
                    check(entry.code, self._problem.rules)
                except Rejected as error:
                    self._finish(entry, Outcome(error.status, error=error.message))
                    continue
            self._scorer.begin(entry.id, entry.lineage.origin, entry.code, partial(self._finish, entry))

    def _enqueue(self, entry: Entry, original: int | None) -> None:
        if original is None:
            self._waiting[entry.id] = entry
            place = self._after_the_given() if entry.is_given else len(self._unsent)
            self._unsent.insert(place, entry)
        elif original in self._waiting:
            self._waiting[original].duplicates.append(entry)
        else:
            self._settle(entry, _as_duplicate(self._store.outcome(original)))

    def _after_the_given(self) -> int:
        return next((at for at, each in enumerate(self._unsent) if not each.is_given), len(self._unsent))

    def _finish(self, entry: Entry, outcome: Outcome, untidy: int | None = None) -> None:
        del self._waiting[entry.id]
        self._scorer.note(entry.id, outcome, untidy=untidy)
        self._settle(entry, outcome)
        if outcome.score is not None:
            self.on_new_score(entry, outcome.score)
        for duplicate in entry.duplicates:
            self._settle(duplicate, _as_duplicate(outcome))

    def _settle(self, entry: Entry, outcome: Outcome) -> None:
        self._store.settle(entry.id, outcome, entry.lineage.parents, entry.lineage.island)
        self.on_result(entry, outcome)

    def _note_record(self) -> None:
        self.samples_at_best = self.samples


def _as_duplicate(outcome: Outcome) -> Outcome:
    return replace(outcome, status=Status.DUPLICATE, seconds=0.0, feedback=())
