import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ordhinge as oh
from ordhinge import read_table, simulate
from ordhinge.data.log_ratios import undo_log_ratios
from ordhinge.network.prepare import prepare_table


def reads(seed, n=200, p=100, depth=3000):
    return simulate.zero_inflated_network(n, p, depth=depth, random_state=seed).table


def shares(seed, **options):
    counts = reads(seed, **options)
    return counts / counts.sum(axis=1, keepdims=True)


def measurements(seed, n=200, p=100, **options):
    return simulate.zero_inflated_network(n, p, random_state=seed, **options).table


def rng(seed):
    return np.random.default_rng(seed)


def one_factor(seed, p=20):
    return rng(seed).normal(size=(300, p)) + rng(seed + 100).normal(size=(300, 1))


RELATIVE = {
    "reads": reads,
    "deep reads of few taxa": lambda s: reads(s, p=8, depth=50000),
    "rarefied": lambda s: rng(s).multinomial(500, shares(s)),
    "rarefied, filtered": lambda s: rng(s).multinomial(500, shares(s))[:, :50],
    "sparse counts": lambda s: reads(s, depth=25),
    "small sparse counts": lambda s: rng(s).poisson(rng(s).gamma(4, 0.08, (200, 1)), (200, 80)),
    "proportions": shares,
    "filtered proportions": lambda s: shares(s)[:, :70],
    "much filtered proportions": lambda s: shares(s)[:, :30],
    "deep filtered proportions": lambda s: shares(s, depth=1e6)[:, :80],
    "rounded percentages": lambda s: (100 * shares(s)).round(2),
    "filtered percentages": lambda s: 100 * shares(s)[:, :60],
    "filtered counts per million": lambda s: 1e6 * shares(s)[:, :60],
}
ABSOLUTE = {
    "zero-inflated": measurements,
    "few zero-inflated": lambda s: measurements(s, 500, 8),
    "zero-inflated, totals near 100": lambda s: measurements(s, p=14),
    "half zeros": lambda s: measurements(s, zero_share=0.5),
    "rounded zero-inflated": lambda s: measurements(s).round(),
    "signed": one_factor,
    "log-normal": lambda s: rng(s).lognormal(size=(200, 15)),
    "correlated log-normal": lambda s: np.exp(one_factor(s)),
    "methylation": lambda s: rng(s).beta(0.5, 0.5, (100, 150)),
    "presence": lambda s: reads(s) > 0,
    "ratings": lambda s: rng(s).integers(0, 5, (500, 8)),
    "correlated ratings": lambda s: np.clip(one_factor(s) + 3, 1, 5).round(),
    "symptom scores": lambda s: np.clip(one_factor(s), 0, 3).round(),
    "sliders": lambda s: rng(s).integers(0, 101, (100, 10)),
    "vital signs": lambda s: rng(s).normal([120, 80, 60, 5000], [15, 10, 9, 5], (200, 4)).round(),
}


@pytest.mark.parametrize("name", RELATIVE | ABSOLUTE)
def test_auto_normalization(name):
    for seed in range(5):
        prepared = prepare_table((RELATIVE | ABSOLUTE)[name](seed))
        assert prepared.parts[0].normalization.method == (
            "size_factor" if name in RELATIVE else "none"
        )


def test_a_named_normalization_is_checked():
    scores = (100 + 10 * one_factor(0)).round()
    assert prepare_table(scores, normalize="clr").parts[0].normalization.method == "clr"
    with pytest.raises(ValueError, match="negative values"):
        prepare_table(one_factor(0), normalize="clr")


@pytest.fixture
def counts():
    table = pd.DataFrame(reads(0, 40, 20)).add_prefix("t").rename(index="s{}".format)
    table["t3"] = 0
    table.loc["s9", "t3"] = 50
    table.loc["s2"] = [1] + [0] * 19
    return table


def test_what_is_left_out_is_listed(counts):
    prepared = prepare_table(counts.assign(Total=counts.sum(axis=1)))
    assert prepared.left_out.name.tolist() == ["s2", "t3", "Total"]
    assert "min_depth" in prepared.left_out.reason[0]
    assert "in 1 of 39" in prepared.left_out.reason[1]
    assert np.array_equal(prepared.values, counts.drop(index="s2", columns="t3"))
    assert [prepared.names[j] for j in prepared.kept] == list(counts.columns.drop("t3"))
    assert "s2" not in prepare_table(counts.div(counts.sum(axis=1), axis=0)).samples


