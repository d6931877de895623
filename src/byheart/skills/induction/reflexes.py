"""Skills that fire on a condition: to be rid of a threat, to fill a supply, or to take shelter.

The evidence says which are called for. Trials say just when each should fire, if ever.
"""

from collections.abc import Iterator, Sequence

from byheart.gate.versions import Skill
from byheart.skills.code import Library, slug, spelled
from byheart.skills.induction.dangers import Dangers
from byheart.skills.induction.evidence import Tries
from byheart.skills.induction.network import LEARNED
from byheart.skills.induction.trials import Trial

When = dict[str, tuple[int, int]]

PATIENCE = 200
"""The most calls for which a skill stays put before it looks about."""


class Reflexes:
    def __init__(self, dangers: Dangers, library: Library, trial: Trial) -> None:
        self._dangers, self._library, self._choose = dangers, library, trial.choose
        self._evidence = dangers.evidence

    def __iter__(self) -> Iterator[Skill]:
        hiding = list(self._hide())
        return iter([*self._fight(hiding), *self._refill(hiding), *hiding])

    def _way(self, fact: str) -> Skill | None:
        ways = (skill for skill in self._library.values() if fact in skill.gives)
        return max(ways, key=lambda skill: skill.successes, default=None)

    def _fight(self, hiding: Sequence[Skill]) -> Iterator[Skill]:
        # Nothing that is merely in sight is worth leaving a shelter for.
        outside = {fact: (0, 0) for skill in hiding for fact in skill.needs}
        for fact, sights in self._dangers.threats.items():
            if (way := self._way(fact)) and (sight := self._choose(fact, [*sights[:2], None])):
                yield _calling(
                    way, sight, {sight: (1, 1)} | outside, self._dangers.rate({sight: 1})
                )

    def _refill(self, hiding: Sequence[Skill]) -> Iterator[Skill]:
        for fact in self._dangers.supplies:
            if not (way := self._way(fact)):
                continue
            full = self._evidence.most[fact]
            # What has to be looked for is seen to sooner.
            sight = self._handy(way)
            levels = [(full + 1) // 2, full // 3] if sight else [full // 3, full // 9]
            low = self._choose(f"low {fact}", levels)
            # The harm is still some way off, so these give way to dangers that are here now.
            urgency = self._dangers.rate({}, fact) / (4 + low)
            yield _calling(way, f"low {fact}", {fact: (0, low)}, urgency)
            if not sight:
                continue
            if high := self._choose(f"top up {fact}", [full * 2 // 3, None]):
                yield _calling(way, sight, {fact: (0, high), sight: (1, 1)}, urgency * 1.2)
            for weather in self._dangers.shelter if hiding else ():
                level = min(skill.when.get(weather, (1, 1))[0] for skill in hiding)
                title = f"{fact} before {weather}"
                if level > 1 and (high := self._choose(title, [full * 2 // 3, None])):
                    when = {fact: (0, high), weather: (max(level - 2, 1), level - 1)}
                    yield _calling(way, title, when, urgency * 0.7)

    def _handy(self, way: Skill) -> str | None:
        """The farthest sight under which the needs of a skill are quickly met."""
        poses = filter(None, map(self._way, way.fleeting))
        quick = {sight: cost for pose in poses for sight, cost in pose.quicker.items()}
        return max(quick, key=lambda sight: quick[sight], default=None)

    def _hide(self) -> Iterator[Skill]:
        """Early where a shelter is close by, and later from wherever one is."""
        for weather, shelter in self._dangers.shelter.items():
            if not (way := self._way(shelter)):
                continue
            onset, most = self._dangers.onset(weather), self._evidence.most[weather]
            levels = list(dict.fromkeys(min(onset + later, most) for later in (1, 0, 2)))
            until = self._choose(f"leave {shelter}", levels)
            if level := self._choose(f"{shelter} in {weather}", [*levels, None]):
                yield self._staying(weather, shelter, min(until, level), {weather: (level, most)})
            if sight := self._handy(way):
                soon = self._choose(f"{shelter} if {sight}", [*levels, None])
                if soon and soon < (level or most + 1):
                    when = {weather: (soon, most), sight: (1, 1)}
                    yield self._staying(weather, shelter, min(until, soon), when)

    def _staying(self, weather: str, shelter: str, until: int, when: When) -> Skill:
        key = self._choose(f"stay {shelter}", self._pastimes(shelter))
        call, name = self._evidence.tries[key].call, slug(f"when {' and '.join(when)}")
        code = [
            f"def {name}():",
            f"    for _ in range({PATIENCE}):",
            f"        {spelled(call)}",
            f"        if state().get({weather!r}, 0) < {until}:",
            "            break",
        ]
        exposed = self._dangers.rate({weather: self._dangers.middle(weather)}, shelter)
        return Skill(
            resumable=True,
            name=name,
            description=f"Stays {shelter!r} when {_said(when)}. {LEARNED}",
            code="\n".join(code),
            tools=(call.name,),
            needs={shelter: 1},
            fleeting=(shelter,),
            when=when,
            urgency=round(exposed, 4),
            episodes=self._dangers.sources,
        )

    def _pastimes(self, shelter: str) -> list[str]:
        """The two calls that pass most time and disturb least. One that fills a supply leads."""

        def calm(tries: Tries) -> float:
            there = tries.before.at_least(shelter)
            if (there & tries.fell.at_least(shelter)).bit_count() > 0.3 * there.bit_count():
                return 0
            moved = sum(tries.fell.total(fact, tries.all) for fact in self._dangers.shelters)
            return tries.time(tries.all) / (tries.count + moved)

        every = list(self._evidence.tries.values())
        best = sorted([t for t in every if not t.call.arguments] or every, key=calm)[:-3:-1]
        filling = [r.call for r in self._dangers.rules if self._evidence.drifts(r.fact)]
        return [str(t.call) for t in sorted(best, key=lambda t: t.call not in filling)]


def _said(when: When) -> str:
    return " and ".join(f"{fact!r} is {low} to {high}" for fact, (low, high) in when.items())


def _calling(way: Skill, title: str, when: When, urgency: float) -> Skill:
    """A skill that runs `way` on a condition. If that is a supply's being low, it fills it."""
    name, more = slug(f"when {title}"), ""
    for fact in when.keys() & way.gives.keys():
        if way.gives[fact] == 1 and (count := way.parameters["properties"].get("count")):
            more = f"count={count['maximum']} - state().get({fact!r}, 0)"
    update = {
        "name": name,
        "description": f"Runs {way.name} when {_said(when)}. {LEARNED}",
        "code": f"def {name}():\n    {way.name}({more})",
        "tools": (),
        "calls": (way.name,),
        "parameters": {"type": "object", "properties": {}},
        "when": when,
        "urgency": round(urgency, 4),
    }
    return way.model_copy(update=update)
