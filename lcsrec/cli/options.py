"""What the commands share: messages, and options gathered into objects."""

import sys
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from lcsrec.cli.files import OUTPUT

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]

jobs_option = click.option(
    "--jobs", type=int, default=-1, help="Number of workers.  [default: every core]"
)


neighbors_output = click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    metavar="OUT",
    help="A .csv, .tsv, .parquet or .npz file; anything else is a store.",
)


def say(message: str) -> None:
    click.echo(message, err=True)


def on_terminal() -> bool:
    return sys.stderr.isatty()


def flag(name: str) -> str:
    return "-" * min(len(name), 2) + name.replace("_", "-")


def given(holder: object) -> list[str]:
    """The flags of the options that were given, of those that are None otherwise."""
    return [flag(name) for name, value in vars(holder).items() if value is not None]


store_output = click.option(
    "-o", "--output", type=OUTPUT, required=True, metavar="STORE", help="A folder to write."
)


def switch(name: str, help: str) -> Decorator:
    """A flag that is None unless it is given."""
    return click.option(name, is_flag=True, default=None, help=help)


def size(count: int) -> str:
    from tqdm import tqdm

    return str(tqdm.format_sizeof(count, "B"))


def gathered(name: str, holder: type, *options: Decorator) -> Decorator:
    """A decorator that adds options, and passes their values as one dataclass called `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gather(**values: Any) -> Any:
            held = holder(**{field.name: values.pop(field.name) for field in fields(holder)})
            return command(**values, **{name: held})

        for option in reversed(options):
            gather = option(gather)  # type: ignore[assignment]
        return gather

    return decorate
