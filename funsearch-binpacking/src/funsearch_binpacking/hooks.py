"""The hooks that both problems share: everything but how a program is called."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from funsearch import hookimpl, kit
from funsearch_binpacking import check, instances, picture, standalone, yardsticks
from funsearch_binpacking.instances import Instance

SCORE_MEANS = "minus the number of bins used, averaged over the sequences, and so is each figure beside it"
# Far from the small seeds that people type, so that a run on several of those never includes it.
_FRESH_SEED_STEP = 1_000_003


@hookimpl
def funsearch_named_instances() -> dict[str, str]:
    return instances.NAMED


@hookimpl
def funsearch_describe(instance: Instance) -> str:
    sequences = instance.sequences
    sizes = np.concatenate([each.sizes for each in sequences])
    quartiles = ", ".join(map(str, np.percentile(sizes, [25, 50, 75], method="nearest")))
    count = "One sequence" if len(sequences) == 1 else f"{len(sequences):,} sequences, each"
    return (
        f"{count} of {_span(len(each.sizes) for each in sequences)} items, for bins of capacity "
        f"{_span(each.capacity for each in sequences)}. Sizes are whole numbers from {sizes.min()} to {sizes.max()}, "
        f"with mean {sizes.mean():.4g}, standard deviation {sizes.std():.3g} and quartiles {quartiles}."
        + " Each sequence starts with empty bins, but a program's state carries over." * (len(sequences) > 1)
        + " The items arrive sorted by size." * all(map(_is_sorted, sequences))
    )


@hookimpl
def funsearch_feedback(solution: Any, instance: Instance) -> str:
    """Not the figures, which are for the user: they name published data, which a model may remember."""
    loads = check.loads(solution, instance)
    free = np.concatenate(
        [(each.capacity - load) / each.capacity for load, each in zip(loads, instance.sequences, strict=True)]
    )
    totals = yardsticks.totals(instance)
    used, first, best = (
        f"{bins / totals['lower bound'] - 1:.2%}"
        for bins in (len(free), totals["first fit"], totals["best fit"])
    )
    full, tight, loose, open_ = np.bincount(np.searchsorted([0, 0.05, 0.25], free), minlength=4) / len(free)
    return (
        f"It uses {used} more bins than the lower bound (first fit {first}, best fit {best}). Of its bins, "
        f"{full:.1%} end full, {tight:.1%} with up to 5% of their room free, {loose:.1%} with up to 25%, "
        f"and {open_:.1%} with more."
    )


@hookimpl
def funsearch_evaluate(solution: Any, instance: Instance) -> float:
    return -sum(map(len, check.loads(solution, instance))) / len(instance.sequences)


@hookimpl
def funsearch_write_solution(solution: Any, instance: Instance, form: str | None) -> str | None:
    if form is not None:
        return None
    # Only JSON can hold rows of different lengths.
    ragged = len({len(row) for row in solution}) > 1
    return kit.write_solution(solution if ragged else np.array(solution))


@hookimpl
def funsearch_standalone_check(instance: Instance) -> partial[float]:
    return partial(
        standalone.minus_mean_bins,
        capacities=[each.capacity for each in instance.sequences],
        sizes=[each.sizes.tolist() for each in instance.sequences],
    )


@hookimpl
def funsearch_references(instance: Instance) -> dict[str, float]:
    totals = dict(yardsticks.totals(instance))
    if paper := yardsticks.published_on(instance):
        totals["FunSearch paper"] = round(totals["lower bound"] * (1 + paper.excess / 100))
    return {name: -bins / len(instance.sequences) for name, bins in totals.items()}


@hookimpl
def funsearch_figures(solution: Any, instance: Instance) -> dict[str, str]:
    totals = yardsticks.totals(instance)
    used = {
        "excess": sum(map(len, check.loads(solution, instance))),
        "first fit's excess": totals["first fit"],
        "best fit's excess": totals["best fit"],
    }
    figures = {name: f"{bins / totals['lower bound'] - 1:.2%}" for name, bins in used.items()}
    if paper := yardsticks.published_on(instance):
        figures["the paper's excess"] = f"{paper.excess:.2f}% on these very items ({paper.data})"
    elif paper := yardsticks.published_like(instance):
        figures["the paper's excess"] = f"{paper.excess:.2f}% on other items of this kind ({paper.data})"
    if instance.scale > 1:
        figures["units"] = f"programs see the file's numbers times {instance.scale:,}"
    if instance.seed is None and any(map(_is_sorted, instance.sequences)):
        figures["order"] = "the file's sizes are sorted; add shuffle=1 to the instance for a random order"
    return figures


@hookimpl
def funsearch_fresh_instance(instance: Instance) -> str:
    """New items where their distribution is known, and otherwise the file's items in a new order."""
    seed = ((instance.seed or 0) + _FRESH_SEED_STEP) % (instances.MAX_SEED + 1)
    if paper := yardsticks.published_on(instance) or yardsticks.published_like(instance):
        return f"{paper.like},seed={seed}"
    return f"{instance.origin},{'shuffle' if instance.origin.startswith('file=') else 'seed'}={seed}"


@hookimpl
def funsearch_cases(instance: Instance) -> list[tuple[int, bytes]]:
    """With one seed, more sequences begin with the same ones as fewer."""
    return [(each.capacity, each.sizes.tobytes()) for each in instance.sequences]


@hookimpl
def funsearch_picture(solution: Any, instance: Instance) -> str:
    return picture.draw(instance.sequences, check.loads(solution, instance))


@hookimpl
def funsearch_caption(solution: Any, instance: Instance) -> str:
    return picture.caption(instance.sequences, check.loads(solution, instance))


def _span(numbers: Iterable[int]) -> str:
    least, *rest = sorted(set(numbers))
    return f"{least} to {rest[-1]}" if rest else str(least)


def _is_sorted(sequence: instances.ItemSequence) -> bool:
    steps = np.diff(sequence.sizes)
    return bool(steps.any() and (steps.min() >= 0 or steps.max() <= 0))
