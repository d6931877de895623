"""Training an adapter on conversations. Importing this module does not import torch."""

from collections.abc import Callable, Sequence
from pathlib import Path

from byheart.errors import BadInput, extra
from byheart.experience.history import as_prompted
from byheart.experience.messages import Message
from byheart.models.load import local_name
from byheart.models.local.card import Card
from byheart.models.local.model import share_cores


def train(
    model_name: str,
    conversations: Sequence[Sequence[Message]],
    folder: Path,
    *,
    epochs: int = 2,
    seed: int = 0,
    history: int | None = None,
    start: Path | None = None,
    on_step: Callable[[int, int], None] = lambda done, total: None,
) -> float:
    """Write a PEFT folder that says the assistant's turns; return the last epoch's loss per token.

    Prompts are shortened to `history` results. `start` is an adapter to go on from.
    If it is stopped, the same call goes on from a checkpoint in `folder`.
    """
    if epochs < 1:
        raise BadInput(f"Training needs at least 1 epoch, not {epochs}.")
    name = local_name(model_name)
    share_cores()
    with extra("local"):
        from byheart.models.local.network import load
        from byheart.weights.descent import Descent
        from byheart.weights.lora import Lora
        from byheart.weights.steps import steps

    network, chat = load(name)
    samples = [
        [s for talk in as_prompted(messages, history) for s in chat.samples(talk) if s.targets]
        for messages in conversations
    ]
    if not any(samples):
        raise BadInput("There is nothing to train on: no conversation has an assistant's turn.")
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / "checkpoint.pt"
    lora = Lora(network, seed)
    if start:
        lora.start_from(start, name)
    losses = Descent(lora, steps(samples, epochs, seed), name).run(checkpoint, on_step)
    lora.save(folder, name)
    Card(template=chat.digest, history=history).write(folder)
    checkpoint.unlink(missing_ok=True)
    checkpoint.with_suffix(".partial").unlink(missing_ok=True)
    loss, targets = map(sum, zip(*losses[-(len(losses) // epochs) :], strict=True))
    return float(loss / targets)
