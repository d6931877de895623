"""Learning from refusals, in workshops whose things and recipes are drawn at random."""

from collections import Counter
from itertools import count, cycle
from random import Random

import pytest

from byheart.agent.evaluate import evaluate
from byheart.agent.loop import learn
from byheart.agent.memory import Memory
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.envs.base import Outcome
from byheart.errors import BadInput, ToolError
from byheart.experience.episode import Episode, Task
from byheart.experience.messages import Call, assistant_message, tool_message
from byheart.gate.versions import Skill
from byheart.skills.options import ABLATIONS
from byheart.skills.refusals import RefusalLearner
from byheart.skills.refusals.knowledge import Knowledge
from byheart.skills.refusals.library import library
from tests.agent.desk import put_live


class Workshop:
    """Raw things are taken once they are found. Each other is made of two earlier ones."""

    name = "workshop"
    explains_refusals = True

    def __init__(self, seed):
        random = Random(seed)
        things = [f"thing{n}" for n in random.sample(range(100), 8)]
        self.raw, self.made = things[:3], things[3:]
        self.recipes = {
            thing: {part: random.randint(1, 3) for part in random.sample(things[:n], 2)}
            for n, thing in enumerate(self.made, 3)
        }

    def tasks(self, split, seed):
        for n, thing in zip(count(), cycle(self.made)):
            yield Task(f"{split}-{n}", f"Make {thing}.", thing, (f"has {thing}",), 300)

    def start(self, task):
        return Bench(self, task)


class Bench:
    def __init__(self, shop, task):
        self._shop, self._goal, self._facts = shop, task.goals[0], Counter()
        self._hidden = Random(task.id).sample([*shop.raw, None, None], 5)
        self.tools = [self.look, self.take, self.make]

    def look(self) -> None:
        if not self._hidden:
            raise ToolError("there is no more to see")
        if thing := self._hidden.pop():
            self._facts[f"sees {thing}"] = 1

    def take(self, thing: str) -> None:
        self._require({f"sees {thing}": 1})
        self._facts[f"has {thing}"] += 1

    def make(self, thing: str) -> None:
        if thing not in self._shop.recipes:
            raise ToolError("it cannot be made")
        parts = {f"has {part}": n for part, n in self._shop.recipes[thing].items()}
        self._require(parts)
        self._facts.subtract(parts)
        self._facts[f"has {thing}"] += 2

    def _require(self, facts):
        for fact, least in facts.items():
            if self._facts[fact] < least:
                raise ToolError(f"lacking: {fact}")

    def outcome(self, answer):
        return Outcome(float(self._goal in self.state()), self._goal in self.state())

    def observe(self):
        return ", ".join(self.state())

    def state(self):
        return dict(+self._facts)

    def legal(self):
        shop = self._shop
        seen = [thing for thing in shop.raw if self._facts[f"sees {thing}"]]
        return [
            Call("look"),
            *(Call("take", {"thing": thing}) for thing in seen),
            *(Call("make", {"thing": thing}) for thing in sorted(shop.raw + shop.made)),
        ]


@pytest.mark.parametrize("seed", range(4))
def test_any_recipes_are_learned_exactly_and_work_on_new_tasks(seed, tmp_path):
    shop, player = Workshop(seed), Player(Memory(tmp_path).store, None)
    assert learn(player, Plan(shop, episodes=8, seed=seed)).version == 1
    skills = {skill.name: skill for skill in player.store.versions.live.skills}
    for thing, recipe in shop.recipes.items():
        skill = skills[f"has_{thing}_by_make"]
        assert skill.needs == skill.uses == {f"has {part}": n for part, n in recipe.items()}
        assert (skill.gives, len(skill.calls)) == ({f"has {thing}": 2}, 2)
        assert skill.episodes
    assert evaluate(player, shop, episodes=5).metrics["success"] == 1


def test_a_refusal_teaches_one_more_than_was_held_unless_less_has_been_enough():
    knowledge, call, refusal = Knowledge(), Call("open"), "Error: lacking: has key\nseen"
    record = knowledge.add(call, refusal, {"has key": 1}, {"has key": 1})
    assert record.needs == {"has key": 2}
    knowledge.add(call, "done", {"has key": 1}, {"has key": 1, "has gold": 1})
    assert record.needs == {"has key": 1}


def test_a_need_that_one_refusal_hid_behind_another_is_kept():
    knowledge, call, ready = Knowledge(), Call("fill", {"at": "well"}), {"has pail": 1}
    knowledge.add(call, "Error: lacking: has pail", {}, {})
    ready["sees well"] = 1
    assert knowledge.add(call, "", ready, ready | {"has water": 1}).needs == ready


def test_what_a_call_turns_up_in_passing_is_left_to_the_search():
    knowledge, start = Knowledge(), {"sees well": 1}
    knowledge.starts.append(start)
    knowledge.add(Call("look"), "", start, start | {"sees barn": 1})
    draw = Call("draw", {"at": "well"})
    knowledge.add(draw, "", start, start | {"sees barn": 1, "has pail": 1})
    skills = library(knowledge, ["sees barn", "has pail"])
    assert set(skills) == {"sees_barn_by_look", "has_pail_by_draw_well", "sees_well_by_look"}


def test_an_ablation_that_would_change_nothing_is_refused():
    with pytest.raises(BadInput, match="no ablations"):
        RefusalLearner(ABLATIONS["flat"])


def test_other_worlds_skills_stay_and_no_scope_or_model_is_learned_from(memory):
    code = "def row():\n    oar()"
    other = Skill(name="row", description="Rows.", code=code, tools=("oar",), gives={"miles": 1})
    put_live(memory, other)
    shop = Workshop(0)
    goal, call = f"has {shop.made[0]}", Call("take", {"thing": "kd4471"}, "c")

    def episode(said, states, **labels):
        messages = [assistant_message(said, [call]), tool_message(call, "")]
        messages = [{"role": "user", "content": "Go"}, *messages]
        return Episode(messages, dataset=shop.name, states=states, **labels)

    private = episode("", [{}, {goal: 1}], scope="u7")
    memory.store.episodes.put([private, episode("Goals: wood first", [{}, {}], route="base")])
    assert learn(Player(memory.store, None), Plan(shop, episodes=8)).version == 2
    assert other in memory.live.skills
    assert "kd4471" not in str(memory.live.skills)


def test_no_skill_calls_one_that_was_undone():
    knowledge, key = Knowledge(), {"has key": 1}
    knowledge.starts.append({})
    knowledge.add(Call("dig"), "", {}, key)
    knowledge.add(Call("open"), "", key, {"has gold": 1})
    assert library(knowledge, ["has gold"])["has_gold_by_open"].calls == ("has_key_by_dig",)
    assert library(knowledge, ["has gold"], {"skill:has_key_by_dig"}) == {}
