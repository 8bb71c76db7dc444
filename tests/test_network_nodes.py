"""Centralities, modules, hubs and subnetworks, against networkx and the definitions."""

import os
import subprocess
import sys
from collections import Counter

import networkx
import numpy as np
import pandas as pd
import pytest

import ordhinge as oh
from made_networks import chain_of, modular, with_edges
from ordhinge.network.topology import degree_uncertainty


@pytest.fixture(scope="module")
def net():
    return modular(4, 15)


def test_centralities_agree_with_networkx(net):
    graph, nodes = net.to_networkx(), net.nodes
    _, vectors = np.linalg.eigh(networkx.to_numpy_array(graph, weight=None))
    for column, expected in {
        "strength": dict(graph.degree(weight="weight")),
        "betweenness": networkx.betweenness_centrality(graph),
        "closeness": networkx.closeness_centrality(graph),
    }.items():
        np.testing.assert_allclose(nodes[column], pd.Series(expected)[nodes.index], atol=1e-10)
    leading = abs(vectors[:, -1])
    np.testing.assert_allclose(nodes.eigenvector, leading / leading.max(), atol=1e-3)


@pytest.mark.parametrize("size", [100, 800])
def test_eigenvector_centrality_settles_on_a_long_even_chain(size):
    found = chain_of([f"x{k}" for k in range(size)]).nodes.eigenvector
    np.testing.assert_allclose(
        found, np.sin(np.pi * np.arange(1, size + 1) / (size + 1)), atol=2e-3
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_centralities_of_a_large_graph_can_follow_a_fork():
    script = """
import os, signal, numpy as np
from ordhinge.network.topology import centralities
graph = 1600, np.arange(1600).reshape(-1, 2), np.ones(800)
found = centralities(*graph)
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
signal.alarm(30)
assert centralities(*graph).equals(found)
"""
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"OMP_NUM_THREADS": "2"}, check=True
    )


def test_zi_and_pi_follow_their_definitions(net):
    graph, nodes = net.to_networkx(), net.nodes
    reach = {name: Counter(nodes.module[other] for other in graph[name]) for name in graph}
    within = pd.Series({name: reach[name][nodes.module[name]] for name in graph})
    for name in nodes.index[nodes.degree > 0]:
        peers = within[nodes.module == nodes.module[name]].to_numpy()
        assert nodes.zi[name] == pytest.approx((within[name] - peers.mean()) / peers.std())
        shares = np.array(list(reach[name].values())) / graph.degree[name]
        assert nodes.pi[name] == pytest.approx(1 - np.sum(shares**2))
    assert nodes.loc[nodes.degree == 0, ["zi", "pi", "role"]].isna().all(axis=None)
    star = with_edges(list("abcdefghij"), [(0, k) for k in range(1, 10)])
    assert star.nodes.role.tolist() == ["module hub"] + ["peripheral"] * 9


def test_modules_and_summary_figures(net):
    graph, modules, found = net.to_networkx(), net.modules, net.properties
    assert modules["size"].tolist() == [15] * 4
    assert modules.main_taxa.tolist() == [f"F{k} (15)" for k in range(4)]
    members = net.nodes.groupby("module").groups
    for number, row in modules.iterrows():
        assert row.edges == graph.subgraph(members[number]).number_of_edges()
        assert row.edges_out == networkx.cut_size(graph, members[number])
    paths = networkx.all_pairs_shortest_path_length(graph)
    lengths = [length for _, row in paths for length in row.values() if length]
    assert found["mean_path_length"] == pytest.approx(np.mean(lengths))
    assert found["clustering"] == pytest.approx(networkx.transitivity(graph))
    assert found["density"] == pytest.approx(networkx.density(graph))
    expected = networkx.community.modularity(graph, map(set, members.values()), weight=None)
    assert found["modularity"] == pytest.approx(expected)
    assert (found["nodes"], found["linked_nodes"], found["modules"]) == (63, 60, 4)


def test_ties_share_the_last_places_among_hubs():
    draws = np.zeros((3, 40), int)  # two hubs in each draw, if it has edges
    draws[0, :4], draws[1, :2] = (5, 3, 3, 1), (4, 4)
    found = degree_uncertainty(draws)
    np.testing.assert_allclose(found.hub_probability[:4], [2 / 3, 1 / 2, 1 / 6, 0], atol=1e-4)
    assert found.hub_probability[4:].eq(0).all()
    assert found.iloc[0, :3].tolist() == [3, 0, 5]


def test_true_hubs_are_probable_and_intervals_cover():
    truth = oh.simulate.zero_inflated_network(400, 40, graph="hub")
    nodes, degree = oh.infer_network(truth.table).nodes, truth.adjacency.sum(axis=0)
    assert nodes.hub_probability[degree > 1].sum() > 1.9
    assert np.mean((nodes.degree_low <= degree) & (degree <= nodes.degree_high)) >= 0.9


def test_abundance_is_a_share_of_its_own_table():
    counts = oh.simulate.zero_inflated_network(60, 8, depth=5000).table
    reads = pd.DataFrame(counts).rename(index="s{}".format, columns="t{}".format)
    ph = pd.DataFrame({"ph": np.linspace(4, 8, 60)}, reads.index)
    normalize = {"reads": "size_factor", "soil": "none"}
    nodes = oh.infer_network({"reads": reads, "soil": ph}, normalize=normalize).nodes
    expected = [*reads.div(reads.sum(axis=1), axis=0).mean(), 6]
    np.testing.assert_allclose(nodes.abundance, expected)


def test_subnetworks(net, tmp_path):
    graph = net.to_networkx()
    for part, numbers in (
        (net.subnetwork(module=2), range(15, 30)),
        (net.subnetwork(taxon=["f__F0", "f2"]), [*range(15), *range(30, 45)]),
        (net.subnetwork(module=[1, 2], taxon="P1"), range(15, 30)),
        (net.subnetwork(taxon="P0").subnetwork(module=3), range(30, 45)),
        (net.subnetwork("otu7"), [7]),
    ):
        assert part.names == [f"otu{k}" for k in numbers]
        expected = graph.subgraph(part.names)
        assert networkx.utils.edges_equal(part.to_networkx().edges, expected.edges)
        assert part.nodes.degree.to_dict() == dict(expected.degree)
        assert part.nodes.module.equals(net.nodes.module[part.names])
        assert part.with_fdr(0.001).edges.empty and "holds for the whole" in part.summary()
    net.subnetwork("otu7").save(tmp_path, formats=[])
    net.subnetwork(module=2).save(tmp_path)
    assert pd.read_csv(tmp_path / "modules.csv").module.tolist() == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs names, module or taxon"),
        ({"names": ["otu1", "nobody"]}, "no variable named 'nobody'"),
        ({"module": 9}, "no module 9; the modules are 1, 2, 3, 4"),
        ({"taxon": "Genus"}, "belongs to 'Genus'"),
        ({"module": 1, "taxon": "P1"}, "meets all the conditions"),
    ],
)
def test_a_wrong_subnetwork_is_refused(net, options, message):
    with pytest.raises(ValueError, match=message):
        net.subnetwork(**options)
