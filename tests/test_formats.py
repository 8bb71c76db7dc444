"""One table, as each tool writes it, is read as that table."""

import bz2
import gzip
import io
import json
import pickle
import sys
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ordhinge import read_table
from ordhinge.data import source

COUNTS = pd.DataFrame([[5, 0, 12], [0, 7, 3]], ["007", "12"], ["Otu1", "Otu2", "Otu3"])
LINEAGES = ["k__B; p__F; g__Blautia", "k__B; p__F; g__Blautia", "k__B; p__G; g__"]


def tsv(text):
    return text.replace(" | ", "\t")


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def artifact(kind, name, content):
    return zipped(
        {
            "uuid/provenance/artifacts/other/metadata.yaml": "type: EMPSingleEndSequences\n",
            "uuid/metadata.yaml": f"uuid: uuid\ntype: {kind}\n",
            f"uuid/data/{name}": content,
        }
    )


def biom_hdf5(n_samples=2):
    data, matrix = io.BytesIO(), sparse.csr_array(COUNTS.T.to_numpy(float))
    with h5py.File(data, "w") as file:
        file["observation/ids"] = COUNTS.columns.tolist()
        file["sample/ids"] = [*COUNTS.index, *map(str, range(n_samples - 2))]
        for part in "data", "indices", "indptr":
            file[f"observation/matrix/{part}"] = getattr(matrix, part)
    return data.getvalue()


def biom_json(taxonomy=(None,) * 3):
    rows = zip(COUNTS, taxonomy, strict=True)
    record = {
        "format": "Biological Observation Matrix 1.0.0",
        "rows": [{"id": name, "metadata": ranks and {"taxonomy": ranks}} for name, ranks in rows],
        "columns": [{"id": name, "metadata": None} for name in COUNTS.index],
        "matrix_type": "dense",
        "data": COUNTS.T.to_numpy().tolist(),
    }
    return json.dumps(record)


