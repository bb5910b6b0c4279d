"""Requests and answers as JSON text. The standard encoder keeps NULs and undecodable file names."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
_hints = cache(get_type_hints)


def encode(value: object) -> str:
    return json.dumps(value, default=_plain)


def decode(kind: type[T], text: str) -> T:
    return cast("T", _typed(kind, json.loads(text)))


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return dict(value) if isinstance(value, Mapping) else list(value)


def _typed(kind: Any, value: Any) -> Any:
    origin, inner = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return _typed(next(each for each in inner if each is not NoneType), value)
    if origin in (Mapping, dict):
        return {key: _typed(inner[1], each) for key, each in value.items()}
    if origin in (Sequence, list):
        return [_typed(inner[0], each) for each in value]
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{name: _typed(_hints(kind)[name], each) for name, each in value.items()})
    return base64.b64decode(value) if kind is bytes else value
