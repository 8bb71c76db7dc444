"""A command replaces its own earlier results, and nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import ordhinge as oh
from ordhinge._output import staged_folder, write_json
from ordhinge._ownership import RECORD
from ordhinge.cli import ordinal

ORDINAL = "ordinal data.csv --target y --penalty 0 --out"


@pytest.fixture(autouse=True)
def table(tmp_path):
    X, y, *_ = oh.simulate.ordinal_regression(60, 2, coef=[1, -1])
    rows = (f"{a:.3f},{b:.3f},{grade}\n" for (a, b), grade in zip(X, y, strict=True))
    (tmp_path / "data.csv").write_text("größe,b,y\n" + "".join(rows), encoding="utf-8")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def write(folder, writer, **files):
    with staged_folder(folder, writer=writer) as staging:
        for name, text in files.items():
            (staging / name).write_text(text)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("ordinal summary.csv --target y", "summary.csv"),
        ("network nodes.csv", "nodes.csv"),
        ("select data.csv --target z --metadata selection.csv", "selection.csv"),
        ("predict model.json predictions.csv", "predictions.csv"),
    ],
)
def test_an_input_is_never_replaced(run, tmp_path, command, name):
    (tmp_path / name).write_bytes((tmp_path / "data.csv").read_bytes())
    before = contents(".")
    assert f"would replace the input {tmp_path / name}" in run(f"{command} --out {tmp_path}", 1)
    assert contents(".") == before


@pytest.mark.parametrize("name", ["path.png", "model.json", "summary.txt"])
def test_a_users_file_stops_the_command_before_its_work(run, monkeypatch, name):
    monkeypatch.setattr(ordinal, "run", pytest.fail)
    Path(name).write_text("mine")
    assert f"{name} (not written by ordhinge ordinal)" in run(f"{ORDINAL} .", 1)
    assert Path(name).read_text() == "mine"


def test_commands_share_a_folder_only_where_their_files_differ(run):
    run(f"{ORDINAL} fit")
    fitted = contents("fit")
    assert "model.json (written by ordhinge ordinal)" in run(
        "mars data.csv --target y --out fit", 1
    )
    for out in "fit", "fit", "mine.csv", "mine.csv":
        run(f"predict fit data.csv --out {out}")
    assert contents("fit")["predictions.csv"] == Path("mine.csv").read_bytes()
    assert all(contents("fit")[name] == fitted[name] for name in fitted.keys() - {RECORD})
    assert not Path(RECORD).exists()


def test_only_a_writers_unchanged_files_are_replaced_or_removed(tmp_path):
    folder = tmp_path / "out"
    write(folder, "one", a="1", b="1", c="1")
    write(folder, "two", d="2")
    (folder / "c").write_text("edited")
    (folder / "e").write_text("mine")
    (folder / "link").symlink_to(tmp_path / "data.csv")
    before = contents(folder)
    for name, origin in {"c": "changed", "d": "written by", "e": "not", "link": "not"}.items():
        with pytest.raises(FileExistsError, match=rf"{name} \({origin}"):
            write(folder, "one", a="new", **{name: "new"})
    with pytest.raises(ZeroDivisionError), staged_folder(folder, writer="one"):
        raise ZeroDivisionError
    assert contents(folder) == before
    write(folder, "one", a="new")
    del before["b"]
    assert contents(folder) | {RECORD: b""} == before | {"a": b"new", RECORD: b""}


def test_the_first_releases_files_are_known_by_their_content(tmp_path):
    folder = tmp_path / "old"
    folder.mkdir()
    (folder / "summary.csv").write_bytes(b'"term","kind","estimate","positive_favours"\n')
    figure = Figure((1, 1))
    figure.savefig(folder / "path.png", dpi=150, pil_kwargs={"compress_level": 3})  # as 0.1.0 did
    figure.savefig(folder / "cross_validation.png", dpi=150)  # as a user would
    write(folder, "ordinal", **{"summary.csv": "new"})
    assert contents(folder).keys() == {"summary.csv", "cross_validation.png", RECORD}


def test_a_network_saved_from_python_spares_other_files(tmp_path):
    net = oh.infer_network(oh.simulate.zero_inflated_network(60, 6).table)
    (tmp_path / "settings.json").write_text("{}")
    with pytest.raises(FileExistsError, match=r"settings\.json"):
        net.save(tmp_path)
    assert contents(tmp_path).keys() == {"data.csv", "settings.json"}


def test_a_closed_pipe_and_an_ascii_locale_lose_nothing(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "ordhinge", *ORDINAL.split(), "fit", "--columns", "größe"],
        cwd=tmp_path,
        env=os.environ | locale,
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "größe" in (tmp_path / "fit/summary.csv").read_text(encoding="utf-8")


def test_json_is_strict_and_keeps_every_value(tmp_path):
    record = {'é"': np.eye(2), "a": [{"b": []}, {}], "c": ["x", 1], 4: np.array([0.1, np.inf])}
    write_json(record, tmp_path / "record.json")
    assert json.loads((tmp_path / "record.json").read_bytes()) == {
        'é"': [[1, 0], [0, 1]],
        "a": [{"b": []}, {}],
        "c": ["x", 1],
        "4": [0.1, "inf"],
    }
