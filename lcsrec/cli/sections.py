"""Help that lists a command's options under headings, and ends with an example."""

import textwrap
from collections.abc import Callable
from functools import partial
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _InSection(click.Option):
    def __init__(self, *arguments: Any, heading: str, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.heading = heading


def section(heading: str) -> Callable[..., Decorator]:
    """In place of `click.option`, for the options under one heading."""
    return partial(click.option, cls=_InSection, heading=heading)


class SectionedCommand(click.Command):
    """Its `epilog` is an example, with a command on each line."""

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(context):
            if isinstance(option, click.Option) and (record := option.get_help_record(context)):
                heading = option.heading if isinstance(option, _InSection) else "Options"
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records, col_max=26)

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write(textwrap.indent(f"{self.epilog}\n", "  "))
