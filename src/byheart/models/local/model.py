"""The local model as its callers see it: a name, until it is first asked."""

import os
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from byheart.errors import extra
from byheart.models.base import Prompt, Reply

if TYPE_CHECKING:
    from byheart.models.local.decoding import Decoder

_LOADING = threading.Lock()


@dataclass(frozen=True)
class LocalModel:
    name: str
    takes_adapters = True
    batch = 8
    """How many threads should ask at once. Their replies share each pass."""

    def complete(self, prompt: Prompt) -> Reply:
        with _LOADING:
            decoder = _decoder(self.name)
        return decoder.complete(prompt)


def share_cores() -> None:
    """Call before importing torch. Threads that spin as they wait stall when a core is busy."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@lru_cache(maxsize=2)  # a student and a teacher, however often each is named
def _decoder(name: str) -> Decoder:
    share_cores()
    with extra("local"):
        from byheart.models.local.decoding import Decoder
    return Decoder(name)
