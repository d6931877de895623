"""Playing one of an environment's tasks: trials in fresh worlds, with reflection between them."""

from collections.abc import Sequence
from dataclasses import replace

from byheart.agent.pilots import pilot_of
from byheart.agent.prompts import template
from byheart.agent.routes import Player
from byheart.agent.tally import Tally
from byheart.envs.attempt import Attempt
from byheart.envs.base import Environment
from byheart.errors import UnreadableReply
from byheart.experience.episode import Task, Usage
from byheart.gate.versions import Version
from byheart.lessons.critic import Critic
from byheart.lessons.diagnosis import advise
from byheart.pilot import Briefing


def play(
    player: Player, env: Environment, task: Task, version: Version, route: str | None = None
) -> list[Attempt]:
    """The task's trials, in order. The last one counts.

    A trial's usage includes the reflection that led to it. Retries are sampled, with or without
    advice, since a greedy model would only repeat itself.
    """
    tactics, pilot = player.tactics, pilot_of(env) or _Conversing(player, env.name)
    if not tactics.remembers:
        version = version.edited(drop=[lesson.id for lesson in version.lessons])
    briefing = Briefing(version, route, player.model, player.meter, player.store.files)
    trials: list[Attempt] = []
    for number in range(1, tactics.trials_in(env) + 1):
        tally, advice = Tally(player.meter), briefing.advice
        if trials and tactics.reflects:
            said = pilot.advise(trials[-1], replace(briefing, meter=tally))
            advice = (*advice, said) if said else advice
        meter = Tally(tally, seed=number if trials else None)
        briefing = replace(briefing, meter=meter, advice=advice, trial=number)
        trials.append(attempt := Attempt(task, env.start(task)))
        pilot.act(attempt, briefing)
        attempt.usage = tally.usage
        if attempt.outcome.score == 1:
            break
    return trials


def usage_of(trials: Sequence[Attempt]) -> Usage:
    return sum((attempt.usage for attempt in trials), Usage())


class _Conversing:
    """Acts and advises where an environment brings no pilot."""

    def __init__(self, player: Player, dataset: str) -> None:
        self._player, self._dataset = player, dataset

    def act(self, attempt: Attempt, briefing: Briefing) -> None:
        lines = [f"- {text}" for text in dict.fromkeys(briefing.advice)]
        advice = "\n".join([template("advice"), *lines]) if lines else ""
        player = replace(self._player, meter=briefing.meter)
        player.act(attempt, briefing.version, briefing.route, advice=advice)

    def advise(self, attempt: Attempt, briefing: Briefing) -> str:
        # Neither a skill nor an adapter would be shown it.
        if briefing.model is None or attempt.route not in ("base", "retrieval"):
            return ""
        episode = self._player.episode(attempt, briefing.version, self._dataset)
        lessons = briefing.version.lessons if attempt.route == "retrieval" else ()
        critic = Critic(briefing.model, briefing.meter)
        try:
            return str(advise(critic, episode, lessons, briefing.advice))
        except UnreadableReply as error:
            self._player.progress.note(f"{attempt.task.id}: no advice for the next trial: {error}")
            return ""
