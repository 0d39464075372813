"""What a run has to publish, read from its store at one moment."""

from dataclasses import dataclass
from typing import Any

from funsearch import wire
from funsearch.records import Provenance, Sample, Summary
from funsearch.store import carried, finds, standings, validations
from funsearch.store.carried import Carried
from funsearch.store.reader import Reader, Version


@dataclass(frozen=True)
class Result:
    summary: Summary
    version: Version
    settings: dict[str, Any]
    solutions: list[Any]
    """The best for each instance."""
    finders: list[Sample | None]
    """The program that built each. None for a starting solution that nothing improved."""
    chains: list[list[Provenance]]
    """For each instance of a search, the solutions that led to its best one."""
    programs: dict[int, Sample]
    """The finders, and every program in a chain."""
    untuned: dict[int, Sample]
    """For each of those, the program as its author wrote it, before any tuning."""
    carried: dict[int, Carried]
    """For those of them that came from another run, who wrote them there."""
    earlier_models: list[str]
    """The authors of all programs that were carried over."""
    notes: dict[str, Any]
    """By instance, what came with its solution, such as the generators of its group."""
    allowed: dict[int, float]
    """By solution of a chain, the CPU seconds that its attempt was given."""
    start_solutions: dict[int, Any]
    """The user's solutions at which chains begin."""
    start_programs: list[str]
    seed_id: int | None
    users_programs: int
    """How many programs the user gave, at the start or later."""
    instructions: str
    """All that the user told the model, at the start or later."""
    validation_files: dict[str, bytes]


def read_result(store: Reader) -> Result | None:
    """None until every instance has a solution."""
    if (content := store.best_solutions()) is None:
        return None
    summary, settings = store.summary(), store.fact("settings")
    chains = [store.chain(record) for record in store.records()] if store.is_search else []
    steps = [step for chain in chains for step in chain]
    if find := None if store.is_search else store.best_find():
        finders = [store.sample(finds.builder_of(store.db, find.id))] * len(summary.instances)
    else:
        finders = [store.sample(chain[-1].program) for chain in chains]
    in_chains = map(store.sample, {step.program for step in steps})
    programs = {each.id: each for each in (*finders, *in_chains) if each}
    untuned = {number: standings.untuned(store, each) or each for number, each in programs.items()}
    return Result(
        summary=summary,
        version=store.version(),
        settings=settings,
        solutions=wire.decode(content),
        finders=finders,
        chains=chains,
        programs=programs,
        untuned=untuned,
        carried={at: origin for at, each in untuned.items() if (origin := carried.of_sample(store, each))},
        earlier_models=carried.models(store),
        notes={label: wire.decode(each) for label, each in store.best_notes().items()},
        allowed={step.id: finds.seconds_allowed(store.db, step.id) for step in steps if step.program},
        start_solutions={
            step.id: wire.decode(store.solutions(step.id)) for step in steps if not step.program
        },
        start_programs=list((store.fact("starts") or {}).values()),
        seed_id=store.fact("seed_id"),
        users_programs=store.users_program_count(),
        instructions="\n\n".join(filter(None, [settings.get("instructions"), *(store.fact("hints") or ())])),
        validation_files=validations.files(store.db),
    )
