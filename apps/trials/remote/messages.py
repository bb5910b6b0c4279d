"""Requests and answers as the JSON text that travels through the database."""

import base64
import json
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter

T = TypeVar("T")
BYTES_AS_BASE64 = ConfigDict(val_json_bytes="base64")
_adapters: dict[Any, TypeAdapter[Any]] = {}


def encode(kind: type[T], value: T) -> str:
    # Pydantic's own JSON loses the lone surrogates that stand for a file name's undecodable bytes.
    plain = _adapter(kind).dump_python((value,))[0]
    return json.dumps(plain, default=lambda content: base64.b64encode(content).decode())


def decode(kind: type[T], text: str) -> T:
    return cast("T", _adapter(kind).validate_python([json.loads(text)])[0])


def _adapter(kind: Any) -> TypeAdapter[Any]:
    """In a tuple, because pydantic takes no configuration for a bare dataclass."""
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(tuple[kind], config=BYTES_AS_BASE64)
    return _adapters[kind]
