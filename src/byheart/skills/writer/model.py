"""The four questions that the model is asked, and how its answers become skills."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

from pydantic import BaseModel

from byheart import limits
from byheart.errors import SkillError, UnreadableReply
from byheart.experience.episode import State
from byheart.experience.messages import Message, ToolSpec, as_text, assistant_message
from byheart.experience.privacy import Privacy
from byheart.gate.versions import Skill
from byheart.models.base import Meter, Model
from byheart.models.reader import ask
from byheart.skills.code import Library, below, nearest
from byheart.skills.options import Options
from byheart.skills.repair import MOMENTUM
from byheart.skills.repair.blame import Fault, Finding, Patch
from byheart.skills.repair.trace import Trace, children, summary
from byheart.skills.sandbox import Run
from byheart.skills.writer.checks import checked
from byheart.skills.writer.notes import Setback

TRIES = 2
"""For code that fails its checks. The second try is told why."""


class _Fact(BaseModel):
    fact: str
    count: int


class _Code(BaseModel):
    code: str
    needs: list[_Fact] = []
    gives: list[_Fact] = []

    def fields(self) -> dict[str, Any]:
        needs, gives = (
            {f.fact: f.count for f in fs if f.count > 0} for fs in (self.needs, self.gives)
        )
        return {"code": self.code, "needs": needs, "gives": gives}


class _Written(_Code):
    name: str
    description: str = ""
    arguments: str = "{}"
    reaches_goal: bool = True


class _Patched(_Code):
    report: str


class _Complaint(BaseModel):
    skill: str
    complaint: str


class _Blamed(BaseModel):
    magnitude: float
    issue: str = ""
    children: list[_Complaint] = []


class _Judged(BaseModel):
    success: bool
    critique: str = ""


@dataclass(frozen=True)
class Plan:
    skill: Skill
    arguments: dict[str, Any]
    reaches_goal: bool


@dataclass
class ModelWriter:
    model: Model
    meter: Meter
    tools: Sequence[ToolSpec]
    privacy: Privacy
    note: Callable[[str], None]
    options: Options = Options()
    barred: frozenset[str] = frozenset()
    """The names of skills that a person undid."""

    def write(
        self,
        request: str,
        facts: Sequence[str],
        situation: str,
        state: State,
        library: Library,
        setbacks: Sequence[Setback],
    ) -> Plan | None:
        """Plan forward: name a skill of `library`, or write a new one."""

        def plan(reply: _Written) -> Plan:
            try:
                arguments = limits.loads(reply.arguments or "{}")
            except ValueError:
                arguments = None
            if not isinstance(arguments, dict):
                raise SkillError("arguments must be a JSON object")
            if reply.name in library and not reply.code.strip():
                if self.options.always_new:
                    raise SkillError("a new skill is wanted")
                return Plan(library[reply.name], arguments, reply.reaches_goal)
            skill = Skill(
                name=reply.name, description=reply.description, tools=(), **reply.fields()
            )
            return Plan(self._checked(skill, library, False), arguments, reply.reaches_goal)

        tried = [s for s in setbacks if not s.gives or set(s.gives) & set(facts)][-MOMENTUM:]
        parts = self._means(" ".join([request, *facts]), library, list(library)[-MOMENTUM:])
        parts["Given up before"] = "\n\n".join(f"{s.code}\n# {s.failure}" for s in tried)
        parts |= {"Situation": situation, "Facts": as_text(state), "Task": request}
        return self._ask("write", parts | {"Frontier": "\n".join(facts)}, _Written, plan)

    def blame(self, run: Run, complaint: str, trace: Trace, library: Library) -> Finding:
        def finding(reply: _Blamed) -> Finding:
            return Finding(
                reply.magnitude, reply.issue, {c.skill: c.complaint for c in reply.children}
            )

        ran = dict.fromkeys(child.call.name for child in children(run))
        parts = {"Skills that it called": "\n".join(_heading(library[name]) for name in ran)}
        parts |= _account(library[run.call.name], run, trace) | {"Complaint": complaint}
        return self._ask("blame", {"Tools": self._tools()} | parts, _Blamed, finding) or Finding()

    def patch(
        self,
        fault: Fault,
        trace: Trace,
        library: Library,
        reports: Sequence[str],
        momentum: Sequence[Patch],
    ) -> Patch | None:
        def patch(reply: _Patched) -> Patch:
            # Conditions that the reply does not mention stay as they were.
            fields = {k: v for k, v in reply.fields().items() if k in reply.model_fields_set}
            skill = fault.skill.model_copy(update=fields)
            return Patch(self._checked(skill, library, True), reply.report)

        name, issue = fault.skill.name, fault.finding.issue
        callable_ = {n: skill for n, skill in library.items() if name not in below(n, library)}
        parts = self._means(issue, callable_, fault.skill.calls) | _account(
            fault.skill, fault.run, trace
        )
        parts["Reports of the skills that it calls"] = "\n".join(reports)
        parts["Earlier proposals"] = "\n\n".join(f"{p.skill.code}\n# {p.report}" for p in momentum)
        return self._ask("patch", parts | {"Issue": issue}, _Patched, patch)

    def judge(self, skill: Skill, trace: Trace) -> str | None:
        """Why the run did not do what the skill describes, or None if it did."""
        verdict = self._ask("judge", _account(skill, trace.run, trace), _Judged, lambda v: v)
        if verdict and verdict.success:
            return None
        return (verdict and verdict.critique) or "it was not seen to do what it describes"

    def _ask[Shape: BaseModel, Made](
        self, name: str, parts: dict[str, str], shape: type[Shape], make: Callable[[Shape], Made]
    ) -> Made | None:
        material = "\n\n".join(f"## {title}\n{text}" for title, text in parts.items() if text)
        instructions = Template(_template(name)).substitute(language=_template("language"))
        messages: list[Message] = [
            {"role": "system", "content": instructions},
            {"role": "user", "content": material},
        ]
        for _ in range(TRIES):
            try:
                reply = ask(self.model, self.meter, messages, shape)
                return make(reply)
            except UnreadableReply as error:
                self.note(str(error))
                break
            except SkillError as error:
                self.note(f"The model's code was refused: {error}.")
                refusal = {"role": "user", "content": f"Refused: {error}. Answer again."}
                messages = [*messages, assistant_message(reply.model_dump_json()), refusal]
        return None

    def _checked(self, skill: Skill, library: Library, patches: bool) -> Skill:
        names = [tool["function"]["name"] for tool in self.tools]
        if skill.name in self.barred:
            raise SkillError(f"the name {skill.name} is taken")
        skill = checked(skill, names, library, self.privacy, patches)
        if self.options.flat and (skill.calls or skill.needs):
            raise SkillError("it must call no skill, and fetch all that it needs for itself")
        return skill

    def _tools(self) -> str:
        return "\n".join(as_text(tool["function"]) for tool in self.tools)

    def _means(self, wanted: str, library: Library, also: Sequence[str] = ()) -> dict[str, str]:
        names = dict.fromkeys([*also, *(s.name for s in nearest(wanted, library.values()))])
        shown = (
            library[name].code if self.options.flat else _heading(library[name]) for name in names
        )
        rules = [_template(rule) for rule in ("flat", "always_new") if getattr(self.options, rule)]
        return {"Tools": self._tools(), "Skills": "\n".join(shown), "This time": "\n".join(rules)}


def _template(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def _heading(skill: Skill) -> str:
    shown = {"name", "description", "parameters", "needs", "gives"}
    return as_text(skill.model_dump(include=shown, exclude_defaults=True))


def _account(skill: Skill, run: Run, trace: Trace) -> dict[str, str]:
    ending = f"Raised: {run.error}" if run.error else ""
    if run is trace.run and not run.error:
        ending = f"Returned: {trace.output!r}"
    return {
        "Skill": f"{_heading(skill)}\nIt has succeeded in {skill.successes} of {skill.runs} runs.",
        "Code": skill.code,
        "Facts at the start": as_text(run.before) if run.before else "",
        f"Trace of {run.call}": f"{summary(run, trace)}\n{ending}".strip(),
    }
