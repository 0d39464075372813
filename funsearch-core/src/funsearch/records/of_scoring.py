"""What a worker needs to score a program, and what comes of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from funsearch.errors import Status

MOST_FEEDBACK = 6
"""The entries of feedback that a prompt shows for one program."""
# A smaller gain is only the last digits of the same optimum.
_LEAST_GAIN = 1e-9


def sign_for(minimise: bool) -> int:
    """Scores are always in the problem's own units. Times this, higher is better."""
    return -1 if minimise else 1


def improves(score: float, start: float, sign: int, by: float = _LEAST_GAIN) -> bool:
    return sign * (score - start) > by * abs(start)


def mean(scores: Sequence[float]) -> float:
    try:
        return math.fsum(scores) / len(scores)
    except OverflowError:
        return math.fsum(each / len(scores) for each in scores)


@dataclass(frozen=True)
class Task:
    """All that a worker needs to load a problem, on this machine or another."""

    problem: str
    """An installed name, or the path of a `.py` file."""
    instances: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Copies of the files that the problem and its instances were read from, by the name given."""
    readable: tuple[str, ...] = ()
    """Files and folders that the user lets programs read."""
    scales: Mapping[str, float] = field(default_factory=dict)
    """By instance, the positive number that its scores are divided by, if they are to count equally."""

    def mean(self, scores: Sequence[float]) -> float:
        """A program's score, from its raw score on each instance."""
        if not self.scales:
            return mean(scores)
        pairs = zip(self.instances, scores, strict=True)
        return mean([score / self.scales.get(label, 1.0) for label, score in pairs])


@dataclass(frozen=True)
class Limits:
    """What one program may use, over all the instances."""

    seconds: float = 30.0
    """Of its own time: computing or asleep, but not paused or waiting for a core."""
    memory: int = 2 * 2**30
    confined: bool = True


@dataclass(frozen=True)
class Feedback:
    """What a model is told of a program's work on one instance."""

    instance: str
    text: str = ""
    """From `funsearch_feedback`."""
    printed: str = ""
    """The end of what the program printed."""
    # The next four are for an attempt of a search.
    score: float | None = None
    start_score: float | None = None
    """That of `attempt.best`. None on a cold start."""
    rise: Sequence[Sequence[float]] = ()
    """A few pairs of CPU seconds and the best score by then."""
    error: str | None = None
    seconds: int = 0
    """Unless it is a search, the program's own time on all instances. Whole, so that prompts can repeat."""


@dataclass(frozen=True)
class Outcome:
    """The result of scoring one program."""

    status: Status
    score: float | None = None
    """`Task.mean` of `scores`."""
    scores: tuple[float, ...] = ()
    """One for each instance, in the run's order: the program's signature."""
    error: str | None = None
    """One line saying why there is no score."""
    traceback: str | None = None
    seconds: float = 0.0
    """Wall time from the fork to the verified score."""
    behaviour: int | None = None
    """A hash of the solutions, equal for programs that build the very same ones."""
    solutions: bytes | None = None
    """The list of solutions as `funsearch.wire` encodes it, if it was asked for."""
    efforts: tuple[tuple[float, int], ...] = ()
    """For each instance, the seconds taken and the solution's size in bytes."""
    feedback: tuple[Feedback, ...] = ()
