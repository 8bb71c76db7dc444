import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ordhinge as oh

GRADES = ["low", "medium", "high"]


@pytest.fixture
def patients(tmp_path):
    X, y, *_ = oh.simulate.ordinal_regression(150, 4, coef=[2, -2])
    table = pd.DataFrame(X, [f"{k:04}" for k in range(150)], ["age", "=SUM(A1)", "c", "d"])
    table = table.assign(ward=["01", "A", "B"] * 50, grade=np.array(GRADES)[y]).rename_axis("id")
    table.to_csv(tmp_path / "patients.csv")
    return table


@pytest.fixture
def reads(tmp_path):
    """A QIIME table in which acidity drives six taxa, and its metadata in another order."""
    rng = np.random.default_rng(0)
    ph, samples = rng.normal(size=120), [f"{k:03}.10" for k in range(120)]
    means = np.exp(3 + rng.normal(0, 0.6, (120, 30)) + np.outer(ph, np.arange(30) < 6))
    table = pd.DataFrame(rng.poisson(means).T, [f"{k:03}" for k in range(30)], samples)
    table["taxonomy"] = "k__Bacteria; g__Blautia"
    table.rename_axis("#OTU ID").to_csv(tmp_path / "otus.tsv", sep="\t")
    metadata = pd.DataFrame({"ph": ph, "acid": np.where(ph < 0, "yes", "no")}, samples)
    metadata.rename_axis("barcode")[:0:-1].to_csv(tmp_path / "metadata.csv")


def test_ordinal_then_predict(run, patients, tmp_path):
    out = run("ordinal patients.csv --target grade --classes low medium high --out fit")
    assert "low < medium < high" in out and "Post-selection" in out and "proportional odds" in out
    assert "'=SUM(A1)" in pd.read_csv("fit/summary.csv").term.tolist()
    model = oh.OrdinalLassoCV(classes=GRADES).fit(patients.iloc[:, :-1], patients.grade)
    new = patients[patients.ward == "01"].iloc[:, ::-1]
    new.to_csv("new.tsv", sep="\t")
    run("predict fit/model.json new.tsv --out new.csv")
    predictions = pd.read_csv("new.csv", dtype={"id": str})
    assert predictions["id"].tolist() == new.index.tolist()
    assert predictions.filter(like="P(").columns.tolist() == [f"P({grade})" for grade in GRADES]
    found = predictions[[f"P({label})" for label in model.classes_]]
    np.testing.assert_allclose(found, model.predict_proba(new), atol=1e-8)

    assert "no column 'age'" in run("predict fit new.csv", 1)
    assert "would replace" in run("predict fit patients.csv --out patients.csv", 1)
    (tmp_path / "fit/mine.txt").touch()
    run("ordinal patients.csv --target grade --classes low,medium,high --penalty 0 --out fit")
    assert (tmp_path / "fit/mine.txt").exists() and not (tmp_path / "fit/path.png").exists()


def test_the_modelled_class_can_be_chosen(run, patients):
    patients.assign(grade=np.where(patients.grade == "high", 1, 2)).to_csv("two.csv")
    out = run("ordinal two.csv --target grade --classes 2 1 --penalty 0 --columns age")
    assert "favours 1 rather than 2" in " ".join(out.split())
    assert oh.load_model("ordhinge-ordinal/model.json").coef_[0] > 0


@pytest.mark.parametrize("command", ["ordinal", "select"])
def test_blanks_and_unordered_labels(run, patients, command):
    assert "--classes" in run(f"{command} patients.csv --target grade", 1)
    assert "Similar: 'grade'" in run(f"{command} patients.csv --target Grade", 1)
    patients = patients.astype({"c": object})
    patients.iloc[:4, -1], patients.iloc[3:5, 2] = "", "?"
    patients.to_csv("blanks.csv")
    words = f"{command} blanks.csv --target grade --classes low,medium,high"
    # A selection takes blank predictors, so only the outcome's stop it.
    assert ("in 'grade' (4)" if command == "select" else "'c' (2), 'grade' (4)") in run(words, 1)
    assert "5 of 150 samples" in run(f"{words} --drop-missing")


def test_select(run, patients):
    run("select patients.csv --target grade --classes low medium high --fdr 0.01 --out chosen")
    chosen = pd.read_csv("chosen/selection.csv", index_col="term").query("selected")
    assert chosen.sign.to_dict() == {"age": 1, "'=SUM(A1)": -1}


def test_network_with_metadata(run, reads, tmp_path):
    assert "read counts" in run("network otus.tsv --hidden-factors 0 --out plain")
    out = run("network otus.tsv --metadata metadata.csv --covariates ph --seed 5 --out adjusted")
    assert "119 of 120 samples" in out and "Adjusted for ph" in out
    assert len(pd.read_csv("adjusted/edges.csv")) < len(pd.read_csv("plain/edges.csv")) / 2
    assert pd.read_csv("adjusted/left_out.csv", dtype=str).name.tolist() == ["000.10"]
    nodes = pd.read_csv("adjusted/nodes.csv", dtype=str)
    assert nodes.name[1] == "001" and nodes.taxonomy[1] == "k__Bacteria; g__Blautia"
    record = json.loads((tmp_path / "adjusted/settings.json").read_text())
    assert record["settings"]["random_state"] == 5
    assert "no < yes" in run("select otus.tsv --metadata metadata.csv --target acid")
    assert "follows ph" in run("network otus.tsv --metadata metadata.csv --hidden-factors 1")


def test_demo(run, tmp_path):
    assert float(run("demo").split("Recall ")[1][:4]) > 0.8
    assert (tmp_path / "ordhinge-demo/network.png").read_bytes().startswith(b"\x89PNG")


def test_errors_name_options_and_write_nothing(run, tmp_path):
    (tmp_path / "taxa.csv").write_text("OTU,a,b\nx,1,2\ny,3,4\n")
    assert "--orientation 'samples-in-columns'" in run("network taxa.csv", 1)
    assert "absent.csv" in run("network absent.csv", 1)
    assert "is a file" in run("network taxa.csv --out taxa.csv", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["taxa.csv"]


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "ordhinge", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "network" in done.stdout and "numpy" not in done.stderr


def test_a_subject_column_in_the_metadata_is_taken_for_groups(run):
    """Fifteen subjects' own levels link independent variables, unless they are groups."""
    rng, subject = np.random.default_rng(0), np.arange(300) // 20
    values = rng.normal(size=(300, 12)) + rng.normal(size=(15, 12))[subject]
    table = pd.DataFrame(values, [f"s{k}" for k in range(300)]).add_prefix("v")
    facts = pd.DataFrame({"subject": subject, "y": subject % 2}, table.index)
    table.rename_axis("sample").to_csv("table.csv")
    facts.rename_axis("sample").to_csv("facts.csv")
    named = oh.infer_network(table, groups=facts["subject"])
    assert oh.infer_network(table, metadata=facts).pairs.equals(named.pairs)
    assert named.edges.empty and len(oh.infer_network(table, metadata=facts, groups=False).edges)
    files = "table.csv --metadata facts.csv"
    for words in f"network {files} --out a", f"select {files} --target y --out b":
        assert "15 groups" in run(words)
        assert "15 groups" not in run(f"{words} --independent")
        assert "15 groups" not in run(f"{words} --rule gaps")


def test_a_selection_names_the_taxa(run, reads):
    out = run("select otus.tsv --metadata metadata.csv --target acid --drop-missing --out s")
    assert "Blautia 00" in out
    assert pd.read_csv("s/selection.csv").taxonomy.str.endswith("g__Blautia").all()
