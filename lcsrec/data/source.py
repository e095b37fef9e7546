"""How some data was read."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Source:
    """A store keeps `columns` and `options`, so that an update reads the next file alike."""

    columns: dict[str, list[str]]
    """The names of the columns taken for each role; numbers from 1 without a header."""
    options: dict[str, Any]
    """The keyword arguments of `read_interactions` that the caller gave, as plain JSON."""
    description: str = "a store"

    def __str__(self) -> str:
        return self.description


def options_to_read_alike(columns: dict[str, list[str]], options: dict[str, Any]) -> dict[str, Any]:
    """The options of an earlier reading, with every role held to the columns that it had."""
    roles = {
        role: names[0] if len(names) == 1 else names or False for role, names in columns.items()
    }
    return roles | options
