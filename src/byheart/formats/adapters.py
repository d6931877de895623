"""Adapters as PEFT folders, which transformers and vLLM load as they are."""

import json
import shutil
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from byheart.errors import BadInput
from byheart.formats.names import folder_names
from byheart.formats.output import Writer
from byheart.gate.versions import Adapter
from byheart.models.local.card import CARD
from byheart.store.adapters import AdapterFiles

_PEFT_FILES = ("adapter_config.json", "adapter_model.safetensors")


def adapter_folders(adapters: Iterable[Adapter], files: AdapterFiles) -> dict[str, Writer]:
    """One folder for each set of weights, named after the first of the topics that share it."""
    sharing: dict[str, list[Adapter]] = {}
    for adapter in sorted(adapters, key=lambda adapter: adapter.topic):
        sharing.setdefault(adapter.folder, []).append(adapter)
    names = folder_names([group[0].topic for group in sharing.values()], "adapter")
    return {
        names[group[0].topic]: partial(_copy, files.checked(folder), group)
        for folder, group in sharing.items()
    }


def _copy(source: Path, adapters: list[Adapter], folder: Path) -> None:
    folder.mkdir()
    for name in _PEFT_FILES:
        if not (source / name).is_file():
            raise BadInput(f"The adapter for {adapters[0].topic} has no file {source / name}.")
        shutil.copyfile(source / name, folder / name)
    if (source / CARD).exists():
        shutil.copyfile(source / CARD, folder / CARD)
    about = {"model": adapters[0].model, "topics": [adapter.topic for adapter in adapters]}
    (folder / "byheart.json").write_text(json.dumps(about, indent=2) + "\n")
