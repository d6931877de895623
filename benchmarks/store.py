"""Times each feature of the store at several sizes.

    python -m benchmarks.store --work WORK [--postgresql] 100000 1000000

SQLite's stores stay in WORK for the next run. PostgreSQL's are on a server that the run starts.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import accumulate, product
from pathlib import Path
from statistics import median, quantiles
from string import ascii_lowercase
from subprocess import DEVNULL

from byheart import Memory
from byheart.experience.episode import Episode
from byheart.gate.versions import Adapter, Skill
from tests import postgres
from tests.agent.desk import chat, put_live

CALLS = 200
WORDS = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
VERBS = ("refund", "track", "cancel", "change", "return")
FIRST = """import sys, time; from byheart import Memory
began = time.perf_counter(); assert Memory(sys.argv[1]).recall(sys.argv[2]).episodes
print(time.perf_counter() - began)"""


def request(draws: random.Random) -> str:
    words = " ".join(draws.choices(WORDS, cum_weights=ZIPF, k=6))
    return f"Please {draws.choice(VERBS)} order {draws.randrange(10**8)}: {words}"


def episodes(size: int) -> Iterator[Episode]:
    """All in one scope, which is the hardest case for recall."""
    draws = random.Random(0)
    for _ in range(size):
        text = request(draws)
        yield Episode(chat(text), success=draws.random() < 0.9, topic=text.split()[1])


def timed(act: Callable[[], object]) -> tuple[float, float]:
    """Milliseconds in all, and of CPU in this process and the commands that it runs."""

    def cpu() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, used = time.perf_counter(), cpu()
    act()
    return 1_000 * (time.perf_counter() - began), 1_000 * (cpu() - used)


def measure(home: str, size: int, skipped: list[str]) -> None:
    memory, draws = Memory(home), random.Random()
    store = memory.store

    def show(name: str, act: Callable[[], object], times: int = 1) -> None:
        if name not in skipped:
            wall, cpu = zip(*(timed(act) for _ in range(times)), strict=True)
            line = {"episodes": size, "feature": name, "ms": median(wall), "cpu_ms": median(cpu)}
            line |= {"p99_ms": quantiles(wall, n=100)[-1]} if times >= 100 else {}
            print(json.dumps({k: round(v, 2) if "ms" in k else v for k, v in line.items()}))

    def command(*words: str) -> Callable[[], object]:
        line = [sys.executable, "-m", "byheart", *words, "--home", home]
        return lambda: subprocess.run(line, check=True, stdout=DEVNULL, stderr=DEVNULL)

    def recalls(suffix: str) -> None:
        line = [sys.executable, "-c", FIRST, home, request(draws)]
        first = median(1_000 * float(subprocess.check_output(line)) for _ in range(3))
        print(
            json.dumps({"episodes": size, "feature": f"first recall{suffix}", "ms": round(first)})
        )
        show(f"recall{suffix}", lambda: memory.recall(request(draws)), CALLS)

    def forget() -> None:
        memory.record(chat(request(draws)), scope="leaver")
        memory.forget("leaver")

    if not memory.status()["episodes"]:
        show("fill", lambda: store.episodes.add_new(episodes(size)))
        for number in range(size // 1_000):
            skill = Skill(name=f"act{number % 20}", description="", code=str(number), tools=())
            put_live(memory, skill)
    recalls("")
    ids: list[str] = []
    show("record", lambda: ids.append(memory.record(chat(request(draws)))), CALLS)
    show("feedback", lambda: memory.feedback(ids.pop(), True), CALLS)
    show("status", memory.status, 5)
    for name in ("status", "log"):
        show(f"byheart {name}", command(name), 3)
    show("export", command("export"))
    show("forget", forget, 3)

    query = "SELECT id FROM episodes WHERE topic = 'refund' AND retrievable"
    archived = tuple(row.id for row in store.db.rows(query))
    with store.files.writing("refund") as folder:
        (folder / "weights").touch()
    memory.unpin()
    fields = {"episodes": archived[:200], "archived": archived}
    put_live(memory, Adapter(topic="refund", folder="refund", model="none", **fields))
    recalls(", a topic released")
    show("byheart status, a topic released", command("status"), 3)
    show("rollback", memory.rollback)
    memory.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="+", type=int)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--skip", default="", help="features to leave out: export,forget")
    args = parser.parse_args()
    with ExitStack() as stack:
        server = args.postgresql and stack.enter_context(postgres.serving())
        for size in args.sizes:
            folder = args.work.absolute() / f"{'postgresql-' * args.postgresql}{size}"
            measure(server.new_home(folder) if server else str(folder), size, args.skip.split(","))


if __name__ == "__main__":
    main()
