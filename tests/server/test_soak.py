import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot ask a process to end")
def test_a_hundred_streams_lose_nothing_while_a_version_goes_live():
    script = Path(__file__).parents[2] / "benchmarks" / "soak.py"
    flags = ["--seconds", "3", "--events", "4", "--gap", "0.3", "--episodes", "100"]
    ran = subprocess.run([sys.executable, script, *flags], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    figures = json.loads(ran.stdout)
    assert figures["stored_whole"] == figures["conversations"] >= 100
    assert figures["with_new_version"] > 0
