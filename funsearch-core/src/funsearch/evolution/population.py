"""The islands of a run that goes on: results join them, and their changes are stored."""

from collections.abc import Sequence
from random import Random

from funsearch.errors import FunSearchError
from funsearch.evolution.context import Context
from funsearch.evolution.islands import Islands, Member
from funsearch.evolution.scoring_queue import Entry
from funsearch.records import Outcome


class SeedFailed(FunSearchError):
    """The problem's own first program has no score."""


class Population:
    def __init__(self, context: Context, first_islands: int) -> None:
        self._store = store = context.store
        seed_id = store.fact("seed_id")
        seed = _member(seed_id, len(store.code(seed_id)), store.outcome(seed_id))
        if seed is None:
            raise SeedFailed(f"the seed program failed: {store.outcome(seed_id).error}")
        self.islands = Islands(context.settings, seed, store.resets(), store.scored(), context.problem.sign)
        # A run from before islands could grow has used them all.
        earlier = store.fact("islands_in_use") or (context.settings.islands if store.request_count() else 0)
        self.islands.in_use = earlier or first_islands
        store.set_facts(islands_in_use=self.islands.in_use)
        if not earlier:
            store.set_facts(first_islands=first_islands)

    def add(self, entry: Entry, outcome: Outcome) -> None:
        """A program with no island of its own is the user's, and joins them all."""
        if member := _member(entry.id, entry.length, outcome):
            home, islands = entry.lineage.island, self.islands.islands
            for island in islands if home is None else [islands[home]]:
                island.add(member)

    def renew(self, samples: int, in_use: int, rng: Random) -> None:
        """Reset the weaker islands if that is due, and found further ones up to `in_use`."""
        self._store_resets(samples, self.islands.reset_if_due(samples, rng))
        if in_use > self.islands.in_use:
            self._store_resets(samples, self.islands.grow_to(in_use, rng))
            self._store.set_facts(islands_in_use=in_use)

    def _store_resets(self, samples: int, founders: Sequence[tuple[int, Member]]) -> None:
        for island, founder in founders:
            self._store.add_reset(samples, island, founder.id)


def _member(sample: int, length: int, outcome: Outcome) -> Member | None:
    if outcome.score is None or outcome.behaviour is None:
        return None
    return Member(sample, outcome.score, outcome.scores, length, outcome.behaviour)
