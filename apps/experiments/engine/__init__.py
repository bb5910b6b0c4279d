"""A run while it runs. A kind of run that another app provides uses the names below."""

from apps.experiments.engine.backend import RunBackend
from apps.experiments.engine.finishing import ENDINGS, attempt, finish, stopped_by
from apps.experiments.engine.programs import search_of
from apps.experiments.engine.publishing import publish

__all__ = ["ENDINGS", "RunBackend", "attempt", "finish", "publish", "search_of", "stopped_by"]
