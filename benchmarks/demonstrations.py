"""What a scripted teacher's episodes cost in tokens, and what skills could take off. No model runs.

python benchmarks/demonstrations.py ENV [--data DIR]

Skills are induced from two thirds of the episodes, and replayed on the rest. Beside the read-only
skills that byheart induces, it counts what follow-ups would save, which byheart does not have:
rules that make a fixed call, unasked, after a given tool whose result holds one or two given words.
"""

import argparse
from collections import Counter, defaultdict
from itertools import combinations, islice, pairwise
from pathlib import Path
from statistics import fmean

from transformers import AutoTokenizer

from byheart.envs.attempt import Attempt
from byheart.envs.load import load_environment
from byheart.experience.episode import Episode
from byheart.experience.history import shortened
from byheart.experience.messages import is_taught, steps_of
from byheart.experience.words import words
from byheart.models.load import DEFAULT_MODEL
from byheart.skills.chains import induce, replay

SUPPORT = 0.25
"""How often a follow-up must apply, for each episode."""


def sizes(tokenizer, episode, history):
    """By turn, the tokens of each prompt; and how many tokens prompts and calls do not share."""
    billed, nodes = {}, {}
    for step in steps_of(episode.messages):
        shown = shortened(episode.messages[: step.turn], history)
        text = tokenizer.apply_chat_template(shown, tokenize=False, add_generation_prompt=True)
        prompt, node = tokenizer.encode(text), 0
        billed[step.turn] = len(prompt)
        for token in [*prompt, *tokenizer.encode(str(step.call)), tokenizer.eos_token_id]:
            node = nodes.setdefault((node, token), len(nodes) + 1)
    return billed, len(nodes)


def moments(episode):
    """Each step that the teacher meant, with the conditions that held before it."""
    for last, step in pairwise(steps_of(episode.messages)):
        if is_taught(episode.messages[step.turn]):
            seen = sorted({word for word in words(last.result) if word.isalpha()})
            yield step, {(last.call.name, *s) for n in range(3) for s in combinations(seen, n)}


def follow_ups(episodes, precision):
    """By condition, the call that follows it at least so often. The widest conditions first."""
    rules, left = {}, [moment for episode in episodes for moment in moments(episode)]
    while True:
        calls = defaultdict(Counter)
        for step, conditions in left:
            for condition in conditions:
                calls[condition][str(step.call)] += 1
        sure = [
            (count, -len(condition), condition, call)
            for condition, made in calls.items()
            for call, count in made.most_common(1)
            if count >= max(precision * made.total(), SUPPORT * len(episodes))
        ]
        if not sure:
            return rules
        *_, condition, call = max(sure)
        rules[condition] = call
        left = [moment for moment in left if condition not in moment[1]]


def report(rules, episodes, bills):
    saved = right = wrong = 0
    for episode, billed in zip(episodes, bills, strict=True):
        for step, conditions in moments(episode):
            call = next((call for rule, call in rules.items() if rule in conditions), None)
            agrees = call == str(step.call)
            saved += agrees * billed[step.turn]
            right += agrees
            wrong += call is not None and not agrees
    share = saved / sum(sum(billed.values()) for billed in bills)
    print(f"  {right} calls and {share:.1%} of the tokens saved; {wrong} differ from the teacher's")
    for condition, call in rules.items():
        print(f"  after {' '.join(condition)}: {call}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--episodes", type=int, default=300)
    args = parser.parse_args()
    env, tokenizer = (
        load_environment(args.env, args.data),
        AutoTokenizer.from_pretrained(DEFAULT_MODEL),
    )
    episodes, costs = [], []
    for task in islice(env.tasks("train", 0), args.episodes):
        env.teacher(attempt := Attempt(task, env.start(task)))
        episodes.append(Episode(attempt.messages, attempt.toolbox.specs, task_id=task.id))
        costs.append(sizes(tokenizer, episodes[-1], task.history))
    bills, distinct = zip(*costs, strict=True)
    print(f"an episode: {fmean(map(len, bills)):.1f} calls,", end=" ")
    print(
        f"{fmean(sum(b.values()) for b in bills):.0f} input tokens, {fmean(distinct):.0f} distinct"
    )

    cut, read_only = 2 * len(episodes) // 3, attempt.toolbox.is_read_only
    skills = induce(episodes[:cut], read_only)
    replays = replay(skills, episodes[cut:], read_only)
    print(f"{len(skills)} read-only skills save {sum(r.saved for r in replays)}", end=" ")
    print(f"of {sum(r.model_calls for r in replays)} calls")
    for precision in (0.98, 0.8):
        print(f"follow-ups that agree with the teacher in {precision:.0%} of cases:")
        report(follow_ups(episodes[:cut], precision), episodes[cut:], bills[cut:])


if __name__ == "__main__":
    main()
