"""Against a stub on loopback that follows vLLM's documented API. No real vLLM is run."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from byheart.errors import BadInput, ModelError
from byheart.experience.messages import Call
from byheart.models.base import Prompt
from byheart.models.load import load_model, local_name, serving
from byheart.models.local.card import Card
from byheart.weights.training import train
from tests.models.tiny import conversation, tiny_model

llguidance = pytest.importorskip("llguidance")

OPEN, SHUT = Call("door", {"way": "open"}), Call("door", {"way": "shut"})
TALK = conversation("Air the room", OPEN, "It is open.", SHUT, "It is shut.")
DOOR = {"name": "door", "parameters": {"properties": {"way": {"type": "string"}}}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.asked.append(asked)
        status, body = {"/v1/completions": self.complete, "/v1/load_lora_adapter": self.load}[
            self.path
        ](asked)
        self.send_response(status)
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    def complete(self, asked):
        if asked["model"] not in (self.server.base, *self.server.loaded):
            return 404, {"error": {"message": f"The model `{asked['model']}` does not exist."}}
        if grammar := asked.get("structured_outputs", {}).get("grammar"):
            grammar = llguidance.grammar_from("grammar", grammar)
            if fault := llguidance.LLMatcher.validate_grammar(grammar):
                return 400, {"error": {"message": fault}}
        return 200, {"choices": [self.server.choice], "usage": {"completion_tokens": 5}}

    def load(self, asked):
        self.server.paths.append(asked["lora_path"])
        if not Path(asked["lora_path"], "adapter_config.json").is_file():
            return 404, {"error": {"message": "No adapter found"}}
        self.server.loaded.add(name := asked["lora_name"])
        if self.server.raced:
            return 400, {"error": {"message": f"'{name}' has already been loaded."}}
        return 200, f"Success: LoRA adapter '{name}' added successfully."

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("base").resolve())


@pytest.fixture(scope="module")
def adapters(base, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("adapter") for _ in range(2)]
    for seed, folder in enumerate(folders):
        train(base, [TALK], folder, epochs=1, seed=seed)
    return folders


@pytest.fixture
def server(base, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.base, server.loaded, server.asked, server.paths = base, set(), [], []
        server.choice, server.raced = {"text": str(SHUT), "finish_reason": "stop"}, False
        server.model = load_model(f"vllm:{base}@http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def test_the_prompt_is_what_was_trained_on_and_the_reply_a_legal_call(server, base, adapters):
    from byheart.models.local.network import load_chat

    reply = server.model.complete(Prompt(TALK[:3], legal=[OPEN, SHUT], adapter=adapters[0]))
    asked, chat = server.asked[-1], load_chat(base)
    [sample] = chat.samples(TALK)
    assert [*asked["prompt"], *chat.encode(str(SHUT)), *asked["stop_token_ids"]] == sample.tokens
    assert asked["structured_outputs"] == {"choice": [str(OPEN), str(SHUT)]}
    assert (reply.calls, reply.usage.input_tokens) == ((SHUT,), len(asked["prompt"]))
    assert server.model.complete(Prompt(TALK[:3], legal=[OPEN])).unreadable


@pytest.mark.parametrize("raced", [False, True])
def test_each_version_is_loaded_once_by_its_own_name_and_after_a_restart(server, adapters, raced):
    server.raced = raced
    for folder in adapters * 2:
        server.model.complete(Prompt(TALK[:1], adapter=folder))
    assert len(server.loaded) == 2 and server.paths == list(map(str, adapters))
    server.loaded.clear()
    assert server.model.complete(Prompt(TALK[:1], adapter=adapters[0])).text
    assert len(server.paths) == 3


def test_tools_become_a_grammar_and_a_reply_that_was_cut_off_is_not_acted_on(server):
    prompt = Prompt(TALK[:1], [{"type": "function", "function": DOOR}])
    assert server.model.complete(prompt).calls == (SHUT,)
    assert "door(" in server.asked[0]["structured_outputs"]["grammar"]
    server.choice["finish_reason"] = "length"
    assert "not ended" in server.model.complete(prompt).unreadable
    server.choice = None
    with pytest.raises(ModelError, match="did not send a completion"):
        server.model.complete(prompt)


def test_an_adapter_that_cannot_be_used_says_why(server, adapters, tmp_path, monkeypatch):
    monkeypatch.setenv("BYHEART_VLLM_ADAPTERS", str(tmp_path))
    with pytest.raises(ModelError, match="--enable-lora"):
        server.model.complete(Prompt(TALK[:1], adapter=adapters[0]))
    assert server.paths == [str(tmp_path / adapters[0].name)]
    Card(template="another").write(tmp_path)
    with pytest.raises(ModelError, match="another chat template"):
        server.model.complete(Prompt(TALK[:1], adapter=tmp_path))


def test_it_is_trained_here_and_serves_only_its_own_base_s_adapters(server, base):
    assert local_name(server.model.name) == base
    assert serving(base, server.model) is server.model
    assert serving("other/model", server.model).name == "other/model"
    with pytest.raises(BadInput, match="vllm:MODEL@URL"):
        load_model(f"vllm:{base}")
