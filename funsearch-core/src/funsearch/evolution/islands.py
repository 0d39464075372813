"""Islands of clusters of programs. They do no I/O, and take their random generator as an argument."""

import bisect
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from funsearch.ranks import draw_ranks
from funsearch.settings import Settings

PAPER_RESET_PERIOD = 10_000
FIRST_RESET = 40
# While a run is too small for all its islands, it leans this much on the one with the best program.
_SHARE_OF_THE_BEST = 0.3
MOST_CANDIDATES = 200
"""Parents of different families are sought among so many of the best programs."""

Family = Callable[[int], int]
"""Gives the same number for the ids of programs that should not share a prompt."""


class Member(NamedTuple):
    id: int
    score: float
    signature: tuple[float, ...]
    length: int
    behaviour: int


class Cluster:
    """Programs with the same score on every instance."""

    __slots__ = ("_longest", "_places", "_shortest", "members")

    def __init__(self, first: Member) -> None:
        self.members = [first]
        self._places: dict[int, int] | None = None
        self._shortest = self._longest = first.length

    def add(self, member: Member, *, one_for_each_behaviour: bool) -> None:
        self._shortest, self._longest = min(self._shortest, member.length), max(self._longest, member.length)
        place = len(self.members)
        if one_for_each_behaviour:
            self._places = self._places or {self.members[0].behaviour: 0}
            place = self._places.setdefault(member.behaviour, place)
        if place == len(self.members):
            self.members.append(member)
        elif member.length <= self.members[place].length:
            self.members[place] = member

    def pick(self, rng: Random) -> Member:
        """The paper's softmax over normalised lengths, by rejection, which takes constant time."""
        while True:
            member = rng.choice(self.members)
            if rng.random() < math.exp((self._shortest - member.length) / self._longest):
                return member


class Island:
    def __init__(self, settings: Settings, founder: Member, sign: int = 1) -> None:
        """A score times `sign` is higher if it is better."""
        self.best = founder
        self._sign = sign
        self.programs = 0
        self._settings = settings
        self._by_signature: dict[tuple[float, ...], Cluster] = {}
        # From worst to best, and among equals by age, the newest last.
        self._clusters: list[Cluster] = []
        self._scores = array("d")
        self.add(founder)

    def add(self, member: Member) -> None:
        self.programs += 1
        if self._sign * member.score > self._sign * self.best.score:
            self.best = member
        if cluster := self._by_signature.get(member.signature):
            cluster.add(member, one_for_each_behaviour=self._settings.preset != "paper")
            return
        place = bisect.bisect_right(self._scores, self._sign * member.score)
        self._scores.insert(place, self._sign * member.score)
        self._clusters.insert(place, self._by_signature.setdefault(member.signature, Cluster(member)))

    def rescored(self, behaviour: int, score: float, signature: tuple[float, ...]) -> "Island":
        """This island, with a new score for the programs that have this behaviour."""
        members = [member for cluster in self._clusters for member in cluster.members]
        if all(member.behaviour != behaviour for member in members):
            return self
        first, *rest = (
            member._replace(score=score, signature=signature) if member.behaviour == behaviour else member
            for member in members
        )
        island = Island(self._settings, first, self._sign)
        for member in rest:
            island.add(member)
        island.programs = self.programs
        return island

    def parents(self, rng: Random, family: Family | None = None) -> list[Member]:
        """Programs for a prompt, worst first. With `family`, only the best of each family can be drawn."""
        if family:
            return self._of_different_families(family, rng)
        if self._settings.preset == "paper":
            places = self._by_softmax(min(self._settings.parents, len(self._clusters)), rng)
        else:
            ranks = draw_ranks(self._settings.parents, len(self._clusters), rng)
            places = [len(self._clusters) - 1 - rank for rank in ranks]
        return [self._clusters[place].pick(rng) for place in sorted(places)]

    def _of_different_families(self, family: Family, rng: Random) -> list[Member]:
        """`family` may read the store, so it is asked only as far down as the drawn ranks go."""
        clusters, firsts = self._clusters[-MOST_CANDIDATES:], dict[int, Member]()
        ranks = draw_ranks(self._settings.parents, len(clusters), rng)
        for cluster in reversed(clusters):
            member = cluster.pick(rng)
            firsts.setdefault(family(member.id), member)
            if len(firsts) > max(ranks, default=0):
                break
        else:  # There are fewer families than that. Drawing again among them keeps each rank's chance.
            ranks = draw_ranks(self._settings.parents, len(firsts), rng)
        leaders = list(firsts.values())
        return [leaders[rank] for rank in sorted(ranks, reverse=True)]

    def _by_softmax(self, count: int, rng: Random) -> list[int]:
        """As in the paper, a cluster can be drawn twice."""
        period = self._settings.cluster_period
        temperature = self._settings.cluster_temperature * (1 - self.programs % period / period)
        with np.errstate(over="ignore"):
            totals = np.exp((np.array(self._scores) - self._scores[-1]) / temperature).cumsum()
        return [int(totals.searchsorted(rng.random() * totals[-1], side="right")) for _ in range(count)]


