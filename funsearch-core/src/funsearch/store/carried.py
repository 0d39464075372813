"""Where the programs came from that were carried over from other runs, so that their authors keep the credit."""

from collections.abc import Callable
from typing import Any, NamedTuple

from funsearch.records import Sample, Summary
from funsearch.store import standings
from funsearch.store.reader import Reader

FACT = "carried"
"""Holds a `Carried` for each program, by its fingerprint."""


class Carried(NamedTuple):
    run: str | None
    """The folder's name, of the run in which it was written. None if it came as a `Sample`."""
    author: str | None
    """`model`, `seed` or `user`. None if that is not known."""
    model: str | None
    is_tuned: bool

    def told(self, quoted: Callable[[str], str] = str) -> str:
        """The end of a sentence that begins with the program and "was"."""
        authors: dict[str | None, str] = {
            "model": f", where the model {quoted(self.model or '')} wrote it",
            "seed": ", where it was the problem's seed",
            "user": ", where the user gave it",
        }
        run = f"the run {quoted(self.run)}" if self.run else "an earlier run"
        tuned = "; the tuner had since changed its constants" if self.is_tuned else ""
        return f"carried over from {run}{authors.get(self.author, '')}{tuned}"


def merged(store: Reader, more: dict[str, Any]) -> dict[str, Any]:
    """The fact with further programs. What was first said of a program stands."""
    return {FACT: more | (store.fact(FACT) or {})} if more else {}


def of_sample(store: Reader, sample: Sample) -> Carried | None:
    if sample.origin not in ("seed", "user") or sample.id == store.fact("seed_id"):
        return None
    fingerprint = store.value("SELECT fingerprint FROM samples WHERE id = ?", sample.id)
    entry = (store.fact(FACT) or {}).get(str(fingerprint))
    return Carried(*entry) if entry else None


def behind_the_results(store: Reader, summary: Summary) -> dict[int, Carried]:
    """Of the best program's first ancestor and the finders of records, those that came from other runs."""
    if not store.fact(FACT):
        return {}
    best = store.sample(summary.best_id)
    finds = (*summary.search.finders, *summary.search.records) if summary.search else ()
    samples = [
        best and standings.line_of_descent(store, best)[-1],
        *(store.sample(each.program) for each in finds),
    ]
    return {each.id: origin for each in samples if each and (origin := of_sample(store, each))}


def models(store: Reader) -> list[str]:
    """Those that wrote any of the programs."""
    return sorted({model for each in (store.fact(FACT) or {}).values() if (model := Carried(*each).model)})
