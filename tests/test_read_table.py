import gzip

import numpy as np
import pandas as pd
import pytest

from ordhinge import read_table

CLEAN = """\
sample,dose,007,site
000001.10,1.5,1200,Oslo
000001.20,-0.25,0,Genève
000002.10,12.0,3,Oslo
000003.00,7.125,,Rome
"""
EXPECTED = pd.DataFrame(
    {
        "dose": [1.5, -0.25, 12, 7.125],
        "007": [1200, 0, 3, np.nan],
        "site": ["Oslo", "Genève", "Oslo", "Rome"],
    },
    pd.Index(["000001.10", "000001.20", "000002.10", "000003.00"], name="sample"),
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace("1.5", "1,5").replace("0.25", "0,25").replace("12.0", "12")
COMMAS = COMMAS.replace("7.125", "7,125")
QIIME = """\
# Constructed from biom file
#OTU ID\t01.10\t01.20\ttaxonomy
0042\t143.0\t0.0\tk__Bacteria; p__Firmicutes; g__
17\t2.0\t5.0\tk__Archaea; p__; g__
"""

SAME = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": SEMICOLONS,
    "decimal commas": COMMAS,
    "decimal commas and thousands": COMMAS.replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + HEADER + ROWS[0] + "\n  \n,,,\n" + "".join(ROWS[1:]) + ",,,\n\n",
    "title": "Trial 7, final\n\n" + CLEAN,
    "padded title": "Trial 7;;;\n;;;\n" + SEMICOLONS,
    "comments": "# Exported: 2020-01-01\nsep=,\n" + CLEAN,
    "empty outer columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "question mark": CLEAN.replace(",,", ",?,"),
    "typography": CLEAN.replace("-", "\N{MINUS SIGN}").replace("è", "e\u0300"),
    "column types": HEADER + "#q2:types,numeric,numeric,\n" + "".join(ROWS),
    "footnote": CLEAN + "\nSource: the trial's register,,,\n",
    "words for missing": CLEAN.replace(",,", ",Not provided,"),
}
REFUSED = {
    "empty": ("\n", "empty"),
    "header alone": (HEADER, "no rows"),
    "no header": ("1.5,2.5,3\n1.1,2.7,2\n1.9,2.1,4\n", "looks like data"),
    "repeated name": (CLEAN.replace("007", "dose"), "repeat.*'dose'"),
    "unnamed column": (CLEAN.replace("007", ""), "column 3 has no name"),
    "stray separator": (CLEAN.replace("1.5", "1,5"), "column 5 has no name"),
    "late stray separator": (HEADER + ROWS[0] * 200 + "a,1,2,b,c\n", "line 202"),
    "units": (HEADER + ",mg,reads,\n" + "".join(ROWS), "line 2.*units"),
    "total": (CLEAN + "Total,20.375,1203,\n", "totals"),
    "unlabelled total": ("a,b\n1,2\n3,4\n5,9\n9,15\n", "totals"),
    "1.200": ("a;b\n1.200;3\n7;4\n", "1.200 could be"),
    "1,200": ("a\tb\n1,200\t3\n7\t4\n", "1,200 could be"),
    "1.311": ("a\tb\n" + "559\t3\n" * 200 + "1.311\t4\n", "1.311 could be"),
    "late comma": ("a;b\n" + "1;2\n" * 200 + "1,200;2\n", "'a' has 1,200"),
    "both marks": (SEMICOLONS.replace("1.5", "1,5"), "both"),
    "no columns": ("sample\na\nb\n", "no other column"),
    "open quote": ('id,a,b\nx,"5 in,1\ny,6,2\nz,7 in",3\n', "quote in column 'a' is not closed"),
    "cut short": ("a,b,c,d\n1,2,3,4\n5,6,7,8\n9,1", "cut short"),
    "taxa in rows?": ("ASV,s1,s2\nx,1,2\ny,3,4\n", "orientation="),
}


def assert_expected(table):
    pd.testing.assert_frame_equal(table, EXPECTED, check_dtype=False, check_index_type=False)


