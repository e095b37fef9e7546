"""Series of results, told apart by their markers and lines as well as by colour."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from lcsrec._core.figures import drawing_on

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Setting = tuple[tuple[str, Any], ...]

_MARKERS = "os^Dvx+"
_LINES = "-", "--", ":", "-."  # with 7 markers, 28 series differ
_MOST_IN_LEGEND = 20


def plot_series(
    series: Mapping[Setting, list[tuple[float, float]]],
    x_label: str,
    y_label: str,
    are_joined: bool,
    ax: "Axes | None",
) -> "Figure":
    figure, axes = drawing_on(ax, 7.5, 4)
    for place, (setting, points) in enumerate(series.items()):
        axes.plot(
            *zip(*points, strict=True),
            marker=_MARKERS[place % len(_MARKERS)],
            linestyle=_LINES[place % len(_LINES)] if are_joined else "none",
            markersize=5,
            fillstyle="none" if place // len(_MARKERS) % 2 == 0 else "full",
            label=_label(setting),
        )
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    if 1 < len(series) <= _MOST_IN_LEGEND:
        # Beside a figure of our own, and inside axes that may have neighbours.
        legend = axes.legend(frameon=False, fontsize=8, handlelength=3)
        if ax is None:
            legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def _label(setting: Setting) -> str:
    parts = [
        value if isinstance(value, str) and name != "preference" else f"{name}={value}"
        for name, value in setting
        if value is not None
    ]
    return ", ".join(parts).replace("$", r"\$") or "default"
