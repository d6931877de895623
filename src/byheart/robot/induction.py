"""From demonstrations to skills: the programs that explain them, their cues, and words' looks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, count, pairwise, permutations
from statistics import mode

from byheart.errors import SkillError
from byheart.gate.versions import Skill
from byheart.robot.demonstrations import Demonstration
from byheart.robot.entities import Entity, likeness
from byheart.robot.instructions import Cues, cues_of, typical
from byheart.robot.looks import learn_looks, look_of
from byheart.robot.matchers import LocalMatcher
from byheart.robot.programs import NAMED, Explanation, Program, as_code, explanations, in_words
from byheart.robot.repertoire import FAMILIAR, TOOLS, looks_in, looks_skill, options, parameters

SUPPORT = 3
"""The fewest demonstrations that make a plan."""
_UNEXPLAINED = 10
"""The slack of a demonstration that a program does not explain."""

_Explained = Mapping[Demonstration, Mapping[Program, Explanation]]
_Naming = tuple[list[str], list[Entity]]
"""An instruction's phrases, and the entities that they must have named, in some order."""


def induce(demonstrations: Sequence[Demonstration]) -> list[Skill]:
    skills: list[Skill] = []
    examples, sources = [], []
    for program, cues, namings in _plans(demonstrations):
        slots, named = len(next(iter(namings.values()))[0]), []
        for slot, phrase in enumerate(_order(list(namings.values()), slots)):
            sizes = [meant[slot].size for _, meant in namings.values()]
            named.append((phrase, (min(sizes), max(sizes))))
            examples += [(said[phrase], meant[slot].colours) for said, meant in namings.values()]
        sources += list(namings) if slots else []
        name = _name(cues, skills)
        skill = Skill(
            name=name, description=in_words(program), code=as_code(name, program, named),
            tools=TOOLS, parameters=parameters(slots), needs=dict(cues), episodes=tuple(namings),
        )  # fmt: skip
        skills.append(skill)
    return skills + ([looks_skill(learn_looks(examples), sources)] if examples else [])


def reproduces(skills: Sequence[Skill], shown: Demonstration) -> bool:
    """Whether the skills, run as they would be, make a demonstration's moves."""
    interpreter = shown.interpreter.using(LocalMatcher(looks_in(skills)))
    best = options(skills, interpreter)[:1]
    try:
        plan = best[0].run(interpreter) if best and best[0].fit >= FAMILIAR else []
        return shown.follows(plan, 0, len(shown.moves))
    except SkillError, KeyError, TypeError, IndexError:
        return False


def _plans(
    demonstrations: Sequence[Demonstration],
) -> Iterator[tuple[Program, Cues, dict[str, _Naming]]]:
    """Group by what was done, see what each group's words share, and then choose its program."""
    explained = {shown: {e.program: e for e in explanations(shown)} for shown in demonstrations}
    favourites = _favourites(explained)
    # A step that this plan's demonstrations never needed is kept if another plan's needed it.
    habits: set[Program] = {pair for program in favourites for pair in pairwise(program)}
    left = dict.fromkeys(demonstrations)
    for favourite, _ in favourites.most_common():
        group = [shown for shown in left if favourite in explained[shown]]
        group = list(compress(group, typical([shown.instruction for shown in group])))
        if len(group) < SUPPORT or not (cues := cues_of([shown.instruction for shown in group])):
            continue
        # Words that vary from one instruction to the next must name something.
        slots = mode(len(shown.instruction.phrases(cues, NAMED)) for shown in group)
        phrases = {shown: shown.instruction.phrases(cues, slots) for shown in left}
        alike = [shown for shown in left if shown.instruction.fit(cues, phrases[shown]) > 0.95]
        program = _best([explained[shown] for shown in alike], slots, habits)
        namings = {
            shown.id: (phrases[shown], [shown.interpreter.entities[n] for n in found.named])
            for shown in alike
            if (found := explained[shown].get(program)) and len(phrases[shown]) == slots
        }
        if len(namings) >= SUPPORT:
            left = {shown: None for shown in left if shown not in alike}
            yield program, cues, namings


def _favourites(explained: _Explained) -> Counter[Program]:
    """Each votes for the program that leaves least open, then explains most, then is shortest."""
    support = Counter(program for found in explained.values() for program in found)
    return Counter(
        min(common, key=lambda e: (e.slack, -support[e.program], len(e.program))).program
        for found in explained.values()
        if (common := [e for e in found.values() if support[e.program] >= SUPPORT])
    )


def _best(
    explained: Sequence[Mapping[Program, Explanation]], slots: int, habits: set[Program]
) -> Program:
    def rank(program: Program) -> tuple[int, ...]:
        slack = sum(e[program].slack if program in e else _UNEXPLAINED for e in explained)
        return slack, -len(habits.intersection(pairwise(program))), len(program)

    programs = (e.program for found in explained for e in found.values() if len(e.named) == slots)
    return min(dict.fromkeys(programs), key=rank, default=())


def _order(namings: Sequence[_Naming], slots: int) -> tuple[int, ...]:
    """Which phrase names which thing: that for which the looks of the others best foretell each."""

    def foretold(order: tuple[int, ...]) -> float:
        pairs = [
            [(said[phrase], meant[slot].colours) for slot, phrase in enumerate(order)]
            for said, meant in namings[:40]
        ]
        total = 0.0
        for n, held in enumerate(pairs):
            looks = learn_looks([pair for row in pairs[:n] + pairs[n + 1 :] for pair in row])
            total += sum(likeness(look_of(said, looks), colours) for said, colours in held)
        return total

    return max(permutations(range(slots)), key=foretold)


def _name(cues: Cues, skills: Sequence[Skill]) -> str:
    said = [token.strip("{}") for token in cues if token.isascii()]
    stem, taken = "_".join(["plan", *said[:6]]), {skill.name for skill in skills}
    names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
    return next(name for name in names if name not in taken)
