"""What a chat prompt states once for a run: the instances, the score to beat, and what programs may do."""

from funsearch.evolution.prompts.briefing import direction
from funsearch.evolution.prompts.quoting import Quoter
from funsearch.problems.held_out import is_validated
from funsearch.problems.problem import Problem
from funsearch.settings import Settings

_MOST_NAMED, _MOST_DESCRIBED, _DESCRIPTION_LENGTH = 20, 6, 500
_LIMITS = (
    "A program has {seconds:g} seconds for {scope}, compiling included, and {memory:.3g} GB of memory. It may import "
    "numpy, scipy, numba and the standard library, but has no files and no network. It may precompute tables at "
    "its top level and keep state between calls. It is loaded anew for each instance."
)
_SEALED = (
    "It must decide from its arguments and its own state alone, so `os`, `sys`, `inspect`, `eval`, `globals` "
    "and the like are refused."
)
_NOTES = "`attempt.best_notes` holds the `notes` that `attempt.best` was yielded with, or None."
_GENERALISE = (
    "The final program is chosen on other instances, which you are not shown, so it must generalise."
)
_NO_CHANCE = "Don't use random numbers without a fixed seed, or a clock."
_TUNING = (
    "Numeric constants, whole numbers too, are tuned automatically afterwards, so spend your effort on the "
    "structure. Only gains are kept. The tuner has a few seconds and reruns the program for each variant, so one "
    "that takes over a second is hardly tuned."
)


def instances(problem: Problem, settings: Settings, quote: Quoter) -> str:
    count, named = len(problem.instances), problem.instances[:_MOST_NAMED]
    names = "; ".join(quote.instance(each.label) for each in named)
    names += f"; and {count - len(named)} more" if count > len(named) else ""
    sentences = [direction(problem)]
    if count > 1:
        sentences.append(f"The score is the mean over: {names}.")
        if problem.task.scales:
            sentences.append(
                "Each is first divided by the size of the first program's, so all count equally."
            )
    elif named[0].label:
        sentences.append(f"It is scored on: {names}.")
    sentences += _targets(problem)
    if not problem.is_search and is_validated(problem, settings.validation):
        sentences.append(_GENERALISE)
    return "\n".join([" ".join(sentences), *_descriptions(problem, quote)])


def _descriptions(problem: Problem, quote: Quoter) -> list[str]:
    """What several instances have in common is said once."""
    named: dict[str, list[str]] = {}
    for each in problem.instances[:_MOST_DESCRIBED]:
        if description := quote(problem.describe(each), _DESCRIPTION_LENGTH):
            named.setdefault(description, []).append(quote.instance(each.label))
    return [f"- {'; '.join(names)}: {description}" for description, names in named.items()]


def limits(problem: Problem, settings: Settings) -> str:
    """Those of a search are in its `briefing`."""
    if problem.is_search:
        uses_notes = "best_notes" in problem.seed + problem.skeleton.task + problem.skeleton.code
        return _NOTES if uses_notes else ""
    scope = "all instances together" if len(problem.instances) > 1 else "all its calls together"
    text = _LIMITS.format(seconds=settings.timeout, scope=scope, memory=settings.memory / 2**30)
    return f"{text} {_SEALED}" if problem.rules.sealed else text


def hints(problem: Problem, settings: Settings) -> str:
    chance = [] if problem.rules.allows_random else [_NO_CHANCE]
    # A function of arrays is another matter.
    loops = [] if problem.is_search or "ndarray" in problem.rules.header else ["Plain loops run fastest."]
    return " ".join(loops + chance + ([_TUNING] if settings.tunes and not problem.is_search else []))


def _targets(problem: Problem) -> list[str]:
    """Only the numbers. Their names would point a model to a construction that it may remember."""
    references = problem.references()
    bounds = [score for name, score in references.items() if "bound" in name.lower()]
    reached = [score for name, score in references.items() if "bound" not in name.lower()]
    return [
        sentence.format(max(scores, key=lambda score: problem.sign * score))
        for sentence, scores in (
            ("A score to match or beat: {:.10g}.", reached),
            ("A known bound: {:.10g}.", bounds),
        )
        if scores
    ]
