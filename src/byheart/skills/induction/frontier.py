"""The network's frontier: which call, tried where and holding what, is likeliest to teach."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf, sqrt

from byheart.experience.episode import State
from byheart.experience.messages import Call
from byheart.gate.versions import Skill
from byheart.skills.code import words
from byheart.skills.costs import Costs
from byheart.skills.induction.evidence import Evidence, Tries, kind
from byheart.skills.induction.names import subject
from byheart.skills.induction.rules import Rule, rests

Poses = tuple[str, ...]
"""The sights under which a call is to be tried."""

FAR = 20
"""A cost of getting into place that halves an experiment's promise."""
UNPRACTISED = 12
"""Runs. Until a skill has had them, its cost is taken to be low."""


class Frontier:
    def __init__(
        self,
        evidence: Evidence,
        rules: Sequence[Rule],
        library: Mapping[str, Skill],
        start: State,
        goals: Collection[str],
    ) -> None:
        self._evidence = evidence
        own = [rule for rule in rules if rule.own]
        self.made = {r.fact for r in own if not evidence.sight(r.fact)} - start.keys()
        self.assets = sorted([fact for fact in self.made if not evidence.tally(fact)] or self.made)
        self._poses = sorted({rule.fact for rule in own if evidence.sight(rule.fact)})
        self._built = {fact for skill in library.values() if skill.uses for fact in skill.gives}
        self._walks = {t.call.name for t in evidence.tries.values() if rests(evidence, t)}
        self._acts: defaultdict[str, list[Rule]] = defaultdict(list)
        self._kin: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
        for rule in (rule for rule in own if rule.fact in self.made):
            self._acts[str(rule.call)].append(rule)
            self._kin[rule.call.name].setdefault(str(rule.call), set()).update(self._where(rule))
        self._spots = {(r.call.name, pose) for r in own if r.uses for pose in self._where(r)}
        self._sought = [words(goal) for goal in goals if goal not in self.made]
        self._hinted = frozenset().union(*self._sought)

    def versatile(self, call: Call) -> bool:
        """Whether what it does may depend wholly on where it is done."""
        return not call.arguments or len(set(map(self._where, self._acts[str(call)]))) > 2

    def experiments(
        self, legal: Sequence[Call], costs: Costs
    ) -> Iterator[tuple[float, Call, Poses]]:
        """Each with its promise: about 1 for something likely that has never been tried."""
        held = {fact: costs.state[fact] for fact in self.assets if fact in costs.state}
        efforts = {pose: costs.of({pose: 1}) for pose in self._poses}
        for pose in efforts.keys() & costs.ways.keys():
            if (way := costs.ways[pose][1]).runs < UNPRACTISED and not costs.of(way.needs):
                efforts[pose] = min(efforts[pose], FAR / 2)
        efforts = {pose: effort for pose, effort in efforts.items() if effort < inf}
        for call in legal:
            tries = self._evidence.tries.get(str(call))
            if not tries:
                yield 2.5, call, ()
                continue
            if self._moves(tries):
                # A walk is not understood until it has been seen to come to rest.
                unsettled = call.name in self._walks and not rests(self._evidence, tries)
                yield 2.5 / (1 + tries.count / (15 if unsettled else 3)) ** 2, call, ()
                continue
            for promise, poses in self._placed(tries, held, efforts, costs):
                yield promise / (1 + sum(efforts[pose] for pose in poses) / FAR), call, poses

    def _where(self, rule: Rule) -> frozenset[str]:
        return frozenset(filter(self._evidence.sight, rule.needs))

    def _moves(self, tries: Tries) -> bool:
        """Whether it takes time or changes what is in sight, so that there is no trying it here."""
        acted = tries.count - tries.stuck.bit_count()
        lively = tries.count - tries.idle.bit_count() > 0.5 * acted and acted > tries.count / 4
        slow = tries.time(tries.all) > 1.5 * tries.count
        return slow or (lively and not self._acts[str(tries.call)])

    def _placed(
        self, tries: Tries, held: State, efforts: Mapping[str, float], costs: Costs
    ) -> Iterator[tuple[float, Poses]]:
        call = tries.call
        acts, kin = self._acts[str(call)], list(self._kin[call.name].values())
        versatile, usual = self.versatile(call), set[str]()
        if acts and not versatile:
            # It is understood, but may do more in some places.
            lasting = {f: n for f, n in acts[0].needs.items() if not self._evidence.sight(f)}
            alike = same = tries.meeting(lasting)
            weight, stale = 1.3 * (not costs.of(lasting)), 0.0
        else:
            alike, same = tries.meeting(dict.fromkeys(held, 1)), tries.meeting(held)
            wanted = any(subject(call) and subject(call) <= goal for goal in self._sought)
            weight = 3 if wanted else 1 if versatile else 4 / (4 + sqrt(tries.count))
            stale = 0 if versatile else alike.bit_count() / 8
            usual = set.intersection(*kin) if len(kin) > 1 and not versatile else usual
        if not weight or not usual <= efforts.keys():
            return
        used = set().union(*kin)
        kinds = set(map(kind, used))
        for pose in ("", *efforts):
            poses = tuple(sorted(usual | {pose} - {""}))
            there = tries.meeting(dict.fromkeys(poses, 1))
            seen = (there & same).bit_count() + (there & alike).bit_count() / 4
            seen += there.bit_count() / 40 + stale * (pose not in self._built)
            likely = 1.0 if not pose or kind(pose) in kinds else 0.2 if kinds else 0.6
            if usual and pose not in ("", *usual):
                likely *= 1 if pose in self._built else 0.15
            elif versatile:
                likely *= 4 if words(pose) & self._hinted else 1
            elif not acts and (pose in used or pose in self._built):
                likely *= 2
            elif (call.name, pose) in self._spots:
                # Where a tool has done something special, its other calls may do it better.
                likely *= 6
            yield weight * likely / (1 + seen / (8 if versatile else 1)) ** 2, poses
