"""Networks whose pairs are written out, so that tests of their tables and figures need no fit."""

import numpy as np
import pandas as pd

from ordhinge import Network
from ordhinge.network.infer import choose_rule, split_options
from ordhinge.network.prepare import prepare_table

_COLUMNS = "first second sign weight low high probability score q_value frequency selected"


def network_of(table, pairs):
    """`pairs` needs `first`, `second` and `weight`. Without a `q_value`, all are edges."""
    usual = {"sign": np.where(pairs.weight < 0, -1, 1), "score": 5.0, "q_value": 0.01}
    pairs = pairs.assign(
        **{k: v for k, v in (usual | {"frequency": 1.0}).items() if k not in pairs}
    )
    pairs = pairs.assign(low=pairs.weight - 0.1, high=pairs.weight + 0.1)
    pairs = pairs.assign(probability=1 - pairs.q_value, selected=pairs.q_value <= 0.1)
    return Network(
        prepare_table(table),
        pairs[_COLUMNS.split()],
        choose_rule(**split_options(random_state=3)[1])[1],
    )


def with_edges(names, ends, taxonomy=None, **columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20, len(names))), columns=names)
    if taxonomy:
        table.attrs["taxonomy"] = dict(zip(names, taxonomy, strict=True))
    pairs = pd.DataFrame(np.sort(ends, axis=1), columns=["first", "second"])
    weights = rng.uniform(0.1, 0.6, len(pairs)) * rng.choice([1, 1, -1], len(pairs))
    return network_of(table, pairs.assign(**{"weight": weights} | columns))


def chain_of(names, **options):
    return with_edges(names, [(k, k + 1) for k in range(len(names) - 1)], **options)


def modular(n_modules, size, loose=3):
    """Each module is a family, in one of two phyla. The last `loose` variables have no edge."""
    import networkx

    graph = networkx.planted_partition_graph(n_modules, size, 6 / size, 0.3 / size / n_modules, 0)
    count = len(graph) + loose
    lineages = [f"k__B; p__P{k // size % 2}; f__F{k // size}; g__Genus{k}" for k in range(count)]
    return with_edges([f"otu{k}" for k in range(count)], list(graph.edges), lineages)
