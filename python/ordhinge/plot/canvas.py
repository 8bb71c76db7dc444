"""What all plots share: colours, new figures, literal text and saving."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from ordhinge._inputs.lineages import short_label
from ordhinge.plot.png import write_png

# From Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#999999"

FORMATS = "png", "svg", "pdf"
_NO_DATE = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}

_file_figures: ContextVar[list[Figure] | None] = ContextVar("file_figures", default=None)


class _Figure(Figure):
    """A figure whose text borrows from other installed fonts the letters that its own lacks."""

    def draw(self, renderer: Any) -> None:
        for text in self.findobj(Text):
            if not (content := text.get_text()).isascii():
                borrowed = sorted({_family_with(letter) or "" for letter in content} - {""})
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *borrowed])))
        super().draw(renderer)


@cache
def _family_with(letter: str) -> str | None:
    """An installed font that can draw the letter, by preference matplotlib's own."""
    code = ord(letter)
    if code in _codes(font_manager.findfont("DejaVu Sans")):
        return "DejaVu Sans"
    return next((font.name for font in _fonts() if code in _codes(font.fname)), None)


@cache
def _fonts() -> list[font_manager.FontEntry]:
    """The upright fonts, plainest first, with any installed since matplotlib made its list."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):  # it is damaged, or has no outlines
            manager.addfont(path)
    fonts = [
        font
        for font in manager.ttflist
        if font.style == "normal" and not font.name.startswith("Last Resort")  # that draws boxes
    ]
    return sorted(fonts, key=lambda font: (font.weight != 400, "Sans" not in font.name, font.name))


@cache
def _codes(font_file: str) -> Collection[int]:
    try:
        return font_manager.get_font(font_file).get_charmap().keys()
    except OSError, RuntimeError:  # it was uninstalled, or is damaged
        return ()


def new_figure(size: tuple[float, float] = (6.4, 4.2), *, arranged: bool = True) -> Figure:
    """A figure that pyplot shows or, inside `figure_files`, one that goes to the files alone.

    Unless it is `arranged`, the caller places the axes, which is quicker.
    """
    figures = _file_figures.get()
    layout: Any = "constrained" if arranged else "none"
    if figures is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout=layout, FigureClass=_Figure)
    figures.append(_Figure(figsize=size, layout=layout))
    return figures[-1]


def get_axes(ax: Axes | None, size: tuple[float, float] = (6.4, 4.2)) -> Axes:
    if ax is None:
        ax = new_figure(size).add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def png_file(path: Path, dpi: int = 150) -> AbstractContextManager[None]:
    return figure_files([path], dpi)


@contextmanager
def figure_files(paths: Sequence[Path], dpi: int = 150) -> Iterator[None]:
    """Save the figure made in this block, with no window and no change to pyplot's state.

    In SVG and PDF the text can be edited, as journals ask, and there is no date to differ.
    """
    figures: list[Figure] = []
    token = _file_figures.set(figures)
    try:
        yield
    finally:
        _file_figures.reset(token)
    (figure,) = figures
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "ordhinge", "pdf.fonttype": 42}):
        for path in paths:
            if path.suffix == ".png":
                write_png(figure, path, dpi)
            else:
                figure.savefig(path, dpi=dpi, metadata=_NO_DATE[path.suffix])


def literal(name: object, width: int = 40) -> str:
    """A user's text as a short label, which is never read as mathematics.

    A lineage gives its lowest taxon, and other long text loses its middle. A letter that no
    installed font can draw is given by its Unicode number, so that two names still look different.
    """
    letters = [
        letter if " " <= letter <= "~" or _family_with(letter) else f"[{ord(letter):X}]"
        for letter in " ".join(short_label(str(name)).split())
    ]
    return shortened("".join(letters), width).replace("$", r"\$")


def shortened(text: str, width: int) -> str:
    return f"{text[: width // 2]}…{text[1 - width // 2 :]}" if len(text) > width else text
