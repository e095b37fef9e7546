"""What the commands share: messages, and options gathered into objects."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from lcsrec._core.progress import ticking
from lcsrec.cli.files import OUTPUT
from lcsrec.cli.sections import Command, Decorator

jobs_option = click.option(
    "--jobs",
    type=int,
    default=-1,
    metavar="N",
    help="Use this many workers.  [default: every core]",
)


neighbors_output = click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    metavar="OUT",
    help="Write this .csv, .tsv, .parquet or .npz file. Any other name makes a store, which is a "
    "folder that `update` can keep up to date.",
)


def say(message: str) -> None:
    click.echo(message, err=True)


def on_terminal() -> bool:
    return sys.stderr.isatty()


def working(doing: str) -> AbstractContextManager[None]:
    """Around a call that would leave a terminal silent."""
    return ticking(doing, on_terminal())


def flag(name: str) -> str:
    return "-" * min(len(name), 2) + name.replace("_", "-")


def given(holder: object) -> list[str]:
    """The flags of the options that were given, of those that are None otherwise."""
    return [flag(name) for name, value in vars(holder).items() if value is not None]


store_output = click.option(
    "-o",
    "--output",
    type=OUTPUT,
    required=True,
    metavar="STORE",
    help="Write the store, a folder, here.",
)


def switch(name: str, help: str, option: Callable[..., Decorator] = click.option) -> Decorator:
    """A flag that is None unless it is given."""
    return option(name, is_flag=True, default=None, help=help)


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