@pytest.mark.parametrize("name", SAME)
def test_files_as_people_save_them(read, name):
    assert_expected(read(SAME[name]))


@pytest.mark.parametrize("name", REFUSED)
def test_unclear_files_are_refused_with_the_cause(read, name):
    content, message = REFUSED[name]
    with pytest.raises(ValueError, match=rf"table\.csv.*{message}"):
        read(content)


def test_options_settle_what_the_file_does_not(read):
    assert [read(REFUSED["1.200"][0], decimal=mark).a[0] for mark in ".,"] == [1.2, 1200]
    assert read(REFUSED["taxa in rows?"][0], orientation="samples-in-columns").y["s1"] == 3
    assert read(CLEAN, text_columns=["007"])["007"].iloc[0] == "1200"
    with pytest.raises(ValueError, match="encoding="):
        read(CLEAN.encode("cp1252"))
    assert_expected(read(CLEAN.encode("utf-16"), encoding="utf-16"))


def test_three_decimals_are_not_thousands(read, tmp_path):
    assert read("a\tb\n1.311\t3\n2.125\t4\n0\t5\n").a.tolist() == [1.311, 2.125, 0]
    assert read("a\tb\n" + "5\t3\n" * 200 + "1.5\t4\n").a.iloc[-1] == 1.5
    pd.DataFrame({"a": [7, 1.125, 9], "b": 1}).to_excel(tmp_path / "book.xlsx", index=False)
    assert read_table(tmp_path / "book.xlsx").a[1] == 1.125


def test_a_line_break_in_the_last_row_is_no_cut(read):
    assert read('a,b,c,d\n1,2,x,3\n4,5,"x\ny",6').d.tolist() == [3, 6]


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_expected(read(packed, "table.csv.gz"))
    with pytest.raises(ValueError, match="gzip"):
        read(packed[:-12], "table.csv.gz")


def test_a_gzip_bomb_is_refused(read):
    with pytest.raises(ValueError, match="more than the limit of 2 GiB"):
        read(gzip.compress(b"0," * 2**22) * 257, "table.csv.gz")


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Weighed, then dried"]}).to_excel(book, sheet_name="A", index=False)
        EXPECTED.to_excel(book, sheet_name="B", startrow=2, startcol=1)
    assert_expected(read_table(path))
    with pd.ExcelWriter(path, mode="a") as book:
        EXPECTED[::-1].to_excel(book, sheet_name="C")
    with pytest.raises(ValueError, match="sheet=: 'A', 'B', 'C'"):
        read_table(path)
    assert_expected(read_table(path, sheet="C")[::-1])


@pytest.mark.parametrize(
    ("content", "options", "ids"),
    [
        ("who,a\nx,1\ny,2\n", {}, ["x", "y"]),
        (",a\n01,1\n02,2\n", {}, ["01", "02"]),
        ('"a" "b"\n"1" 5 6\n"2" 7 8\n', {}, ["1", "2"]),
        ("patient_id,a\n01,1\n02,2\n", {}, ["01", "02"]),
        ("a,SampleID\n1,NA\n2,02\n", {}, ["NA", "02"]),
        ("code,a\n01,1\n02,2\n", {"id_column": "code"}, ["01", "02"]),
        ("who,a\nx,1\ny,2\n", {"id_column": False}, [0, 1]),
        ("sex,a\nf,1\nf,2\n", {}, [0, 1]),
        ("age,a\n31,1\nabout 40,2\n52,2\n", {}, [0, 1, 2]),
        ("326792,9753\n0,7\n4,2\n", {}, [0, 1]),
    ],
)
def test_which_column_is_the_id(read, content, options, ids):
    assert read(content, **options).index.tolist() == ids


def assert_qiime(table):
    assert table.to_dict("index") == {
        "01.10": {"0042": 143, "17": 2},
        "01.20": {"0042": 0, "17": 5},
    }
    assert table[["17"]].attrs["taxonomy"]["17"] == "k__Archaea; p__; g__"


