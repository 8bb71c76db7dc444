"""`ordhinge compare`, its files and figure, and report.html in a real browser."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex

import ordhinge as oh
from made_networks import chain_of
from ordhinge.plot.networks import MARK

MARKUP = ["</script><b>", "<!--<script>", "<img src=x>", "$data ${script}"]


@pytest.fixture(scope="module")
def study():
    """In the second group, the first variable has lost its edge."""
    values = oh.simulate.zero_inflated_network(400, 10).table
    values[200:, 0] = values[200:, 0][::-1]
    table = pd.DataFrame(values, columns=[*MARKUP, *"efghij"]).rename(index="s{}".format)
    return table, pd.Series(np.repeat(["<i>well", "ill"], 200), table.index, name="state")


@pytest.fixture(scope="module")
def comparison(study):
    return oh.compare_networks(study[0], by=study[1])


@pytest.fixture
def files(study, tmp_path):
    table, state = study
    table.assign(state=state.mask(state.index == "s7", "other")).to_csv(tmp_path / "t.csv")
    (tmp_path / "kinds.csv").write_text("name,kind\ne,oral\nf,oral\ng,gut\n")


@pytest.mark.usefixtures("files")
def test_the_command_writes_a_comparison(run, tmp_path):
    error = run("compare t.csv --by state", status=1)
    assert "'<i>well', 'ill', 'other'" in error and "--between A B" in error
    out = run(
        "compare t.csv --by state --between ill <i>well --formats svg --node-data kinds.csv "
        "--color-by kind --out o"
    )
    assert "between 'ill' (200 samples) and '<i>well' (199 samples)" in out
    first = pd.read_csv(tmp_path / "o/differences.csv").iloc[0]
    assert [first.source, first.target] == MARKUP[:2] and abs(first.weight_2) > abs(first.weight_1)
    assert MARKUP[0] in set(pd.read_csv(tmp_path / "o/edges_2.csv").source)
    record = json.loads((tmp_path / "o/settings.json").read_text())
    assert [group["level"] for group in record["groups"]] == ["ill", "<i>well"]
    assert pd.read_csv(tmp_path / "o/left_out.csv").name.tolist() == ["s7"]
    assert "oral (2)" in (tmp_path / "o/comparison.svg").read_text()


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--color-by phylum", "give --taxonomy"),
        ("--size-by weight", "--size-by must be one of 'degree'"),
        ("--node-data kinds.csv --size-by kind", "needs numbers"),
        ("--node-data kinds.csv", "Name a column of --node-data"),
        ("--node-data t.csv --color-by e", "names such as"),
        ("--formats pdf --out mine", "network.pdf"),
    ],
)
def test_a_slip_is_refused_before_the_fit(run, tmp_path, monkeypatch, options, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/network.pdf").write_text("the user's own")
    monkeypatch.setattr(oh, "infer_network", lambda **_: pytest.fail("it was fitted"))
    assert message in run(f"network t.csv --exclude state {options}", status=1)


def test_both_groups_share_a_layout_with_the_difference_marked(comparison):
    places = []
    for ax in comparison.plot():
        (band,) = (c for c in ax.collections if MARK.lower() in map(to_hex, c.get_edgecolor()))
        places.append(ax.collections[-2].get_offsets())
        np.testing.assert_array_equal(band.get_segments(), [places[-1][:2]])
        assert set(MARKUP[:2]) <= {text.get_text() for text in ax.texts}
    np.testing.assert_array_equal(*places)
    pyplot.close("all")


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """Save a result and open its report offline. Any error or request fails the test."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))

    def opened(result):
        result.save(tmp_path, formats=[])
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body[data-drawn]")
        return page

    yield opened
    assert page.locator("b, i, img[src=x]").count() == 0 and page.locator("script").count() == 3
    page.context.close()
    assert not faults


def column(page, section, number):
    return page.locator(f"{section} tbody td:nth-child({number})").all_text_contents()


def test_a_network_can_be_explored(opened):
    q_values, weights = [0.001, 0.02, 0.1, 0.1000001, 0.25], [0.5, -0.6, 0.2, 0.1, 0.3]
    net = chain_of([*MARKUP, "e", "f"], q_value=q_values, weight=weights)
    page = opened(net)
    assert page.text_content("#summary p") == net.summary().splitlines()[0]
    assert "false discovery rate of 0.1" in page.text_content("#methods")
    assert "seed: 3" in page.text_content("#methods")
    assert column(page, "#edges", 1) == MARKUP[:3]
    for order in ["-0.6", "0.2", "0.5"], ["0.5", "0.2", "-0.6"]:
        page.click("#edges th >> text=weight")
        assert column(page, "#edges", 3) == order

    for step in range(10):
        page.fill("#rate", str(step))
        count = len(net.with_fdr(float(page.text_content("#rate-value"))).edges)
        assert len(column(page, "#edges", 1)) == page.evaluate("edges.length") == count
    assert count == 5

    page.fill("#search", "</SCRIPT>")
    assert column(page, "#edges", 1) == MARKUP[:1]
    page.press("#search", "Enter")
    assert page.text_content("#details h3") == MARKUP[0]

    page.click("#fit")
    place = "graph.canvasToDOM(graph.getPosition(1))"
    page.click("#graph", position=page.evaluate(place))
    assert page.text_content("#details h3") == MARKUP[1]
    assert page.locator("#details .link").all_text_contents() == [MARKUP[0], MARKUP[2]]

    before, scale = page.evaluate(place), page.evaluate("graph.getScale()")
    box = page.locator("#graph").bounding_box()
    page.wait_for_timeout(150)  # vis-network takes two presses within 50 ms for one
    page.mouse.move(box["x"] + 10, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 110, box["y"] + 10, steps=5)
    page.mouse.up()
    assert page.evaluate(place)["x"] > before["x"] + 50
    page.mouse.wheel(0, -100)
    page.wait_for_function(f"() => graph.getScale() > {scale}")


def test_a_comparison_can_be_explored(opened, comparison):
    page = opened(comparison)
    assert page.title() == "Networks of <i>well and ill"
    assert column(page, "#edges", 1) == MARKUP[:1]
    for number, net in enumerate(comparison.networks.values(), 1):
        page.select_option("#view", index=number)
        assert column(page, "#edges", 1) == net.edges.source.tolist()


def test_factors_left_out_and_other_rules(opened, study):
    table = study[0].assign(**{"<b>rare": 0})
    whole = oh.infer_network(table, hidden_factors=1)
    page = opened(whole)
    assert column(page, "#left-out", 2) == ["<b>rare"] and column(page, "#factors", 1) == [
        "factor_1"
    ]
    assert page.evaluate("document.querySelector('#factors img').naturalWidth") > 500
    page = opened(whole.subnetwork(["e", "f", "g"]))
    assert sorted(column(page, "#nodes", 1)) == ["e", "f", "g"]
    assert "10 of 11 variables" in page.text_content("#methods")
    net = oh.infer_network(table, rule="gaps")
    page = opened(net)
    assert page.is_hidden("#rate") and page.evaluate("edges.length") == len(net.edges)
    assert "no error control" in page.text_content("#methods")
    page = opened(chain_of(list("abc"), q_value=0.9))
    assert page.text_content("#count") == "0 edges, 0 nodes"
