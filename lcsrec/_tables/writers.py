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
from lcsrec._tables.exports import as_spreadsheet_text
from lcsrec._types import Array, Arrow

Chunk = dict[str, Array]

_TEXT_BYTES, _ROW_GROUP_BYTES = 1 << 21, 1 << 25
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
    ids = {
        name: pa.array(map(_cell, known.array) if known.is_text else known.array).cast(pa.string())
        for name, known in vocabularies.items()
    }
    threads, pieces = thread_count(n_jobs), _pieces(chunks, ids, _TEXT_BYTES)
    first = next(pieces)
    stream.write((separator.join(first) + "\n").encode())
    calls = (partial(_lines, piece, ids, separator) for piece in chain([first], pieces))
    while texts := call_all(list(islice(calls, 4 * threads)), threads):
        for text in texts:
            stream.write(text)


def write_parquet(
    stream: IO[bytes], chunks: Iterable[Chunk], vocabularies: Mapping[str, Vocabulary]
) -> None:
    from pyarrow.parquet import ParquetWriter

    ids = {
        name: pa.array(known.array, pa.string() if known.is_text else None)
        for name, known in vocabularies.items()
    }
    tables = (
        pa.table({name: ids[name].take(a) if name in ids else a for name, a in piece.items()})
        for piece in _pieces(chunks, ids, _ROW_GROUP_BYTES)
    )
    first = next(tables)
    with ParquetWriter(stream, first.schema) as writer:
        for table in filter(len, chain([first], tables)):
            writer.write_table(table.cast(first.schema))


def _cell(id_: str) -> str:
    text = as_spreadsheet_text(id_)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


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


def _lines(piece: Chunk, ids: Mapping[str, Arrow], separator: str) -> bytes:
    cells = [ids[name].take(a) if name in ids else _texts(a) for name, a in piece.items()]
    lines = pc.binary_join_element_wise(*cells, separator)
    if not len(lines):
        return b""
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return whole[0].as_buffer().to_pybytes() + b"\n"


def _texts(column: Array) -> Arrow:
    """Printing is slow and values repeat, so each is printed once."""
    encoded = pc.dictionary_encode(pa.array(column))
    return encoded.dictionary.cast(pa.string()).take(encoded.indices)
