"""Every try of every call, with the facts before it and how they moved.

A set of tries is an integer with a bit for each, so asking how a call fared under some conditions
takes a few ANDs.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

from byheart.experience.episode import CLOCK, Episode, State
from byheart.experience.messages import Call, steps_of

LEVELS = 12
"""Counts above this are not told apart."""
SOURCES = 3


class Counts(dict[str, tuple[int, ...]]):
    """For each fact, the tries in which its count was at least 1, at least 2, and so on."""

    def add(self, counts: Mapping[str, int], bit: int) -> None:
        for fact, count in counts.items():
            levels = self.get(fact, ())
            if count == 1 == len(levels):
                self[fact] = (levels[0] | bit,)
            elif count > 0:
                levels += (0,) * (min(count, LEVELS) - len(levels))
                self[fact] = (*(tries | bit for tries in levels[:count]), *levels[count:])

    def at_least(self, fact: str, level: int = 1) -> int:
        levels = self.get(fact, ())
        return levels[level - 1] if level <= len(levels) else 0

    def total(self, fact: str, among: int) -> int:
        return sum((tries & among).bit_count() for tries in self.get(fact, ()))

    def usual(self, fact: str, among: int, share: float) -> int:
        """The count that it reached in `share` of some tries."""
        enough = share * among.bit_count()
        return sum((tries & among).bit_count() >= enough for tries in self.get(fact, ()))


@dataclass
class Tries:
    """Of one call."""

    call: Call
    count: int = 0
    before: Counts = field(default_factory=Counts)
    rose: Counts = field(default_factory=Counts)
    fell: Counts = field(default_factory=Counts)
    digits: dict[int, int] = field(default_factory=dict)
    """By power of two, the tries whose duration has that binary digit."""
    stuck: int = 0
    """Those that changed nothing at all, not even the clock."""
    idle: int = 0
    """Those that raised nothing."""
    repeats: int = 0
    """Those that came straight after the try before."""

    @property
    def all(self) -> int:
        return (1 << self.count) - 1

    def meeting(self, needs: Mapping[str, int]) -> int:
        tries = self.all
        for fact, least in needs.items():
            tries &= self.before.at_least(fact, min(least, LEVELS))
        return tries

    def time(self, among: int) -> int:
        return sum(power * (tries & among).bit_count() for power, tries in self.digits.items())


class Evidence:
    def __init__(self) -> None:
        self.tries: dict[str, Tries] = {}
        self.most: State = {}
        """The highest that each fact has been."""
        self.clocked = False
        self.sources: dict[tuple[str, str], tuple[str, ...]] = {}
        """The first episodes in which a call raised a fact."""
        self._raisers: dict[str, frozenset[str]] = {}
        self._lowerers: dict[str, frozenset[str]] = {}
        self._last = ""

    def fork(self) -> Evidence:
        """A copy that can grow apart from this one."""
        other = copy(self)
        other.most = copy(self.most)
        other._raisers, other._lowerers = copy(self._raisers), copy(self._lowerers)
        other.tries = {key: copy(tries) for key, tries in self.tries.items()}
        for t in other.tries.values():
            t.before, t.rose, t.fell = map(copy, (t.before, t.rose, t.fell))
            t.digits = copy(t.digits)
        return other

    def read(self, episode: Episode) -> None:
        for call, before, after in moves(episode):
            for fact in self.add(call, before, after):
                known = self.sources.get((str(call), fact), ())
                if len(known) < SOURCES and episode.id not in known:
                    self.sources[str(call), fact] = (*known, episode.id)
        self._last = ""

    def add(self, call: Call, before: State, after: State) -> list[str]:
        """Take in one try, and name the facts that it raised."""
        key = str(call)
        tries = self.tries.get(key) or self.tries.setdefault(key, Tries(call))
        bit = 1 << tries.count
        tries.count += 1
        facts = {fact: count for fact, count in before.items() if fact != CLOCK}
        rose = {f: by for f, n in after.items() if (by := n - facts.get(f, 0)) > 0 and f != CLOCK}
        fell = {f: by for f, n in facts.items() if (by := n - after.get(f, 0)) > 0}
        tries.before.add(facts, bit)
        tries.rose.add(rose, bit)
        tries.fell.add(fell, bit)
        duration = max(after.get(CLOCK, 0) - before.get(CLOCK, 0), 1)
        for power in (1 << n for n in range(duration.bit_length()) if duration >> n & 1):
            tries.digits[power] = tries.digits.get(power, 0) | bit
        tries.stuck |= bit * (before == after)
        tries.idle |= bit * (not rose)
        tries.repeats |= bit * (key == self._last)
        self._last = key
        self.clocked |= CLOCK in after
        for movers, moved in ((self._raisers, rose), (self._lowerers, fell)):
            for fact in moved:
                if key not in movers.get(fact, ()):
                    movers[fact] = movers.get(fact, frozenset()) | {key}
                    self.__dict__.pop("_natures", None)
        for counts in (facts, {fact: after[fact] for fact in rose}):
            if higher := {f: n for f, n in counts.items() if n > self.most.get(f, 0)}:
                self.most |= higher
                self.__dict__.pop("_natures", None)
        return list(rose)

    def sight(self, fact: str) -> bool:
        """Whether it is of a kind that is true or false, and comes and goes with many calls."""
        return fact in self._natures[0]

    def drifts(self, fact: str) -> bool:
        """Whether it falls by itself, whatever the tool."""
        return fact in self._natures[1]

    def tally(self, fact: str) -> bool:
        """Whether it is of a kind that never falls: a count of deeds, not of things held."""
        return kind(fact) not in self._natures[2]

    def permanent(self, fact: str) -> bool:
        return fact not in self._lowerers

    def lowerers(self, fact: str) -> int:
        """How many calls have been seen to lower it."""
        return len(self._lowerers.get(fact, ()))

    @cached_property
    def _natures(self) -> tuple[set[str], set[str], set[str]]:
        passing = defaultdict(list)
        for fact, calls in self._raisers.items():
            movers = calls | self._lowerers.get(fact, set())
            passing[kind(fact)].append(len(movers) > 2 and self.most[fact] == 1)
        kinds = {name for name, found in passing.items() if fmean(found) >= 0.4}
        tools = {f: {self.tries[c].call.name for c in calls} for f, calls in self._lowerers.items()}
        return (
            {fact for fact, most in self.most.items() if most == 1 and kind(fact) in kinds},
            {fact for fact, names in tools.items() if len(names) > 3},
            set(map(kind, self._lowerers)),
        )


def kind(fact: str) -> str:
    """Facts that begin with the same word are taken to behave alike."""
    return fact.partition(" ")[0]


def playable(episodes: Iterable[Episode]) -> list[Episode]:
    """Skills are shared, so nothing is learned from a scope's own world."""
    return [episode for episode in episodes if episode.states and not episode.scope]


def moves(episode: Episode) -> Iterator[tuple[Call, State, State]]:
    """Each call with the state before and after it. There are none if the world had no state."""
    calls = [step.call for step in steps_of(episode.messages)]
    if len(episode.states) == len(calls) + 1:
        yield from zip(calls, episode.states, episode.states[1:], strict=False)
