"""Figures that need no pyplot, and still show in a notebook."""

import io

from lcsrec._core.extras import needing_extra

with needing_extra("plot", "plotting"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def drawing_on(ax: Axes | None, width: float, height: float) -> tuple[Figure, Axes]:
    """The given axes and their figure, or new ones of this size in inches."""
    ax = ax or _Figure((width, height), layout="constrained").subplots()
    figure = ax.figure.figure  # the outermost, if the axes are in a subfigure
    assert isinstance(figure, Figure)
    return figure, ax
