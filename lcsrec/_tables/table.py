"""The wanted columns of a source, gathered from all its parts on a few threads."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcsrec._core.checks import check_count
from lcsrec._core.errors import InputError
from lcsrec._core.parallel import call_all, thread_count
from lcsrec._tables.cells import Cells, Gatherer, is_list, naming, narrowed, plain
from lcsrec._tables.options import Options
from lcsrec._tables.parts import Batch, Part, Task, Typed
from lcsrec._tables.roles import Casting, Column, Roles, held
from lcsrec._tables.sources import Opener
from lcsrec._types import Array, Arrow

_ROUND = 8  # batches in memory at a time, unless there are more threads
_IDS = ("user", "item")
_OWN_RESULTS = (
    ["user", "item", "rank", "score", "filled"],
    ["user", "neighbor", "rank", "similarity"],
    ["item", "neighbor", "rank", "similarity"],
)
_JOINTS = "-- ::"  # between year, month, day, hour, minute and second


class Table:
    """`cells` has the column of each role that has one. A list gives a row for each entry."""

    def __init__(
        self, source: Any, named: Mapping[str, Column], options: Options, n_jobs: int | None
    ) -> None:
        self.named, self.options = named, options
        self.columns: dict[str, list[str]] = {}
        self.unused: list[str] = []
        self.has_header, self.has_lists, self.skipped, self.size = True, False, 0, 0
        self.is_text = False
        self._threads = thread_count(n_jobs)
        self._starts: list[int] = []  # the first row of each batch
        self._places: list[tuple[str, range | Array]] = []
        self.opener = Opener(named, options, self._threads)
        self._gatherers = {role: Gatherer() for role in named}
        with self._naming_errors(), closing(self.opener.parts(source)) as parts:
            for part in parts:
                self._gather(part)
            if not self.columns:
                raise InputError("there is no table here")
        self.cells: dict[str, Cells] = {}
        for role in filter(self.columns.get, named):
            coded = role not in (*_IDS, "time")
            self.cells[role] = self._gatherers.pop(role).cells(partial(self._where, role), coded)

    def with_name(self, text: str) -> str:
        return f"{self.opener.name}: {text}" if self.opener.name else text

    def place(self, row: int) -> str:
        batch = bisect_right(self._starts, row) - 1
        prefix, places = self._places[batch]
        return f"{prefix} {places[row - self._starts[batch]]}"

    def _where(self, role: str, row: int) -> str:
        return f"{self.place(row)}, column {', '.join(map(repr, self.columns[role]))}"

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(self.with_name(str(error))) from None
        except UnicodeError as error:
            way_out = "if it is text, give its encoding with encoding= (--encoding)"
            raise InputError(self.with_name(f"{error}; {way_out}")) from None
        except (pa.ArrowException, OverflowError, RecursionError, OSError) as error:
            # Arrow reports a damaged file as an OSError with no number.
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise InputError(self.with_name(f"the table cannot be read ({error})")) from None

    def _gather(self, part: Part) -> None:
        """Later parts must have the columns that the first had."""
        if self.columns and part.names in _OWN_RESULTS:
            raise InputError("lcsrec wrote this result; move it away from the data")
        roles = Casting(part.names, part.has_header, part.first_cells, self.opener.named).roles()
        taken = [place for places in roles.values() for place in places]
        if not self.columns:
            self.columns = {role: [part.names[i] for i in roles[role]] for role in roles}
            self.unused = [name for i, name in enumerate(part.names) if i not in taken]
            self.has_header, self.is_text = part.has_header, not isinstance(part, Typed)
            self.opener.named = held(self.columns)
        self.skipped += part.skipped
        prefix = self.with_name(part.unit)
        tasks = (partial(self._prepare, task, part.names, roles) for task in part.tasks(taken))
        while batches := call_all(list(islice(tasks, max(_ROUND, self._threads))), self._threads):
            for batch in batches:
                self._starts.append(self.size)
                self._places.append((prefix, batch.places))
                self.size += len(batch.places)
                self.skipped += batch.comments
            check_count(self.size, "there are {} rows")
            adders = [self._gatherers[role].add for role in filter(roles.get, roles)]
            chunks = zip(*(batch.columns for batch in batches), strict=True)
            call_all(
                list(map(partial, adders, chunks, strict=True)),
                min(self._threads, self.size // 10_000),
            )

    def _prepare(self, task: Task, names: list[str], roles: Roles) -> Batch:
        """One plain column for each role that has any."""
        arrays, places, comments = task()
        remaining, columns = iter(arrays), {}
        for role, found in roles.items():
            if found:
                own = [names[place] for place in found]
                with naming(own[0]):
                    columns[role] = self._one(role, [plain(next(remaining)) for _ in own], own)
        if lists := [column for column in columns.values() if is_list(column)]:
            rows = pc.list_parent_indices(lists[0])
            if any(not pc.list_parent_indices(other).equals(rows) for other in lists[1:]):
                raise InputError("the lists of one row must be equally long")
            places = np.asarray(places)[rows.to_numpy()]
            for role, column in columns.items():
                with naming(names[roles[role][0]]):
                    columns[role] = (
                        plain(column.flatten()) if is_list(column) else column.take(rows)
                    )
        if self.is_text and not self.options.text_ids:
            columns |= {r: narrowed(columns[r], is_time=False) for r in _IDS if r in columns}
        if "time" in columns and self.options.time_format is None:
            columns["time"] = narrowed(columns["time"], is_time=True)
        return Batch(list(columns.values()), places, comments)

    def _one(self, role: str, arrays: list[Arrow], names: list[str]) -> Arrow:
        if len(arrays) > 1:
            return _one_time(arrays) if role == "time" else _flagged(arrays, names)
        [column] = arrays
        if role != ("feature" if "feature" in self.named else "item"):
            return column
        usual = " " if names[0].endswith(":token_seq") else "|" if role == "feature" else None
        joiner = self.options.joined_by or usual
        if is_list(column):
            self.has_lists = True
        elif joiner and column.type == pa.string():
            column = _split(column, joiner)
            # A "|" that nobody named shows lists only if some cell has one.
            has_several = len(column.values) > len(column) - column.null_count
            if role == "item" or joiner != "|" or has_several:
                self.has_lists = True
        if is_list(column) and column.null_count:  # a row that is missing, not one with no entries
            return pc.coalesce(column, pa.scalar([None], column.type))
        return column


def _split(column: Arrow, joiner: str) -> Arrow:
    if pc.any(pc.match_substring_regex(column, "^[\\[{].*[\\]}]$")).as_py() and "," in joiner:
        # A list as Python, JSON or PostgreSQL prints it.
        column = pc.replace_substring_regex(column, "^[\\[{]['\"]?|['\"]?[\\]}]$", "")
        return pc.split_pattern_regex(column, "['\"]?,\\s*['\"]?")
    column = pc.utf8_trim_whitespace(column)
    return pc.utf8_split_whitespace(column) if joiner == " " else pc.split_pattern(column, joiner)


def _one_time(parts: list[Arrow]) -> Arrow:
    """A date and a time of day, or year, month, day and so on, as one text."""
    texts = [pc.utf8_trim_whitespace(part.cast(pa.string())) for part in parts]
    if len(texts) == 2:
        day = pc.replace_substring_regex(texts[0], " 00:00:00[.0]*$", "")
        return pc.binary_join_element_wise(day, texts[1], pa.scalar(" "))
    if len(texts) == 4:  # an hour needs its minutes
        texts.append(pa.repeat("0", len(texts[0])))
    moment = texts[0]
    for joint, text in zip(_JOINTS, texts[1:], strict=False):
        moment = pc.binary_join_element_wise(moment, pc.utf8_lpad(text, 2, "0"), pa.scalar(joint))
    return moment


def _flagged(columns: list[Arrow], names: list[str]) -> Arrow:
    """For each row, the names of the columns that hold 1."""
    flags = np.array([column.cast(pa.float64()) for column in columns]).T
    if not np.isin(flags, (0, 1)).all():
        raise InputError("and the other feature columns must hold only 0 and 1")
    offsets = np.append([0], np.cumsum(flags.sum(axis=1))).astype(int)
    return pa.ListArray.from_arrays(offsets.tolist(), pa.array(names).take(flags.nonzero()[1]))
