"""Requests and answers as the JSON text that travels through the database."""

import json
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter

T = TypeVar("T")
BYTES_AS_BASE64 = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
_adapters: dict[Any, TypeAdapter[Any]] = {}


def encode(kind: type[T], value: T) -> str:
    # Pydantic's own writer refuses the lone surrogates that stand for a file name's undecodable bytes.
    return json.dumps(_adapter(kind).dump_python((value,), mode="json")[0])


def decode(kind: type[T], text: str) -> T:
    return cast("T", _adapter(kind).validate_python([json.loads(text)])[0])


def _adapter(kind: Any) -> TypeAdapter[Any]:
    """In a tuple, because pydantic takes no configuration for a bare dataclass."""
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(tuple[kind], config=BYTES_AS_BASE64)
    return _adapters[kind]
