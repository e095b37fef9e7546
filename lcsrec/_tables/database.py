"""A private DuckDB database that reaches for no extension and leaves nothing behind."""

import json
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from lcsrec._types import Array

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Result = TypeVar("Result")


class Database:
    def __init__(self, connection: "DuckDBPyConnection", folder: Path, runner: Executor) -> None:
        self._runner = runner
        self.connection = connection
        self.folder = folder

    def run(self, query: str) -> list[tuple[Any, ...]]:
        return self._waiting_for(lambda: self.connection.execute(query).fetchall())

    def column(self, query: str) -> Array:
        """The one column of a query, masked where it is null."""
        [column] = self._waiting_for(lambda: self.connection.execute(query).fetchnumpy()).values()
        return np.asanyarray(column)

    def _waiting_for(self, call: Callable[[], Result]) -> Result:
        """On this thread, DuckDB would miss Ctrl-C or turn it into a RuntimeError."""
        running = self._runner.submit(call)
        try:
            return running.result()
        finally:
            while not running.done():
                self.connection.interrupt()
                wait([running], 0.05)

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
        with duckdb.connect(config=config) as connection, ThreadPoolExecutor(1) as runner:
            connection.execute(
                "SET enable_progress_bar = false; SET python_enable_replacements = false"
            )
            yield Database(connection, Path(folder), runner)
