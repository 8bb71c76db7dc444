"""What the figure of a network shows, and that it can be read."""

import pkgutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from matplotlib import font_manager, pyplot
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from PIL import Image
from scipy.spatial.distance import pdist

import ordhinge as oh
from made_networks import chain_of, modular
from ordhinge.plot import canvas
from ordhinge.plot.canvas import png_file
from ordhinge.plot.graph_layout import layout


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def net():
    return modular(4, 15)


def dots(ax):
    (found,) = (each for each in ax.collections if isinstance(each, PathCollection))
    return found


def colours(ax):
    return np.array([to_hex(colour) for colour in dots(ax).get_facecolors()])


def legend(ax):
    key = ax.get_legend()
    return dict(zip((t.get_text() for t in key.get_texts()), key.legend_handles, strict=True))


def test_colours_match_their_legend(net):
    own = pd.Series(["gut", "oral"] * 25, [f"otu{k}" for k in range(50)], name="habitat")
    for by, text, members in (
        ("module", "2 (15): 100% F1", range(15, 30)),
        ("phylum", "P1 (30)", [*range(15, 30), *range(45, 60)]),
        (own[::-1], "oral (25)", range(1, 50, 2)),
        (own.to_dict(), "unknown (10)", range(50, 60)),
    ):
        ax = net.plot(color_by=by)
        colour = to_hex(legend(ax)[text].get_markerfacecolor())
        assert np.flatnonzero(colours(ax) == colour).tolist() == list(members)


def test_no_colour_is_used_for_two_classes(net):
    ax = net.plot(color_by="genus")
    assert sorted(pd.Series(colours(ax)).value_counts()) == [1] * 16 + [44]
    assert "44 more (44)" in legend(ax)


def test_numbers_give_sizes_and_shades(net):
    ax = net.plot(size_by="closeness", color_by="strength")
    nodes = net.nodes[net.nodes.degree > 0]
    assert np.corrcoef(dots(ax).get_sizes(), nodes.closeness)[0, 1] > 0.999
    assert np.corrcoef(dots(ax).get_facecolors()[:, 1], nodes.strength)[0, 1] > 0.98
    assert len(set(dots(net.plot(size_by="hub_probability", color_by=None)).get_sizes())) == 1
    powers = pd.Series(np.linspace(0, 3, len(nodes)), nodes.index)
    assert np.corrcoef(dots(net.plot(size_by=10**powers)).get_sizes(), powers)[0, 1] > 0.999


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color_by": "colour"}, "color_by must be a rank"),
        ({"color_by": {"nobody": 1}}, "names such as 'otu0'"),
        ({"color_by": [1, 2]}, "not a list"),
        ({"size_by": "phylum"}, "needs numbers"),
        ({"max_labels": -1}, "max_labels"),
    ],
)
def test_a_wrong_style_is_refused(net, options, message):
    with pytest.raises(ValueError, match=message):
        net.plot(**options)


def test_700_nodes_can_be_read():
    ax = modular(14, 50).plot(max_labels=60)
    for size in ax.figure.get_size_inches().copy(), (6, 5):
        ax.figure.set_size_inches(size)
        ax.figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
        assert len(boxes) > 30 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert pdist(dots(ax).get_offsets()).min() > 0.6


@pytest.mark.parametrize("sizes", [[2], [1, 1, 1], [200], [30, 30, 4, 3, 2], [5] * 80])
def test_modules_lie_in_discs_that_do_not_touch(sizes):
    modules = np.repeat(np.arange(len(sizes)), sizes)
    ends = np.c_[np.arange(len(modules) - 1), np.arange(1, len(modules))]
    z, centres, radii = layout(modules, ends)
    assert (abs(z - centres[modules]) <= radii[modules] + 1e-9).all()
    assert all(
        abs(a - b) > r + s for (a, r), (b, s) in combinations(zip(centres, radii, strict=True), 2)
    )
    assert pdist(np.c_[z.real, z.imag]).min() > 0.6


def test_a_rank_needs_a_taxonomy():
    with pytest.raises(ValueError, match="needs a taxonomy"):
        chain_of(list("abc")).plot(color_by="phylum")


def test_hidden_factors_are_drawn_against_the_metadata():
    rng = np.random.default_rng(0)
    ph = rng.normal(size=80)
    table = rng.normal(size=(80, 12)) + 1.5 * ph[:, None]
    net = oh.infer_network(table, hidden_factors=1, metadata=pd.DataFrame({"ph": ph}))
    ((bars, points),) = oh.plot.hidden_factors(net)
    assert max(bar.get_width() for bar in bars.patches) == net.loadings.factor_1.max()
    assert points.get_xlabel() == "ph"
    np.testing.assert_array_equal(points.lines[0].get_xydata(), np.c_[ph, net.factors])


def test_no_plot_is_hidden_by_a_module_of_its_name():
    modules = {module.name for module in pkgutil.iter_modules(oh.plot.__path__)}
    assert not modules & set(oh.plot.__all__)
    assert all(callable(getattr(oh.plot, name)) for name in oh.plot.__all__)


def test_a_png_file_has_the_pixels_of_savefig(tmp_path):
    with png_file(tmp_path / "ours.png", dpi=90):
        figure = modular(2, 8).plot().figure
    figure.savefig(tmp_path / "theirs.png", dpi=90)
    with Image.open(tmp_path / "ours.png") as ours, Image.open(tmp_path / "theirs.png") as theirs:
        np.testing.assert_array_equal(ours, theirs)
        assert ours.info["dpi"] == theirs.info["dpi"]


def test_a_medium_font_that_was_just_installed_lends_its_letters(tmp_path, monkeypatch):
    """WenQuanYi Zen Hei, the Chinese font of many Linux systems, has only a weight of 500."""
    font = TTFont(font_manager.findfont("STIXGeneral"))
    font["OS/2"].usWeightClass = 500
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap[0xF8F0] = table.cmap[ord("A")]
    for record in font["name"].names:
        record.string = "Just Installed"
    font.save(tmp_path / "new.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "new.ttf")])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", font_manager.fontManager.ttflist[:])
    monkeypatch.setattr(canvas, "_fonts", canvas._fonts.__wrapped__)
    assert canvas._family_with.__wrapped__("\uf8f0") == "Just Installed"
