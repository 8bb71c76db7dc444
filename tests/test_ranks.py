"""Lineages, summing to a rank, and labels for plots."""

import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import font_manager

from ordhinge._inputs.lineages import is_lineage, name_at, short_label, short_labels, split_ranks
from ordhinge.data.tidy import arrange, tidy_table
from ordhinge.plot import canvas

RANKS = {"k": "kingdom", "p": "phylum", "f": "family", "g": "genus", "s": "species"}


@pytest.mark.parametrize(
    "lineage",
    [
        "k__Bacteria; p__Firmicutes; c__Bacilli; o__; f__",
        "k__Bacteria|p__Firmicutes|c__Bacilli",
        "k__Bacteria;p__Firmicutes;c__Bacilli;__;__",
        "D_0__Bacteria;D_1__Firmicutes;D_2__Bacilli",
        'Bacteria(100);"Firmicutes"(100);Bacilli(93);Bacilli_unclassified(93);',
        "Root;Bacteria;Firmicutes;Bacilli;unclassified;NA",
    ],
)
def test_spellings_of_a_lineage(lineage):
    assert split_ranks(lineage) == {
        "kingdom": "Bacteria",
        "phylum": "Firmicutes",
        "class": "Bacilli",
    }
    assert is_lineage(lineage) and short_label(lineage) == "Bacilli"
    assert name_at(lineage, "domain") == "Bacteria" and name_at(lineage, "genus") is None


def test_labels():
    assert name_at("d__Bacteria|s__Bacillus sp. X1(214)", "species") == "Bacillus sp. X1(214)"
    assert not any(map(is_lineage, ["low|high", "num__age", "a; b", 7]))
    names = ["k__B|g__Escherichia|s__coli", "k__B|f__Lachno|unclassified", "ACGT" * 30, "age"]
    assert short_labels(names) == ["Escherichia coli", "Lachno (uncl.)", "ACGT…ACGT", "age"]
    assert short_labels(["k__A|g__G", "k__B|g__G"]) == ["G #1", "G #2"]
    assert short_labels(["4b5eeb" + "0" * 26], {"4b5eeb" + "0" * 26: "g__Dorea"}) == [
        "Dorea 4b5eeb"
    ]


def random_reads(rng):
    """Reads that stop at any rank or skip one. Names repeat in different lineages."""
    paths = {
        tuple(f"{p}__{rng.integers(2)}" for p in "kpfgs"[: rng.integers(1, 6)] if p != skipped)
        for skipped in rng.choice(list("fg..."), 60)
    }
    return {path: rng.integers(1, 50, 4) for path in sorted(paths)}


def summed_by_hand(reads, prefix):
    sums = {}
    for path, counts in reads.items():
        above = [part for part in path if "kpfgs".index(part[0]) <= "kpfgs".index(prefix)]
        name = "|".join(above if above[-1][0] == prefix else [*above, "unclassified"])
        sums[name] = sums.get(name, 0) + counts
    return pd.DataFrame(sums).sort_index(axis=1)


@pytest.mark.parametrize("seed", range(5))
def test_every_layout_sums_to_the_same_ranks(seed):
    reads = random_reads(np.random.default_rng(seed))
    clades = {}
    for path, counts in reads.items():
        for end in range(1, len(path) + 1):
            clades[path[:end]] = clades.get(path[:end], 0) + counts
    taxonomy = {f"t{k}": "; ".join(path) for k, path in enumerate(reads)}
    layouts = [
        (pd.DataFrame(dict(zip(taxonomy, reads.values(), strict=True))), taxonomy),
        (pd.DataFrame({";".join(path): counts for path, counts in reads.items()}), None),
        (pd.DataFrame({"|".join(path): counts for path, counts in clades.items()}), None),
        (pd.DataFrame({";".join(path): counts for path, counts in clades.items()}), None),
    ]
    for prefix, rank in RANKS.items():
        expected = summed_by_hand(reads, prefix)
        for table, lineages in layouts:
            found = arrange(table.copy(), "auto", lineages, rank).table
            pd.testing.assert_frame_equal(found.sort_index(axis=1), expected)
            assert list(found.attrs["taxonomy"]) == found.columns.tolist()
    # In percent and rounded, the same clades have reads of their own, and no other does.
    totals = expected.sum(axis=1)
    percent = tidy_table((100 * layouts[2][0].div(totals, axis=0)).round(5)).table
    np.testing.assert_allclose(percent.sort_index(axis=1).mul(totals / 100, axis=0), expected, 1e-3)
    assert tidy_table(layouts[1][0]).table.equals(layouts[1][0])


