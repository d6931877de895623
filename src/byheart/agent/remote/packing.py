"""What may be sent to another process, and as what."""

import pickle
from io import BytesIO
from types import FunctionType
from typing import Any

from byheart.models.endpoint import Endpoint
from byheart.models.load import load_model
from byheart.models.recorded import Recorder, Replayer
from byheart.models.typed import TypedModel


class Unsendable(Exception):
    """It works only in the process that made it."""


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            # To import a script would run it again.
            if value.__module__ == "__main__":
                raise Unsendable(f"{value.__qualname__} is defined in the main script")
        elif isinstance(value, TypedModel | Recorder | Replayer):
            raise Unsendable(f"the model {value.name} works in one process only")
        elif type(value).__module__.startswith("byheart.models.") and hasattr(value, "complete"):
            # A name holds no credential.
            settings = ("timeout", "retries") if isinstance(value, Endpoint) else ()
            return load_model, (value.name,), {key: vars(value)[key] for key in settings} or None
        return NotImplemented


def packed(value: object) -> bytes:
    try:
        _Packer(file := BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    except Exception as error:
        raise Unsendable(str(error)) from error
    return file.getvalue()


def unpacked(data: bytes) -> Any:
    try:
        return pickle.loads(data)
    except Exception as error:
        raise Unsendable(str(error)) from error
