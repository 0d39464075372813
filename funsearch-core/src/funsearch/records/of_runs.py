"""A run's results, as they are read from its store."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal


@dataclass(frozen=True)
class Sample:
    """A stored seed, model completion or tuner result."""

    id: int
    origin: str
    """`seed`, `model`, `tuner` or `user`."""
    parents: tuple[int, ...]
    island: int | None
    """None for a seed or a user's program, which joins every island."""
    model: str | None
    status: str
    score: float | None
    code: str | None
    error: str | None
    scores: tuple[float, ...]
    duplicate_of: int | None
    number: int
    """How many model completions the run had when this was stored, itself included."""
    at: float
    """Seconds into the run."""
    seconds: float
    """How long scoring took."""
    by_instance: Mapping[str, float] = field(default_factory=dict, compare=False)
    """`scores`, with their labels."""
    validation: Mapping[str, float | None] | None = field(default=None, compare=False)
    """Its scores on the validation instances, if it was tried there. Each is None if it failed."""


@dataclass(frozen=True)
class ModelSummary:
    """What one model has given and cost."""

    name: str
    samples: int
    valid: int
    """Samples with a score, duplicates of such samples included."""
    improvements: int
    """Samples that beat the best of their parents."""
    input_tokens: int
    output_tokens: int
    cost: float | None
    """None if the price is not known."""
    pending: int = 0
    """Samples that wait for their score, and so are neither valid nor invalid."""
    new_bests: int = 0
    """Samples that beat every program before them. For a search, the records that its programs set."""


class Credit(StrEnum):
    """The most that a solution owes to anyone, over its whole chain of starts. From least to most."""

    START = "start"
    """It is the one that the user gave."""
    SEED = "seed"
    """The problem's seed program and CPU time."""
    USER = "user"
    """A program that the user gave."""
    MODEL = "model"


@dataclass(frozen=True)
class Provenance:
    """A stored solution of a search problem, and how it came about."""

    id: int
    instance: str
    score: float
    credit: Credit
    program: int | None
    seed: int | None
    """The attempt's."""
    start: int | None
    """The `id` of the solution that the attempt began from. None for a cold one."""
    at: float
    number: int
    """How many model completions the run had by then."""

    @property
    def given_as(self) -> str:
        """For one that the user gave: `starting`, or `added` if attempts had begun."""
        return "added" if self.at else "starting"


@dataclass(frozen=True)
class SearchSummary:
    """What a run of search programs adds to its `Summary`."""

    attempts: int
    records: tuple[Provenance, ...]
    """The best solution of each instance that has one."""
    starts: tuple[Provenance, ...]
    """The best that the user gave, for each instance that has one."""
    start_score: float | None
    """What they score, if every instance has one."""
    score_without_model: float | None
    """The best that owes nothing to a model's program."""
    seconds_without_model: float
    seconds_with_model: float
    """The programs' own time in attempts, by whether they owe anything to a model."""
    finders: tuple[Provenance, ...]
    """For each record, the first solution to reach its score, but for a polish of the last digits."""
    user_programs_helped: bool
    """Whether the score without a model rests on a program that the user gave."""

    @property
    def given_as(self) -> str:
        """How the user gave `starts`: `starting`, `added`, or `given` if some of each."""
        ways = {each.given_as for each in self.starts}
        return ways.pop() if len(ways) == 1 else "given"

    @property
    def gains(self) -> dict[str, float]:
        """For each instance that has a starting solution, its record less that."""
        best = {each.instance: each.score for each in self.records}
        return {start.instance: best[start.instance] - start.score for start in self.starts}


@dataclass(frozen=True)
class InstanceScore:
    """Raw scores on one instance. None if a program failed on that set, or has not been tried there."""

    instance: str
    role: Literal["training", "validation", "final"]
    best: float | None = None
    seed: float | None = None
    untuned: float | None = None
    """That of the program that the tuner made the best one from."""


@dataclass(frozen=True)
class Validation:
    """How a run's best program was chosen. Scores are on the validation instances, unless they say otherwise."""

    instances: tuple[str, ...]
    score: float | None
    """The best program's. None until one has passed, and till then the training score decides."""
    seed_score: float | None
    untuned_score: float | None
    tried: int
    failed: int
    top_id: int | None
    """The program with the best training score, which need not be the best."""
    top_training_score: float | None
    top_score: float | None
    top_error: str | None


class State(StrEnum):
    """Whether a run goes on."""

    RUNNING = "running"
    STOPPED = "stopped"
    DEAD = "dead"
    """It ended with no chance to say why, as after `kill -9` or a power cut."""


@dataclass(frozen=True)
class Summary:
    """Where a run stands."""

    directory: str
    problem: str
    instances: tuple[str, ...]
    samples: int
    """Model completions, over all resumes."""
    best_score: float | None
    """The score of the best verified solution. If the run validates, the chosen program's training score."""
    best_program_score: float | None
    """For a search, the mean of what its attempts have earned. Otherwise it differs from `best_score` only
    if the problem has changed, and no program builds that solution now."""
    best_id: int | None
    """The best program."""
    seed_score: float | None
    verified: bool
    """False if the scores are reported by a spec from inside the sandbox."""
    references: Mapping[str, float]
    """Published scores for these instances, such as the best known."""
    cost: float | None
    """USD for the requests that were answered. None if a model's price is not known."""
    unsettled_cost: float
    """The most that requests in flight, or never answered, can have cost on top."""
    seconds: float
    outcomes: Mapping[str, int]
    """Model completions by status. A duplicate of a program that failed counts as that failure."""
    tuned: int
    """Results of the tuner."""
    models: tuple[ModelSummary, ...]
    stopped_by: str | None
    """The limit or event that ended the run. None while it goes on, or after it was killed."""
    fresh: Mapping[str, Any] | None
    """The best program on instances that the search never saw, if the problem has such."""
    minimise: bool = False
    """Whether lower scores are better."""
    search: SearchSummary | None = None
    """Only for a search problem."""
    state: State = State.STOPPED
    last_active: str | None = None
    """When the run last showed life, in ISO 8601 and UTC. None if that was not noted."""
    error: str | None = None
    """What went wrong, if `stopped_by` is `error`."""
    scores: tuple[InstanceScore, ...] = ()
    """For each instance, held-out ones included."""
    validation: Validation | None = None
    normalised: bool = False
    """Whether scores, apart from those by instance, are in multiples of the seed's."""
    new_bests: int = 0
    """How often the search itself improved the best training score, or in a search problem an instance's record."""
    tuned_new_bests: int = 0
    """How many of those are the tuner's."""
    start_score: float | None = None
    """The best of the seed and the `start` programs. For a search problem, that of the starting solutions."""
    gain: float | None = None
    """The change in score over the new bests. None for a search problem."""
    added_bests: int = 0
    """The further rises that came from programs which the user added. In a search problem, the records
    set by the user's solutions and by attempts of the user's programs."""
    score_means: str = ""
    """What the problem says that a score is."""
