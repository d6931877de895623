import ast
import os
from collections import Counter
from random import Random

import pytest

from byheart.experience.messages import Call
from byheart.skills.repair import Mender, Repairer, plasticity, play
from byheart.skills.repair.blame import SLIGHT, blame
from byheart.skills.repair.edits import Supply
from byheart.skills.repair.trace import LINES, summary
from tests.skills.bakery import RECIPES
from tests.skills.faults import attempt_at, bake, case, skill_of, sound_network, wander


@pytest.fixture(scope="module")
def mender():
    return Mender([wander(RECIPES, Random(0))])


@pytest.fixture
def library():
    """Straight code, in which no loop makes up for a fault below it."""
    library = sound_network(RECIPES, Random(1))
    for thing, (station, parts) in RECIPES.items():
        gets = [f"get_{part}()" for part, count in parts.items() for _ in range(count)]
        plant(library, f"get_{thing}", *gets, f"go(place={station!r})", f"make(thing={thing!r})")
    return library


def plant(library, name, *lines):
    code = library[name].code.partition("\n")[0] + "".join(f"\n    {line}" for line in lines)
    library[name] = skill_of(code, library, gives=library[name].gives)


def repair(mender, library, recipes=RECIPES, gated=False, seed=0, **more):
    trace = bake(recipes, library)
    assert trace.failure
    repairer = Repairer(mender, seed, gated)
    return repairer.repair(library, trace, lambda tried: bake(recipes, tried), **more)


def test_a_planted_fault_is_blamed_and_repaired_and_sound_skills_are_spared():
    count = int(os.environ.get("BYHEART_FAULTS", 10))
    cases = [case(2000 + n) for n in range(count)]
    for part in ("blamed", "restored", "spared"):
        print(part, sum(getattr(c, part) for c in cases), "of", len(cases))
    print(Counter(c.kind for c in cases))
    assert sum(c.blamed and c.restored and c.spared for c in cases) >= 0.9 * count


def test_the_maturity_gate_has_the_papers_values():
    assert [round(plasticity(v), 2) for v in (0.449, 0.615, 1)] == [0.71, 0.53, 0.21]


def test_a_mature_skill_is_patched_only_now_and_then(mender, library):
    plant(library, "get_water", "take(thing='water')")
    library["get_water"] = library["get_water"].model_copy(update={"runs": 999, "successes": 999})
    patched = [repair(mender, dict(library), gated=True, seed=seed) for seed in range(20)]
    assert 0 < patched.count(["get_water"]) < patched.count([])


def test_one_fault_may_hide_another(mender, library):
    plant(library, "get_wheat", "go(place='well')", "take(thing='wheat')")
    plant(
        library, "get_bread", "get_dough()", "get_logs()", "go(place='oven')", "make(thing='bread')"
    )
    assert sorted(repair(mender, library)) == ["get_bread", "get_wheat"]
    assert not bake(RECIPES, library).failure


def test_wrong_arguments_are_the_callers_fault(mender, library):
    plant(library, "get_water", "fetch(place='shed', thing='water')")
    assert repair(mender, library) == ["get_water"]
    assert "fetch(place='well', thing='water')" in library["get_water"].code


def test_a_helper_is_patched_in_terms_of_its_parameters(mender, library):
    plant(library, "get_water", "fetch(place='well', thing='water')")
    plant(library, "fetch", "take(thing=thing)")
    assert repair(mender, library) == ["fetch"]
    assert "go(place=place)" in library["fetch"].code


def test_a_recipe_that_changed_is_met_by_fetching_more(mender, library):
    recipes = RECIPES | {"dough": ("bench", {"flour": 1, "water": 2})}
    assert repair(mender, library, recipes) == ["get_dough"]


def test_nothing_changes_if_no_patch_works_or_the_skill_is_pinned(mender, library):
    closed = RECIPES | {"dough": ("nowhere", {})}
    before = dict(library)
    assert repair(mender, library, closed) == []
    assert library == before
    plant(library, "get_water", "pass")
    assert repair(mender, library, pinned=["get_water"]) == []


def test_a_sound_skill_is_not_blamed_when_the_episode_ends_under_it(mender, library):
    trace = play(library["get_toast"], {}, attempt_at(RECIPES, 0, calls=5), library)
    assert trace.failure
    assert all(fault.finding.magnitude <= SLIGHT for fault in blame(mender, trace, library))


def test_a_trace_holds_the_state_around_each_call(library):
    first = next(iter(bake(RECIPES, library).run.steps))
    assert first.call == Call("get_bread")
    assert ("has bread" in first.before, first.after["has bread"]) == (False, 1)


def test_a_long_trace_is_summarised_and_keeps_its_end():
    lines = ["go(place='shed')", "for n in range(90): take(thing='logs')"]
    lines += ["for n in range(90): take(thing=str(n))", "go(place='moon')"]
    skill = skill_of("def busy():\n    " + "\n    ".join(lines), ())
    trace = play(skill, {}, attempt_at(RECIPES, 0), {})
    said = summary(trace.run, trace).splitlines()
    assert len(said) <= LINES
    assert "repeated 89 more times" in said[2]
    assert "(then take 64 times)" in said
    assert "there is no moon" in said[-1]


def test_a_step_may_have_an_argument_that_python_cannot_name():
    step = Supply(Call("go", {"from": "mill"}), "flour", 1).statement({"place": "mill"})
    assert ast.unparse(step) == "call_tool('go', {'from': place})"
