"""Which arguments name files, so that no command writes over what it reads."""

import fnmatch
import os
from pathlib import Path

import click

from lcsrec._core.errors import InputError
from lcsrec._store import is_store
from lcsrec._tables.exports import is_result_table
from lcsrec.cli.sections import SectionedCommand

INPUT, OUTPUT = click.types.StringParamType(), click.types.StringParamType()


class GuardedCommand(SectionedCommand):
    def invoke(self, context: click.Context) -> object:
        inputs, outputs = (_paths(context, kind) for kind in (INPUT, OUTPUT))
        for output in filter(os.path.exists, outputs):
            for source in inputs:
                _refuse_overwriting(output, source)
        return super().invoke(context)


def _paths(context: click.Context, kind: object) -> list[str]:
    values = (context.params[str(p.name)] for p in context.command.params if p.type is kind)
    return [path for v in values for path in (v if isinstance(v, tuple) else [v]) if path]


def _refuse_overwriting(output: str, source: str) -> None:
    if source != "-" and os.path.exists(source) and os.path.samefile(source, output):
        raise InputError(f"the output {output} is also an input; choose another name")
    # Nobody can tell which file feeds a pipe. Such a file is replaced only if it is a result.
    real = Path(output).resolve()
    may_be_read = (
        source == "-"
        or (Path(source).resolve() in real.parents and not is_store(source))
        or fnmatch.fnmatch(str(real), os.path.abspath(source))
    )
    if may_be_read and real.is_file() and real.stat().st_size and not is_result_table(real):
        origin = "standard input" if source == "-" else source
        raise InputError(
            f"the output {output} may be what is read from {origin}; choose another name, or "
            "remove the file first"
        )
