"""What a page needs to know of all a run's samples and requests. Each row is read once, however long it runs."""

import heapq
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from funsearch.store import analysis
from funsearch.store.reader import Reader

BEST_KEPT = 300
_MESSAGES_KEPT = 1000
# The same error in another program, or at another run of it, differs in these.
_PLACE = re.compile(
    r"^line \d+: |, in `.*`$| \(line \d+\)| \(detected at line \d+\)| on line \d+| at 0x[0-9a-f]+"
)


@dataclass
class Message:
    text: str
    first: int
    """The first sample or request that failed with it."""
    count: int = 0


class Messages:
    """Error messages, counted. Once there are many different ones, new ones are left out."""

    def __init__(self) -> None:
        self._by_text: dict[str, Message] = {}

    def add(self, text: str, row: int, count: int = 1) -> None:
        text = _PLACE.sub("", text)
        if text not in self._by_text and len(self._by_text) < _MESSAGES_KEPT:
            self._by_text[text] = Message(text, row)
        if message := self._by_text.get(text):
            message.count += count

    def commonest(self) -> list[Message]:
        return heapq.nlargest(3, self._by_text.values(), key=lambda message: message.count)


class SampleHistory:
    def __init__(self, sign: int) -> None:
        self.sign = sign
        self.last = 0
        self.rejections: defaultdict[str, Messages] = defaultdict(Messages)
        self.gains: defaultdict[tuple[int | None, int], list[tuple[int, float]]] = defaultdict(list)
        """By island and epoch, sample numbers and scores that include every rise of its best score."""
        self.repeats = 0
        """Model completions with a new text that built the very solutions of an earlier program."""
        self.scored = 0
        self.scoring_seconds = 0.0
        self._pending: set[int] = set()
        self._behaviours: set[int | None] = set()
        self._best: list[tuple[float, int]] = []

    def update(self, reader: Reader, most: int = -1) -> None:
        """Take in the new samples, or the `most` next ones."""
        for row in analysis.samples_since(reader, self.last, self._pending, most):
            sample, origin, number, island, epoch, status, score, behaviour, seconds, error = row
            self.last = max(self.last, sample)
            if status == "pending":
                self._pending.add(sample)
                continue
            self._pending.discard(sample)
            if seconds and origin != "seed":
                self.scored += 1
                self.scoring_seconds += seconds
            if score is not None:
                gains = self.gains[island, epoch]
                # A program that was slow to score can come after later ones.
                if not gains or self.sign * (score - gains[-1][1]) > 0 or number < gains[-1][0]:
                    _add_gain(gains, number, score, self.sign)
                if status == "ok":
                    self.repeats += origin == "model" and behaviour in self._behaviours
                    self._behaviours.add(behaviour)
                    keep = heapq.heappush if len(self._best) < BEST_KEPT else heapq.heappushpop
                    keep(self._best, (self.sign * score, -sample))
            elif origin == "model":
                self.rejections[status].add(error or "", sample)

    def best_ids(self) -> list[int]:
        return [-negated for _, negated in sorted(self._best, reverse=True)]


class AttemptHistory:
    """A search problem's finished attempts. An attempt's row changes, so they are counted afresh."""

    def __init__(self, reader: Reader) -> None:
        self.outcomes: Counter[str] = Counter()
        self.errors: defaultdict[str, Messages] = defaultdict(Messages)
        for status, error, program, count in analysis.attempt_outcomes(reader):
            self.outcomes[status] += count
            if error:
                self.errors[status].add(error, program, count)


class RequestHistory:
    def __init__(self) -> None:
        self.failed: Counter[str] = Counter()
        self.failures: defaultdict[str, Messages] = defaultdict(Messages)
        self.is_failing = False
        """Whether the latest request to have ended failed."""
        self._last = self._last_ended = 0
        self._in_flight: set[int] = set()
        self._finished = array("d")

    def update(self, reader: Reader) -> None:
        for row in analysis.requests_since(reader, self._last, self._in_flight):
            request, model, state, start, end, cost, tokens, error = row
            self._last = max(self._last, request)
            if state == "sent":
                self._in_flight.add(request)
                continue
            self._in_flight.discard(request)
            self._finished.extend((start, end, cost, tokens))
            if request > self._last_ended:
                self._last_ended, self.is_failing = request, state == "failed"
            if state == "failed":
                self.failed[model] += 1
                self.failures[model].add(error or "", request)

    @property
    def is_waiting(self) -> bool:
        """Whether the latest request is still in flight."""
        return self._last in self._in_flight

    def spans(self) -> NDArray[np.float64]:
        """The start and end of each finished request, by start."""
        spans = self._table()[:, :2]
        return np.asarray(spans[spans[:, 0].argsort(kind="stable")], dtype=np.float64)

    def spent_by(self, times: Sequence[float]) -> NDArray[np.float64]:
        """For each time, the cost and the tokens of the requests that had ended."""
        table = self._table()
        table = table[table[:, 1].argsort(kind="stable")]
        totals: NDArray[np.float64] = np.vstack([[0, 0], table[:, 2:].cumsum(axis=0)])
        # The margin is for rounding: a request's end is stored as its start and its length.
        ended: NDArray[np.intp] = table[:, 1].searchsorted(np.array(times) + 1e-6)
        return totals[ended]

    def _table(self) -> NDArray[np.float64]:
        return np.array(self._finished).reshape(-1, 4)


def rising(points: Sequence[tuple[float, float]], sign: int) -> list[tuple[float, float]]:
    """The points, from left to right, that are better than all others up to their place."""
    kept: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: (point[0], -sign * point[1])):
        if not kept or sign * point[1] > sign * kept[-1][1]:
            kept.append(point)
    return kept


def _add_gain(gains: list[tuple[int, float]], number: int, score: float, sign: int) -> None:
    gains.append((number, score))
    if len(gains) > 1 and number < gains[-2][0]:
        gains[:] = [(int(x), y) for x, y in rising(gains, sign)]
