"""A run's summary in words."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from funsearch.api.wording import number, scored, table
from funsearch.errors import FunSearchError
from funsearch.records import Credit, Provenance, SearchSummary, State, Summary, Validation

if TYPE_CHECKING:
    from funsearch import Run

_ENDINGS = {
    "samples": "the limit on samples (--samples)",
    "time": "the time limit (--time)",
    "max_cost": "the cost limit (--max-cost)",
    "max_total_tokens": "the limit on tokens (--max-total-tokens)",
    "target": "reaching the target (--target)",
    "patience": "too many samples without gain (--patience)",
    "nothing_left": "having nothing left to try without a model",
    "interrupt": "Ctrl-C or a signal",
    "error": "an error",
}
_CREDITS = {
    Credit.SEED: "the seed program and CPU time, with no model",
    Credit.USER: "work that rests on a program that you gave",
    Credit.MODEL: "work that rests on a model's program",
}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.2f}" if cost >= 1 or not cost else f"${cost:.3g}"


def cost_text(summary: Summary) -> str:
    extra = (
        f" (and at most {dollars(summary.unsettled_cost)} not yet settled)" if summary.unsettled_cost else ""
    )
    return dollars(summary.cost) + extra


def outcomes_text(summary: Summary) -> str:
    counts = [f"{count:,} {status}" for status, count in summary.outcomes.items()] or ["none yet"]
    return ", ".join(counts) + (f"; {summary.tuned:,} from the tuner" if summary.tuned else "")


def score_text(summary: Summary) -> str:
    if summary.best_score is None:
        return "none yet"
    is_seed = summary.start_score == summary.seed_score
    name = "seed" if is_seed else "started from"
    if summary.search:
        name = "start" if summary.search.given_as == "starting" else f"{summary.search.given_as} solution"
    known = {} if summary.start_score is None else {name: summary.start_score}
    text = scored(
        summary.best_score, summary.verified, known, summary.references, normalised=summary.normalised
    )
    return text + (", lower is better" if summary.minimise else "")


def work_text(summary: Summary) -> str:
    """What has been tried so far."""
    parts = [f"{summary.search.attempts:,} attempts"] if summary.search else []
    if summary.models or not summary.search:
        parts.append(f"{summary.samples:,} samples ({outcomes_text(summary)}), cost {cost_text(summary)}")
    return ", ".join(parts)


def figures_if_known(run: "Run") -> dict[str, float | str]:
    """A result is worth printing even if its plugin is gone."""
    try:
        return run.figures()
    except FunSearchError:
        return {}


def structures_if_known(run: "Run") -> list[str]:
    try:
        texts = run.structures()
    except FunSearchError:
        return []
    return [
        f"The best solution for {label or 'the problem'}:\n{text.strip()}" for label, text in texts.items()
    ]


def _credit_rows(summary: Summary, search: SearchSummary) -> list[tuple[str, str]]:
    several = len(summary.instances) > 1
    rows = [
        (
            "Found by",
            (f"{each.instance}: {number(each.score)}, " if several else "") + _finders_text(first, each),
        )
        for first, each in zip(search.finders, search.records, strict=True)
    ]
    for start, gain in zip(search.starts, search.gains.values(), strict=True):
        place = f" for {start.instance}" if several else ""
        rows.append(("Gained", f"{_gain_text(gain)} over the {start.given_as} solution{place}"))
    if summary.best_score is not None and search.score_without_model is not None and summary.models:
        gain = summary.best_score - search.score_without_model
        solution = "the start" if search.given_as == "starting" else "your solution"
        helps = [solution] * bool(search.starts) + ["your programs"] * search.user_programs_helped
        given = f", given {' and '.join(helps)}," if helps else ""
        if search.score_without_model == search.start_score:
            given = f", {solution}, unbeaten"
        spent = f"{duration(search.seconds_without_model)} of attempts"
        alone = f"{number(search.score_without_model)}{given} in {spent}"
        added = f"{_gain_text(gain)} in {duration(search.seconds_with_model)}"
        rows.append(("Without a model", f"{alone}; the model's programs have added {added}"))
    if summary.best_program_score is not None:
        earned = f"its attempts have earned {number(summary.best_program_score)} on average"
        rows.append(("Best program", f"{summary.best_id}; {earned}"))
    return [*rows, ("Attempts", f"{search.attempts:,} in {duration(summary.seconds)}")]


def _gain_text(gain: float) -> str:
    return number(abs(gain)) if gain else "nothing"


def _finders_text(first: Provenance, record: Provenance) -> str:
    polisher = f"program {record.program}" if record.program else "a solution of yours"
    return _finder_text(first) + ("" if first == record else f"; {polisher} improved only its last digits")


def _finder_text(record: Provenance) -> str:
    if record.credit == Credit.START:
        return f"nobody here: it is the {record.given_as} solution"
    start = "from nothing" if record.start is None else "from an earlier solution"
    return f"{_CREDITS[record.credit]} (program {record.program}, {start}, seed {record.seed})"


def _validation_rows(summary: Summary, validation: Validation) -> Iterator[tuple[str, str]]:
    tried = f"{validation.tried:,} tried" + (f", {validation.failed:,} failed" if validation.failed else "")
    if validation.score is None:
        yield "Validation", f"no program has passed yet ({tried}), so the best is that of the training score"
        return
    others = {"seed": validation.seed_score, "untuned": validation.untuned_score}
    beside = "".join(f"{name}: {number(score)}; " for name, score in others.items() if score is not None)
    yield (
        "Validation",
        f"{number(validation.score)} ({beside}{tried}). Program {summary.best_id} was chosen here",
    )
    if validation.top_id != summary.best_id:
        there = f"scores {number(validation.top_score)} in validation"
        if validation.top_score is None:
            there = (
                f"fails in validation ({validation.top_error})"
                if validation.top_error
                else "is not validated yet"
            )
        training = number(validation.top_training_score)
        yield (
            "Passed over",
            f"program {validation.top_id} has the top training score, {training}, and {there}",
        )


def _new_bests_text(summary: Summary) -> str:
    sources = {
        "a model": sum(each.new_bests for each in summary.models),
        "the tuner": summary.tuned_new_bests,
    }
    shares = ", ".join(f"{count:,} from {name}" for name, count in sources.items() if count)
    text = f"{summary.new_bests:,}" + (f" ({shares})" if shares else "")
    if summary.gain:
        text += f", which gained {_gain_text(summary.gain)}" + (" in training" if summary.validation else "")
    if summary.search:
        text += " set by the search after the first solution"
    if summary.added_bests:
        yours = "by your programs and solutions" if summary.search else "that you added"
        text += f"; apart from these, {summary.added_bests:,} {yours}"
    return text


def _instance_table(summary: Summary) -> list[list[str]]:
    """The raw scores. Empty if they would only repeat the best score."""
    if len(summary.scores) == 1 and not summary.normalised:
        return []
    header = ["Set", "Instance", "Seed's mean" if summary.search else "Seed", "Untuned", "Best"]
    rows = [
        [each.role, each.instance, *map(number, (each.seed, each.untuned, each.best))]
        for each in summary.scores
    ]
    unused = {
        "Set": all(each.role == "training" for each in summary.scores),
        "Untuned": all(each.untuned is None for each in summary.scores),
    }
    return [
        [cell for name, cell in zip(header, row, strict=True) if not unused.get(name)]
        for row in (header, *rows)
    ]


def _model_table(summary: Summary, new_bests: str) -> list[list[str]]:
    rows = [
        ["Model", "Samples", "Share", "Valid", "Improvements", new_bests, "Tokens in", "Tokens out", "Cost"]
    ]
    for model in summary.models:
        settled = model.samples - model.pending
        tokens = [
            f"{count:,}" if count or not model.samples else "unknown"
            for count in (model.input_tokens, model.output_tokens)
        ]
        rows.append(
            [
                model.name,
                f"{model.samples:,}",
                f"{model.samples / summary.samples:.0%}",
                f"{model.valid / settled:.0%}" if settled else "none",
                f"{model.improvements:,}",
                f"{model.new_bests:,}",
                *tokens,
                dollars(model.cost),
            ]
        )
    return rows


def _carried_rows(summary: Summary) -> list[tuple[str, str]]:
    from funsearch.store import carried
    from funsearch.store.reader import Reader

    with closing(Reader(Path(summary.directory))) as store, store.snapshot():
        origins = carried.behind_the_results(store, summary)
    return [("Origin", f"program {sample} was {origin.told()}") for sample, origin in origins.items()]


def _death_text(summary: Summary) -> str:
    from funsearch.api.configuration import stored_settings
    from funsearch.settings import resume_command

    resume = resume_command(summary.directory, stored_settings(summary.directory))
    return f": it is not running, and had no chance to say why. Go on with `{resume}`"


def _state_rows(summary: Summary) -> list[tuple[str, str]]:
    rows = [("State", summary.state + (_death_text(summary) if summary.state == State.DEAD else ""))]
    if summary.state == State.STOPPED:
        ending = _ENDINGS.get(str(summary.stopped_by), str(summary.stopped_by))
        rows.append(("Stopped by", f"{ending}: {summary.error}" if summary.error else ending))
    if summary.last_active:
        then = datetime.fromisoformat(summary.last_active)
        ago = duration(max((datetime.now(UTC) - then).total_seconds(), 0))
        rows.append(("Last active", f"{then.astimezone():%Y-%m-%d %H:%M:%S %Z}, {ago} ago"))
    return rows


def summary_text(summary: Summary, figures: dict[str, float | str]) -> str:
    rows = [
        ("Problem", f"{summary.problem} {'; '.join(summary.instances)}"),
        ("Best score", score_text(summary)),
    ]
    rows += [("", f"{name}: {number(value)}") for name, value in figures.items()]
    if summary.score_means:
        rows.append(("A score is", summary.score_means))
    if summary.search:
        rows += _credit_rows(summary, summary.search)
    elif summary.best_program_score != summary.best_score:
        note = "the solution above was built before the problem changed, and still holds"
        rows.append(("Best program", f"{number(summary.best_program_score)}; {note}"))
    rows += _carried_rows(summary)
    if summary.validation:
        rows += _validation_rows(summary, summary.validation)
    if fresh := summary.fresh:
        result = fresh["error"] or scored(fresh["score"], summary.verified, fresh["figures"])
        rows.append(("On fresh instances", result))
    new_bests = "Records" if summary.search else "New bests"
    rows.append((new_bests, _new_bests_text(summary)))
    if summary.models or not summary.search:
        rows += [
            ("Samples", f"{summary.samples:,} in {duration(summary.seconds)} ({outcomes_text(summary)})"),
            ("Cost", cost_text(summary)),
        ]
    text = table([*rows, *_state_rows(summary), ("Stored in", summary.directory)])
    if by_instance := _instance_table(summary):
        text += f"\n\n{table(by_instance)}"
    if summary.samples:
        text += f"\n\n{table(_model_table(summary, new_bests))}"
    return text
