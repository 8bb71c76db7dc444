"""What all plots share: colours, new figures, literal text and saving."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#999999"

_file_figures: ContextVar[list[Figure] | None] = ContextVar("file_figures", default=None)


def new_figure(size: tuple[float, float] = (6.4, 4.2)) -> Figure:
    """A figure that pyplot shows or, inside `png_file`, one that goes to the file alone."""
    figures = _file_figures.get()
    if figures is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    figures.append(Figure(figsize=size, layout="constrained"))
    return figures[-1]


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    if ax is None:
        ax = new_figure(size).add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


@contextmanager
def png_file(path: Path, dpi: int = 150) -> Iterator[None]:
    """Save the figure made in this block, with no window and no change to pyplot's state."""
    figures: list[Figure] = []
    token = _file_figures.set(figures)
    try:
        yield
    finally:
        _file_figures.reset(token)
    (figure,) = figures
    figure.savefig(path, dpi=dpi, pil_kwargs={"compress_level": 3})


def literal(name: object, width: int = 40) -> str:
    """A user's text as a label: never read as mathematics, and shortened in the middle."""
    text = str(name)
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[1 - width // 2 :]}"
    return text.replace("$", r"\$")
