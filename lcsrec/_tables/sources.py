"""The tables of a source: a frame, an open file, or files, folders, globs and archives."""

import codecs
import csv
import errno
import glob
import io
import os
import re
import sys
import zipfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from lcsrec._core.errors import InputError, InputTypeError
from lcsrec._tables.cells import naming
from lcsrec._tables.layout import find_layout
from lcsrec._tables.options import Options
from lcsrec._tables.parts import BATCH_ROWS, SAMPLE_ROWS, Delimited, Json, Part, Typed
from lcsrec._tables.roles import Column
from lcsrec._types import Arrow

BLOCK_BYTES = 1 << 20
_ZIP, _PARQUET, _FEATHER, _OLD_WORKBOOK = b"PK\x03\x04", b"PAR1", b"ARROW1", b"\xd0\xcf\x11\xe0"
_NOT_DATA = re.compile(r"[._][^=]*$|\._|(readme|licen[cs]e)\b", re.IGNORECASE)


class Opener:
    """Opens the tables of a source one by one. `name` is that of the one being read."""

    def __init__(self, named: Mapping[str, Column], options: Options, threads: int) -> None:
        self.named, self.name, self.is_frame = named, "", False
        self.encoding: str | None = None
        self.other_sheets = 0
        self._options, self._threads = options, threads

    def parts(self, source: Any) -> Generator[Part]:
        if isinstance(source, list | tuple):
            for one in source:
                yield from self.parts(one)
        elif isinstance(source, zipfile.Path):
            self.name = str(source)
            with _unpacking("the archive is damaged"):
                member = source.open("rb")
            yield from self._stream(member)
        elif isinstance(source, str) and source == "-":
            self.name = "standard input"
            yield from self._stream(sys.stdin.buffer)
        elif isinstance(source, str | os.PathLike):
            yield from self._path(os.fspath(source))
        elif callable(getattr(source, "read", None)):
            self.name, content = str(getattr(source, "name", "the open file")), source.read()
            if isinstance(content, str):
                yield self._text(_decompressed(io.BytesIO(content.encode())))
            else:
                yield from self._stream(io.BytesIO(content))
        else:
            self.name, self.is_frame = "", True
            yield _frame(source)

    def _path(self, path: str, folders: Sequence[str] = ()) -> Iterator[Part]:
        self.name = path
        if os.path.isdir(path):
            for name in sorted(filter(_is_data, os.listdir(path))):
                inner = os.path.join(path, name)
                if os.path.isdir(inner):
                    yield from self._path(inner, [*folders, name])
                elif os.path.getsize(inner):  # Spark leaves empty parts
                    yield from self._path(inner, folders)
        elif not os.path.lexists(path) and (found := sorted(glob.glob(path, recursive=True))):
            yield from self.parts([one for one in found if "**" not in path or os.path.isfile(one)])
        elif not os.path.exists(path):  # Windows would call a pattern an invalid argument
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        else:
            keys = dict(unquote(name).split("=", 1) for name in folders if "=" in name)
            # Opened by number, a file has no suffix that could mislead xopen.
            with open(os.open(path, os.O_RDONLY), "rb") as stream:
                yield from self._stream(stream, path if Path(path).is_file() else None, keys)

    def _stream(
        self, stream: IO[bytes], path: str | None = None, keys: Mapping[str, str] | None = None
    ) -> Iterator[Part]:
        chunks = _decompressed(stream)
        head = next(chunks, b"")
        if head[257:262] == b"ustar":
            raise InputError("this is a tar archive; unpack it")
        if not head.startswith((_ZIP, _PARQUET, _FEATHER, _OLD_WORKBOOK)):
            yield self._text(self._as_utf8(chain([head], chunks), self._options.encoding))
            return
        with ExitStack() as stack:
            file: Any = stack.enter_context(pa.OSFile(path)) if path else None
            if file is None or file.read_at(8, 0) != head[:8]:
                file = pa.BufferReader(b"".join([head, *chunks]))
            if head.startswith((_ZIP, _OLD_WORKBOOK)):
                yield from self._archive(file, head.startswith(_ZIP))
            else:
                yield self._columnar(file, head.startswith(_PARQUET), keys or {})

    def _archive(self, file: IO[bytes], is_zip: bool) -> Iterator[Part]:
        with _unpacking("this starts as a zip archive or a spreadsheet, but is damaged"):
            archive = zipfile.ZipFile(file) if is_zip else None
            is_workbook = not archive or {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}
            sheet = self._first_sheet(file) if is_workbook else b""
        if is_workbook or not archive:
            yield self._text(iter([sheet]), ",")
            return
        archive.filename = self.name
        names = [n for n in archive.namelist() if all(map(_is_data, n.split("/")))]
        yield from self.parts([zipfile.Path(archive, name) for name in sorted(names)])

    def _first_sheet(self, file: IO[bytes]) -> bytes:
        """As CSV, since a sheet has titles, gaps and odd cells just as text has."""
        from python_calamine import CalamineWorkbook

        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        named = (
            workbook.get_sheet_by_name(n, load_merged_cells=False) for n in workbook.sheet_names
        )
        sheets = [sheet for sheet in named if sheet.width > 1]  # a cover sheet has one column
        self.other_sheets += len(sheets[1:])
        text = io.StringIO()
        for sheet in sheets[:1]:
            csv.writer(text).writerows(sheet.to_python(skip_empty_area=False))
        return text.getvalue().encode()

    def _columnar(self, file: Any, is_parquet: bool, keys: Mapping[str, str]) -> Part:
        import pyarrow.parquet

        reader: Any = (
            pyarrow.parquet.ParquetFile(file, pre_buffer=False)
            if is_parquet
            else pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False))
        )
        stored = (reader.schema_arrow if is_parquet else reader.schema).names
        names = [*stored, *(key for key in keys if key not in stored)]

        def batches(columns: list[int]) -> Iterator[list[Arrow]]:
            wanted = [names[column] for column in columns]
            if is_parquet:
                # Arrow reads a column on each thread of its own pool.
                threaded = min(len(wanted), pa.cpu_count()) <= self._threads > 1
                found = reader.iter_batches(BATCH_ROWS, columns=wanted, use_threads=threaded)
            else:
                found = map(reader.get_batch, range(reader.num_record_batches))
            for batch in found:
                arrays = [
                    batch[n] if n in stored else pa.repeat(keys[n], len(batch)) for n in wanted
                ]
                for array in arrays:  # Arrow trusts a file's offsets and its UTF-8
                    array.validate(full=not pa.types.is_primitive(array.type))
                yield arrays

        return Typed(names, batches)

    def _text(self, blocks: Iterator[bytes], separator: str | None = None) -> Part:
        first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        if re.match(rb'\s*\[?\s*\{\s*"', first):
            return Json(first, blocks)
        joined_by = self._options.joined_by
        layout = find_layout(first, separator or self._options.sep, self.named, joined_by)
        return Delimited(layout, chain([first], blocks), joined_by)

    def _as_utf8(self, chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
        """Blocks of whole lines. The first that is not ASCII shows the encoding."""
        decoder, rest = None, b""
        for chunk in chain(chunks, [b""]):
            block = chunk
            if encoding is None and not chunk.isascii():
                from ftfy import guess_bytes

                padded = chunk + b"\0" * (len(chunk) % 2)  # a line of UTF-16 ends in two bytes
                encoding = guess_bytes(padded)[1].removesuffix("-variants")
            if encoding is not None:
                decoder = decoder or codecs.getincrementaldecoder(encoding)()
                text = rest + decoder.decode(chunk, final=not chunk).encode()
                end = text.rfind(b"\n") + 1 if chunk else len(text)
                block, rest = text[:end], text[end:]
            if b"\0" in block:
                raise UnicodeError("this is not text")
            self.encoding = (encoding or self.encoding or "utf-8").removeprefix("sloppy-")
            if block:
                yield block


def _is_data(name: str) -> bool:
    return bool(name) and not _NOT_DATA.match(name)


@contextmanager
def _unpacking(problem: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each format has errors of its own for damage
        raise InputError(f"{problem} ({error})") from None


def _decompressed(stream: IO[bytes]) -> Iterator[bytes]:
    """Chunks that end at the end of a line."""
    from xopen import xopen

    with _unpacking("the zip, bz2, xz, zstd or gzip data is damaged"):
        plain = xopen(stream, "rb", threads=0)
        while chunk := plain.read(BLOCK_BYTES):
            yield chunk + plain.readline()


def _frame(source: Any) -> Part:
    import narwhals

    try:
        frame = narwhals.from_native(source, pass_through=True)
        if isinstance(frame, narwhals.LazyFrame):
            frame = frame.collect()
        if not isinstance(frame, narwhals.DataFrame):
            frame = narwhals.from_arrow(source, backend="pyarrow")
    except TypeError:
        raise InputTypeError(
            f"expected a path, an open file or a frame, not {type(source).__name__}"
        ) from None
    except narwhals.exceptions.DuplicateError as error:
        raise InputError(str(error)) from None
    labels = frame.columns

    def batches(columns: list[int]) -> Iterator[list[Arrow]]:
        whole = []
        for column in columns:
            with naming(str(labels[column])):
                whole.append(pa.chunked_array(frame.get_column(labels[column])))
        for first in range(0, max(1, len(frame)), BATCH_ROWS):
            yield [column[first : first + BATCH_ROWS] for column in whole]

    def first_cells(column: int) -> list[Any]:
        return list(frame.get_column(labels[column]).head(SAMPLE_ROWS).to_list())

    return Typed(list(map(str, labels)), batches, first_cells)
