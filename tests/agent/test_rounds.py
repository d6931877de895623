"""Many rounds through the real loop, with a table that stands in for the network."""

import pytest

from benchmarks.sorting import TOWNS, Sorting, stand_in
from byheart import Agent, Budget
from byheart.agent.evaluate import evaluate
from byheart.agent.routes import Player
from byheart.experience.messages import text_of
from tests.agent.desk import chat


@pytest.fixture
def pupil():
    with stand_in() as (model, trained):
        yield model, trained


@pytest.fixture
def learn(memory, pupil):
    agent = Agent(model=pupil[0], memory=memory)
    return lambda env, **options: agent.learn(env, **{"forms": "weights", "episodes": 40} | options)


@pytest.fixture
def score(memory, pupil):
    player = Player(memory.store, pupil[0])
    return lambda env: evaluate(player, env, episodes=TOWNS * len(env.topics)).metrics["score"]


def topics_in(conversations):
    return [text_of(messages[0]).split()[1] for messages in conversations]


def test_a_later_round_goes_on_from_the_last_adapter_with_a_sample_replayed(memory, pupil, learn):
    learn(Sorting(1))
    first = memory.live.adapters["letters"]
    learned = learn(Sorting(2), episodes=80)
    start, shown = pupil[1][1]
    second = memory.live.adapters["parcels"]
    assert start.name == first.folder == memory.live.adapters["letters"].folder != second.folder
    new = topics_in(shown).count("parcels")
    assert topics_in(shown).count("letters") == -(-new // 4)
    assert len(second.episodes) == len(first.episodes) + new
    assert [(c.topic, c.tasks, c.changed) for c in learned.checks] == [("letters", 40, 0)]

    # Also one that was not replayed has shaped the later weights.
    replayed = {text_of(messages[0]) for messages in shown}
    sources = map(memory.store.episodes.get, first.episodes)
    source = next(episode for episode in sources if episode.request not in replayed)
    assert memory.forget(episode=source.id).retired == ("adapter:letters", "adapter:parcels")
    assert not list(memory.store.files.root.iterdir())
    learn(Sorting(2), episodes=0)
    assert pupil[1][2][0] is None


def test_an_adapter_that_was_not_released_is_gone_on_from(memory, pupil, learn):
    learn(Sorting(), episodes=3, floor=0.9, activate=False)
    assert not memory.live.adapters
    learn(Sorting(), episodes=60, floor=0.9)
    assert pupil[1][1][0] and memory.live.adapters["letters"].archived


def test_weights_are_not_gone_on_from_once_a_source_turns_out_wrong(memory, pupil, learn):
    learn(Sorting(1))
    memory.feedback(memory.live.adapters["letters"].episodes[0], success=False)
    learn(Sorting(2))
    assert pupil[1][1][0] is None


def test_over_five_rounds_that_add_topics_none_falls(memory, learn, score):
    for topics in range(1, 6):
        learned = learn(env := Sorting(topics), episodes=50 * topics, checks=10)
        assert len(learned.checks) == topics - 1 and len(memory.live.adapters) == topics
        assert score(env) == 1


def test_a_small_shift_is_found_by_the_next_round_and_learned_in_it(memory, pupil, learn, score):
    learn(env := Sorting(2), episodes=100)
    env.moved["parcels"] = 1
    assert score(env) == 0.95
    learned = learn(env, episodes=100, seed=1)
    assert [(c.topic, c.reopened) for c in learned.checks] == [("letters", 0), ("parcels", 1)]
    assert score(env) == 1 and memory.live.adapters["parcels"].archived


def test_a_shift_late_in_a_round_is_trained_and_released_within_it(memory, pupil, learn, score):
    learn(env := Sorting())
    start = env.start

    def shifting(task):
        if env.started == 30:
            env.moved["letters"] = TOWNS
        return start(task)

    env.started, env.start = 0, shifting
    learn(env, checks=0)
    actions = [event.action for event in memory.store.versions.events()]
    assert actions == ["approve", "reopen", "approve"]
    failed = [e for e in memory.store.episodes.training() if e.route == "adapter" and not e.success]
    assert 0 < len(failed) <= 30
    assert all(text_of(messages[-1]).startswith("new") for messages in pupil[1][-1][1])
    assert score(env) == 1


def test_a_damaged_adapter_is_trained_again(memory, learn, score):
    learn(env := Sorting())
    (memory.store.files.path(memory.live.adapters["letters"].folder) / "table.json").unlink()
    learn(env, episodes=0)
    assert score(env) == 1


def test_a_pinned_topic_stays_though_it_fell(memory, learn):
    learn(env := Sorting())
    memory.pin("letters")
    env.moved["letters"] = TOWNS
    [check] = learn(env, episodes=0).checks
    assert (check.fall, check.reopened) == (1, False) and memory.live.adapters


def test_stored_episodes_check_a_release_where_there_is_no_world(memory, pupil, learn):
    def record(numbers, bin):
        for n in numbers:
            said = chat(f"Sort letters for town {n % 2}, slip {n}", bin)
            memory.record(said, success=True, topic="letters")

    record(range(80), "old bin")
    learn(None, episodes=None, history=2)
    assert memory.live.adapters["letters"].history == 2
    record(range(80, 100), "old bin")
    assert not learn(None, episodes=None, history=2).checks[0].fall
    record(range(100, 160), "shelf")
    assert learn(None, episodes=None, history=2).checks[0].reopened


def test_rounds_that_were_stopped_go_on_and_a_world_is_sampled_once(memory, learn):
    learn(env := Sorting(), episodes=0, rounds=3)
    assert env.started == 1
    while learn(env, rounds=3, episodes=20, budget=Budget(calls=25)).stopped:
        pass
    assert len({episode.task_id for episode in memory.store.episodes.training()}) == 60


def test_the_teacher_s_cost_is_reported_and_its_failures_are_not_trained_on(pupil, learn):
    env = Sorting()

    def teacher(attempt):
        env.teacher(attempt) if attempt.task.data % 2 else attempt.reply("No idea.")

    cost = learn(env, teacher=teacher).teaching["teacher"]
    assert cost.episodes == 40 > cost.successes == len(pupil[1][0][1]) > 0


def test_by_mastery_alone_demonstrations_admit_nothing(pupil, learn):
    assert not learn(Sorting(), admission="mastery").verdicts and not pupil[1]
