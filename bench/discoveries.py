"""False edges and power on the slides' simulator, on noise, and on public tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import ordhinge as oh
from ordhinge.simulate import zero_inflated_network
from results import Exhibit
from timing import Missing, data_file

TITLE = "Networks: other simulations and public tables"
LEVELS = (0.05, 0.1, 0.2)
OBSERVED = {"12% zeros": {}, "50% zeros": {"zero_share": 0.5}, "reads": {"depth": 3000}}
USUAL = [(200, 200, graph, "mixed", "12% zeros") for graph in ("chain", "hub", "band", "random")]
USUAL += [(200, 200, "chain", "mixed", how) for how in ("50% zeros", "reads")]
OTHER = [
    (200, 200, "band", "positive", "12% zeros"),
    (200, 200, "band", "negative", "12% zeros"),
    (200, 200, "hub", "negative", "reads"),
    (50, 100, "chain", "mixed", "12% zeros"),
    (50, 100, "hub", "mixed", "12% zeros"),
    (100, 50, "random", "mixed", "12% zeros"),
    (100, 50, "hub", "mixed", "reads"),
    (100, 400, "chain", "mixed", "12% zeros"),
    (200, 20, "chain", "mixed", "reads"),
    (200, 20, "hub", "positive", "reads"),
    (1000, 100, "random", "mixed", "reads"),
    (1000, 100, "hub", "mixed", "50% zeros"),
    (5000, 50, "chain", "mixed", "reads"),
    (5000, 50, "hub", "mixed", "50% zeros"),
]


def run(quick: bool) -> Iterator[Exhibit]:
    repeats = 1 if quick else 5
    yield levels(OTHER[3:4] if quick else USUAL + OTHER, repeats)
    if not quick:
        yield noise(repeats)
    try:
        yield from () if quick else [public_tables()]
    except Missing as missing:
        yield Exhibit("Public tables", f"Missing: {missing}.")


def simulate(case: tuple, seed: int) -> oh.simulate.SimulatedNetwork:
    n, p, graph, signs, how = case
    return zero_inflated_network(
        n, p, graph=graph, signs=signs, random_state=1000 + seed, **OBSERVED[how]
    )


def levels(cases: list[tuple], repeats: int) -> Exhibit:
    def one(truth: oh.simulate.SimulatedNetwork) -> list[float]:
        net = oh.infer_network(truth.table)
        scores = [truth.compare(net.with_fdr(level).adjacency) for level in LEVELS]
        return [*(found["false_share"] for found in scores), scores[1]["recall"]]

    rows = [
        (*case, *np.mean([one(simulate(case, s)) for s in range(repeats)], axis=0))
        for case in cases
    ]
    columns = ["samples", "variables", "graph", "signs", "observed"]
    return Exhibit(
        "False edges at three levels",
        f"The mean false share over {repeats} tables from `simulate.zero_inflated_network`, at "
        "`fdr` 0.05, 0.1 and 0.2, and the recall at 0.1.",
        pd.DataFrame(
            rows, columns=[*columns, *(f"at {level}" for level in LEVELS), "recall"]
        ).round(3),
    )


def independent_taxa(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each taxon's shares shuffled on their own, and sequenced again at the table's depths."""
    depths = counts.sum(axis=1).astype(np.int64)
    shares = rng.permuted(counts / depths[:, None], axis=0)
    return rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))


def noise(repeats: int) -> Exhibit:
    subjects = np.arange(200) // 5

    def empty(how: str):
        return lambda rng: (
            zero_inflated_network(graph="empty", random_state=rng, **OBSERVED[how]).table
        )

    def repeated(rng: np.random.Generator) -> np.ndarray:
        return rng.normal(size=(40, 200))[subjects] + rng.normal(size=(200, 200))

    def shuffled(file: str):
        return lambda rng: independent_taxa(oh.read_table(data_file(file)).to_numpy(), rng)

    cases = {f"200 x 200, {how}": (empty(how), {}) for how in OBSERVED} | {
        '200 x 200, 12% zeros, `rule="gaps"`': (empty("12% zeros"), {"rule": "gaps"}),
        "American Gut's abundances and depths, shuffled": (shuffled("amgut1_filt.csv"), {}),
        "The same from its QIIME table": (shuffled("amgut_qiime_otu_table.tsv"), {}),
        "The same from 88 soils": (shuffled("soil88_otu_table.tsv"), {}),
        "40 subjects x 5 samples, without `groups`": (repeated, {}),
        "40 subjects x 5 samples, with `groups`": (repeated, {"groups": subjects}),
    }
    rows = []
    for name, (draw, options) in cases.items():
        rng = np.random.default_rng(0)
        count = 2 if "rule" in options else repeats
        try:
            edges = [len(oh.infer_network(draw(rng), **options).edges) for _ in range(count)]
            rows.append((name, count, np.mean(edges), np.mean(np.array(edges) > 0)))
        except Missing as missing:
            rows.append((f"{name} (missing: {missing})", 0, np.nan, np.nan))
    return Exhibit(
        "Edges among independent variables",
        "Every edge here is false. In the last two rows half of each variable's variance belongs "
        "to the subject.",
        pd.DataFrame(rows, columns=["table", "repetitions", "mean edges", "share with any"]),
    )


def public_tables() -> Exhibit:
    ph = oh.read_table(data_file("soil88_metadata.tsv"))["ph"]
    cases = [
        ("American Gut, filtered", "amgut1_filt.csv", None),
        ("American Gut, QIIME table", "amgut_qiime_otu_table.tsv", None),
        ("Five cohorts' species", "crc_species.csv.gz", None),
        ("Baxter", "tools/baxter.shared", None),
        ("88 soils", "soil88_otu_table.tsv", None),
        ("88 soils, adjusted for pH", "soil88_otu_table.tsv", ph),
    ]
    rows = []
    for name, file, covariates in cases:
        table = oh.read_table(data_file(file))
        nets = [oh.infer_network(table, covariates=covariates, random_state=s) for s in (0, 1)]
        first, second = (net.adjacency for net in nets)
        overlap = (first & second).sum() / (first | second).sum() if first.any() else np.nan
        rows.append(
            (
                name,
                *nets[0].table.values.shape,
                nets[0].factors.shape[1],
                len(nets[0].edges),
                overlap,
            )
        )
    return Exhibit(
        "Public tables",
        "Default settings. The overlap is the Jaccard index of the edges under two seeds. Data: "
        "the American Gut Project, curatedMetagenomicData, Baxter et al. (2016) and Lauber et al. "
        "(2009).",
        pd.DataFrame(
            rows, columns=["table", "samples used", "taxa used", "factors", "edges", "overlap"]
        ),
    )
