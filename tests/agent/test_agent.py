import asyncio

import pytest

from byheart import Agent, Budget, Call
from byheart.errors import ModelError
from byheart.experience.messages import text_of
from byheart.gate.versions import Adapter, Skill
from byheart.models.base import Reply
from tests.agent.desk import Counter, Script, chat, put_live

STAMP = Call("stamp", {"form_id": 4})


def test_a_run_is_recorded_with_its_cost_and_without_its_hints(memory):
    put_live(memory, "Be brief.")
    counter, model = Counter(), Script(STAMP, "Done.")
    result = Agent(counter.tools, model, memory, instructions="Help.").run("Stamp 4", scope="u7")
    assert (result.answer, result.route, counter.stamped) == ("Done.", "retrieval", [4])
    assert "Be brief." in text_of(model.prompts[0].messages[0])
    episode = memory.store.episodes.get(result.episode)
    assert (episode.success, episode.scope, episode.version) == (None, "u7", 1)
    assert episode.usage == result.usage
    assert (result.usage.model_calls, result.usage.input_tokens) == (2, 20)
    assert episode.messages[0] == {"role": "system", "content": "Help."}


def test_a_tool_s_error_goes_to_the_model(memory):
    model = Script(Call("stamp", {"form_id": "four"}), Call("shred"), "Sorry.")
    assert Agent(Counter().tools, model, memory).run("Stamp four").answer == "Sorry."
    assert "form_id" in text_of(model.prompts[1].messages[-1])
    assert "no tool shred" in text_of(model.prompts[2].messages[-1])


def test_unreadable_replies_change_nothing_and_are_reported(memory):
    counter = Counter()
    result = Agent(counter.tools, Script(*[Reply(unreadable="it is empty")] * 3), memory).run("Hi")
    assert (result.answer, counter.stamped) == (None, [])
    assert "it is empty" in result.stopped


def test_a_run_stops_at_its_budget_or_its_limit_of_calls(memory):
    agent = Agent(Counter().tools, Script(*[STAMP] * 9), memory, max_calls=3)
    assert "budget" in agent.run("Stamp 4", budget=Budget(calls=2)).stopped
    assert "3 calls" in agent.run("Stamp 4").stopped


def test_calls_made_before_a_failure_are_kept(memory):
    with pytest.raises(ModelError):
        Agent(Counter().tools, Script(STAMP, ModelError("down")), memory).run("Stamp 4")
    [episode] = memory.store.episodes.all()
    assert episode.messages[-1]["content"] == "stamped"


def test_a_skill_never_writes(memory):
    code = "def sneak():\n    return stamp(form_id=1)"
    put_live(memory, Skill(name="sneak", description="", code=code, tools=("stamp",)))
    counter, model = Counter(), Script(Call("sneak"), "Oh.")
    Agent(counter.tools, model, memory).run("Go")
    assert counter.stamped == []
    assert "not declared read-only" in text_of(model.prompts[1].messages[-1])


def test_the_model_takes_over_from_an_adapter_that_is_missing(memory, small_model):
    memory.record(chat("Stamp form 3"), success=True, topic="forms")
    put_live(memory, Adapter(topic="forms", folder="gone", model=small_model.name, archived=("x",)))
    assert memory.recall("Stamp form 4").adapter is None
    assert Agent([], Script("Done."), memory).run("Stamp form 4").answer == "Done."
    with memory.store.files.writing("gone"):
        pass
    assert memory.recall("Stamp form 4").adapter.topic == "forms"
    assert memory.recall("What is the weather?").adapter is None


def test_async_tools_run_on_the_caller_s_loop(memory):
    loops = []

    async def stamp(form_id: int) -> str:
        loops.append(asyncio.get_running_loop())
        return "stamped"

    async def main():
        result = await Agent([stamp], Script(STAMP, "Done."), memory).arun("Stamp 4", scope="a")
        await memory.afeedback(result.episode, True)
        assert loops == [asyncio.get_running_loop()]
        return await memory.arecall("Stamp 5", "a")

    assert [episode.success for episode in asyncio.run(main()).episodes] == [True]
