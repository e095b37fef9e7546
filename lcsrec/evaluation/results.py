"""A tidy table of results, its exports and its plots."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from lcsrec._core.atomic import replacing
from lcsrec._core.checks import one_of
from lcsrec._core.display import Display
from lcsrec._core.errors import InputError
from lcsrec._core.extras import new_frame
from lcsrec._core.formats import Bold, escaped, render
from lcsrec._tables.exports import as_spreadsheet_text, check_table_target, suffix_of
from lcsrec._types import FilePath, Floats
from lcsrec.evaluation.report import Report, compare
from lcsrec.metrics import LIST_METRICS, METRICS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Row = dict[str, Any]

RESULT_SUFFIXES = (".csv", ".md", ".tex")
_PAGE_WIDTH = 70  # characters, which fit LaTeX's article class
_ROWS_SHOWN = 20  # in a notebook
_SIGNIFICANT = 0.05


class Results:
    """A row for each setting and split, with a column for each option and each metric.

    Examples
    --------
    >>> results = Results({"k": k, "split": s, "ndcg": k + s} for k in (5, 9) for s in (1, 2))
    >>> print(results.mean().to_markdown(1))
    |   k |     ndcg |
    |----:|---------:|
    |   5 |      6.5 |
    |   9 | **10.5** |
    >>> results.best()
    {'k': 9, 'ndcg': 10.5}
    """

    def __init__(self, rows: Iterable[Mapping[str, Any]], cutoff: int | None = None) -> None:
        """`cutoff` is that of the metrics whose names do not give one."""
        listed, self.cutoff = list(rows), cutoff
        self._reports: Mapping[str, Report] = {}
        self.columns = list(dict.fromkeys(name for row in listed for name in row))
        self.rows = [{name: row.get(name) for name in self.columns} for row in listed]

    @classmethod
    def of(cls, reports: Mapping[str, Report]) -> Results:
        """A row for each named report."""
        cutoffs = {cutoff for report in reports.values() for cutoff in report.cutoffs}
        rows = ({"model": name, **report} for name, report in reports.items())
        results = cls(rows, cutoffs.pop() if len(cutoffs) == 1 else None)
        results._reports = dict(reports)
        return results

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __getitem__(self, column: str) -> list[Any]:
        one_of("a column", column, self.columns)
        return [row[column] for row in self.rows]

    def __repr__(self) -> str:
        return (
            self.to_text()
            if len(self) <= 60
            else f"<Results: {len(self):,} rows of {', '.join(self.columns)}>"
        )

    def where(self, **values: Any) -> Results:
        """The rows with these values, or with one of a list of them."""
        kept = np.ones(len(self), bool)
        for name, value in values.items():
            kept &= [cell in (value if isinstance(value, list) else [value]) for cell in self[name]]
        return self._derived(row for row, keep in zip(self.rows, kept, strict=True) if keep)

    def without(self, *columns: str) -> Results:
        return self._derived(
            {name: row[name] for name in row if name not in columns} for row in self
        )

    def mean(self) -> Results:
        """The metrics of each setting, averaged over the splits."""
        if "split" not in self.columns:
            return self
        metrics = [name for name in self.columns if _is_metric(name)]
        means = []
        for setting, rows in self._groups(self._options()).items():
            values = np.array([[row[name] for name in metrics] for row in rows], float)
            means.append(
                dict(setting) | dict(zip(metrics, values.mean(axis=0).tolist(), strict=True))
            )
        return self._derived(means)

    def best(self, metric: str = "ndcg") -> Row:
        """The first setting with the highest mean, or for an error the lowest."""
        means = self.mean()
        return means.rows[int(np.nanargmax(_signed(means[metric], metric)))]

    def to_frame(self, backend: str = "pandas") -> Any:
        """As a "pandas", "polars" or "pyarrow" frame. A column that mixes kinds becomes text."""
        columns = {name: self[name] for name in self.columns}
        for name in filter(self._has_text, self.columns):
            columns[name] = [None if cell is None else str(cell) for cell in columns[name]]
        return new_frame(columns, backend)

    def to_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [as_spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
            for cells in [self.columns, *(row.values() for row in self.rows)]
        )
        return text.getvalue()

    def to_text(self, digits: int = 4, metrics: Iterable[str] | None = None) -> str:
        """With the chosen `metrics`, or all."""
        columns = self._labels() + self._metrics(metrics)
        return render(columns, self._cells(columns, digits), self._are_numbers(columns), "text")

    def to_markdown(self, digits: int = 4, metrics: Iterable[str] | None = None) -> str:
        """The best of each metric is bold, and † marks a model that is significantly worse.

        Metrics that would not fit across a page go on in a second table.
        """
        return "\n\n".join(self._pages(digits, metrics, "markdown"))

    def to_latex(self, digits: int = 4, metrics: Iterable[str] | None = None) -> str:
        """As `to_markdown`, in tabulars for the booktabs package."""
        return "\n\n\\medskip\n".join(self._pages(digits, metrics, "latex"))

    def save(self, path: FilePath, metrics: Iterable[str] | None = None) -> None:
        """Write .csv, .md or .tex, whole or not at all."""
        check_table_target(path, RESULT_SUFFIXES)
        chosen = self.without(*set(self._metrics(None)).difference(self._metrics(metrics)))
        forms = {".csv": chosen.to_csv, ".md": chosen.to_markdown, ".tex": chosen.to_latex}
        with replacing(path) as draft:
            draft.write_text(forms[suffix_of(path)]().rstrip("\n") + "\n", "utf-8", newline="\n")

    def plot_k(self, metric: str = "ndcg", *, ax: "Axes | None" = None) -> "Figure":
        """A metric against k, with a line for each other setting. Pick a few with `where`."""
        return self._plot("k", metric, [name for name in self._options() if name != "k"], ax)

    def plot_coverage(
        self, metric: str = "ndcg", by: str | None = None, *, ax: "Axes | None" = None
    ) -> "Figure":
        """A point for each setting, marked by one column: the first that varies by default."""
        varying = [name for name in self._options() if len(set(self[name])) > 1]
        cutoff = "".join(metric.partition("@")[1:])
        return self._plot(f"coverage{cutoff}", metric, [by] if by else varying[:1], ax)

    def _repr_html_(self) -> str:
        cells = self._marked(self.columns, 4)
        caption = "" if self.cutoff is None else f"cutoff {self.cutoff}"
        rows, note = cells[:_ROWS_SHOWN], _note(cells)
        return Display(caption, self.columns, rows, len(self) - len(rows), note)._repr_html_()

    def _plot(self, x: str, y: str, by: list[str], ax: "Axes | None") -> "Figure":
        from lcsrec.evaluation.plots import plot_series

        means = self.mean()
        for column in x, y, *by:
            one_of("a column", column, means.columns)
        groups = means._groups([name for name in by if len(set(means[name])) > 1])
        series = {key: sorted((row[x], row[y]) for row in rows) for key, rows in groups.items()}
        return plot_series(series, self._with_cutoff(x), self._with_cutoff(y), x == "k", ax)

    def _with_cutoff(self, name: str) -> str:
        return f"{name}@{self.cutoff}" if name in LIST_METRICS and self.cutoff else name

    def _labels(self) -> list[str]:
        return [name for name in self.columns if not _is_metric(name)]

    def _metrics(self, chosen: Iterable[str] | None) -> list[str]:
        """A name without a cutoff stands for that metric at each."""
        known = list(filter(_is_metric, self.columns))
        if chosen is None:
            return known
        found = []
        for name in [chosen] if isinstance(chosen, str) else chosen:
            one_of("a metric", name, dict.fromkeys(known + [one.split("@")[0] for one in known]))
            found += [one for one in known if name in (one, one.split("@")[0])]
        return found

    def _derived(self, rows: Iterable[Row]) -> Results:
        results = Results(rows, self.cutoff)
        results._reports = self._reports
        return results

    def _options(self) -> list[str]:
        return [name for name in self.columns if not _is_metric(name) and name != "split"]

    def _groups(self, names: list[str]) -> dict[tuple[tuple[str, Any], ...], list[Row]]:
        groups: dict[tuple[tuple[str, Any], ...], list[Row]] = {}
        for row in self.rows:
            groups.setdefault(tuple((name, row[name]) for name in names), []).append(row)
        return groups

    def _pages(self, digits: int, metrics: Iterable[str] | None, form: str) -> list[str]:
        labels, pages = self._labels(), list[list[str]]([[]])

        def width(name: str) -> int:
            return 2 + max(len(cell) for [cell] in [[name], *self._cells([name], digits)])

        for name in self._metrics(metrics):
            if pages[-1] and sum(map(width, [*labels, *pages[-1], name])) > _PAGE_WIDTH:
                pages.append([])
            pages[-1].append(name)
        tables, note = [], ""
        for columns in (labels + page for page in pages):
            cells = self._marked(columns, digits)
            tables.append(render(columns, cells, self._are_numbers(columns), form))
            note = note or _note(cells)
        return [*tables, escaped(note, form)] if note else tables

    def _cells(self, columns: list[str], digits: int) -> list[list[str]]:
        def text(name: str, cell: Any) -> str:
            if isinstance(cell, float):
                return f"{cell:.{digits}f}" if _is_metric(name) else f"{cell:.{digits}g}"
            return "" if cell is None else str(cell)

        return [[text(name, row[name]) for name in columns] for row in self.rows]

    def _marked(self, columns: list[str], digits: int) -> list[list[str]]:
        cells = self._cells(columns, digits)
        for place, name in enumerate(columns):
            if not _is_metric(name) or self._has_text(name) or "split" in self.columns:
                continue
            values = _signed(self[name], name)
            if len(set(values[~np.isnan(values)])) < 2:
                continue
            best = self.rows[int(np.nanargmax(values))]
            for row, texts in zip(self.rows, cells, strict=True):
                if row[name] == best[name]:
                    texts[place] = Bold(texts[place])
                elif self._is_worse(row, best, name):
                    texts[place] += "†"
        return cells

    def _is_worse(self, row: Row, best: Row, metric: str) -> bool:
        """Only reports hold each user's values, which the test needs."""
        own, other = (self._reports.get(one.get("model", "")) for one in (row, best))
        if own is None or other is None or metric not in own or not own.has_users(metric):
            return False
        with suppress(InputError):  # they were measured on different splits
            return compare(own, other, metric).p_value < _SIGNIFICANT
        return False

    def _are_numbers(self, columns: list[str]) -> list[bool]:
        return [not self._has_text(name) for name in columns]

    def _has_text(self, column: str) -> bool:
        return any(isinstance(cell, str) for cell in self[column])


def _is_metric(column: str) -> bool:
    return column.split("@")[0] in METRICS


def _signed(values: list[Any], metric: str) -> Floats:
    """So that higher is better."""
    numbers = np.array(values, float)
    return -numbers if metric in ("rmse", "mae") else numbers


def _note(cells: list[list[str]]) -> str:
    is_marked = any(cell.endswith("†") for row in cells for cell in row[1:])
    return (
        f"† Worse than the best: Wilcoxon test over users, p < {_SIGNIFICANT}." if is_marked else ""
    )
