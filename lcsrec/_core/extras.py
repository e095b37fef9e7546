"""Optional dependencies, and what to install when one is missing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lcsrec._core.errors import MissingExtra


@contextmanager
def needing_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of an optional dependency."""
    try:
        yield
    except ImportError as error:
        raise MissingExtra(
            f"{purpose} needs {error.name or 'another package'}; in lcsrec's folder, run: "
            f'pip install ".[{extra}]"'
        ) from error


def new_frame(columns: dict[str, Any], backend: str) -> Any:
    """A "pandas", "polars" or "pyarrow" frame."""
    import narwhals

    # Text goes as a list of references: an array of text would be as wide as the longest.
    plain = {
        name: column.tolist()
        if isinstance(column, np.ndarray) and column.dtype == object
        else column
        for name, column in columns.items()
    }
    return narwhals.from_dict(plain, backend=backend).to_native()  # type: ignore[arg-type]
