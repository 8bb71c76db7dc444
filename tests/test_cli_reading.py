"""The options that every command shares, from the files to the tables that it works on."""

from argparse import ArgumentParser

import numpy as np
import pandas as pd
import pytest

from ordhinge.cli.options import add_column_arguments
from ordhinge.cli.reading import read_samples

FILES = {
    "gut.shared": "label,Group,numOtus,Otu1,Otu2\n0.03,a,2,1,2\n0.03,b,2,3,4\n0.03,c,2,5,\n",
    "gut.taxonomy": "OTU,Size,Taxonomy\nOtu1,9,Bacteria;F;\nOtu2,6,Bacteria;F;\n",
    "blood.csv": "sample,Otu1,iron\nc,10,0.5\nb,20,0.7\na,30,0.9\nz,40,1.1\n",
    "meta.csv": "sample-id,site,run,ph\n#q2:types,,categorical,\nb,gut,2,7\na,skin,1,6\n",
    "survey.csv": "id,q1,q2,age,town\n1,often,never,30,A\n1,never,,40,B\n2,at times,often,30,A\n",
}


@pytest.fixture
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def samples(*words, blanks=True, **options):
        parser = ArgumentParser()
        add_column_arguments(parser, covariates=True, several=True, by="--by" in words)
        return read_samples(parser.parse_args(words), blanks=blanks, **options)

    return samples


def test_several_files_each_with_its_taxonomy(samples, capsys):
    found = samples("gut.shared", "blood.csv")
    assert found.X.loc["a"].to_dict() == {"gut:Otu1": 1, "Otu2": 2, "blood:Otu1": 30, "iron": 0.9}
    assert list(found.dropped) == ["z"] and "(a mothur shared file)" in capsys.readouterr().out
    found = samples("gut.shared", "blood.csv", "--taxonomy", "gut.taxonomy", "--rank", "Phylum")
    assert {name: table.loc["b"].to_dict() for name, table in found.tables.items()} == {
        "gut": {"Bacteria|F": 7},
        "blood": {"Otu1": 20, "iron": 0.7},
    }
    assert found.tables["gut"].attrs["taxonomy"]["Bacteria|F"] == "Bacteria|F"


def test_blanks(samples):
    assert samples("gut.shared").X.isna().sum().tolist() == [0, 1]
    assert list(samples("gut.shared", "--drop-missing").dropped) == ["c"]
    found = samples("survey.csv", "--exclude", "town", "--drop-missing")
    assert found.unused.to_dict("index") == {"1": {"town": "A"}, "2": {"town": "A"}}
    for words, blanks in ((), False), (("--covariates", "Otu2"), True):
        with pytest.raises(ValueError, match="--drop-missing"):
            samples("gut.shared", *words, blanks=blanks)


def test_metadata(samples):
    alone = samples("gut.shared", "--metadata", "meta.csv", all_metadata=True)
    np.testing.assert_array_equal(alone.metadata.ph, [6, 7, np.nan])
    found = samples("gut.shared", "--metadata", "meta.csv", "--by", "site", "--covariates", "run")
    assert found.by.to_dict() == {"a": "skin", "b": "gut"} and list(found.dropped) == ["c"]
    assert isinstance(found.covariates.run.dtype, pd.CategoricalDtype)


def test_where(samples):
    for condition in "site=gut", "ph=7.0", "run=2", "Group=b":
        words = ["--metadata", "meta.csv"] * (condition != "Group=b")
        found = samples("gut.shared", *words, "--where", condition)
        assert found.X.to_dict("index") == {"b": {"Otu1": 3, "Otu2": 4}}
    found = samples("survey.csv", "--where", "town=A", "--where", "id=2", "--where", "id=1")
    assert found.X.columns.tolist() == ["q1", "q2", "age"] and found.X.index.tolist() == ["1", "2"]


def test_levels(samples):
    X = samples("survey.csv", "--levels", "never", "at times", "often").X
    assert X.q1.cat.codes.tolist() == [2, 0, 1] and X.q2.cat.codes.tolist() == [0, -1, 2]
    assert X.q1.cat.ordered and X.town.tolist() == ["A", "B", "A"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("survey.csv --where town", "COLUMN=VALUE"),
        ("survey.csv --where town=C", "there are 'A', 'B'"),
        ("survey.csv --where Town=A", "Similar: 'town'"),
        ("survey.csv --levels never,often", "'q1' has values that are not in --levels: 'at times'"),
        ("survey.csv --levels low,high", "No column is rated"),
        ("blood.csv --rank genus", "no lineages"),
        ("blood.csv blood.csv", "named twice"),
        ("blood.csv survey.csv", "do not match"),
        ("blood.csv --taxonomy gut.taxonomy gut.taxonomy", "more files than"),
    ],
)
def test_mistakes_are_named(samples, words, message):
    with pytest.raises(ValueError, match=message):
        samples(*words.split())


def test_codes_that_are_one_number_stay_apart(samples, tmp_path):
    (tmp_path / "codes.csv").write_text("ward,run\n1.1,10\n1.10,2\n1.2,2.0\n")
    found = samples("codes.csv", "--categorical", "ward", "run").X
    assert found.to_dict("list") == {"ward": ["1.1", "1.10", "1.2"], "run": [10, 2, 2]}
