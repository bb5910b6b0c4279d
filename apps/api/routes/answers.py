"""The shapes that every route shares: a window on a list, and a failure."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, Generic, TypeVar

from django.db.models import Model, QuerySet
from ninja import Query, Schema
from pydantic import BaseModel, Field

from apps.api.schemas import Failure

Item = TypeVar("Item")
Stored = TypeVar("Stored", bound=Model)


class Limits(Schema):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, lt=2**31)


Window = Query[Limits]


class Listing(BaseModel, Generic[Item]):
    items: list[Item]
    count: int = Field(description="Of the whole list.")


def listing(rows: QuerySet[Stored], window: Limits, record: Callable[[Stored], BaseModel]) -> dict[str, Any]:
    shown = rows[window.offset : window.offset + window.limit]
    return {"items": [record(row) for row in shown], "count": rows.count()}


def or_failure(schema: Any, status: HTTPStatus = HTTPStatus.OK) -> dict[Any, Any]:
    return {status.value: schema, frozenset({400, 401, 403, 404, 409}): Failure}
