"""Tables of results: where they may be written, and in which form."""

import re
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from lcsrec._core.atomic import check_file_target, replacing
from lcsrec._core.errors import InputError
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._types import Array, FilePath

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_FORMATS = (*_SEPARATORS, ".parquet")
FILE_SUFFIXES = (*_FORMATS, ".npz")
_NEVER_INPUT = (".npz", ".md", ".tex", ".png", ".svg", ".pdf")
_RESULT = re.compile(rb'(user|item)[,\t](neighbor|item)[,\t]rank|model,|\{\s*"format": "lcsrec')
# What a spreadsheet would run. Apostrophes before it count too, so that escaping can be undone.
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")


def as_spreadsheet_text(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def from_spreadsheet_text(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def suffix_of(path: FilePath) -> str:
    return Path(path).suffix.lower()


def check_table_target(path: FilePath, suffixes: Collection[str] = _FORMATS) -> None:
    if suffix_of(path) not in suffixes:
        raise InputError(f"{path} must end in one of {', '.join(suffixes)}")
    check_file_target(path)


def is_result_table(path: Path) -> bool:
    """Whether a file holds what lcsrec writes, and so nobody's ratings."""
    with path.open("rb") as stream:
        head = stream.read(100)
        if suffix_of(path) == ".parquet":
            from pyarrow import ArrowException, parquet

            with suppress(ArrowException, OSError):
                head = ",".join(parquet.read_schema(stream).names).encode()
    return suffix_of(path) in _NEVER_INPUT or bool(_RESULT.match(head))


def write_table(
    path: FilePath,
    chunks: Iterable[dict[str, Array]],
    vocabularies: Mapping[str, Vocabulary],
    n_jobs: int | None = -1,
) -> None:
    """Write at least one chunk of columns. Those with a vocabulary hold positions in it.

    The path "-" stands for CSV on standard output.
    """
    from lcsrec._tables import writers

    if path == "-":
        return writers.write_text(sys.stdout.buffer, ",", chunks, vocabularies, n_jobs)
    check_table_target(path)
    try:
        with replacing(path) as draft, draft.open("wb") as stream:
            if suffix_of(path) == ".parquet":
                writers.write_parquet(stream, chunks, vocabularies)
            else:
                writers.write_text(
                    stream, _SEPARATORS[suffix_of(path)], chunks, vocabularies, n_jobs
                )
    except OSError as error:
        if error.errno and not error.filename:
            raise OSError(error.errno, f"cannot write {path}: {error.strerror}") from None
        raise