class Islands:
    """The population. An island's epoch is the number of times that it has been emptied."""

    def __init__(
        self,
        settings: Settings,
        seed: Member,
        resets: list[tuple[int, int, int]],
        scored: Iterable[tuple[int, int | None, int, float, tuple[float, ...], int, int]],
        sign: int = 1,
    ) -> None:
        """Rebuild the islands from a store's resets and scored samples."""
        self._settings, self._sign = settings, sign
        self.seed = seed
        epochs = Counter(island for _, island, _ in resets)
        self._last_reset = resets[-1][0] if resets else 0
        founded: dict[int, list[int]] = {}
        for island, founder in {island: founder for _, island, founder in resets}.items():
            founded.setdefault(founder, []).append(island)
        last_reset = {island: count for count, (_, island, _) in enumerate(resets, start=1)}
        islands: dict[int, Island] = {}
        for sample, home, epoch, *fields in scored:
            if home is None:  # It joined every island, and its epoch counts the resets of all.
                homes = [island for island in range(settings.islands) if last_reset.get(island, 0) <= epoch]
            else:
                homes = [home] if epoch == epochs[home] else []
            for island in homes + founded.get(sample, []):
                member = Member(sample, *fields)  # type: ignore[arg-type]
                if island in islands:
                    islands[island].add(member)
                else:
                    islands[island] = Island(settings, member, sign)
        # An island is empty only if a changed problem has rejected all its programs.
        self.islands = [islands.get(at) or Island(settings, seed, sign) for at in range(settings.islands)]
        self.in_use = settings.islands
        """Only the first so many are drawn from."""

    def pick(self, rng: Random, family: Family | None = None) -> tuple[int, list[Member]]:
        island = rng.randrange(self.in_use)
        if self.in_use < len(self.islands) and rng.random() < _SHARE_OF_THE_BEST:
            island = max(range(self.in_use), key=lambda at: self._sign * self.islands[at].best.score)
        return island, self.islands[island].parents(rng, family)

    def rescore(self, behaviour: int, score: float, signature: tuple[float, ...]) -> None:
        """A search program's score changes with each attempt."""
        self.islands = [island.rescored(behaviour, score, signature) for island in self.islands]
        if self.seed.behaviour == behaviour:
            self.seed = self.seed._replace(score=score, signature=signature)

    def reset_if_due(self, samples: int, rng: Random) -> list[tuple[int, Member]]:
        """Empty the weaker half, and reseed each from a survivor. Returns those islands and their founders."""
        if samples < self._last_reset + self._reset_period():
            return []
        self._last_reset = samples
        ranking = sorted(
            range(self.in_use), key=lambda at: (self._sign * self.islands[at].best.score, rng.random())
        )
        weaker, survivors = ranking[: len(ranking) // 2], ranking[len(ranking) // 2 :]
        return self._refound(weaker, survivors, rng)

    def grow_to(self, count: int, rng: Random) -> list[tuple[int, Member]]:
        """Take further islands into use, each seeded from an older one. Returns them and their founders."""
        older, self.in_use = self.in_use, count
        return self._refound(range(older, count), range(older), rng)

    def _refound(
        self, emptied: Iterable[int], others: Sequence[int], rng: Random
    ) -> list[tuple[int, Member]]:
        founders = [(island, self.islands[rng.choice(others)].best) for island in emptied]
        for island, founder in founders:
            self.islands[island] = Island(self._settings, founder, self._sign)
        return founders

    def _reset_period(self) -> int:
        if self._settings.reset_every:
            return self._settings.reset_every
        if self._settings.preset == "paper":
            return PAPER_RESET_PERIOD
        # A share of the run so far: a short run spreads its finds soon, and a long one lets islands diverge.
        return max(FIRST_RESET, self._last_reset // 4)
