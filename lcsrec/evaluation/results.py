"""A tidy table of results, its exports and its plots."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from lcsrec._core.atomic import replacing
from lcsrec._core.checks import one_of
from lcsrec._core.extras import new_figure, new_frame
from lcsrec._tables.exports import as_spreadsheet_text, check_table_target, suffix_of
from lcsrec._types import FilePath
from lcsrec.evaluation.formats import render
from lcsrec.evaluation.report import Report
from lcsrec.metrics import METRICS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]

RESULT_SUFFIXES = (".csv", ".md", ".tex")


class Results:
    """A row for each setting and split, with a column for each option and each metric.

    Examples
    --------
    >>> results = Results({"k": k, "split": s, "ndcg": k + s} for k in (5, 9) for s in (1, 2))
    >>> print(results.mean().to_markdown(1))
    |   k |   ndcg |
    |----:|-------:|
    |   5 |    6.5 |
    |   9 |   10.5 |
    >>> results.best()
    {'k': 9, 'ndcg': 10.5}
    """

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        listed = list(rows)
        self.columns = list(dict.fromkeys(name for row in listed for name in row))
        self.rows = [{name: row.get(name) for name in self.columns} for row in listed]

    @classmethod
    def of(cls, reports: Mapping[str, Report]) -> "Results":
        """A row for each named report."""
        return cls({"model": name, **report} for name, report in reports.items())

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

    def where(self, **values: Any) -> "Results":
        """The rows with these values, or with one of a list of them."""
        kept = np.ones(len(self), bool)
        for name, value in values.items():
            kept &= [cell in (value if isinstance(value, list) else [value]) for cell in self[name]]
        return Results(row for row, keep in zip(self.rows, kept, strict=True) if keep)

    def without(self, *columns: str) -> "Results":
        return Results({name: row[name] for name in row if name not in columns} for row in self)

    def mean(self) -> "Results":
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
        return Results(means)

    def best(self, metric: str = "ndcg") -> Row:
        """The first setting with the highest mean, or for an error the lowest."""
        means = self.mean()
        sign = -1 if metric in ("rmse", "mae") else 1
        return means.rows[int(np.nanargmax(sign * np.array(means[metric], float)))]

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

    def to_text(self, digits: int = 4) -> str:
        return self._render(digits, "text")

    def to_markdown(self, digits: int = 4) -> str:
        return self._render(digits, "markdown")

    def to_latex(self, digits: int = 4) -> str:
        """A tabular for the booktabs package."""
        return self._render(digits, "latex")

    def save(self, path: FilePath) -> None:
        """Write .csv, .md or .tex, whole or not at all."""
        check_table_target(path, RESULT_SUFFIXES)
        forms = {".csv": self.to_csv, ".md": self.to_markdown, ".tex": self.to_latex}
        with replacing(path) as draft:
            draft.write_text(forms[suffix_of(path)]().rstrip("\n") + "\n", "utf-8")

    def plot_k(self, metric: str = "ndcg") -> "Figure":
        """A metric against k, with a line for each other setting. Pick a few with `where`."""
        return self._plot("k", metric, [name for name in self._options() if name != "k"], "o-")

    def plot_coverage(self, metric: str = "ndcg", by: str | None = None) -> "Figure":
        """A point for each setting, coloured by one column: the first that varies by default."""
        varying = [name for name in self._options() if len(set(self[name])) > 1]
        cutoff = "".join(metric.partition("@")[1:])
        return self._plot(f"coverage{cutoff}", metric, [by] if by else varying[:1], "o")

    def _plot(self, x: str, y: str, by: list[str], style: str) -> "Figure":
        means = self.mean()
        for column in x, y, *by:
            one_of("a column", column, means.columns)
        figure = new_figure(7.5, 4)
        axes = figure.subplots()
        groups = means._groups([name for name in by if len(set(means[name])) > 1])
        for place, (setting, rows) in enumerate(groups.items()):
            label = ", ".join(
                v if isinstance(v, str) and name != "preference" else f"{name}={v}"
                for name, v in setting
                if v is not None
            )
            points = sorted((row[x], row[y]) for row in rows)
            marker = "osv^D"[place // 10 % 5] + style[1:]
            axes.plot(
                *zip(*points, strict=True),
                marker,
                ms=3,
                label=label.replace("$", r"\$") or "default",
            )
        axes.set(xlabel=x, ylabel=y)
        axes.grid(alpha=0.3)
        if 1 < len(groups) <= 20:
            figure.legend(loc="outside right upper", frameon=False, fontsize=8)
        return figure

    def _options(self) -> list[str]:
        return [name for name in self.columns if not _is_metric(name) and name != "split"]

    def _groups(self, names: list[str]) -> dict[tuple[tuple[str, Any], ...], list[Row]]:
        groups: dict[tuple[tuple[str, Any], ...], list[Row]] = {}
        for row in self.rows:
            groups.setdefault(tuple((name, row[name]) for name in names), []).append(row)
        return groups

    def _render(self, digits: int, form: str) -> str:
        def text(name: str, cell: Any) -> str:
            if isinstance(cell, float):
                return f"{cell:.{digits}f}" if _is_metric(name) else f"{cell:.{digits}g}"
            return "" if cell is None else str(cell)

        body = [[text(name, cell) for name, cell in row.items()] for row in self.rows]
        return render(self.columns, body, [not self._has_text(name) for name in self.columns], form)

    def _has_text(self, column: str) -> bool:
        return any(isinstance(cell, str) for cell in self[column])


def _is_metric(column: str) -> bool:
    return column.split("@")[0] in METRICS
