import socket
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.loopback_ray import ADDRESS, beside_cluster, lacking
from byheart import ByheartError
from byheart.agent.remote.cluster import Cluster
from byheart.agent.remote.worker import Setup


def test_jobs_run_on_two_nodes_as_they_do_here(tmp_path, server):
    if reason := lacking():
        pytest.skip(reason)
    command = [sys.executable, "-m", "tests.agent.remote.on_cluster", ADDRESS, str(tmp_path)]
    command.append(server.new_home(tmp_path / "shared"))
    run = subprocess.run(
        beside_cluster(command), cwd=Path(__file__).parents[3], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout) == (0, "All is well.\n"), run.stderr


@pytest.mark.parametrize("address", ["", "local", "auto", "head", "head:x", "ray://head:1", ":1"])
def test_an_address_that_could_start_or_find_another_cluster_is_refused(address):
    with pytest.raises(ByheartError, match="HOST:PORT"):
        Cluster(address)


def test_a_cluster_that_is_down_is_named():
    pytest.importorskip("ray")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(ByheartError, match=r"cannot be used.*refused"):
            Cluster(f"127.0.0.1:{unheard.getsockname()[1]}")


def test_a_node_that_cannot_see_the_store_does_not_make_an_empty_one(tmp_path):
    with pytest.raises(ByheartError, match="does not share the folder"):
        Setup(b"", [], tmp_path, [], marker=tmp_path / "home" / "marker").loaded()
    with pytest.raises(ByheartError, match="SQLite store cannot be read from another machine"):
        Setup(b"", [], tmp_path, [], host="another-machine").loaded()
