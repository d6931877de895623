"""What an adapter's folder says of the prompts that it was trained on. This needs no torch."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from byheart.errors import ModelError

CARD = "training.json"


class Card(BaseModel, frozen=True):
    template: str | None = None
    """A digest of what the chat template puts around each turn."""
    history: int | None = None
    """The `history` that its prompts were shortened to."""

    def write(self, folder: Path) -> None:
        (folder / CARD).write_text(self.model_dump_json(indent=2) + "\n")


def card_of(folder: Path) -> Card:
    """A folder with no card, as PEFT itself writes, is taken to fit whole conversations."""
    if not (folder / CARD).exists():
        return Card()
    try:
        return Card.model_validate_json((folder / CARD).read_bytes())
    except (OSError, ValidationError) as error:
        raise ModelError(f"The adapter {folder} cannot be used: {error}") from error
