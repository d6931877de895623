"""A skill that the model calls reaches the client as calls of its own tools."""

import json

import pytest

from byheart import wrap
from byheart.cli import main
from byheart.experience.messages import Call, assistant_message, calls_of, steps_of, tool_message
from byheart.gate.versions import Skill
from byheart.server.completions import event_of
from tests.server.parts import ask, events, make_live, on_disk, stored, stream, user
from tests.skills.chains.logs import desk

SKILL = Skill(
    name="read_loans",
    description="Reads a member's loans.",
    parameters={"type": "object", "properties": {"who": {"type": "string"}}, "required": ["who"]},
    code="def read_loans(who):\n    for id in member(who=who)['loans']:\n        loan(ids=(id,))",
    tools=("member", "loan"),
)
TOOLS = [{"type": "function", "function": {"name": name}} for name in ("member", "loan", "renew")]
RESULTS = {"member": '{"loans": [1, 2]}', "loan": "due", "renew": "ok"}
READS = ["member(who='李')", "loan(ids=[1])", "loan(ids=[2])"]
WANTED = Call("read_loans", {"who": "李"}, "x")


@pytest.fixture(autouse=True)
def live(memory):
    make_live(memory, SKILL)


def act(client, streams=False, kept=lambda id: id, between=lambda: None):
    """An ordinary agent's loop. Returns the calls that it made, and all that it was told."""
    messages, made, texts = [user("Renew my loans")], [], []
    while True:
        message = ask(client(), messages, streams, tools=TOOLS).choices[0].message
        assert message.role == "assistant"
        texts.append(message.content or "")
        if not message.tool_calls:
            return made, "".join(texts)
        messages.append(message.model_dump(exclude_none=True))
        for entry, call in zip(messages[-1]["tool_calls"], calls_of(messages[-1]), strict=True):
            assert len(call.id) <= 40
            entry["id"] = kept(call.id)
            made.append(str(call))
            messages.append(
                {"role": "tool", "tool_call_id": entry["id"], "content": RESULTS[call.name]}
            )
        between()


def test_a_skill_runs_with_no_upstream_call_in_between(client, upstream, memory, streams):
    upstream.script = [assistant_message("One moment. ", [WANTED])]
    assert act(lambda: client, streams) == (READS, "One moment. Done.")
    first, last = upstream.requests
    assert first["tools"] == [*TOOLS, SKILL.spec]
    (step,) = steps_of(last["messages"])
    assert (step.call, len(last["messages"])) == (WANTED, 3)
    assert step.result.endswith("loan(ids=(1,))\ndue\n\nloan(ids=(2,))\ndue")
    assert len(step.call.id) <= 40
    (episode,) = stored(memory)
    assert [str(step.call) for step in steps_of(episode.messages)] == READS
    assert (episode.usage.model_calls, episode.tools) == (2, TOOLS)


def test_each_step_may_go_to_a_new_process(sdk, upstream, memory):
    upstream.script = [assistant_message(calls=[WANTED])]
    assert act(lambda: wrap(sdk.copy(base_url=upstream.url), memory))[0] == READS
    assert (len(upstream.requests), len(stored(memory))) == (2, 1)


def test_skills_and_tools_called_together_each_run_once(client, upstream, streams):
    calls = [WANTED, Call("renew", {}, "y"), Call("read_loans", {"who": "b"}, "z")]
    signed = assistant_message(calls=calls)
    signed["tool_calls"][0]["signature"] = "s"
    upstream.script = [signed, assistant_message(calls=[Call("renew", {"n": 2}, "w")])]
    made, _ = act(lambda: client, streams)
    assert sorted(made) == sorted([*READS, "renew()", "member(who='b')", *READS[1:], "renew(n=2)"])
    seen = upstream.requests[-1]["messages"]
    assert [step.call for step in steps_of(seen)] == [*calls, Call("renew", {"n": 2})]
    assert (len(seen), seen[1]["tool_calls"][0]["signature"]) == (7, "s")


def test_a_skill_that_cannot_start_has_the_model_asked_without_it(
    client, upstream, memory, streams
):
    upstream.script = [assistant_message(calls=[Call("read_loans", {"who": 5}, "x")])]
    assert act(lambda: client, streams) == ([], "Done.")
    assert upstream.requests[1]["tools"] == TOOLS
    assert stored(memory)[0].usage.model_calls == 2


