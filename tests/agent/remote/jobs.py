"""Work that a worker can import."""

import os
import signal
import time

from byheart.experience.messages import Call
from byheart.gate.versions import Skill
from byheart.models.base import Prompt
from byheart.skills.sandbox import run_skill

HELLO = Prompt([{"role": "user", "content": "Hello"}])


class Shown:
    def __init__(self):
        self.notes, self.steps = [], []

    def step(self, *step):
        self.steps.append(step)

    def note(self, text):
        self.notes.append(text)


def meet(kit, folder, count=2):
    """Returns only once `count` processes are here."""
    (folder / str(os.getpid())).touch()
    while len(list(folder.iterdir())) < count:
        time.sleep(0.01)
    print("A user's code may print.")
    return os.getpid(), os.getppid(), os.environ["OMP_NUM_THREADS"]


def die_once(kit, file):
    if not file.exists():
        file.touch()
        die(kit, file)
    return file.name


def die(kit, item):
    os.kill(os.getpid(), signal.SIGKILL)


def ask(kit, times):
    for _ in range(times):
        kit.player.meter.complete(kit.player.model, HELLO)
    kit.player.progress.note(f"asked {times}")


class Awkward(Exception):
    def __init__(self, one, two):
        super().__init__(f"{one} {two}")


def fail(kit, how):
    raise KeyError("lost") if how == "plainly" else Awkward("not", "portable")


def hang_in_a_skill(kit, folder):
    def tool(call: Call):
        meet(kit, folder, count=99)

    run_skill(Skill(name="s", description="", code="def s():\n    t()", tools=("t",)), {}, tool)


def training(on_step):
    on_step(1, 2)
    return os.getpid()
