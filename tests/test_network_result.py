"""The network's tables, files and plots, from pairs that are written out by hand."""

import csv
import errno
import json
from xml.etree import ElementTree

import networkx
import numpy as np
import pandas as pd
import pytest

from made_networks import chain_of, network_of
from ordhinge import Network, plot

NAMES = ["007", "rare", "=SUM(A1)", "<b>&", "$x_$", "alone"]


@pytest.fixture
def net():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 6)), columns=NAMES)
    table["rare"] = 0
    table.attrs["taxonomy"] = {"007": "k__Bacteria; g__Blautia; s__", "alone": "bell\a"}
    pairs = pd.DataFrame(
        [(0, 1, 1, 0.5, 4.0, 0.01), (2, 3, -1, -0.4, 6.0, 0.01), (1, 2, 1, 0.1, 1.0, 0.3)],
        columns=["first", "second", "sign", "weight", "score", "q_value"],
    )
    return network_of(table, pairs.assign(frequency=[1, 1, 0.2]))


def test_names_stay_aligned_around_a_dropped_variable(net):
    assert np.argwhere(np.triu(net.adjacency)).tolist() == [[0, 2], [3, 4]]
    assert net.edges[["source", "target"]].to_numpy().tolist() == [NAMES[3:5], NAMES[0:3:2]]
    assert net.nodes.degree.tolist() == [1, 0, 1, 1, 1, 0]
    assert net.nodes.module.tolist() == [1, 0, 1, 2, 2, 0]
    assert "0 of 20 samples" in net.nodes.left_out["rare"] and "5 of 6 variables" in repr(net)


def test_another_level_needs_no_sweep(net):
    assert len(net.with_fdr(0.3).edges) == 3 and len(net.edges) == 2
    assert net.with_fdr(0.3).settings["fdr"] == 0.3
    with pytest.raises(ValueError, match="no q-values"):
        Network(net.table, net.pairs, {"rule": "gaps"}).with_fdr(0.2)


def test_text_stays_text_in_every_file(net, tmp_path):
    net.save(tmp_path)
    with (tmp_path / "nodes.csv").open(newline="") as file:
        names = [row[0] for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)]
    assert names == ["name", "007", "rare", "'=SUM(A1)", *NAMES[3:]]
    graph = networkx.read_graphml(tmp_path / "network.graphml")
    assert set(graph) == set(NAMES) - {"rare"} and "Blautia" in graph.nodes["007"]["taxonomy"]
    edge = graph.edges["<b>&", "$x_$"]
    assert (edge["sign"], edge["weight"], edge["partial_correlation"]) == (-1, 0.4, -0.4)
    record = json.loads((tmp_path / "settings.json").read_text())
    assert record["version"] == 1 and record["settings"]["random_state"] == 3
    assert {text.get_text() for text in net.plot().texts} >= {"Blautia 007", "<b>&", "=SUM(A1)"}
    assert "Blautia" in {text.get_text() for text in net.plot(labels="taxon").texts}


def test_an_empty_network_says_why_and_is_saved(net, tmp_path):
    for empty in net.with_fdr(0.001), Network(net.table, net.pairs[:0], net.settings):
        empty.save(tmp_path)
        assert "0 edges" in empty.summary() and not empty.adjacency.any()
        assert pd.read_csv(tmp_path / "edges.csv").shape == (0, 10)
        assert plot.statistics(empty).get_title().startswith("0 of")


def test_a_full_disk_leaves_earlier_results_whole(net, tmp_path, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    net.save(tmp_path)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr("ordhinge.plot.canvas.write_png", no_space)
    with pytest.raises(OSError, match="No space"):
        net.with_fdr(0.5).save(tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_statistics_and_detection_rates(net):
    others, chosen, cut = plot.statistics(net).lines
    assert (list(others.get_ydata()), list(chosen.get_ydata())) == ([0.7], [0.99, 0.99])
    assert 0.7 < cut.get_ydata()[0] < 0.99
    truth = net.with_fdr(0.3).adjacency ^ net.adjacency
    assert list(plot.detection_rates(net, truth=truth).lines[1].get_ydata()) == [0.2]
    false, true = plot.detection_rates([net.adjacency, truth | net.adjacency], truth=truth).lines
    assert (list(false.get_ydata()), list(true.get_ydata())) == ([1, 1], [0.5])


def test_odd_and_long_names_give_valid_files_and_short_labels(tmp_path):
    lineage = "k__Bacteria|p__Firmicutes|c__Clostridia|f__Lachnospiraceae|g__Blautia"
    names = [lineage, "ACGT" * 60, "a\ufffeb", "c\u2028d\x0c", "\u83cc\u7fa4", "d41d8cd9" * 4]
    net = chain_of(names)
    net.save(tmp_path, formats=["png", "svg", "pdf"])
    graph = networkx.read_graphml(tmp_path / "network.graphml")
    assert list(graph) == [*names[:2], r"a\ufffeb", "c\u2028d" + r"\x0c", *names[4:]]
    nodes = pd.read_csv(tmp_path / "nodes.csv")
    assert nodes["name"].tolist() == names
    assert nodes["label"][[0, 1, 5]].tolist() == ["Blautia", "ACGT…ACGT", "d41d8c"]
    texts = [
        text.text for text in ElementTree.parse(tmp_path / "network.svg").iterfind(".//{*}text")
    ]
    assert {"Blautia", "ACGT…ACGT"} <= set(texts) and max(map(len, texts)) < 37
    assert (tmp_path / "network.pdf").read_bytes().startswith(b"%PDF")


def test_saving_builds_no_matrix_of_all_variables(net, tmp_path, monkeypatch):
    monkeypatch.setattr(Network, "adjacency", property(lambda _: pytest.fail("it is quadratic")))
    net.save(tmp_path / "a", formats=["svg", "pdf"])
    net.save(tmp_path / "b", formats=["svg", "pdf"])
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / f).glob("[!.]*")} for f in "ab")
    assert first == second and "network.png" not in first and "report.html" in first
    with pytest.raises(ValueError, match="formats"):
        net.save(tmp_path, formats="jpg")
