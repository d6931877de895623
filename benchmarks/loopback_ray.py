"""Run a command beside a two-node Ray cluster that can reach nothing but loopback.

    python benchmarks/loopback_ray.py byheart eval crafter --cluster 127.0.0.1:6379

It needs Linux, with `unshare` and `ip`. Everything that it starts ends with the command.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from secrets import token_hex
from shutil import which
from tempfile import TemporaryDirectory

PORT = 6379
ADDRESS = f"127.0.0.1:{PORT}"
UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
if sys.platform == "linux" and os.geteuid():
    UNSHARE.append("--map-root-user")


def lacking() -> str | None:
    """Why it cannot run here, if so."""
    if not find_spec("ray"):
        return "Ray is absent: install the 'cluster' extra"
    if not (which("unshare") and which("ip")):
        return "unshare or ip is absent"
    if subprocess.run([*UNSHARE, "ip", "link", "set", "lo", "up"], capture_output=True).returncode:
        return "this user may not make network namespaces"
    return None


def beside_cluster(command: list[str]) -> list[str]:
    return [*UNSHARE, sys.executable, __file__, "--inside", *command]


def inside(command: list[str]) -> int:
    assert os.getpid() == 1, "not in a namespace of its own"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ |= {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": token_hex(),
            "RAY_TMPDIR": home,
            # Else Ray learns its own address from the route to a public DNS server.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }
        # It looks up a name, too. The mount is this namespace's own.
        if Path("/etc/resolv.conf").exists():
            (resolver := Path(home, "resolv.conf")).write_text("nameserver 127.0.0.1\n")
            subprocess.run(["mount", "--bind", resolver, "/etc/resolv.conf"], check=True)
        outer = dict(os.environ)
        # Without this file, the head asks the clouds' metadata services where it is, even with
        # usage reporting and the dashboard off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ["HOME"] = home
        from ray.cluster_utils import Cluster

        head = {"gcs_server_port": PORT, "include_dashboard": False, "no_monitor": True}
        cluster = Cluster(True, head_node_args=head | {"num_cpus": 1}, shutdown_at_exit=False)
        cluster.add_node(num_cpus=1)
        try:
            return subprocess.run(command, env=outer).returncode
        finally:
            for node in cluster.list_all_nodes():
                node.kill_all_processes(check_alive=False, allow_graceful=False, wait=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inside"]:
        sys.exit(inside(sys.argv[2:]))
    if not sys.argv[1:]:
        sys.exit(__doc__)
    sys.exit(lacking() or subprocess.run(beside_cluster(sys.argv[1:])).returncode)