def test_a_skill_that_fails_hands_the_model_its_calls(client, upstream, memory):
    make_live(memory, SKILL.model_copy(update={"code": SKILL.code.replace("'loans'", "'gone'")}))
    upstream.script = [assistant_message(calls=[WANTED])]
    assert act(lambda: client)[0] == READS[:1]
    assert "KeyError" in upstream.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("cause", ["changed ids", "rollback"])
def test_a_run_that_cannot_go_on_is_left_to_the_model(client, upstream, memory, cause):
    upstream.script = [assistant_message(calls=[WANTED])]
    change = {"between": memory.rollback} if cause == "rollback" else {"kept": lambda id: id[:9]}
    assert act(lambda: client, **change) == (READS[:1], "Done.")
    (step,) = steps_of(upstream.requests[1]["messages"])
    assert (str(step.call), json.loads(step.result)) == (READS[0], {"loans": [1, 2]})
    assert len(step.call.id) <= 40


def test_a_run_is_its_scopes_own_and_is_forgotten_with_it(client, upstream, memory):
    upstream.script = [assistant_message(calls=[Call("read_loans", {"who": "PLANTED"}, "x")])]
    message = ask(client, "Hi", tools=TOOLS, user="a").choices[0].message.model_dump()
    messages = [user("Hi"), message, tool_message(calls_of(message)[0], RESULTS["member"])]
    replies = [ask(client, messages, tools=TOOLS, user=scope) for scope in "ab"]
    assert [reply.choices[0].finish_reason for reply in replies] == ["tool_calls", "stop"]
    stored(memory)
    memory.forget("a")
    memory.forget("b")
    assert b"PLANTED" not in on_disk(memory)


def test_a_credential_among_a_skills_arguments_is_not_stored(client, upstream, memory):
    key = "sk-proj-" + "a1" * 20
    upstream.script = [assistant_message(calls=[Call("read_loans", {"who": key}, "x")])]
    assert act(lambda: client) == ([f"member(who='{key}')"], "Done.")
    assert key.encode() not in on_disk(memory)


def test_a_custom_tools_call_beside_a_skills_arrives_whole(client, upstream):
    parts = events(assistant_message(calls=[WANTED]))
    first = {"index": 1, "id": "c", "type": "custom", "custom": {"name": "sh", "input": "l"}}
    for entry in (first, {"index": 1, "custom": {"input": "s"}}):
        parts.insert(-3, event_of({"choices": [{"index": 0, "delta": {"tool_calls": [entry]}}]}))
    upstream.script = [lambda request: stream(request, parts)]
    create = client.chat.completions.create
    _, chunk, _ = create(model="m", messages=[user("Hi")], tools=TOOLS, stream=True)
    custom = chunk.choices[0].delta.tool_calls[1].to_dict(warnings=False)
    assert custom == first | {"custom": {"name": "sh", "input": "ls"}}


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": TOOLS[:1]},
        {"tools": [*TOOLS, SKILL.spec]},
        {"tools": TOOLS * 43},
        {"tools": TOOLS, "n": 2},
        {"tools": TOOLS, "tool_choice": "none"},
        {"tools": TOOLS, "tool_choice": TOOLS[0]},
    ],
)
def test_a_skill_is_offered_only_where_it_can_run(sdk, upstream, memory, fields):
    ask(wrap(sdk.copy(base_url=upstream.url), memory), "Hi", **fields)
    assert upstream.requests[0]["tools"] == fields["tools"]


@pytest.mark.parametrize("scoped", [False, True])
def test_a_skill_learned_from_the_traffic_reaches_the_agent(sdk, proxy, upstream, memory, scoped):
    client = sdk.copy(base_url=proxy)
    names = ("find_member", "get_member", "get_loan", "renew")
    tools = [{"type": "function", "function": {"name": name}} for name in names]
    *past, new = desk(41, scoped=scoped)
    for episode in past:
        upstream.script = [episode.messages[-1]]
        ask(client, episode.messages[:-1], tools=tools, user=episode.scope or "")
    stored(memory)
    flags = ["--read-only", "find_*", "--read-only", "get_*", "--forms", "skills"]
    assert main(["learn", "--home", memory.store.home, *flags]) == 0
    skill = next(skill for skill in memory.live.skills if "find_member" in skill.tools)

    *reads, _ = steps_of(new.messages)
    upstream.requests, messages = [], new.messages[:1]
    upstream.script = [assistant_message(calls=[Call(skill.name, reads[0].call.arguments, "x")])]
    for step in reads:
        message = ask(client, messages, tools=tools).choices[0].message.model_dump()
        (call,) = calls_of(message)
        assert call == step.call
        messages += [message, tool_message(call, step.result)]
    assert len(upstream.requests) == 1
