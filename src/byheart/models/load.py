"""From a model's name to the model. Nothing heavy is imported until it is first asked."""

import re
from pathlib import Path

from byheart.errors import BadInput
from byheart.models.base import Model
from byheart.models.endpoint import Endpoint
from byheart.models.local.model import LocalModel
from byheart.models.local.vision import VisionModel
from byheart.models.own import OwnModel
from byheart.models.recorded import Recorder, Replayer
from byheart.models.typed import TypedModel
from byheart.models.vllm import Served

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KINDS = ("typed", "replay", "record", "openai", "vllm", "vision", "python")
"""What a model's name may start with, before a colon."""


def load_model(spec: str | Model) -> Model:
    """The model that `spec` names; docs/models.md lists the forms. A model is returned as it is."""
    if not isinstance(spec, str):
        if not callable(getattr(spec, "complete", None)):
            raise BadInput(f"A model is a name or has a method `complete`; got {type(spec)}.")
        return spec
    kind, _, rest = spec.partition(":")
    if kind == "typed":
        return TypedModel(_path(rest) if rest else None)
    if kind == "replay":
        if not rest:
            raise BadInput("Name the recording: replay:FILE")
        return Replayer(_path(rest))
    if kind == "record":
        drive = Path(rest).drive  # on Windows, a colon that does not end the file's name
        file, _, inner = rest.removeprefix(drive).partition(":")
        if not (file and inner):
            raise BadInput("Name the file and the model to record: record:FILE:MODEL")
        return Recorder(_path(drive + file), load_model(inner))
    if kind == "openai":
        return Endpoint(rest)
    if kind == "python":
        return OwnModel(spec)
    if kind == "vision":
        if not rest:
            raise BadInput("Name the model: vision:OWNER/NAME")
        return VisionModel(rest)
    if kind == "vllm":
        base, *url = re.split(r"@(?=\w+://)", rest, maxsplit=1)
        if not (base and url):
            raise BadInput("Name the model and its server: vllm:MODEL@URL")
        return Served(local_name(base), url[0])
    if "://" in spec:
        return Endpoint(spec)
    if (_path(spec) / "config.json").is_file():
        return LocalModel(str(_path(spec)))
    if spec.startswith(("/", ".", "~")):
        raise BadInput(f"{spec} is not a model's folder: it holds no config.json.")
    return LocalModel(spec) if "/" in spec else Endpoint(spec)


def local_name(spec: str) -> str:
    """The Hugging Face name or folder behind `spec`, also where its replies are recorded."""
    model = load_model(spec)
    if isinstance(model, Recorder | Replayer):
        return local_name(model.recorded)
    if isinstance(model, Served):
        return model.base
    if not isinstance(model, LocalModel):
        raise BadInput(
            f"{model.name} cannot be trained. Use a local model, such as {DEFAULT_MODEL}."
        )
    return model.name


def serving(base: str, model: Model | None) -> Model:
    """What answers with an adapter that was trained on `base`: `model`, if it can."""
    if model and model.takes_adapters and local_name(model.name) == base:
        return model
    return load_model(base)


def _path(text: str) -> Path:
    """Absolute, so that a model's name reloads it from any working directory."""
    return Path(text).expanduser().resolve()
