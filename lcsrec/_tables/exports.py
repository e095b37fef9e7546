"""Tables of results, written as CSV, TSV or Parquet, and their ids read back."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import numpy as np

from lcsrec._core.atomic import check_file_target, replacing
from lcsrec._core.errors import InputError
from lcsrec._core.ids import Coded
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._tables import cells
from lcsrec._tables.database import Database, literal, open_database
from lcsrec._tables.tables import Table
from lcsrec._types import Array, FilePath

_FORMATS = {
    ".csv": "FORMAT csv",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".parquet": "FORMAT parquet",
}
FILE_SUFFIXES = (*_FORMATS, ".npz")
# What a spreadsheet would run. Apostrophes before it count too, so that escaping can be undone.
_RESULT = re.compile(rb'user[,\t](neighbor|item)[,\t]rank|model,|\{\s*"format": "lcsrec')
_FORMULA = re.compile(r"['\s]*[=+\-@]|'*[\t\r]")


def as_spreadsheet_text(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def suffix_of(path: FilePath) -> str:
    return Path(path).suffix.lower()


def check_table_target(path: FilePath, suffixes: Collection[str] = tuple(_FORMATS)) -> None:
    if suffix_of(path) not in suffixes:
        raise InputError(f"{path} must end in one of {', '.join(suffixes)}")
    check_file_target(path)


def is_result_table(path: Path) -> bool:
    """Whether a file holds what lcsrec writes, and so nobody's ratings."""
    if suffix_of(path) == ".parquet":
        with open_database() as database:
            described = database.run(f"DESCRIBE FROM read_parquet({literal(path)})")
        head = ",".join(name for name, *_ in described).encode()
    else:
        with path.open("rb") as stream:
            head = stream.read(100)
    return suffix_of(path) in (".npz", ".md", ".tex", ".png", ".svg", ".pdf") or bool(
        _RESULT.match(head)
    )


def write_table(
    path: FilePath, chunks: Iterable[dict[str, Array]], vocabularies: Mapping[str, Vocabulary]
) -> None:
    """Write at least one chunk of columns. Those with a vocabulary hold positions in it."""
    import duckdb

    check_table_target(path)
    suffix = suffix_of(path)
    with replacing(path) as draft, open_database() as database:
        try:
            source = _gather(database, chunks, vocabularies, escape=suffix != ".parquet")
            database.run(
                f"COPY ({source}) TO {literal(draft)} ({_FORMATS[suffix]}, USE_TMP_FILE false)"
            )
        except duckdb.IOException as error:
            cause = str(error).rsplit(": ", 1)[-1].split('"')[0]
            raise OSError(f"cannot write {path}: {cause}") from None


def _gather(
    database: Database,
    chunks: Iterable[dict[str, Array]],
    vocabularies: Mapping[str, Vocabulary],
    escape: bool,
) -> str:
    """A query for all chunks. Each but the last is set aside on disk, so memory stays bounded."""
    texts = {name: ids for name, ids in vocabularies.items() if ids.is_text}
    parts: list[str] = []
    names: list[str] = []
    written = 0
    for chunk in chunks:
        if names:
            parts.append(literal(database.folder / f"{len(parts)}.parquet"))
            database.run(f"COPY chunk TO {parts[-1]}")
        names, size = list(chunk), len(next(iter(chunk.values())))
        chunk |= {
            name: ids.take(chunk[name]) for name, ids in vocabularies.items() if name not in texts
        }
        if texts:
            chunk["place"] = np.arange(written, written + size)
        written += size
        database.connection.register("chunk", chunk)
    earlier = f"FROM read_parquet([{', '.join(parts)}]) UNION ALL " if parts else ""
    columns = [f'"{name}_ids".id AS "{name}"' if name in texts else f'"{name}"' for name in names]
    query = f"SELECT {', '.join(columns)} FROM ({earlier}FROM chunk) AS entries"
    for name, ids in texts.items():
        listed = database.text_list(
            [as_spreadsheet_text(id_) if escape else id_ for id_ in ids.array]
        )
        database.run(
            f'CREATE TABLE "{name}_ids" AS SELECT unnest({listed}) AS id, '
            f"unnest(range({len(ids)})) AS code"
        )
        query += f' JOIN "{name}_ids" ON entries."{name}" = "{name}_ids".code'
    return f"{query} ORDER BY place" if texts else query


def read_written_ids(table: Table, columns: list[int]) -> list[Array] | list[Coded]:
    """Columns of ids of one kind, exactly as they were before `write_table`."""
    if table.layout is not None or table.types[columns[0]] != "VARCHAR":
        plain = [cells.read_plain_integers(table, column) for column in columns]
        if all(column is not None for column in plain):
            return [column for column in plain if column is not None]
    coded = [cells.read_coded(table, table.text(column)) for column in columns]
    for column, (values, codes) in zip(columns, coded, strict=True):
        if "" in values:
            raise table.blame([column], int((codes == values.index("")).argmax()), "")
    if table.layout is None and table.types[columns[0]] == "VARCHAR":
        return coded
    # Another program may have saved 12 as "12.0" or " 12"; text ids that differ so stay text.
    texts = [text.strip() for column in coded for text in column.values]
    integers = cells.as_integers_if_all(texts)
    if integers is not texts and len(set(integers)) == len(set(texts)):
        numbered = [
            Coded(cells.as_integers_if_all([v.strip() for v in values]), codes)
            for values, codes in coded
        ]
        if all(len(set(column.values)) == len(column.values) for column in numbered):
            return numbered
    return [
        Coded([v[1:] if v[0] == "'" and _FORMULA.match(v[1:]) else v for v in values], codes)
        for values, codes in coded
    ]
