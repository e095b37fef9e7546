"""Chunks of columns as delimited text or Parquet, a bounded number of bytes at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice, pairwise
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._core.parallel import call_all, thread_count
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._kernels import _texts
from lcsrec._tables.cells import buffers_of
from lcsrec._tables.exports import as_spreadsheet_text
from lcsrec._types import Array, Arrow

Chunk = dict[str, Array]

_TEXT_BYTES, _ROW_GROUP_BYTES = 1 << 23, 1 << 25
_ROW_BYTES = 40  # besides text ids
_NEEDS_QUOTES = re.compile(r'[,\t\r\n"]|^[\s#%]|\s$')


def write_text(
    stream: IO[bytes],
    separator: str,
    chunks: Iterable[Chunk],
    vocabularies: Mapping[str, Vocabulary],
    n_jobs: int | None,
) -> None:
    """Arrow's own writer has one thread, and would quote every text id."""
    ids = {name: _as_cells(_as_arrow(known)) for name, known in vocabularies.items()}
    threads, pieces = thread_count(n_jobs), _pieces(chunks, ids, _TEXT_BYTES)
    first = next(pieces)
    stream.write((separator.join(first) + "\n").encode())
    calls = (partial(_lines, piece, ids, separator) for piece in chain([first], pieces))
    while texts := call_all(list(islice(calls, 4 * threads)), threads):
        for text in texts:
            stream.write(text.data)


def write_parquet(
    stream: IO[bytes], chunks: Iterable[Chunk], vocabularies: Mapping[str, Vocabulary]
) -> None:
    from pyarrow.parquet import ParquetWriter

    ids = {name: _as_arrow(known) for name, known in vocabularies.items()}
    tables = (
        pa.table({name: ids[name].take(a) if name in ids else a for name, a in piece.items()})
        for piece in _pieces(chunks, ids, _ROW_GROUP_BYTES)
    )
    first = next(tables)
    # A dictionary of scores, and statistics of columns in no order, would only take time.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    options: Any = {"use_dictionary": repeating, "write_statistics": first.column_names[:1]}
    with ParquetWriter(stream, first.schema, **options) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table.cast(first.schema))


def _as_arrow(ids: Vocabulary) -> Arrow:
    return pa.array(ids.array, pa.string() if ids.is_text else None)


def _as_cells(ids: Arrow) -> Arrow:
    if ids.type != pa.string() or pc.all(pc.utf8_is_alnum(ids)).as_py():
        return ids.cast(pa.string())
    texts = map(as_spreadsheet_text, ids.to_pylist())
    cells = ['"' + t.replace('"', '""') + '"' if _NEEDS_QUOTES.search(t) else t for t in texts]
    return pa.array(cells, pa.string())


def _pieces(chunks: Iterable[Chunk], ids: Mapping[str, Arrow], most_bytes: int) -> Iterator[Chunk]:
    lengths = {
        name: np.asarray(pc.binary_length(texts))
        for name, texts in ids.items()
        if texts.type == pa.string()
    }
    longest = _ROW_BYTES + sum(int(sizes.max(initial=0)) for sizes in lengths.values())
    for chunk in chunks:
        count = len(next(iter(chunk.values())))
        cuts: Any = range(0, count, max(1, most_bytes // longest))
        if longest > 4 * _ROW_BYTES:  # a few long ids must not make every piece short
            sizes = np.cumsum(sum(lengths[name][chunk[name]] for name in lengths) + _ROW_BYTES)
            cuts = np.flatnonzero(np.diff(sizes // most_bytes, prepend=-1))
        for first, stop in pairwise([*cuts, count] if count else [0, 0]):
            yield {name: column[first:stop] for name, column in chunk.items()}


def _lines(piece: Chunk, ids: Mapping[str, Arrow], separator: str) -> Array:
    columns = []
    for name, column in piece.items():
        if name in ids:
            texts, codes = ids[name], column
        elif column.dtype.kind == "i" and len(column) and 0 <= column.min() <= column.max() < 1000:
            texts, codes = pa.array(np.arange(1000)).cast(pa.string()), column  # such as ranks
        else:  # printing is slow and values repeat, so each is printed once
            encoded = pa.array(column).dictionary_encode()
            texts, codes = encoded.dictionary.cast(pa.string()), np.asarray(encoded.indices)
        columns.append((*buffers_of(texts), np.ascontiguousarray(codes, np.int32)))
    return _texts.joined_rows(columns, ord(separator))
