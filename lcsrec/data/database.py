"""A private DuckDB database that reaches for no extension and leaves nothing behind."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lcsrec._types import Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Database:
    def __init__(self, connection: "DuckDBPyConnection", folder: Path) -> None:
        self.connection = connection
        self.folder = folder

    def run(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(query).fetchall()

    def column(self, query: str) -> Array:
        """The one column of a query, masked where it is null."""
        [column] = self.connection.execute(query).fetchnumpy().values()
        return np.asanyarray(column)

    def text_list(self, texts: list[str]) -> str:
        """An expression for a constant list. JSON carries it far faster than parameters do."""
        return f"from_json({literal(json.dumps(texts))}, '[\"VARCHAR\"]')"


def literal(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


@contextmanager
def open_database() -> Iterator[Database]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="lcsrec-") as folder:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(Path(folder, "spill")),
        }
        with duckdb.connect(config=config) as connection:
            connection.execute(
                "SET enable_progress_bar = false; SET python_enable_replacements = false"
            )
            try:
                yield Database(connection, Path(folder))
            except RuntimeError as error:
                if isinstance(error.__cause__, KeyboardInterrupt):  # DuckDB wraps it
                    connection.interrupt()
                    raise KeyboardInterrupt from None
                raise
