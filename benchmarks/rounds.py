"""Many rounds through the real loop, with a table that stands in for the network.

Prints the figures under "Rounds" in docs/weights.md.
"""

import argparse
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from sorting import GOODS, TOWNS, Sorting, stand_in

from byheart import Agent, Memory
from byheart.agent.routes import Player
from byheart.envs.attempt import Attempt
from byheart.gate.rules import MARGIN

SLIPS = 0.1
EPISODES = 60
TESTS = 100


def scores(agent, env):
    """By released topic, on test tasks."""
    player, live, found = Player(agent.memory.store, agent.model), agent.memory.live, {}
    tasks = env.tasks("test", 0)
    for _ in range(TESTS * len(env.topics)):
        player.act(attempt := Attempt(task := next(tasks), env.start(task)), live, "adapter")
        found[task.topic] = found.get(task.topic, 0) + attempt.outcome.score / TESTS
    return {topic: score for topic, score in found.items() if topic in live.adapters}


def five_rounds(agent, seed):
    """Each round adds a topic. Before the last three, one topic's bin for one town changes."""
    env, best, falls, unnoticed, needless = Sorting(), {}, 0, 0, 0
    shifted = [*Random(seed).sample(GOODS[:2], 2), GOODS[2]]
    for count in range(1, len(GOODS) + 1):
        if count > 2:
            env.moved[shifted[count - 3]] = 1
        fallen = {t for t, score in scores(agent, env).items() if best[t] - score > MARGIN}
        env.topics = GOODS[:count]
        learned = agent.learn(env, forms="weights", episodes=EPISODES * count, seed=seed)
        reopened = {check.topic for check in learned.checks if check.reopened}
        now = scores(agent, env)
        fallen_since = {t for t, score in now.items() if best.get(t, 0) - score > MARGIN}
        best |= {topic: max(score, best.get(topic, 0)) for topic, score in now.items()}
        falls += len(fallen | fallen_since)
        unnoticed += len((fallen | fallen_since) - reopened)
        needless += len(reopened - env.moved.keys())
    return falls, unnoticed, needless, len(now)


def shift(agent, seed):
    """Half of the bins change in the middle of a round."""
    env, store = Sorting(), agent.memory.store
    agent.learn(env, forms="weights", episodes=EPISODES, seed=seed)
    start, first = env.start, []

    def shifting(task):
        if not env.moved and len(store.episodes.training()) >= 2 * EPISODES + 20:
            env.moved[task.topic] = TOWNS // 2
            first.append(len(store.episodes.training()))
        return start(task)

    env.start, old = shifting, agent.memory.live
    agent.learn(env, forms="weights", episodes=2 * EPISODES, seed=seed)
    since = [e for e in store.episodes.training()[first[0] :] if e.version == old.id]
    reopened = any(event.action == "reopen" for event in store.versions.events())
    delay = sum(episode.route == "adapter" for episode in since) if reopened else None
    return delay, scores(agent, env).get(GOODS[0], 0)


def runs(trial, count):
    for seed in range(count):
        with TemporaryDirectory() as home, Memory(home) as memory, stand_in(SLIPS) as (model, _):
            yield trial(Agent(model=model, memory=memory), seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    count = parser.parse_args().seeds
    falls, unnoticed, needless, live = map(sum, zip(*runs(five_rounds, count), strict=True))
    print(f"Five rounds, {count} seeds: {falls} falls past the margin, {unnoticed} unnoticed;")
    print(f"  {needless} needless reopenings; {live} of {5 * count} topics live at the end")
    delays, after = zip(*runs(shift, 4 * count), strict=True)
    found = [delay for delay in delays if delay is not None]
    print(f"A shift, {len(delays)} seeds: reopened in {len(found)}, within 30 episodes in", end=" ")
    print(f"{sum(delay <= 30 for delay in found)}; median {median(found)}, most {max(found)};")
    print(f"  score when that round ended: least {min(after):.2f}, median {median(after):.2f}")


if __name__ == "__main__":
    main()
