import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import openai
import pytest
from aiohttp import web

from byheart import limits
from byheart.cli import main
from byheart.server.proxy import serving
from byheart.server.relay import NAME_HEADER
from tests.server.parts import Upstream, ask, completion, on_disk, running, said, stored, user

TOKEN = "a-token-that-is-long"
CHAT = json.dumps({"model": "m", "messages": [user("Hi")]})


def send(url, body=CHAT, path="/v1/chat/completions", **headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as response:
        answer = response.status, json.load(response), response.headers
    connection.close()
    return answer


def feedback(url, **fields):
    return send(url, json.dumps(fields), "/v1/feedback")[:2]


def test_feedback_works_at_once(sdk, proxy, memory, streams):
    client = sdk.copy(base_url=proxy)
    body = {"id": ask(client, "Hi", streams).id, "reward": 0.25, "correction": "Hello"}
    answer = client.post("/feedback", body=body, cast_to=object)
    (episode,) = stored(memory)
    assert answer == {"episode": episode.id, "success": False, "reward": 0.25}
    assert episode.correction == "Hello"


def test_a_correction_is_of_the_reply_that_it_names(sdk, proxy, memory):
    client, messages, ids = sdk.copy(base_url=proxy), [], []
    for text in ("One", "Two", "Three"):
        reply = ask(client, [*messages, user(text)], user="a")
        messages += [user(text), reply.choices[0].message]
        ids.append(reply.id)
    assert feedback(proxy, id=ids[0], correction=" ")[0] == 400
    for id, correction in ((ids[1], "2"), (ids[1], "II"), (ids[2], "III")):
        assert feedback(proxy, id=id, correction=correction)[0] == 200
    found = [(len(e.messages), e.correction, e.usage.model_calls) for e in stored(memory)]
    assert found == [(4, "II", 0), (6, "III", 3)]


def test_a_client_that_asks_before_it_sends_is_told_to_go_on(proxy):
    with closing(HTTPConnection(urlsplit(proxy).netloc, timeout=30)) as connection:
        headers = {"Expect": "100-continue", "Content-Length": len(CHAT)}
        connection.request("POST", "/v1/chat/completions", headers=headers)
        assert connection.sock.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.send(CHAT.encode())
        assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"id": "none", "success": True}, "no episode 'none'"),
        ({"id": 5}, '"id"'),
        ({}, "needs a success"),
        ({"reward": 7}, "0 to 1"),
        ({"success": "yes"}, "true or false"),
        ({"stars": 5}, "not 'stars'"),
    ],
)
def test_bad_feedback_is_explained(proxy, fields, why):
    status, answer = feedback(proxy, **{"id": send(proxy)[1]["id"]} | fields)
    assert status == 400
    assert why in answer["error"]["message"]


@pytest.mark.parametrize("field", ["success", "reward", "correction"])
@pytest.mark.parametrize("depth", [500, 5000, 50_000, 1_000_000])
def test_deep_feedback_is_refused_briefly(proxy, field, depth):
    body = f'{{"id": "{send(proxy)[1]["id"]}", "{field}": {"[" * depth}{"]" * depth}}}'
    status, answer = send(proxy, body, "/v1/feedback")[:2]
    assert status == 400 and len(answer["error"]["message"]) < 200


def test_a_response_id_that_comes_again_names_the_latest(proxy, upstream, memory):
    async def same(request):
        return web.json_response(completion(said("Done.")) | {"id": "same"})

    upstream.script = [same, same]
    name = send(proxy)[2][NAME_HEADER]
    first = feedback(proxy, id=name, success=False)[1]
    send(proxy)
    assert feedback(proxy, id="same", success=True)[1]["episode"] != first["episode"]
    assert [episode.success for episode in stored(memory)] == [False, True]


def test_a_request_with_nothing_to_add_keeps_its_bytes(proxy, upstream):
    assert [send(proxy, body)[0] for body in (f" {CHAT} ", "{oops")] == [200, 400]
    assert upstream.bodies == [f" {CHAT} ".encode(), b"{oops"]


def test_a_turn_that_cannot_be_stored_takes_no_other_with_it(proxy, memory):
    for scope in ("a", "\ud800", "b"):
        body = {"messages": [user("Half a pair: \ud83d")], "user": scope}
        assert send(proxy, json.dumps(body))[0] == 200
    assert [episode.scope for episode in stored(memory)] == ["a", "b"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "cross-site"}, 403),
        ({"Host": "page.example:80"}, 403),
        ({"Host": "127.0.0.1.page.example"}, 403),
        ({"Host": "LOCALHOST:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"path": "/chat/completions"}, 404),
        ({"path": "/v1/%2e%2e/admin"}, 404),
        ({"body": "", "Content_Length": str(limits.REQUEST + 1)}, 413),
    ],
)
def test_what_is_refused_never_reaches_the_upstream(proxy, upstream, fields, status):
    assert send(proxy, **fields)[0] == status
    assert len(upstream.bodies) == (status == 200)


def test_the_token_is_needed_and_goes_no_further(memory, upstream):
    with running(serving(memory, upstream.url, token=TOKEN)) as url:
        assert {send(url, X_Byheart_Token=given)[0] for given in ("", TOKEN[1:], "é")} == {401}
        assert feedback(url, id="x", success=True)[0] == 401
        assert send(url, X_Byheart_Token=TOKEN, Host="box.example")[0] == 200
    assert TOKEN not in str(upstream.headers)
    assert TOKEN.encode() not in on_disk(memory)


def test_an_upstream_that_has_gone_is_named(sdk, memory):
    with running(Upstream().serving()) as gone:
        pass
    with running(serving(memory, gone.url)) as url, pytest.raises(openai.APIStatusError) as raised:
        ask(sdk.copy(base_url=url), "Hi")
    assert raised.value.status_code == 502
    assert gone.url in raised.value.message


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (["--host", "0.0.0.0"], "BYHEART_TOKEN"),
        (["--upstream", "localhost:1/v1"], "base URL"),
        (["--upstream", "http://me:key@localhost/v1"], "no user"),
        (["--port", "70000"], "65535"),
        (["--budget", "-1"], "negative"),
    ],
)
def test_the_command_refuses_to_start(upstream, tmp_path, capsys, monkeypatch, flags, why):
    monkeypatch.delenv("BYHEART_TOKEN", raising=False)
    assert main(["serve", "--upstream", upstream.url, "--home", str(tmp_path), *flags]) == 1
    assert why in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot ask a process to end")
def test_the_command_stores_every_turn_before_it_ends(upstream, memory):
    code = "import sys, byheart.cli; sys.exit(byheart.cli.main())"
    flags = ["--upstream", upstream.url, "--port", "0", "--json", "--home", memory.store.home]
    command = [sys.executable, "-c", code, "serve", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert url.startswith("http://127.0.0.1:")
            # While the store is busy, requests are answered all the same.
            with memory.store.db.writing():
                assert {send(url)[0] for _ in range(30)} == {200}
                process.send_signal(signal.SIGTERM)
        except BaseException:
            process.kill()
            raise
    assert (process.returncode, len(stored(memory))) == (0, 30)
