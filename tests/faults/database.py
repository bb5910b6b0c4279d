"""Plain SQL on an installation's database, so that one process can watch several."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg


class Database:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self._url = variables.get("DATABASE_URL")
        self._path = Path(variables["OVERGRAFT_HOME"], "overgraft.sqlite3")
        self._connection: Any = None

    def execute(self, statement: str) -> list[dict[str, Any]]:
        try:
            cursor = self._connected().execute(statement)
        except psycopg.OperationalError:  # it was restarted
            self.close()
            cursor = self._connected().execute(statement)
        names = [column[0] for column in cursor.description or ()]
        return [dict(zip(names, row, strict=True)) for row in (cursor.fetchall() if names else ())]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connected(self) -> Any:
        self._connection = self._connection or (
            psycopg.connect(self._url, autocommit=True)
            if self._url
            else sqlite3.connect(self._path, timeout=60, isolation_level=None)
        )
        return self._connection
