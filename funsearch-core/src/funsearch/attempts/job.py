"""One attempt, as it passes between the coordinator and a worker."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from funsearch.errors import Status
from funsearch.records import Limits
from funsearch.scoring.jobs import Job


@dataclass(frozen=True)
class Found:
    """A verified solution. Both byte strings are as `funsearch.wire` encodes them."""

    score: float
    content: bytes
    notes: bytes | None = None


@dataclass(frozen=True)
class AttemptReport:
    """What an attempt has so far. Only the last report has a status."""

    found: Found | None = None
    status: Status | None = None
    """`OK` if anything valid was found, however the program ended. `NO_GAIN` if a warm one only gave nothing."""
    error: str | None = None
    traceback: str | None = None
    was_stopped: bool = False
    """Whether the run cut it short."""
    seconds: float = 0.0
    """Wall time from the fork."""
    own_seconds: float = 0.0
    """The same without any wait for a core."""
    rise: Sequence[Sequence[float]] = ()
    """A few pairs of CPU seconds and the best score by then."""
    printed: str = ""
    feedback: str = ""

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "AttemptReport":
        found, status = fields["found"], fields["status"]
        return replace(cls(**fields), found=found and Found(**found), status=status and Status(status))


def attempt_job(
    source: str,
    instance: int,
    seconds: float,
    seed: int,
    limits: Limits,
    *,
    start: Found | None = None,
    record: float | None = None,
    background: bool = False,
) -> Job:
    """A job whose reports and result `AttemptReport.of` reads. What beats `record` is reported at once."""
    arguments = {"source": source, "instance": instance, "seconds": seconds, "seed": seed, "record": record}
    arguments["start"] = start and asdict(start)
    return Job("funsearch.attempts.supervising:run_attempt", arguments, limits.seconds, background)
