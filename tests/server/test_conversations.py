"""Joining, scopes, hints and forgetting, in the proxy and the wrapper alike."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from byheart import Memory, wrap
from byheart.agent.hints import BUDGET
from byheart.agent.recall import NO_USER
from byheart.experience.episode import Usage
from byheart.experience.messages import estimate_tokens
from byheart.gate.versions import Lesson
from tests.server.parts import ask, completion, make_live, on_disk, said, stored, user


def talk(client, messages, text, streams=False, **fields):
    messages.append(user(text))
    reply = ask(client, messages, streams, **fields)
    messages.append(reply.choices[0].message)
    return reply


def test_a_conversation_is_one_episode_with_the_same_hints(client, upstream, memory, streams):
    memory.record([user("Renew the atlas"), said("Shelf nine")], True, scope="a")
    messages, ids = [], []
    for text in ("Renew the globe", "And the map", "Thanks"):
        ids.append(talk(client, messages, text, streams, user="a").id)
        memory.record([user("Renew the globe now"), said("Newer")], True, scope="a")
    (hints,) = {request["messages"][0]["content"] for request in upstream.requests}
    assert "Shelf nine" in hints
    (episode,) = [e for e in stored(memory) if e.success is None]
    assert [m["role"] for m in episode.messages] == ["user", "assistant"] * 3
    assert episode.usage == Usage(3, 30, 6)
    assert {memory.store.episodes.get(id).id for id in ids} == {episode.id}


def test_a_conversation_goes_on_elsewhere_and_is_not_recalled_there(client, sdk, upstream, memory):
    messages = []
    talk(client, messages, "Renew the globe", user="a")
    stored(memory)
    talk(wrap(sdk.copy(base_url=upstream.url), memory), messages, "And the map", user="a")
    talk(client, messages, "Thanks", user="a")
    assert [len(request["messages"]) for request in upstream.requests] == [1, 3, 5]
    assert [len(episode.messages) for episode in stored(memory)] == [6]


def test_a_reply_that_the_client_adds_keeps_the_conversation_whole(client, memory):
    messages = []
    talk(client, messages, "Hello")
    messages += [user("Anyone there?"), said("Please hold.")]
    talk(client, messages, "Thanks")
    assert [len(episode.messages) for episode in stored(memory)] == [6]


def test_a_branch_overwrites_nothing(client, memory):
    messages = []
    talk(client, messages, "Hello", user="a")
    talk(client, list(messages), "Left", user="a")
    talk(client, messages, "Right", user="a")
    assert [episode.messages[2]["content"] for episode in stored(memory)] == ["Left", "Right"]


def test_interleaved_conversations_that_open_alike_stay_apart(client, memory):
    rng = random.Random(0)
    plans = [(rng.choice("ab"), ["Hello", *[f"Say {n}"] * rng.randint(0, 3)]) for n in range(24)]

    def play(plan):
        messages = []
        for text in plan[1]:
            talk(client, messages, text, user=plan[0])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(play, plans))
    found = [(e.scope, [m["content"] for m in e.messages[::2]]) for e in stored(memory)]
    assert sorted(found) == sorted(plans)


def test_no_conversation_joins_or_reaches_another_scope(client, upstream, memory):
    messages = []
    talk(client, messages, "Renew my atlas", user="a")
    talk(client, messages, "Thanks", user="b")
    assert [(e.scope, len(e.messages)) for e in stored(memory)] == [("a", 2), ("b", 4)]
    ask(client, "Renew my atlas, PLANTED", safety_identifier="c")
    for fields in ({"user": "a"}, {}, {"user": " "}):
        ask(client, "Renew my atlas", **fields)
        assert "PLANTED" not in upstream.prompt
    ask(client, "Renew my atlas", user="c")
    assert "PLANTED" in upstream.prompt


def test_requests_without_a_user_neither_get_nor_give_episodes(client, upstream, memory):
    memory.record([user("Renew my atlas"), said("UNSCOPED")], True)
    make_live(memory, Lesson(text="Check the date."))
    ask(client, "Renew my atlas, PLANTED")
    assert stored(memory)[-1].scope == NO_USER
    for fields in ({}, {"user": NO_USER}):
        ask(client, "Renew my atlas", **fields)
        assert "Check the date." in upstream.prompt
        assert "PLANTED" not in upstream.prompt
        assert "UNSCOPED" not in upstream.prompt
    for scope in (None, NO_USER):
        assert "PLANTED" not in str(memory.recall("Renew my atlas", scope))


def test_feedback_outlasts_the_next_turn(client, memory):
    messages = []
    first = talk(client, messages, "Renew the globe", user="a")
    stored(memory)
    memory.feedback(first.id, reward=0.5)
    second = talk(client, messages, "And the map", user="a")
    assert [(len(e.messages), e.reward) for e in stored(memory)] == [(4, 0.5)]
    memory.feedback(second.id, correction="It is lent out.")
    talk(client, messages, "Thanks", user="a")
    found = [(len(e.messages), e.correction) for e in stored(memory)]
    assert found == [(4, "It is lent out."), (6, None)]


def test_forget_holds_at_once_for_hints_in_use(client, upstream, memory):
    id = memory.record([user("Renew the atlas"), said("PLANTED")], True, scope="a")
    messages = []
    talk(client, messages, "Renew the globe", user="a")
    assert "PLANTED" in upstream.prompt
    stored(memory)
    with Memory(memory.store.home) as other:
        other.forget(episode=id)
    talk(client, messages, "And the map", user="a")
    assert "PLANTED" not in upstream.prompt
    assert b"PLANTED" not in on_disk(memory)
    assert [len(episode.messages) for episode in stored(memory)] == [4]


def forgetting(memory, scope=None, episode=None):
    """An upstream that answers only after another program has run `forget`."""

    async def handler(request):
        with Memory(memory.store.home) as other:
            await asyncio.to_thread(other.forget, scope, episode=episode)
        return web.json_response(completion(said("Done.")))

    return handler


def test_a_scopes_first_reply_is_dropped_only_by_its_own_forget(client, upstream, memory):
    memory.record([user("Hi")], scope="old")
    upstream.script = [forgetting(memory, "PLANTED"), forgetting(memory, "old")]
    ask(client, "Hello", user="PLANTED")
    ask(client, "Hello", user="new")
    assert [episode.scope for episode in stored(memory)] == ["new"]
    assert b"PLANTED" not in on_disk(memory)
    ask(client, "Hello again", user="PLANTED")
    assert len(stored(memory)) == 2


def test_forgetting_an_episode_drops_its_next_reply_alone(client, upstream, memory):
    messages = []
    ids = [ask(client, "Hello", user="a").id, talk(client, messages, "Renew", user="a").id]
    stored(memory)
    upstream.script = [forgetting(memory, episode=id) for id in ids[::-1]]
    talk(client, messages, "More", user="a")
    ask(client, "Anew", user="a")
    assert [episode.request for episode in stored(memory)] == ["Anew"]


def test_a_reply_on_its_way_is_dropped_only_if_its_scope_is_forgotten(client, upstream, memory):
    talks = {scope: [] for scope in "abcde"}
    for scope, messages in talks.items():
        talk(client, messages, f"I am PLANTED-{scope}", user=scope)
    stored(memory)
    upstream.script = [forgetting(memory, scope) for scope in "abcd"]
    talk(client, talks["a"], "More", user="a")
    ask(client, "Again, I am PLANTED-b", user="b")
    talk(client, talks["e"], "More", user="e")
    ask(client, "Anew", user="e")
    assert [(e.scope, len(e.messages)) for e in stored(memory)] == [("e", 4), ("e", 2)]
    assert b"PLANTED-a" not in on_disk(memory)
    assert b"PLANTED-b" not in on_disk(memory)


def test_the_hints_keep_to_their_budget_after_500_episodes(client, upstream, memory):
    with memory.store.db.writing():
        for number in range(500):
            memory.record([user(f"Renew atlas {number}"), *[said("好 " * 90)] * 9], True, scope="a")
    ask(client, "Renew atlas 7", user="a")
    assert BUDGET / 2 < estimate_tokens(upstream.requests[0]["messages"][0]["content"]) <= BUDGET
