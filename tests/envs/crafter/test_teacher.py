from itertools import islice

import pytest

from byheart import ByheartError
from byheart.agent.loop import learn
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.envs.crafter import Crafter
from byheart.experience.messages import calls_of, is_taught

crafter = pytest.importorskip("crafter")


def shown(env, task):
    env.teacher(attempt := Attempt(task, env.start(task)))
    return attempt


@pytest.mark.parametrize("wood", [1, 2])
def test_it_follows_the_games_recipes_and_its_good_lives_count(memory, monkeypatch, wood):
    monkeypatch.setitem(crafter.constants.make["wood_pickaxe"], "uses", {"wood": wood})
    env, player = Crafter(), Player(memory.store, None)
    lives = [shown(env, task) for task in islice(env.tasks("train", 0), 3)]
    assert all(life.outcome.metrics["make_wood_pickaxe"] for life in lives)
    best = max(lives, key=lambda life: life.outcome.score)
    assert player.episode(best, memory.live, env.name, source="teacher").success
    assert not player.episode(best, memory.live, env.name).success


def test_what_a_life_repeats_is_seldom_taught_again():
    life = shown(env := Crafter(), next(env.tasks("train", 0)))
    turns = [(str(*calls_of(m)), is_taught(m)) for m in life.messages if calls_of(m)]
    assert ("make(thing='wood_pickaxe')", True) in turns
    blows = [taught for call, taught in turns if call == "do()"]
    assert 0 < sum(blows) < 0.6 * len(blows)


def test_a_vital_is_told_of_only_once_it_is_low():
    world = (env := Crafter()).start(next(env.tasks("train", 0)))
    world.game.player.inventory |= {"food": 7, "drink": 6, "health": 0, "wood": 2}
    assert "; low health 0, drink 6; has wood 2" in world.observe()


def test_it_refuses_a_test_world():
    with pytest.raises(ByheartError, match="not a training task"):
        shown(env := Crafter(), next(env.tasks("test", 0)))


def test_skills_are_learned_without_it(memory):
    learn(Player(memory.store, None), Plan(Crafter(), episodes=2, max_probes=1))
    assert {episode.source for episode in memory.store.episodes.all()} == {"student"}
