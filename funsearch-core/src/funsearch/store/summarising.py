"""Building a run's `Summary`. A live run does so several times a second, so each thing is looked up once."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from funsearch.errors import Status
from funsearch.records import Credit, SearchSummary, Summary
from funsearch.store import finds, rises, standings
from funsearch.store.schema import FAILED_REPEAT

if TYPE_CHECKING:
    from funsearch.store.reader import Reader


def summarise(reader: "Reader") -> Summary:
    """Call it within `Reader.snapshot`."""
    task, best, stopped_by = reader.bare_task(), standings.chosen(reader), reader.fact("stopped_by")
    outcomes = _outcomes(reader)
    search = _search_summary(reader) if reader.is_search else None
    gains = None if search else rises.gains_of(reader, rises.records(reader))
    if gains:
        new_bests, added_bests = Counter(each.model for each in gains.own), len(gains.given)
    else:
        new_bests, added_bests = rises.instance_records(reader)
    models = tuple(replace(each, new_bests=new_bests[each.name]) for each in reader.models())
    costs = [model.cost for model in models if model.cost is not None]
    return Summary(
        directory=str(reader.directory),
        problem=reader.fact("name"),
        instances=task.instances,
        samples=outcomes.total(),
        best_score=reader.mean_score(search.records) if search else reader.best_score(),
        best_program_score=best.score if best else None,
        best_id=best.id if best else None,
        seed_score=reader.value("SELECT score FROM samples WHERE id = ?", reader.fact("seed_id")),
        verified=reader.fact("verified"),
        references=reader.fact("references"),
        cost=sum(costs, 0.0) if len(costs) == len(models) else None,
        unsettled_cost=max(round(reader.value("SELECT total(reserved_cost) FROM spending"), 12), 0.0),
        seconds=reader.fact("seconds") or 0.0,
        outcomes={status: count for status, count in outcomes.most_common() if count},
        tuned=int(reader.value("SELECT total(samples) FROM tallies WHERE origin = 'tuner'")),
        models=models,
        stopped_by=stopped_by,
        fresh=fresh if (fresh := reader.fact("fresh")) and best and fresh["id"] == best.id else None,
        minimise=reader.sign < 0,
        search=search,
        state=reader.state(),
        last_active=reader.fact("last_active"),
        error=_error(reader) if stopped_by == "error" else None,
        scores=tuple(standings.instance_scores(reader, best, search.records if search else ())),
        validation=standings.validation(reader, best),
        normalised=bool(task.scales),
        new_bests=new_bests.total(),
        tuned_new_bests=0 if search else new_bests[None],
        start_score=gains.start.score if gains and gains.start else search.start_score if search else None,
        gain=gains.total if gains else None,
        added_bests=added_bests,
        score_means=reader.fact("score_means") or "",
    )


def _outcomes(reader: "Reader") -> Counter[str]:
    outcomes: Counter[str] = Counter()
    for status, count in reader.db.execute("SELECT status, samples FROM tallies WHERE origin = 'model'"):
        outcomes[status] += count
    for status, count in reader.db.execute(f"""
        SELECT status, repeats FROM samples JOIN (
            SELECT duplicate_of AS id, count(*) AS repeats FROM samples WHERE {FAILED_REPEAT} GROUP BY 1
        ) USING (id)
    """):
        outcomes[Status.DUPLICATE.value] -= count
        outcomes[status] += count
    return outcomes


def _error(reader: "Reader") -> str | None:
    """Format 1 did not note it, and there it is nearly always that of the last request."""
    error: str | None = reader.fact("error") or reader.value("SELECT error FROM requests ORDER BY id DESC")
    return error


def _search_summary(reader: "Reader") -> SearchSummary:
    without_model, with_model = reader.fact("search_seconds") or (0.0, 0.0)
    starts, baselines, records = reader.records(Credit.START), reader.records(Credit.USER), reader.records()
    finders = [finds.first_to_reach(reader.db, each, reader.sign) for each in records]
    return SearchSummary(
        attempts=finds.attempt_count(reader.db),
        records=records,
        starts=starts,
        start_score=reader.mean_score(starts),
        score_without_model=reader.mean_score(baselines),
        seconds_without_model=without_model,
        seconds_with_model=with_model,
        finders=tuple(finds.provenance(reader.db, each, reader.labels()) for each in finders),
        user_programs_helped=any(each.credit == Credit.USER for each in baselines),
    )