SHARED = tsv("""\
label | Group | numOtus | Otu1 | Otu2 | Otu3
0.03 | 007 | 3 | 5 | 0 | 12
0.03 | 12 | 3 | 0 | 7 | 3
""")
COMPRESSED = tsv("""\
#Compressed Format: groupIndex,abundance. For example 1,6 would mean an abundance of 6 for group 007.
#2,007 | 5,12 | 
Representative_Sequence | total | 007 | 12
Otu1 | 5 | 2,5
Otu2 | 7 | 5,7
Otu3 | 15 | 2,12 | 5,3
""")  # noqa: E501, W291
MELTED = COUNTS.rename_axis("Sample").reset_index().melt("Sample", None, "OTU", "Abundance")
FILES = {
    "a QIIME 2 feature table": artifact(
        "FeatureTable[Frequency]", "feature-table.biom", biom_hdf5()
    ),
    "a BIOM table": biom_hdf5(),
    "a BIOM table, gzipped": gzip.compress(biom_hdf5()),
    "a BIOM table, as JSON": biom_json(),
    "a mothur shared file": SHARED,
    "a mothur shared file, with tabs at the line ends": SHARED.replace("\n", "\t\n"),
    "a mothur shared file, from a spreadsheet": SHARED.replace("\t", ";").replace(".", ","),
    "a mothur count table": tsv(
        "Representative_Sequence | total | 007 | 12\nOtu1 | 5 | 5 | 0\nOtu2 | 7 | 0 | 7\n"
        "Otu3 | 15 | 12 | 3\n"
    ),
    "a mothur count table, compressed": COMPRESSED,
    "a Bracken table": tsv(
        "name | taxonomy_id | taxonomy_lvl | 007_num | 007_frac | 12_num | 12_frac\n"
        "Otu1 | 816 | G | 5 | 0.29412 | 0 | 0.00000\nOtu2 | 838 | G | 0 | 0.00000 | 7 | 0.70000\n"
        "Otu3 | 561 | G | 12 | 0.70588 | 3 | 0.30000\n"
    ),
    "a HUMAnN table": tsv(
        "# Pathway | 007_Abundance-RPKs | 12_Abundance-RPKs\nOtu1 | 5 | 0\n"
        "Otu1|g__Blautia.s__Blautia_obeum | 4 | 0\nOtu1|unclassified | 1 | 0\nOtu2 | 0 | 7\n"
        "Otu3 | 12 | 3\n"
    ),
    "phyloseq's long table": MELTED.query("Abundance > 0").assign(Genus="Blautia").to_csv(),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_counts_alone(read, name):
    table = read(FILES[name], "no-suffix")
    assert table.to_dict() == COUNTS.to_dict()
    assert table.attrs["format"] == name.split(",")[0]


CLADES = [
    ("k__B", "2", 90, 100),
    ("k__B|p__F", "2|12", 90, 100),
    ("k__B|p__F|g__G", "2|12|5", 70, 100),
    ("k__B|p__F|g__G|s__G_a", "2|12|5|8", 70, 40),
    ("k__B|p__F|g__G|s__G_a|t__SGB1", "2|12|5|8|", 70, 40),
    ("k__B|p__F|g__G|s__G_b", "2|12|5|9", 0, 60),
]
SPECIES = {
    "unclassified": {"a": 10, "b": 0},
    "k__B|p__F|unclassified": {"a": 20, "b": 0},
    "k__B|p__F|g__G|s__G_a": {"a": 70, "b": 40},
    "k__B|p__F|g__G|s__G_b": {"a": 0, "b": 60},
}
PLAIN_ROWS = "".join(f"{name} | {a} | {b}\n" for name, _, a, b in CLADES)
PROFILES = {
    "MetaPhlAn 2": "ID | a | b\n#SampleID | Metaphlan2_Analysis | Metaphlan2_Analysis\n"
    + f"{PLAIN_ROWS}unclassified | 10 | 0\n",
    "MetaPhlAn 3": "#mpa_v30_CHOCOPhlAn_201901\nclade_name | NCBI_tax_id | a | b\n"
    + "UNKNOWN | -1 | 10 | 0\n"
    + "".join(" | ".join(map(str, clade)) + "\n" for clade in CLADES),
    "MetaPhlAn 4": f"#mpa_vJan21\nclade_name | a | b\nUNCLASSIFIED | 10 | 0\n{PLAIN_ROWS}",
    "combine_mpa.py": f"#Classification | a | b\n{PLAIN_ROWS}unclassified | 10 | 0\n",
    "combine_kreports.py": """\
#Number of Samples: 2
#a | a.kreport
#b | b.kreport
#perc | tot_all | tot_lvl | a_all | a_lvl | b_all | b_lvl | lvl_type | taxid | name
3.0 | 6 | 6 | 6 | 6 | 0 | 0 | U | 0 | unclassified
97.0 | 194 | 4 | 94 | 4 | 100 | 0 | R | 1 | root
95.0 | 190 | 0 | 90 | 0 | 100 | 0 | K | 2 |   B
95.0 | 190 | 0 | 90 | 0 | 100 | 0 | K1 | 3 |     Some group
95.0 | 190 | 20 | 90 | 20 | 100 | 0 | P | 12 |       F
85.0 | 170 | 0 | 70 | 0 | 100 | 0 | G | 5 |         G
55.0 | 110 | 0 | 70 | 0 | 40 | 0 | S | 8 |           G_a
55.0 | 110 | 110 | 70 | 70 | 40 | 40 | S1 | 7 |             G_a K12
30.0 | 60 | 60 | 0 | 0 | 60 | 60 | S | 9 |           G_b
""",
}


@pytest.mark.parametrize("name", PROFILES)
def test_profiles_of_all_ranks_give_their_species(read, name):
    table = read(tsv(PROFILES[name]))
    assert table.to_dict() == SPECIES and "species rank" in table.attrs["notes"][-1]
    genera = read(tsv(PROFILES[name]), rank="genus")
    assert genera["k__B|p__F|g__G"].tolist() == [70, 100] and (genera.sum(axis=1) == 100).all()


TAXONOMY_TSV = "".join(
    f"{n}\t{lineage}\t0.9\n" for n, lineage in zip(COUNTS, LINEAGES, strict=True)
)
TAXONOMIES = {
    "artifact": artifact(
        "FeatureData[Taxonomy]", "taxonomy.tsv", "Feature ID\tTaxon\tConfidence\n" + TAXONOMY_TSV
    ),
    "exported": tsv("Feature ID | Taxon | Confidence\n#q2:types | categorical | numeric\n")
    + TAXONOMY_TSV,
    "no header": TAXONOMY_TSV,
    "mothur": tsv(
        "OTU | Size | Taxonomy\nOtu1 | 5 | k__B(100);p__F(99);g__Blautia(80);\n"
        "Otu2 | 7 | k__B(100);p__F(100);g__Blautia(100);\n"
        "Otu3 | 15 | k__B(100);p__G(100);p__G_unclassified(100);\n"
    ),
    "DADA2": '"","Kingdom","Phylum","Genus"\n"Otu3","k__B","p__G",NA\n'
    '"Otu1","B","F","Blautia"\n"Otu2","B","F","Blautia"\n',
}
GENERA = {
    "k__B|p__F|g__Blautia": {"007": 5, "12": 7},
    "k__B|p__G|unclassified": {"007": 12, "12": 3},
}


@pytest.mark.parametrize("name", TAXONOMIES)
def test_taxonomy_files(read, tmp_path, name):
    content = TAXONOMIES[name]
    (tmp_path / "taxa").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert read(SHARED, taxonomy=tmp_path / "taxa", rank="genus").to_dict() == GENERA
    if name != "no header":
        with pytest.raises(ValueError, match="is a taxonomy"):
            read(content)


def test_biom_lineages_may_have_gaps(read):
    ranks = [["Bacteria", None, "Bacilli"], ["Bacteria", "Firmicutes", None], None]
    assert read(biom_json(ranks), rank="class").iloc[0].to_dict() == {
        "k__Bacteria|c__Bacilli": 5,
        "Bacteria|Firmicutes|unclassified": 0,
        "unclassified": 12,
    }


def test_mothur_labels_are_chosen(read):
    both = SHARED + tsv("0.05 | 007 | 2 | 5 | 12\n0.05 | 12 | 2 | 7 | 3\n")
    with pytest.raises(ValueError, match=r"sheet=: '0.03', '0.05'"):
        read(both)
    assert read(both, sheet="0.05").to_numpy().tolist() == [[5, 12], [7, 3]]


def test_qiime_metadata(read):
    table = read(
        tsv(
            "#Written by | the core facility\nsample-id | run | depth | ph | site\n"
            "#q2:types | Categorical | numeric |  | categorical\n"
            "#q2:missing |  |  |  | INSDC:missing\n"
            "a | 10 | not applicable | not collected | not provided\n# redone | later\n\n"
            "b | 2 | 7 | 6.5 | gut\nc | 02 | 3 | 7\nd | 2 | 1e1 | 7 | skin\n"
        )
    )
    assert table.index.tolist() == list("abcd")
    assert table.run.cat.categories.tolist() == ["2", "02", "10"]
    np.testing.assert_array_equal(
        table[["depth", "ph"]].T, [[np.nan, 7, 3, 10], [np.nan, 6.5, 7, 7]]
    )
    assert table.site.isna().tolist() == [True, False, True, False]
    with pytest.raises(ValueError, match="'ph' is numeric, but it has 'acid'"):
        read(tsv("id | ph\n#q2:types | numeric\na | 7\nb | acid\n"))
    assert read("id,ph\n#1,7\n2,6\n").index.tolist() == ["#1", "2"]


def test_parquet(read):
    pytest.importorskip("pyarrow")
    indexed = COUNTS.rename_axis("barcode")
    for stored in indexed, indexed.T, indexed.rename_axis("sample").reset_index():
        assert read(stored.to_parquet(), "t.parquet").to_dict() == COUNTS.to_dict()


def test_h5ad(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs, var = COUNTS[[]].assign(ph=[6, 7]), pd.DataFrame({"Taxon": LINEAGES}, COUNTS.columns)
    layers = {"doubled": 2 * COUNTS.to_numpy()}
    anndata.AnnData(sparse.csr_matrix(COUNTS), obs, var, layers=layers).write(tmp_path / "t.h5ad")
    assert read_table(tmp_path / "t.h5ad", rank="genus").to_dict() == GENERA
    assert read_table(tmp_path / "t.h5ad", sheet="doubled").to_dict() == (2 * COUNTS).to_dict()


def test_a_missing_library_names_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[parquet\]"'):
        read(b"PAR1\x15\x04")


OTHER_FILES = {
    "old Excel workbook": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "R data": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "pickle": pickle.dumps([1]),
    "bzip2": bz2.compress(b"a,b\n1,2\n"),
    "OpenDocument": zipped({"content.xml": ""}),
    "zip archive of 'a.csv'": zipped({"a.csv": "a,b\n1,2\n"}),
    r"QIIME 2's Phylogeny\[Rooted\]": artifact("Phylogeny[Rooted]", "tree.nwk", "(a,b);"),
    "not a whole .xlsx, .qza": FILES["a QIIME 2 feature table"][:-30],
    "not a whole HDF5": biom_hdf5()[:900],
    "file of sequences": b">a\n" + b"ACGT" * 9,
    "binary file of an unknown kind": bytes(range(256)),
    "Kraken's report of one sample": b" 12.50\t5\t5\tU\t0\tunclassified\n",
    "profile of one sample": tsv(f"#clade_name | relative_abundance | x\n{PLAIN_ROWS}"),
    "'Otu3' is not `sample,count` pairs": COMPRESSED[:-5],
}


@pytest.mark.parametrize("kind", OTHER_FILES)
def test_other_files_are_named_for_what_they_are(read, kind):
    with pytest.raises(ValueError, match=kind):
        read(OTHER_FILES[kind])


def test_files_that_unpack_past_the_limits_are_refused(read, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 50_000)
    monkeypatch.setattr(source, "MAX_CELLS", 100)
    large = b"a,b\n" + b"1,2\n" * 20_000
    for content in gzip.compress(large) + gzip.compress(b""), artifact("FeatureTable", "x", large):
        with pytest.raises(ValueError, match="unpacks to more than the limit"):
            read(content)
    with pytest.raises(ValueError, match="3 x 40 is over the limit of 100 cells"):
        read(biom_hdf5(40))


def test_real_profiles_agree_with_their_own_rows(data):
    for name in "kraken2_mpa.txt.gz", "hmp2_metaphlan.tsv.gz":
        rows = pd.read_csv(data / "tools" / name, sep="\t", index_col=0).T
        for rank in "genus", "species":
            table = read_table(data / "tools" / name, rank=rank)
            listed = rows.filter(regex=rf"\|{rank[0]}__[^|]*$")
            np.testing.assert_allclose(table[listed.columns], listed, rtol=1e-14)
    assert table.shape == listed.shape  # rounding leaves nothing unclassified


def test_a_real_artifact_agrees_with_the_biom_library(data, tmp_path):
    biom = pytest.importorskip("biom")
    path = data / "tools/moving_pictures_table.qza"
    with zipfile.ZipFile(path) as archive:
        (member,) = (name for name in archive.namelist() if name.endswith(".biom"))
        expected = biom.load_table(archive.extract(member, tmp_path)).to_dataframe(dense=True).T
    pd.testing.assert_frame_equal(read_table(path), expected, check_names=False)
