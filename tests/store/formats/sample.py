"""Makes a small store with every kind of thing in it, for later versions to open.

    python -m tests.store.formats.sample tests/store/formats/N.tar.xz

The archive holds the store, `home/`, and `contents.json`: what the code that wrote it read back.
"""

import json
import sys
import tarfile
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_core import to_jsonable_python

from byheart import Agent, Memory
from byheart.experience.episode import Episode, Usage
from byheart.gate.versions import Adapter, Lesson
from tests.agent.desk import Clerk, Desk, chat, draft, lookups, put_live

FOLDER = "0123456789abcdef"
MODEL = "tiny"
"""The folder of `tiny_model`, which is the same each time that it is made."""
REQUESTS = [
    ("Refund order 3", None), ("Refund my parcel", "ann"), ("怎么退款", "李"),
    ("Which floor is form 4 from?", None),
]  # fmt: skip


def imported():
    """As a log gives them, each time with new ids."""
    tools = [{"type": "function", "function": {"name": "find_form", "parameters": {}}}]
    odd = {"role": "assistant", "content": "é\x7f\n🙂", "logprobs": [-1.5e-07, 1e16, 0.1]}
    return [
        *(Episode(lookups(n), tools, True, task_id=str(n), dataset="log") for n in range(24)),
        *(Episode([*chat("Hello, password=hunter22"), odd], reward=0.5) for _ in range(2)),
        Episode(chat("half an emoji: \ud83d")),
    ]


def contents(memory):
    store = memory.store
    events = store.versions.events()
    found = {
        "status": memory.status(),
        "episodes": [asdict(episode) for episode in store.episodes.all()],
        "by alias": store.episodes.get("reply-1").id,
        "versions": [store.versions.get(event.version).items for event in events],
        "events": events,
        "on trial": store.versions.standing().trial.items,
        "verdicts": memory.verdicts(),
        "held": {cause: store.history.held(cause) for cause in ("pin", "undo", "rollback")},
        "uses": store.tasks.uses(),
        "notes": {row.name: store.note(row.name) for row in store.db.rows("SELECT * FROM notes")},
        "recalled": [[e.id for e in memory.recall(*asked).episodes] for asked in REQUESTS],
    }
    # pydantic refuses half an emoji.
    plain = {name: v if name == "episodes" else to_jsonable_python(v) for name, v in found.items()}
    return json.loads(json.dumps(plain))


def fill(memory):
    from byheart.weights.training import train
    from tests.models.tiny import tiny_model

    store, agent = memory.store, Agent(model=Clerk(), memory=memory)
    agent.learn(Desk(), forms="lessons", episodes=3)
    store.episodes.add_new(imported())
    agent.learn(forms="skills", read_only="find_*")
    refunds = tuple(memory.record(chat(f"Refund order {n}"), True, topic="refund") for n in "12345")
    labels = {"topic": "refund", "task_id": "1", "dataset": "shop"}
    taught = Episode(
        chat("Refund my parcel"), success=True, scope="ann", source="teacher", route="teacher",
        usage=Usage(1, 20, 3), metrics={"f1": 0.5}, states=[{"a": 1}, {"b": 2}], **labels,
    )  # fmt: skip
    store.episodes.put([taught], {"reply-1": taught.id})
    store.episodes.put([Episode(chat("请帮我把订单退款"), scope="李", **labels)])
    memory.feedback(memory.record(chat("Refund my hat"), scope="ann"), correction="Ask first.")
    memory.record(chat("Forget me"), scope="gone")
    memory.forget("gone")
    with store.files.writing(FOLDER) as folder:
        train(tiny_model(Path(MODEL)), [chat("Refund order 1")], folder, epochs=1)
        config = folder / "adapter_config.json"
        config.write_text(config.read_text().replace(str(Path(MODEL).resolve()), MODEL))
    fields = {"folder": FOLDER, "model": MODEL, "episodes": refunds, "archived": refunds}
    put_live(memory, Adapter(topic="refund", **fields), "Be kind.", "Be loud.")
    memory.pin(Lesson(text="Be kind.").id)
    memory.undo(Lesson(text="Be loud.").id)
    put_live(memory, "Be slow.")
    memory.rollback()
    store.verdicts.close(draft(memory, "Be rude."), "refused", "it was worse")
    memory.trial(draft(memory, "Be brief."), 0.01)


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with TemporaryDirectory() as work, chdir(work):
        with Memory("home") as memory:
            fill(memory)
            Path("contents.json").write_text(json.dumps(contents(memory)))
        with tarfile.open(target, "w:xz") as archive:
            for name in ("home", "contents.json"):
                archive.add(name, filter=_anonymous)
