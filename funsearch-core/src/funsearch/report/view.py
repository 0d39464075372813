"""One run's part of a page. Asked again, it reads only what is new."""

import contextlib
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from funsearch.records import Sample, Summary, sign_for
from funsearch.report.ancestry import Ancestry, ancestry_of, author_of
from funsearch.report.bottleneck import load_of
from funsearch.report.chain import Chain, chain_of
from funsearch.report.curves import Curves, curves_of, island_panels, progress_of
from funsearch.report.history import AttemptHistory, RequestHistory, SampleHistory
from funsearch.report.markup import SizeLimit, render
from funsearch.report.program_table import ProgramTable
from funsearch.report.solutions import SolutionViewer
from funsearch.settings import COMMAND_PREFIX, NO_MODEL, public_name, resume_command
from funsearch.store import analysis, carried, rises, standings
from funsearch.store.reader import Reader
from funsearch.store.rises import Gains, Record

# In bytes, shared among a page's runs. With the charts, a page stays under 15 MB.
_TABLE_SIZE, _SOLUTIONS_SIZE, _ANCESTRY_SIZE = 7e6, 4e6, 1.5e6
_RECORDS_LISTED = 100
_BATCH = 50_000


@dataclass(frozen=True)
class BestProgram:
    """All that is shown of the best program."""

    sample: Sample
    author: str
    ancestry: Ancestry


@dataclass(frozen=True)
class Shown:
    """A run's page, and what a comparison needs of the run."""

    name: str
    prefix: str
    summary: Summary
    version: str
    set_up: Hashable
    seed: int | None
    score_means: str
    record: Record | None
    """Of the best score that the summary gives."""
    gains: Gains
    curves: Curves
    html: Markup


