"""Reading a stored run, also while it goes on."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from funsearch.api.summaries import figures_if_known, summary_text
from funsearch.errors import FunSearchError, UsageError
from funsearch.records import Provenance, Sample, Summary
from funsearch.store import standings
from funsearch.store.reader import Reader
from funsearch.store.schema import FILE_NAME

if TYPE_CHECKING:
    from funsearch.problems.problem import Problem


class Run:
    """A run's folder. Each call reads the store as it is then, and holds nothing open."""

    def __init__(self, directory: str | Path) -> None:
        path = Path(directory).expanduser()
        self.directory = path.parent if path.name == FILE_NAME else path

    def __repr__(self) -> str:
        return f"Run({str(self.directory)!r})"

    def __fspath__(self) -> str:
        """So that it serves wherever a run's folder does."""
        return str(self.directory)

    def __str__(self) -> str:
        return summary_text(self.summary(), figures_if_known(self))

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """How IPython and Jupyter display it."""
        printer.text(str(self))

    def summary(self) -> Summary:
        with self._reader() as reader:
            return reader.summary()

    def best(self) -> Sample:
        """The first program to reach the best score: in validation, if the run has any."""
        with self._reader() as reader:
            if best := standings.chosen(reader):
                return best
        raise self._nothing_scored()

    def top(self, count: int) -> list[Sample]:
        """The best programs that build different solutions. If the run validates, they are ranked there."""
        with self._reader() as reader:
            return standings.ranking(reader, count)

    def samples(self) -> Iterator[Sample]:
        """Every seed, model completion, tuner result and added program, in order."""
        with closing(Reader(self.directory)) as reader:
            yield from reader.samples()

    def program(self, sample: Sample) -> str:
        """A sample's code with the imports that it took for granted."""
        from funsearch.program.loading import standalone

        return standalone(sample.code or "")

    def prompt(self, sample_id: int) -> str | None:
        with self._reader() as reader:
            return reader.prompt(sample_id)

    def reply(self, sample_id: int) -> str | None:
        with self._reader() as reader:
            return reader.reply(sample_id)

    def solutions(self) -> dict[str, Any]:
        """The best verified solution, by instance."""
        from funsearch import wire

        with self._reader() as reader:
            solutions, summary = reader.best_solutions(), reader.summary()
        if solutions is None:
            raise self._nothing_scored()
        if not summary.verified:
            raise UsageError(f"{summary.problem} is a spec, which reports scores and builds no solutions")
        return dict(zip(summary.instances, wire.decode(solutions), strict=True))

    def solution_text(self, instance: str | None = None, form: str | None = None) -> str:
        """The best solution as a file that `verify` reads. Without the plugin, in the default form."""
        from funsearch.kit import write_solution
        from funsearch.problems.load import load_problem

        solutions = self.solutions()
        if instance is None and len(solutions) > 1:
            raise UsageError(f"the run has several instances; choose one with -i: {'; '.join(solutions)}")
        try:
            problem = self._problem
        except FunSearchError:
            if form is not None or (instance is not None and instance not in solutions):
                raise
            return write_solution(solutions[next(iter(solutions)) if instance is None else instance])
        if instance is not None:
            problem = load_problem(replace(problem.task, instances=(instance,)))
            if len(problem.instances) > 1:
                raise UsageError(f"{instance} names several instances; choose one: {'; '.join(solutions)}")
        chosen = problem.instances[0]
        if chosen.label not in solutions:
            raise UsageError(f"the run has no instance {chosen.label}, only {'; '.join(solutions)}")
        return problem.write_solution(solutions[chosen.label], chosen, form)

    def figures(self) -> dict[str, float | str]:
        """What the problem's plugin says of the best solution, such as the bound that it proves."""
        from funsearch.api.checking import figures_of

        with self._reader() as reader:
            return figures_of(self._problem, reader.best_solutions())

    def structures(self) -> dict[str, str]:
        """By instance, what the problem's plugin says of how the best solution is built, such as its symmetry."""
        from funsearch import wire

        with self._reader() as reader:
            solutions, notes = reader.best_solutions(), reader.best_notes()
        problem, texts = self._problem, {}
        for instance, solution in zip(
            problem.instances, wire.decode(solutions) if solutions else (), strict=False
        ):
            noted = wire.decode(notes[instance.label]) if instance.label in notes else None
            if text := problem.structure(solution, instance, noted):
                texts[instance.label] = text
        return texts

    def chains(self) -> dict[str, list[Provenance]]:
        """By instance of a search problem, the solutions that led to the best one, each the start of the next."""
        with self._reader() as reader:
            return {record.instance: reader.chain(record) for record in reader.records()}

    def publish(self, folder: str | Path) -> list[Path]:
        """Write the best solution, its program, a check and a README into a new or empty folder."""
        from funsearch.publishing.assembly import publish
        from funsearch.publishing.result import read_result

        with self._reader() as reader:
            result = read_result(reader)
        if result is None:
            raise self._nothing_scored()
        return publish(self._problem, result, Path(folder).expanduser())

    def helpers(self, sample: Sample) -> list[str]:
        """The names that a sample's program takes from the problem, and lacks when it is run by itself."""
        return self._problem.helpers_used_by(sample.code or "")

    @cached_property
    def _problem(self) -> "Problem":
        from funsearch.problems.load import load_problem
        from funsearch.problems.trust import require_users_own

        with self._reader() as reader:
            task = reader.task()
        require_users_own(task, self.directory)
        return load_problem(task)

    @contextmanager
    def _reader(self) -> Iterator[Reader]:
        with closing(Reader(self.directory)) as reader, reader.snapshot():
            yield reader

    def _nothing_scored(self) -> FunSearchError:
        from funsearch.settings import resume_command

        with self._reader() as reader:
            resume = resume_command(self.directory, reader.fact("settings") or {})
        return FunSearchError(f"no program has a score yet; go on with `{resume}`")


def is_run(path: str | Path) -> bool:
    return (Run(path).directory / FILE_NAME).is_file()


def open_run(directory: str | Path) -> Run:
    """Raises `FunSearchError` if the folder holds no run that this version reads."""
    run = Run(directory)
    Reader(run.directory).close()
    return run
