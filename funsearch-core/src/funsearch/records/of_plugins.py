"""What a problem or a backend makes, and what a backend is given."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

ANSWER_TOKENS = 4096
"""Room for a completion that holds no thinking."""
THINKING_TOKENS = 25_000
"""Room for a reasoning model, as OpenAI advises."""
FEWEST_TOKENS = 1024
"""A server with a small context is asked for less and less, down to this. Then the prompt is to blame."""


@dataclass(frozen=True)
class Skeleton:
    """What the model is shown of a problem, and what its programs may use."""

    task: str
    """The task, and how the evolved function is used."""
    seed: Callable[..., object] | str
    """The first program: a function, or source text whose last function is the one to evolve."""
    instances: Sequence[str] = ("",)
    """The instances used when the user names none. The empty one takes every parameter's default."""
    helpers: Mapping[str, object] = field(default_factory=dict)
    """Names that programs see, beside `np`, `math` and `itertools`."""
    sealed: bool = False
    """Whether to reject programs that could look behind their arguments, as online problems must."""
    code: str = ""
    """Source shown above the programs, such as the solver that calls them. It is only shown, never run."""
    seconds: float | None = None
    """If set, programs are searches, and an attempt gets this much CPU time for each instance."""
    minimise: bool = False
    """Whether lower scores are better."""
    score_means: str = ""
    """What a score measures, for a reader of the report. It follows the words "A score is"."""


@dataclass(frozen=True)
class Request:
    """What a backend is asked for."""

    prompt: str
    n: int
    """The most completions wanted. A backend may give fewer, and is asked again for the rest."""
    max_tokens: int
    """The most tokens in each completion. Budgets hold only if the backend keeps to it."""
    seed: int = 0
    stop: tuple[str, ...] = ()
    """Text at which a raw completion may end early, which saves tokens."""


@dataclass(frozen=True)
class Response:
    """What a backend answers. Leave a figure None if it is not known."""

    texts: Sequence[str]
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Over all the texts, thinking included."""
    cost: float | None = None
    """In USD. If None, it is worked out from the tokens and the price."""
    cut_off: Collection[int] = ()
    """The positions in `texts` of completions that ran into `max_tokens`."""


@dataclass(frozen=True)
class Price:
    """USD for a million tokens."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6

    def times(self, factor: float) -> "Price":
        return Price(factor * self.input, factor * self.output)


@dataclass(frozen=True)
class Backend:
    """A way to reach one model. The fields after `complete` are defaults that the user's settings replace."""

    complete: Callable[[Request], Response]
    """Called from up to `concurrency` threads at once. Raises `ModelError` or a subclass, and never retries."""
    chat: bool = True
    """True for instructions and a reply, False for the raw continuation of source code."""
    price: Price | None = None
    concurrency: int = 8
    max_tokens: int = ANSWER_TOKENS
    samples_per_prompt: int = 4
    cores: int = 0
    """How many of this machine's cores the model keeps busy. The tuner leaves them alone."""
    most_tokens: int | None = None
    """If set, `max_tokens` is only a start: it grows up to this when replies are cut off, and shrinks if refused."""
    thinks: bool = False
    """Whether the model is known to reason before it answers, so that a short first request would be wasted."""
    price_for: Callable[[int], Price] | None = None
    """For a price that varies: the dearest that a request with this many prompt tokens can have now."""
    close: Callable[[], None] = lambda: None
    """Called when the search ends, however it ends, to stop requests that are still under way."""
