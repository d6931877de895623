"""One practice attempt: plan, write what is missing, run it, repair it, and share its code."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic_core import to_jsonable_python

from byheart.envs.attempt import Attempt
from byheart.experience.episode import CLOCK
from byheart.experience.messages import Call, as_text, text_of
from byheart.gate.versions import Skill
from byheart.skills.code import Library, below
from byheart.skills.options import Options
from byheart.skills.planner import Pursuit
from byheart.skills.refactor import refactor
from byheart.skills.refactor.recent import Recording, replayed
from byheart.skills.repair import Repairer, Trace, play
from byheart.skills.repair.trace import failure_of, lacking, runs_in
from byheart.skills.sandbox import Run
from byheart.skills.writer.curriculum import frontier
from byheart.skills.writer.model import ModelWriter
from byheart.skills.writer.notes import Notes, Setback, Success
from byheart.skills.writer.plans import as_skill

WRITINGS = 8
"""How often one attempt may ask the model to plan forward."""
RUNS = 200
"""Of skills that the planner chose, in one attempt."""


@dataclass
class Past:
    """What earlier attempts left."""

    library: dict[str, Skill] = field(default_factory=dict)
    setbacks: list[Setback] = field(default_factory=list)
    recordings: list[Recording] = field(default_factory=list)
    pinned: frozenset[str] = frozenset()


class Practice:
    def __init__(
        self, attempt: Attempt, past: Past, writer: ModelWriter, options: Options, seed: int
    ) -> None:
        self._attempt, self._past, self._writer = attempt, past, writer
        self._options, self._seed = options, seed
        self._repairer = Repairer(writer, seed, options.maturity_gate)
        self._library = dict(past.library)
        self._notes = Notes()
        self._provisional: set[str] = set()
        """New skills that have yet to succeed."""
        self._failed: set[str] = set()
        self._plan: list[Run] = []
        """The runs since the last goal was reached."""
        self._reached = {goal for goal in attempt.task.goals if attempt.state.get(goal)}
        self._writings = 0

    def play(self) -> None:
        for _ in range(RUNS):
            goals = [goal for goal in self._attempt.task.goals if goal not in self._reached]
            if self._attempt.over or (self._attempt.task.goals and not goals):
                return
            goals = goals[:1] if self._options.fixed_tasks else goals
            pursuit = self._pursuit(self._library)
            if choice := pursuit.choose(dict.fromkeys(goals, 1)):
                skill = choice.chain[-1][0]
                self._run(skill.name, dict.fromkeys(skill.parameters.get("required", ()), 1))
            elif self._writings < WRITINGS:
                self._write(goals, pursuit)
            else:
                return

    def notes(self) -> Notes:
        """A new skill that never succeeded is left out, unless one that is kept calls it."""
        proven = self._library.keys() - self._provisional
        kept = {name for root in proven for name in below(root, self._library)}
        changed = (s for name, s in self._library.items() if s != self._past.library.get(name))
        return self._notes.model_copy(update={"skills": [s for s in changed if s.name in kept]})

    def _pursuit(self, library: Library) -> Pursuit:
        old = self._past.library.keys() if self._options.always_new else set()
        usable = (s for name, s in library.items() if name not in self._failed and name not in old)
        return Pursuit(self._attempt, usable, self._seed)

    def _write(self, goals: list[str], pursuit: Pursuit) -> None:
        attempt, setbacks = self._attempt, self._past.setbacks + self._notes.setbacks
        facts = frontier(goals, pursuit.library, attempt.state, pursuit.costs.ways, setbacks)
        seen = (message for message in reversed(attempt.messages) if message["role"] != "assistant")
        situation = text_of(next(seen))
        self._writings += 1
        plan = self._writer.write(
            attempt.task.request, facts, situation, attempt.state, self._library, setbacks
        )
        if not plan:
            return
        if (name := plan.skill.name) not in self._library:
            self._library[name] = plan.skill
            self._provisional.add(name)
        # One that lacks something waits for the planner, or puts what it lacks on the frontier.
        if plan.skill.gives and lacking(plan.skill, attempt.state):
            return
        trace = self._run(name, plan.arguments)
        if plan.reaches_goal and not (trace.failure or attempt.task.goals or attempt.over):
            attempt.reply(as_text(to_jsonable_python(trace.output, fallback=str)))

    def _run(self, name: str, arguments: dict[str, Any]) -> Trace:
        library, call = self._library, Call(name, arguments)
        played = [self._judged(call, library)]

        def trial(tried: Library) -> Trace:
            # The failed run may have used up what it needs, and a patch may need more.
            pursuit, needs = self._pursuit(tried), tried[name].needs
            for _ in range(RUNS):
                if not lacking(tried[name], self._attempt.state) or not pursuit.step(needs):
                    break
            played.append(self._judged(call, tried))
            return played[-1][0]

        self._count(*played[0])
        if played[0][0].failure and self._options.repair and not self._attempt.over:
            self._plan = []
            if self._repairer.repair(library, played[0][0], trial, self._past.pinned):
                self._count(*played[-1])
        trace, start = played[-1]
        if trace.failure:
            self._give_up(library[name], trace.failure)
        else:
            self._succeed(trace, start)
        return trace

    def _judged(self, call: Call, library: Library) -> tuple[Trace, int]:
        """The model is the critic only where neither the world nor a skill's effects can say."""
        attempt, skill, start = self._attempt, library[call.name], self._attempt.calls
        trace = play(skill, call.arguments, attempt, library)
        if attempt.outcome.score == 1 and attempt.calls > start and not skill.gives:
            trace.failure = trace.run.error
        elif not (trace.failure or skill.gives):
            trace.failure = self._writer.judge(skill, trace)
        return trace, start

    def _count(self, trace: Trace, start: int) -> None:
        """Add a run to the records. One cut short by the world's end says nothing of its skill."""
        for run in runs_in(trace.run):
            skill, root = self._library[run.call.name], run is trace.run
            failed = trace.failure if root else failure_of(run, skill)
            if run.after is None and not (root and not (failed and self._attempt.outcome.done)):
                continue
            if failed and lacking(skill, run.before):
                continue
            record: dict[str, Any] = {
                "runs": skill.runs + 1,
                "successes": skill.successes + (not failed),
            }
            if not failed:
                self._provisional.discard(skill.name)
            if root and not failed:
                before, after = run.before, self._attempt.state
                took = after.get(CLOCK, 0) - before.get(CLOCK, 0) or self._attempt.calls - start
                falls = {fact: before.get(fact, 0) - after.get(fact, 0) for fact in skill.needs}
                record["cost"] = skill.cost + (max(took, 1) - skill.cost) / record["successes"]
                record["uses"] = {fact: fall for fact, fall in falls.items() if fall > 0}
            self._library[skill.name] = skill.model_copy(update=record)

    def _give_up(self, skill: Skill, failure: str) -> None:
        self._plan = []
        self._failed.add(skill.name)
        setback = Setback(gives=list(skill.gives), code=skill.code, failure=failure)
        self._notes.setbacks.append(setback)
        called = any(skill.name in other.calls for other in self._library.values())
        if skill.name in self._provisional and not called:
            del self._library[skill.name]
            self._failed.remove(skill.name)

    def _succeed(self, trace: Trace, start: int) -> None:
        attempt, options, call = self._attempt, self._options, trace.run.call
        if trace.run.after is not None:
            span = Success(name=call.name, arguments=call.arguments, start=start, end=attempt.calls)
            self._notes.successes.append(span)
        self._plan.append(trace.run)
        for goal in attempt.task.goals:
            if goal not in self._reached and attempt.state.get(goal):
                self._reached.add(goal)
                plan = None if options.flat else as_skill(goal, self._plan, self._library)
                if plan and plan.name not in self._writer.barred:
                    self._library[plan.name] = plan
                self._plan = []
        # Refactoring finds nothing new until the code has changed.
        new = self._library[call.name].successes == 1
        if new and options.refactor and not (options.offline or options.flat):
            recent = self._past.recordings + self._notes.recordings(
                attempt.messages, attempt.states
            )
            refactor(self._library, call.name, partial(replayed, recent), self._past.pinned)