def test_qiime(read):
    assert_qiime(read(QIIME, "otus.tsv"))
    assert read(QIIME, "otus.tsv", orientation="samples-in-rows").index.tolist() == ["0042", "17"]


def test_biom(read, tmp_path):
    biom = pytest.importorskip("biom")
    lineages = [{"taxonomy": line.split("\t")[-1].split("; ")} for line in QIIME.splitlines()[2:]]
    table = biom.Table(np.array([[143, 0], [2, 5]]), ["0042", "17"], ["01.10", "01.20"], lineages)
    assert_qiime(read(table.to_json("test"), "json.biom"))
    with biom.util.biom_open(str(tmp_path / "hdf5.biom"), "w") as file:
        table.to_hdf5(file, "test")
    assert_qiime(read_table(tmp_path / "hdf5.biom"))
    with pytest.raises(ValueError, match="BIOM"):
        read(table.to_json("test")[:-20], "json.biom")


def test_a_qiime_table_whose_columns_were_moved_or_added_to(tmp_path):
    file = tmp_path / "otus.tsv"
    file.write_text("taxonomy\ta\tb\tc\t#OTU ID\nk__X\t1\t2\t3\t007\nk__Y\t4\t5\t6\t008\n")
    table = read_table(file)
    assert table.to_dict("list") == {"007": [1, 2, 3], "008": [4, 5, 6]}
    assert table.attrs["taxonomy"] == {"007": "k__X", "008": "k__Y"}
    file.write_text("#OTU ID\ta\tb\tc\tnotes\n007\t1\t2\t3\tseen\n008\t4\t5\t6\t\n")
    with pytest.raises(ValueError, match="these hold text: 'notes'"):
        read_table(file)


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_quotes_as_r_escapes_them(read, separator):
    rows = [['"a"', '"b"'], ['"x"', r'"5\" nail"', "1"], ['"y"', r'"say \"hi\""', "2"]]
    table = read("".join(separator.join(row) + "\n" for row in rows))
    assert table.to_dict("index") == {"x": {"a": '5" nail', "b": 1}, "y": {"a": 'say "hi"', "b": 2}}
    assert read('id,a,b\nx,"C:\\",1\n').a["x"] == "C:\\"


@pytest.mark.parametrize("seed", range(12))
def test_wide_tables_are_read_as_they_were_written(read, seed):
    """They have a reader of their own, which leaves anything unusual to the general one."""
    rng = np.random.default_rng(seed)
    ids = pd.Index(["NA", "007", 'a "b"' if seed > 9 else "a", "c,d", "1e3", "é"], name="sample")
    table = pd.DataFrame(rng.integers(-9, 999, (6, 130)), ids).add_prefix("v")
    for name in rng.choice(table.columns, [0, 1, 60, 130][seed % 4], replace=False):
        table[name] = rng.normal(size=6)
    if seed % 3 == 1:
        table["v7"] = [1, 2, np.nan, 4, 5, 6.5]
    if seed % 3 == 2:
        table["v5"], table["v9"] = list("abcabc"), [1, 2, 3, 4, 5, 2**40 + 1]
    found = read(table.to_csv(sep=",\t"[seed % 2]))
    pd.testing.assert_frame_equal(found, table, rtol=1e-12, atol=0, check_index_type=False)
    assert found.select_dtypes("int").equals(table.select_dtypes("int"))


def test_a_total_below_taxa_is_left_out(read):
    table = read(QIIME + "Total\t145\t5\t\n")
    assert table.columns.tolist() == ["0042", "17"] and "'Total'" in table.attrs["notes"][-1]
    assert "Total" in read(QIIME + "Total\t7\t5\t\n")


TAXA = {
    "numbered": [f"ASV_{k}" for k in range(6)],
    "lineages": [f"k__Bacteria; p__P{k}" for k in range(6)],
    "sequences": ["ACGT" * 20 + "A" * k for k in range(6)],
}


