from itertools import islice

import pytest

from byheart import ByheartError
from byheart.agent.loop import learn
from byheart.agent.plan import Plan
from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.envs.crafter import Crafter

crafter = pytest.importorskip("crafter")


def shown(env, task):
    env.teacher(attempt := Attempt(task, env.start(task)))
    return attempt


@pytest.mark.parametrize("wood", [1, 2])
def test_it_follows_the_games_recipes_and_its_good_lives_count(memory, monkeypatch, wood):
    monkeypatch.setitem(crafter.constants.make["wood_pickaxe"], "uses", {"wood": wood})
    monkeypatch.setattr("byheart.envs.crafter.teacher.CALLS", 30)  # dearer recipes take longer
    env, player = Crafter(), Player(memory.store, None)
    lives = [shown(env, task) for task in islice(env.tasks("train", 0), 3)]
    assert all(life.outcome.metrics["make_wood_pickaxe"] for life in lives)
    best = max(lives, key=lambda life: life.outcome.score)
    assert player.episode(best, memory.live, env.name, source="teacher").success
    assert not player.episode(best, memory.live, env.name).success


def test_it_refuses_a_test_world():
    with pytest.raises(ByheartError, match="not a training task"):
        shown(env := Crafter(), next(env.tasks("test", 0)))


def test_skills_are_learned_without_it(memory):
    learn(Player(memory.store, None), Plan(Crafter(), episodes=2, max_probes=1))
    assert {episode.source for episode in memory.store.episodes.all()} == {"student"}