def test_columns_without_a_lineage(read):
    taxonomy = pd.Series({"a": "k__B; g__G", "b": "k__B; g__G"})
    table = read("sample,a,age,b\nx,1,30,2\ny,3,40,5\n", taxonomy=taxonomy, rank="genus")
    assert table.to_dict("list") == {"k__B|g__G": [3, 8], "age": [30, 40]}
    taxa = read("#OTU ID,x,y\na,1,3\nc,30,40\nb,2,\n", taxonomy=taxonomy, rank="genus")
    np.testing.assert_array_equal(taxa[["k__B|g__G", "unclassified"]], [[3, 30], [np.nan, 40]])


def test_a_taxonomy_shows_that_numbered_rows_are_taxa(read):
    table = read('"","x","y"\n"549",1,2\n"951",3,4\n', taxonomy={549: "g__G", 951: "g__H"})
    assert table.to_dict("list") == {"549": [1, 2], "951": [3, 4]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": "genus"}, "no lineages"),
        ({"rank": "genera"}, "rank must be one of"),
        ({"taxonomy": {"z": "k__B"}}, r"names \('z'\) do not match"),
        ({"taxonomy": {"a": "k__B; p__F"}, "rank": "genus"}, "no lineage reaches"),
        ({"taxonomy": {"a": "A;B;C;D;E;F;G;H"}, "rank": "genus"}, "rank of 'H' is not known"),
        ({"taxonomy": {"b": "g__G"}, "rank": "genus"}, "negative"),
        ({"taxonomy": pd.Series(["g__G", "g__H"], ["a", "a"])}, "repeat.*'a'"),
    ],
)
def test_sums_that_would_be_wrong_are_refused(read, options, message):
    with pytest.raises(ValueError, match=message):
        read("sample,a,b\nx,1,2\ny,3,-4\n", **options)


def test_tables_from_python_follow_the_same_rules():
    functions = pd.DataFrame({"P": [3, 4], "P|g__A.s__A_b": [1, 2], "Q|unclassified": [5, 6]})
    assert tidy_table(functions).table.columns.tolist() == ["P", "Q|unclassified"]
    given = pd.DataFrame({"a": [1, 2], "b": [3, 4]})
    given.attrs["taxonomy"] = pd.Series({"a": ["k__B", None, "c__C"], "b": np.nan})
    assert tidy_table(given).table.attrs["taxonomy"] == {"a": "k__B; ; c__C", "b": ""}
    assert isinstance(given.attrs["taxonomy"], pd.Series)
    with pytest.raises(ValueError, match=r"mothur's column 'numOtus'.*read_table"):
        tidy_table(given.assign(numOtus=2))


def test_no_letter_is_drawn_as_a_box(tmp_path):
    """Matplotlib ships a font with U+23E6, though not its usual one. None has U+FFFE."""
    default = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    assert not default.get_char_index(0x23E6)
    assert canvas.literal("é\u23e6\ufffe $x$") == "é\u23e6[FFFE] \\$x\\$"
    with warnings.catch_warnings(action="error"), canvas.png_file(tmp_path / "plot.png"):
        ax = canvas.get_axes(None)
        ax.set_xticks([0, 1], [canvas.literal("乳酸菌\t1"), canvas.literal("\u23e6")])
        ax.set_title(canvas.literal("\u23e6 년"))