@pytest.mark.parametrize("corner", ["", "Sample", "OTU"])
@pytest.mark.parametrize("names", TAXA)
def test_taxa_in_rows_are_turned_whatever_the_header(read, names, corner):
    counts = pd.DataFrame(np.arange(18).reshape(3, 6) ** 2, ["a", "b", "c"], TAXA[names])
    for written in counts, counts.T:
        table = read(written.rename_axis(corner).to_csv())
        assert table.to_dict() == counts.to_dict()


@pytest.mark.parametrize(
    "names",
    [
        ["Bacteroides", "Blautia", "Prevotella", "Dorea", "Streptococcus", "Roseburia"],
        [f"sp{k}" for k in range(6)],
        [f"{k:032x}" for k in range(10, 16)],
    ],
)
def test_rows_that_may_be_taxa_are_asked_about(read, names):
    text = pd.DataFrame(np.arange(18).reshape(6, 3) ** 2, names, ["a", "b", "c"]).to_csv()
    with pytest.raises(ValueError, match=r"may be taxa.*orientation="):
        read(text)
    assert read(text, orientation="samples-in-columns").columns.tolist() == names
    assert read(text, orientation="samples-in-rows").index.tolist() == names


def abundances(names):
    """40 samples of 25 taxa, of which a few hold most of the reads."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.lognormal(2, 1.5, 25) * rng.lognormal(0, 0.5, (40, 1)))
    return pd.DataFrame(
        counts, map(names.format, range(40)), rng.permutation(10**5)[:25].astype(str)
    )


@pytest.mark.parametrize("names", ["Sample_{}", "SRR10{}", "S{}", "10317.00{}", "gut{}a", "20{}7"])
def test_numbered_taxa_under_a_blank_corner_are_never_samples(read, names):
    counts = abundances(names)
    assert read(counts.to_csv()).equals(counts)
    if names in ("Sample_{}", "SRR10{}"):
        assert read(counts.T.to_csv()).equals(counts)
        with pytest.raises(ValueError, match="these hold text: 'notes'"):
            read(counts.T.assign(notes="seen").to_csv())
    else:
        for ending in "", ".0":
            with pytest.raises(ValueError, match=r"rows have ids like.*may be taxa.*orientation="):
                read(counts.add_suffix(ending).T.to_csv())
    assert read(counts.T.to_csv(), orientation="samples-in-columns").equals(counts)


def test_numbered_samples_stay_in_rows(read):
    counts = abundances("").rename(columns="S{}".format).set_axis(np.arange(1, 41).astype(str))
    assert read(counts.to_csv()).equals(counts)
    ratings = (counts % 5).set_axis(np.arange(7000, 7040).astype(str))
    assert read(ratings.to_csv()).equals(ratings)


@pytest.mark.parametrize(("separator", "decimal"), [",.", "\t.", " .", ";,", "\t,"])
@pytest.mark.parametrize("blank", ["", "NA", ".", "#N/A"])
def test_wide_tables_with_blanks_need_no_general_reader(
    read, monkeypatch, separator, decimal, blank
):
    monkeypatch.delattr(pd, "read_csv")
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 99, (30, 120)) / 4).mask(rng.random((30, 120)) < 0.4)
    table = table.add_prefix("v").rename(index="s{}".format).rename(index={"s3": "NA"})
    table.insert(7, "note", ["a,,b\t\tc NA 1,5", "1.5;;NA;"] * 15)
    blank = blank or "?" * (separator == " ")
    text = table.rename_axis("id").to_csv(sep=separator, decimal=decimal, na_rep=blank)
    assert read(text + "\n").equals(table)


@pytest.mark.parametrize("separator", ["\t", " "])
def test_wide_tables_with_padding_and_a_late_fraction(read, separator):
    table = pd.DataFrame(np.arange(600).reshape(5, 120) ** 2 % 97).add_prefix("v")
    for written in table, table.assign(v5=[1, 2, 3, 4, 5.5]):
        lines = written.to_csv(sep=separator, index=False, float_format="%g").splitlines(True)
        assert read("".join(lines)).equals(written)
        assert read("".join(" " + line for line in lines)).equals(written)
        if separator == "\t":
            assert read("".join(lines) + "\t" * 119 + "\n").eq(written).all(axis=None)
