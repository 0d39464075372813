"""All that differs between the two kinds of program: how they are scored, and what spare CPU does for them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from funsearch.attempts.job import Found
from funsearch.evolution.islands import Islands
from funsearch.records import Outcome
from funsearch.scoring.spare_cpu import SpareCpu

if TYPE_CHECKING:
    from funsearch.evolution.scoring_queue import Entry, ScoringQueue


class Scorer(Protocol):
    """`SingleRuns` scores programs that run once, and `Searches` those that make attempts."""

    on_record: Callable[[], None]
    """Called whenever the best score improves."""
    spare_cpu: SpareCpu
    takes_long: bool
    """If so, a program has results long before it has a score, and a limit does not wait for that."""

    @property
    def best_score(self) -> float | None:
        """That of the best verified solution."""

    @property
    def has_room(self) -> bool:
        """Whether the workers should be given another program now."""

    def begin(self, sample: int, origin: str, code: str, done: Callable[[Outcome], None]) -> None:
        """Set the workers to a new program."""

    def note(self, sample: int, outcome: Outcome, *, untidy: int | None = None) -> None:
        """Take in a new program's result. It takes the record from an equal `untidy` form of it."""

    def add_start(self, instance: int, found: Found) -> None:
        """Take a verified solution from the user."""

    def begin_evolving(self, queue: "ScoringQueue", islands: Islands) -> None:
        """The first programs have their scores, and models are asked from now on."""

    def offer(self, entry: "Entry", outcome: Outcome) -> None:
        """A program has joined the islands, and spare CPU may work on it."""

    def use_spare_cpu(self, *, is_ending: bool = False) -> None:
        """Give work to the workers that scoring leaves idle."""

    def conclude(self, *, is_interrupted: bool) -> None:
        """The run ends, and spare CPU has stopped."""
