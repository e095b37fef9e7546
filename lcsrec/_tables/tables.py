"""A table file loaded into DuckDB, with its rows still traceable to their lines."""

import gzip
import itertools
import os
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from lcsrec._core.errors import InputError
from lcsrec._tables.columns import Column, Roles, roles_by_content, roles_by_name, unused
from lcsrec._tables.database import Database, literal, open_database
from lcsrec._tables.layout import Layout, find_layout, rows_of
from lcsrec._types import FilePath

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_GZIP, _PARQUET, _ZIP = b"\x1f\x8b", b"PAR1", b"PK\x03\x04"


class Table:
    """The view `rows` of the database has a column c0, c1, ... for each of `names`."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.names: list[str] = []
        self.types: list[str] = []
        self.roles: Roles = {}
        self.layout: Layout | None = None
        self._quoted = True
        self._file = database.folder / "table"

    def text(self, column: int) -> str:
        """An expression for a column as text."""
        if self.types[column].endswith("[]"):
            return f"array_to_string(c{column}, '|')"
        return f"c{column}" if self.types[column] == "VARCHAR" else f"c{column}::VARCHAR"

    def first_row(self, condition: str) -> int | None:
        """The position of the first row that meets a condition."""
        [[row]] = self.database.run(f"SELECT min(record) FROM rows WHERE {condition}")
        if row is None:
            return None
        return int(self.database.run(f"SELECT count(*) FROM rows WHERE record < {row}")[0][0])

    def blame(self, columns: list[int], position: int, problem: str) -> ValueError:
        cells = f"concat_ws(' ', {', '.join(map(self.text, columns))})"
        [[record, value]] = self.database.run(
            f"SELECT record, {cells} FROM rows LIMIT 1 OFFSET {position}"
        )
        names = ", ".join(repr(self.names[column]) for column in columns)
        what = f"{value[:60]!r} {problem}" if value.strip() else "the value is missing"
        return InputError(f"{self._place(record)}, column {names}: {what}")

    def describe(self) -> str:
        """Which column was taken for what, and what was left."""
        parts = [
            f"{role}={'+'.join(self.names[column] for column in columns)}"
            for role, columns in self.roles.items()
            if columns
        ]
        left = [self.names[column] or "(no name)" for column in unused(self.names, self.roles)]
        description = " ".join(parts) + (f"; unused: {', '.join(left)}" if left else "")
        titles = self.layout.title_lines if self.layout else 0
        return description + (f"; title rows skipped: {titles}" if titles else "")

    def load(
        self, path: FilePath, named: Mapping[str, Column], sep: str | None, encoding: str | None
    ) -> None:
        content = _content(path)
        if content.startswith(_PARQUET):
            self._file.write_bytes(content)
            self._load_typed(f"read_parquet({literal(self._file)})", named)
            return
        text = _decoded(content, encoding)
        del content
        if re.match(r'\s*\[?\s*\{\s*"', text):
            self._file.write_text(text, "utf-8")
            self._load_json(named)
            return
        self.layout = find_layout(text, "\t" if sep == "\\t" else sep, named)
        self.names = self.layout.names or [str(i + 1) for i in range(len(self.layout.kinds))]
        self.types = ["VARCHAR"] * len(self.names)
        if self.layout.names is None:
            self.roles = roles_by_content(self.layout.kinds, named)
        else:
            self.roles = roles_by_name(self.names, named)
        self._load_text(text, self.layout)

    def _load_typed(self, source: str, named: Mapping[str, Column]) -> None:
        described = self.database.run(f"DESCRIBE FROM {source}")
        self.names, self.types = [row[0] for row in described], [row[1] for row in described]
        self.roles = roles_by_name(self.names, named)
        used = [f"#{i + 1} AS c{i}" for columns in self.roles.values() for i in columns]
        self.database.run(f"CREATE TABLE records AS SELECT {', '.join(used)} FROM {source}")
        self.database.run("CREATE VIEW rows AS SELECT rowid AS record, * FROM records")

    def _load_json(self, named: Mapping[str, Column]) -> None:
        # Read as text: a guessed type could round an id or drop a time's offset.
        file = literal(self._file)
        found = self.database.run(f"DESCRIBE FROM read_json({file}, sample_size = -1)")
        types = [
            f"{literal(name)}: 'VARCHAR{'[]' if kind.endswith('[]') else ''}'"
            for name, kind, *_ in found
        ]
        self._load_typed(f"read_json({file}, columns = {{{', '.join(types)}}})", named)

    def _load_text(self, text: str, layout: Layout) -> None:
        start = 0
        for _ in range(layout.skipped_lines):
            start = text.find("\n", start) + 1 or len(text)
        body = text[start:]
        if layout.separator == " ":
            body = re.sub(r'("[^"]*")|(?m:^) +| +(?= |(?m:$))', r"\1", body)
        self._file.write_text(body, "utf-8", newline="")
        self._quoted = len(layout.separator) == 1 and '"' in body
        multiline = self._quoted and _stray_quote(body, layout.separator, False) is not None
        # DuckDB lets an unclosed quote pass, and misreads the lines after it.
        stray = _stray_quote(body, layout.separator, True) if multiline else None
        if stray is not None:
            if layout.separator != "\t":
                line = layout.skipped_lines + body.count("\n", 0, stray) + 1
                raise InputError(f"line {line} has a stray or unclosed quote")
            self._quoted = False  # in many tab-separated files a quote is just a character
        if not self._read_csv(layout, parallel=not multiline):
            raise self._overlong_row(body, layout)
        cells = ", ".join(f"c{i}" for i in range(len(self.names) + 1))
        blank = f"coalesce(c{self.roles['item'][0]}, '') < '!' AND trim(concat({cells})) = ''"
        self.database.run(f"DELETE FROM records WHERE {blank}")
        self.database.run("CREATE VIEW rows AS SELECT rowid AS record, * FROM records")
        if self.first_row(f"trim(c{len(self.names)}) <> ''") is not None:
            raise self._overlong_row(body, layout)

    def _read_csv(self, layout: Layout, parallel: bool) -> bool:
        """Load the rows, and tell whether they were well formed."""
        import duckdb

        quote = literal('"' if self._quoted else "")
        # One column more than the header takes a trailing separator.
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(self.names) + 1))
        try:
            self.database.run(
                f"CREATE TABLE records AS FROM read_csv({literal(self._file)}, "
                f"auto_detect = false, header = false, delim = {literal(layout.separator)}, "
                f"quote = {quote}, escape = {quote}, null_padding = true, "
                f"parallel = {parallel}, columns = {{{columns}}})"
            )
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            return False
        return True

    def _overlong_row(self, body: str, layout: Layout) -> ValueError:
        for row in rows_of(body, layout.separator, self._quoted):
            if row.width > len(self.names):
                return InputError(
                    f"line {layout.skipped_lines + row.line} has {row.width} values where "
                    f"{len(self.names)} are expected; put a value that holds "
                    f"{layout.separator!r} in double quotes"
                )
        return InputError(f"the rows cannot be split at {layout.separator!r}; try sep= (--sep)")

    def _place(self, record: int) -> str:
        if self.layout is None:
            return f"row {record + 1}"
        rows = rows_of(self._file.read_text("utf-8"), self.layout.separator, self._quoted)
        return f"line {self.layout.skipped_lines + next(itertools.islice(rows, record, None)).line}"


@contextmanager
def open_table(
    path: FilePath, named: Mapping[str, Column], sep: str | None, encoding: str | None
) -> Iterator[Table]:
    """Load a file, or standard input for "-". Errors in the block come out with its name."""
    import duckdb

    name = "standard input" if path == "-" else os.fspath(path)
    with open_database() as database:
        try:
            table = Table(database)
            table.load(path, named, sep, encoding)
            yield table
        except duckdb.OutOfMemoryException:
            raise MemoryError(f"{name} does not fit in memory") from None
        except (ValueError, duckdb.Error) as error:
            cause = str(error).split("\n")[0].replace(str(database.folder / "table"), name)
            raise InputError(f"{name}: {cause}") from None


def _stray_quote(body: str, separator: str, multiline: bool) -> int | None:
    """Where the first quote is that opens a cell and does not close at its end."""
    ends = f"{re.escape(separator)}\n"
    inside = '[^"]*+' if multiline else '[^"\n]*+'
    at_start = f"(?:(?<![^{ends}])|(?<=[{ends}] ))"
    quoted = f'{at_start}"{inside}(?:""{inside})*+"(?= *(?:[{ends}]|\\Z))'
    good = re.match(f'[^"]*+(?:(?:{quoted}|(?!{at_start})")[^"]*+)*+', body)
    return None if good is None or good.end() == len(body) else good.end()


def _content(path: FilePath) -> bytes:
    content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    if content.startswith(_ZIP):
        raise InputError("this is a zip archive or a spreadsheet; unpack it, or save it as CSV")
    try:
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"the gzip data is damaged ({error})") from None


def _decoded(content: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    if encoding is None:
        # Vocabulary and numbers are not prose, so no reading is refused for looking unlike it.
        text = str(
            from_bytes(
                content, cp_isolation=_ENCODINGS, threshold=1e3, preemptive_behaviour=False
            ).best()
        )
    else:
        try:
            text = content.decode(encoding)
        except LookupError:
            raise InputError(f"unknown encoding {encoding!r}") from None
    if "\0" in text:
        raise InputError(
            "this is not text; if it is, give its encoding with encoding= (--encoding)"
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff")