class View:
    def __init__(
        self, directory: Path, name: str, *, place: int = 0, runs: int = 1, live: bool = False
    ) -> None:
        self._directory, self._name, self._runs, self._live = directory, name, runs, live
        self._prefix = f"run{place}-" if runs > 1 else ""
        self._identity: object = None
        self._revision: object = None

    def show(self) -> Shown:
        self._catch_up()
        with self._reading() as reader:
            self._samples.update(reader)
            self._requests.update(reader)
            summary, settings = reader.summary(), reader.fact("settings") or {}
            records, resets = rises.records(reader), analysis.resets(reader)
            without_model = rises.records_without_model(reader) if summary.search and summary.samples else []
            last_gain = rises.last_gain(reader, records)
            gains, attempts = rises.gains_of(reader, records), AttemptHistory(reader)
            best, chains = self._best_in(reader), self._chains_in(reader, summary)
            origins, earlier_models = carried.behind_the_results(reader, summary), carried.models(reader)
            stored, search_notes = reader.best_solutions(), reader.best_notes() if summary.search else {}
            rows = self._table.rows(reader, self._samples, self._notable(summary, best, chains, records))
            version, set_up = reader.version().name, analysis.set_up(reader) if self._runs > 1 else None
            islands = reader.fact("islands_in_use") or settings.get("islands", 0)
            first_islands = reader.fact("first_islands") or islands
            workers = reader.fact("workers") or settings.get("workers") or 1
        viewer = self._solution_viewer
        solutions, notes = viewer.show(stored, search_notes) if stored and summary.verified else ([], [])
        curves = curves_of(summary, records, without_model, self._requests)
        models = [model["name"] for model in settings.get("models", ())]
        values: dict[str, Any] = {
            "summary": summary,
            "sign": sign_for(summary.minimise),
            "has_no_model": models == [NO_MODEL],
            "score_means": viewer.score_means,
            "best": best,
            "solutions": solutions,
            "notes": notes,
            "chains": chains,
            "carried": origins,
            "earlier_models": earlier_models,
            "gains": gains,
            "records": records,
            "last_gain": last_gain,
            "progress": progress_of([curves]),
            "has_baseline": bool(without_model),
            "island_count": islands,
            "islands": island_panels(summary, islands, first_islands, self._samples, resets),
            "history": self._samples,
            "attempts": attempts,
            "error": _with_public_names(summary.error or "", models),
            "resume": resume_command(self._directory, settings) if self._live else _public_resume(models),
            "requests": self._requests,
            "load": load_of(self._samples, self._requests, summary.seconds, workers),
            "rows": rows,
        }
        html = render("run.html", prefix=self._prefix, live=self._live, **values)
        return Shown(
            name=self._name,
            prefix=self._prefix,
            summary=summary,
            version=version,
            set_up=set_up,
            seed=settings.get("seed"),
            score_means=viewer.score_means,
            record=_chosen(best.sample) if best and summary.validation else last_gain,
            gains=gains,
            curves=curves,
            html=html,
        )

    def row(self, sample_id: int) -> Markup:
        with self._reading() as reader:
            return self._table.row(reader, sample_id, whole=True)[0]

    def short_rows(self, sample_ids: Iterable[int]) -> list[Markup]:
        with self._reading() as reader:
            return [self._table.row(reader, sample, whole=False)[0] for sample in sample_ids]

    def _catch_up(self) -> None:
        """Read a long run in short transactions, since on a network disk the run waits for each."""
        while True:
            with self._reading() as reader:
                if reader.last_id() - self._samples.last <= _BATCH:
                    return
                self._samples.update(reader, _BATCH)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Reader]:
        with contextlib.closing(Reader(self._directory)) as reader, reader.snapshot():
            # The problem can change, and a new run can take the folder.
            first = reader.sample(1)
            identity, revision = (reader.version(), first and first.at), analysis.revision(reader)
            if identity != self._identity or reader.last_id() < self._samples.last:
                self._start_over(reader)
            elif revision != self._revision:
                self._forget_programs(reader)
            self._identity, self._revision = identity, revision
            yield reader

    def _start_over(self, reader: Reader) -> None:
        self._requests = RequestHistory()
        self._solution_viewer = SolutionViewer(reader.task(), self._directory, _SOLUTIONS_SIZE / self._runs)
        self._chains: list[Chain] = []
        self._forget_programs(reader)

    def _forget_programs(self, reader: Reader) -> None:
        self._samples: SampleHistory = SampleHistory(reader.sign)
        self._table = ProgramTable(self._prefix, _TABLE_SIZE / self._runs, live=self._live)
        self._best: BestProgram | None = None

    def _best_in(self, reader: Reader) -> BestProgram | None:
        best = standings.chosen(reader)
        if best is None:
            return None
        if self._best is None or self._best.sample != best:
            ancestry = ancestry_of(reader, best, self._prefix, SizeLimit(_ANCESTRY_SIZE / self._runs))
            self._best = BestProgram(best, author_of(best, reader.fact("seed_id")), ancestry)
        return self._best

    def _chains_in(self, reader: Reader, summary: Summary) -> list[Chain]:
        known = {chain.record: chain for chain in self._chains}
        records = summary.search.finders if summary.search else ()
        self._chains = [known.get(record) or chain_of(reader, record) for record in records]
        return self._chains

    def _notable(
        self, summary: Summary, best: BestProgram | None, chains: list[Chain], records: list[Record]
    ) -> Iterator[int | None]:
        """The programs that the page links to come first."""
        if best:
            yield best.sample.id
        if summary.search:
            yield from (record.program for record in summary.search.records)
        yield from (stretch.last.program for chain in chains for stretch in chain.stretches)
        for messages in self._samples.rejections.values():
            yield from (message.first for message in messages.commonest())
        if best:
            yield from best.ancestry.shown
        yield from (record.program for record in records[::-1][:_RECORDS_LISTED])


def _with_public_names(text: str, models: list[str]) -> str:
    for name in sorted(models, key=len, reverse=True):
        text = text.replace(name, public_name(name))
    return text


def _public_resume(models: list[str]) -> str:
    """A report gets passed on, so it holds no path, nor a command's arguments, which may include a key."""
    names = [public_name(name) + " ..." * name.startswith(COMMAND_PREFIX) for name in models]
    return resume_command("DIR", {"models": [{"name": name} for name in names]})


def _chosen(sample: Sample) -> Record:
    """The program that validation chose need never have had the best training score."""
    return Record(sample.id, sample.number, sample.at, sample.score or 0, sample.origin in ("seed", "user"))
