"""The lcsrec command: arguments and printing."""

import io
import sys
from typing import Any

import click

import lcsrec
from lcsrec._core.errors import InputError, InputTypeError, MissingExtra, UnknownId
from lcsrec.cli.demo import demo
from lcsrec.cli.evaluate import evaluate, tune
from lcsrec.cli.neighbors import neighbors
from lcsrec.cli.recommend import explain, fit, recommend
from lcsrec.cli.similar import similar
from lcsrec.cli.stores import export, info, merge, update

# Any other exception is a fault of lcsrec's, and keeps its traceback.
_MISTAKES = InputError, InputTypeError, UnknownId, MissingExtra, OSError, MemoryError


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):  # its encoding may lack δ, or a user's id
                stream.reconfigure(errors="backslashreplace")
        # On Windows, Click would expand patterns, ~ and variables in every argument, ids too.
        return super().main(*arguments, **options, windows_expand_args=False)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as head has had enough
        except KeyboardInterrupt:
            click.echo("lcsrec: interrupted", err=True)
            sys.exit(130)
        except _MISTAKES as error:
            message = str(error) or "out of memory"
            if isinstance(error, OSError) and error.filename:
                message = f"{error.filename}: {error.strerror}"
            click.echo(f"lcsrec: error: {message}", err=True)
            sys.exit(2)


@click.group(
    cls=_Commands,
    commands=[
        demo,
        neighbors,
        similar,
        recommend,
        explain,
        fit,
        evaluate,
        tune,
        info,
        merge,
        update,
        export,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Each command has its own --help. To begin, run: lcsrec demo -o .",
)
@click.version_option(lcsrec.__version__, prog_name="lcsrec")
def main() -> None:
    """Find similar users by the longest common subsequence of their histories, and recommend."""
