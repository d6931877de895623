"""What happens when a connection, a call or a process goes wrong."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Thread

import psutil
import pytest

from byheart.envs.minecraft import Minecraft, player
from byheart.errors import ByheartError, ToolError


class Wire:
    """A relay on loopback that can be cut."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._ends = []
        Thread(target=self._relay, args=[port], daemon=True).start()

    def cut(self):
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._ends.append(self._listener)
        self.cut()
        for end in self._ends:
            end.close()

    def _relay(self, port):
        with suppress(OSError):
            while True:
                ends = [self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))]
                self._ends += ends
                for pair in (ends, ends[::-1]):
                    Thread(target=self._copy, args=pair, daemon=True).start()

    def _copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def test_on_a_users_server_a_lost_connection_is_resumed_and_nothing_is_reset(minecraft, task):
    port = minecraft.practice.ask("reset", 90, number=1)["port"]
    with closing(Wire(port)) as wire, closing(Minecraft(wire.address, disposable=True)) as env:
        world = env.start(task)
        world.mine("grass_block")
        wire.cut()
        with pytest.raises(ToolError, match=r"cut short.*joined again"):
            world.place("dirt")
        assert world.place("dirt") == "placed dirt"

        assert "known dirt" in env.start(task).state()
        assert env.practice.pid is None


def test_a_call_past_its_deadline_is_stopped(world, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(player, "CALL_SECONDS", 0.001)
        with pytest.raises(ToolError, match=r"took over 0\.001 s.*joined again"):
            world.explore()
    assert world.mine("oak_log") == "got 1 oak_log"


def test_a_bot_that_dies_or_hangs_is_replaced(minecraft, world, monkeypatch):
    world.mine("oak_log")
    os.kill(minecraft.bot.pid, signal.SIGKILL)
    with pytest.raises(ToolError, match=r"Node stopped.*joined again"):
        world.craft("oak_planks")
    os.kill(minecraft.bot.pid, signal.SIGSTOP)
    with monkeypatch.context() as patch:
        patch.setattr(player, "CALL_SECONDS", 0.1 - player.GRACE)
        with pytest.raises(ToolError, match=r"did not answer.*joined again"):
            world.craft("oak_planks")
    assert world.craft("oak_planks") == "got 4 oak_planks"


def test_after_a_terminals_ctrl_c_the_next_task_starts_anew(minecraft, world, task):
    for child in (minecraft.bot, minecraft.practice):
        os.kill(child.pid, signal.SIGINT)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    assert minecraft.start(task).mine("oak_log") == "got 1 oak_log"


def test_a_worker_has_its_own_world_which_ends_with_its_thread(minecraft, world, task):
    def work():
        minecraft.start(task).mine("oak_log")
        return minecraft.bot.pid, minecraft.practice.pid

    with ThreadPoolExecutor(1) as pool:
        pids = pool.submit(work).result()
    assert world.mine("oak_log") == "got 1 oak_log"
    assert world.state()["has oak_log"] == 1
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_the_attempt_ends_when_the_server_stays_away(minecraft, task):
    port = minecraft.practice.ask("reset", 90, number=1)["port"]
    with closing(Wire(port)) as wire, closing(Minecraft(wire.address, disposable=True)) as env:
        world = env.start(task)
        wire.close()
        with pytest.raises(ToolError, match="gave up after 3 tries"):
            world.mine("oak_log")
        assert world.outcome(None).done
        with pytest.raises(ByheartError, match=f"Could not join .* at {wire.address}"):
            env.start(task)


SPY = """
const log = what => require('node:fs').appendFileSync(process.env.SPY_LOG, what + '\\n')
const spy = (owner, name, say) => {
  const real = owner[name]
  owner[name] = function (...given) { log(say(...given)); return real.apply(this, given) }
}
const net = require('node:net')
spy(net.Socket.prototype, 'connect', given => `connect ${[given].flat()[0].host}`)
spy(net.Server.prototype, 'listen', (port, host) => `listen ${host}`)
spy(require('node:dgram'), 'createSocket', () => 'udp')
spy(require('node:dns'), 'resolveSrv', name => `resolve ${name}`)
"""
PLAY = """
import signal
from byheart.envs.minecraft import Minecraft
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
env = Minecraft()
world = env.start(next(env.tasks("test", 0)))
print(env.bot.pid, env.practice.pid, flush=True)
while True:
    world.mine("oak_log")
"""


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_node_keeps_to_loopback_and_ends_with_its_parent(minecraft, tmp_path, ending):
    (tmp_path / "spy.js").write_text(SPY)
    log = tmp_path / "log"
    spied = os.environ | {"NODE_OPTIONS": f'--require "{tmp_path}/spy.js"', "SPY_LOG": str(log)}
    command = [sys.executable, "-c", PLAY]
    with subprocess.Popen(command, env=spied, stdout=subprocess.PIPE) as parent:
        children = [psutil.Process(int(pid)) for pid in parent.stdout.readline().split()]
        parent.send_signal(signal.Signals[ending])
    assert len(children) == 2
    deadline = time.monotonic() + 60
    for child in children:
        # An orphan stays a zombie where the first process reaps none, as in a container.
        with suppress(psutil.NoSuchProcess):
            while child.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.05)
    assert set(log.read_text().splitlines()) == {"listen 127.0.0.1", "connect 127.0.0.1"}