def test_containers_and_orientations_agree(counts):
    expected = prepare_table(counts).values
    for same in sparse.csc_array(counts), counts.to_numpy("f4"), counts.reset_index():
        assert np.array_equal(prepare_table(same).values, expected)
    assert np.array_equal(
        prepare_table(counts.T, orientation="samples-in-columns").values, expected
    )


def test_metadata_is_joined_by_id(counts):
    metadata = pd.DataFrame({"ph": np.arange(42.0), "site": ["a", "b"] * 21})
    metadata = metadata.rename(index="s{}".format).drop(index="s5").sample(frac=1, random_state=0)
    prepared = prepare_table(counts, covariates=metadata, groups=metadata.site)
    numbers = np.array([int(name[1:]) for name in prepared.samples])
    assert prepared.covariate_terms == ["ph", "site=b"] and not {2, 5} & set(numbers)
    assert np.array_equal(prepared.covariates, np.c_[numbers, numbers % 2])
    assert np.array_equal(prepared.groups, numbers % 2)
    assert "s5" in prepared.left_out.name.tolist() and "'s41'" in prepared.notes[0]
    inside = prepare_table(counts.join(metadata, how="inner"), covariates=["ph", "site"])
    assert np.array_equal(inside.covariates, prepared.covariates)
    for bad, message in [
        (pd.concat([metadata, metadata.loc[["s7"]]]), "repeat.*'s7'"),
        (metadata.reset_index(drop=True)[:39], "do not match"),
        (metadata.assign(ph=np.nan), "missing.*'ph'"),
        (np.ones(7), "each of the 40"),
    ]:
        with pytest.raises(ValueError, match=message):
            prepare_table(counts, covariates=bad)


def test_bad_tables_are_refused(counts):
    for bad, message in [
        (counts.assign(site=["a", "b"] * 20), "text: 'site'"),
        (counts.assign(t1=np.inf), "infinite.*'t1'"),
        (counts.drop(columns="t3").corr(), "correlation or distance matrix"),
        (counts[:3], "at least 5 samples"),
        (counts * 0, "0 of 20 variables"),
        (counts.rename(index={"s1": "s0"}), "repeat: 's0'"),
    ]:
        with pytest.raises(ValueError, match=message):
            prepare_table(bad)


@pytest.mark.parametrize("name", ["amgut_qiime_otu_table.tsv", "soil88_otu_table.tsv"])
def test_qiime_tables(data, name):
    prepared = prepare_table(read_table(data / name))
    assert (
        prepared.parts[0].normalization.method == "size_factor"
        and prepared.values.sum(axis=1).min() > 20
    )
    assert all("Bacteria" in lineage or "Archaea" in lineage for lineage in prepared.taxonomy)


def centred(logs):
    return logs - logs.mean(axis=1, keepdims=True)


@pytest.mark.parametrize(("log", "pseudocount"), [(np.log, 1), (np.log2, 1), (np.log10, 0.5)])
def test_centred_log_ratios_give_the_network_of_their_counts(log, pseudocount):
    counts = oh.simulate.zero_inflated_network(150, 60, depth=200).table
    ratios = centred(log(counts + pseudocount)).round(5)
    before, net = ratios.copy(), oh.infer_network(ratios)
    assert net.edges.equals(oh.infer_network(counts).edges) and len(net.edges) > 10
    assert "centred log-ratios" in net.summary() and np.array_equal(ratios, before)
    for options in {"normalize": "none"}, {"rule": "gaps"}:
        assert np.array_equal(
            oh.infer_network(ratios, **options).table.values[0, :9], ratios[0, :9]
        )


def test_centred_log_ratios_of_proportions_give_the_proportions():
    counts = oh.simulate.zero_inflated_network(100, 60, depth=200).table
    shares = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(undo_log_ratios(centred(np.log(shares + 1.3e-4))), shares, atol=1e-9)


def test_other_centred_tables_are_left_alone():
    rng = np.random.default_rng(0)
    counts = oh.simulate.zero_inflated_network(100, 60, depth=200).table
    scores = centred(counts) / counts.std(axis=1, keepdims=True)
    for table in rng.integers(7, size=(100, 60)), rng.normal(size=(100, 60)), counts, scores:
        assert undo_log_ratios(centred(table)) is None
