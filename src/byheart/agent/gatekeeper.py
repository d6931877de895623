"""Puts a draft to the gate: draws probes, scores both arms on each, and stores the verdict."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from importlib import metadata
from itertools import chain, cycle, islice
from typing import Any

from byheart.agent.course import Course
from byheart.agent.examiners import Examiner, Playing, Recorded, Score
from byheart.agent.kit import Kit
from byheart.agent.replaying import Replaying
from byheart.agent.workers import AHEAD
from byheart.experience.episode import Usage
from byheart.gate.probes import level_after
from byheart.gate.rules import LEVEL, Decision, decide_by_replay
from byheart.gate.verdicts import Pair, Verdict, decide_on
from byheart.gate.versions import Adapter, Item, Version
from byheart.learner import Draft

ARMS = {
    None: "its cheapest route",
    "skills": "skills alone",
    "adapter": "its adapter alone",
    "activated": "its adapter with retrieval",
    "retrieval": "the base model with retrieval",
    "base": "the base model",
}
_Arm = tuple[Version, str | None]


class Gatekeeper:
    def __init__(self, course: Course) -> None:
        self._course, self._store, self._plan = course, course.store, course.plan
        self._executor, self._kit = course.executor, course.executor.kit
        self._examiner: Examiner = Playing(course.plan.seed) if course.plan.env else Recorded()
        self._tested: dict[object, int] = {}
        """The first verdict on each set of weights, by what they were held against."""

    def judge(self, form: str, draft: Draft) -> Verdict | None:
        """None if the draft changes nothing that it may change."""
        store, live = self._store, self._store.versions.live
        changes = store.history.allowed(live.edited(draft.put, draft.drop).changes_from(live))
        if not changes:
            return None
        drafted = live.changed(changes)
        exact = form == "skills" and self._plan.env is None
        arms = f"the draft by {ARMS[draft.after]}, against the live version by {ARMS[draft.before]}"
        arms = "replay of held-out episodes" if exact else arms
        plan, model = self._plan, self._course.player.model
        # A test goes on only where it began: another byheart may prompt the arms otherwise.
        where = repr((
            metadata.version("byheart"), plan.env and plan.env.name, model and model.name,
            plan.rule, self._margin(draft), self._course.player.tactics,
        ))  # fmt: skip
        verdict = store.verdicts.open(form, draft.summary, arms, live.id, changes, where)
        tested = (live.id, draft.before, draft.topic, _weights(changes) or verdict.id)
        first = self._tested.setdefault(tested, verdict.id)
        if verdict.outcome != "waiting":
            return verdict
        if exact:
            decision = self._replay(verdict, live, drafted)
        else:
            earlier = store.verdicts.get(first).pairs
            decision = self._compare(verdict, draft, live, drafted, "live", earlier)
        reason, best = decision.reason, store.versions.get(store.versions.best(live.id))
        if decision.by_margin and not exact and _differs(best, live, draft.topic):
            # Else many small losses, each within the margin, could add up.
            decision = self._compare(store.verdicts.get(verdict.id), draft, best, drafted, "best")
            reason += f"; against version {best.id}, {decision.reason}"
        if decision.approved:
            return store.history.approve(verdict.id, reason, decision.by_margin and not exact)
        store.verdicts.close(verdict.id, decision.outcome, reason)
        return store.verdicts.get(verdict.id)

    def _compare(
        self,
        verdict: Verdict,
        draft: Draft,
        before: Version,
        after: Version,
        against: str,
        earlier: Iterable[Pair] = (),
    ) -> Decision:
        """`earlier` are from a test of the same weights by another route, against the same arm.

        Their probes serve again with that arm's scores. This does not wear them, since the weights
        were fixed before either test.
        """
        store, plan = self._store, self._plan
        done = [pair for pair in verdict.pairs if pair.against == against]
        known = {p.task: (p.before, p.cost_before) for p in earlier if p.against == against}
        own, seen = {pair.task for pair in verdict.pairs} | set(known), {p.task for p in done}
        others = ((key, count - (key in own)) for key, count in store.tasks.uses().items())
        uses = {key: count for key, count in others if count}
        probes = self._examiner.probes(self._kit, draft.topic, plan.max_probes + len(seen), uses)
        left = [key for key in probes if key not in seen][: max(plan.max_probes - len(done), 0)]
        worn = max((uses.get(key, 0) for key in (*seen, *left)), default=0)
        level = level_after(worn, LEVEL)
        options: dict[str, Any] = {"level": level, "floor": draft.floor, "rule": plan.rule}
        if not draft.put:
            # Else a useless lesson, which costs few tokens, could never be dropped.
            options["saving"] = 0
        read, total = list(done), len(done) + len(left)

        def decide(pairs: Iterable[Pair]) -> Decision:
            return decide_on(pairs, self._margin(draft), max_probes=plan.max_probes, **options)

        def wanted() -> int:
            """How many the gate would read if the rest went like those so far, or were all wins."""
            ahead = AHEAD * self._executor.width()
            if len(read) > ahead:  # from here on, what is run in vain is a small share
                return len(left)
            rest = islice(cycle(read or [Pair("", "", 0, 1)]), ahead)
            return decide(chain(read, rest)).probes - len(done)

        def pairs(scores: Iterator[tuple[Score, Score]]) -> Iterator[Pair]:
            yield from done
            step, label = self._course.player.progress.step, f"Testing draft {verdict.id}"
            step(label, len(read), total)
            for key, ((old, old_cost), (new, new_cost)) in zip(left, scores, strict=True):
                read.append(Pair(key, probes[key].id, old, new, old_cost, new_cost, against))
                with store.db.writing():
                    store.verdicts.add_pair(verdict.id, read[-1])
                    if key not in own:
                        store.tasks.use(key)
                step(label, len(read), total)
                yield read[-1]

        work = partial(_scores, self._examiner, (before, draft.before), (after, draft.after))
        items = [(probes[key], known.get(key)) for key in left]
        with self._executor.map(work, items, wanted) as scores:
            return decide(pairs(scores))

    def _margin(self, draft: Draft) -> float:
        return self._plan.margin_for(draft.topic, draft.before == "retrieval")

    def _replay(self, verdict: Verdict, live: Version, drafted: Version) -> Decision:
        before, after = self._replaying.by_task(live), self._replaying.by_task(drafted)
        calls, mismatches, episodes = [], [], self._replaying.episodes
        with self._store.db.writing():
            self._store.verdicts.clear_pairs(verdict.id)
            for key, old in before.items():
                new = after[key]
                wrong = [text for text in new.mismatches if text not in old.mismatches]
                mismatches += wrong
                calls.append((old.model_calls - old.saved, new.model_calls - new.saved))
                costs = Usage(calls[-1][0]), Usage(calls[-1][1])
                pair = Pair(key, episodes[key][0].id, 1.0, float(not wrong), *costs)
                self._store.verdicts.add_pair(verdict.id, pair)
        return decide_by_replay(calls, mismatches)

    @cached_property
    def _replaying(self) -> Replaying:
        return Replaying(self._store, self._course.study.read_only)


def _scores(
    examiner: Examiner, before: _Arm, after: _Arm, kit: Kit, item: tuple[Any, Score | None]
) -> tuple[Score, Score]:
    probe, known = item
    return known or examiner.score(kit, probe, *before), examiner.score(kit, probe, *after)


def _weights(changes: dict[str, Item | None]) -> frozenset[str]:
    """The folders of a draft that changes adapters and nothing else."""
    adapters = [item for item in changes.values() if isinstance(item, Adapter)]
    return frozenset(item.folder for item in adapters if len(adapters) == len(changes))


def _differs(best: Version, live: Version, topic: str | None) -> bool:
    """Whether they differ for a topic's probes, which never meet another topic's adapter."""
    changed = [item or best.by_id[id] for id, item in live.changes_from(best).items()]
    return any(not isinstance(item, Adapter) or topic in (None, item.topic) for item in changed)
