"""Saving a network with its figures and report, and opening the report in a browser."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordhinge as oh
from ordhinge.plot.canvas import png_file
from results import Comparison, Exhibit, duration
from timing import ONE_THREAD, Missing, best_time, data_file, extra_memory, need

TITLE = "Figures and the report"
SIZES = 130, 1300, 3000


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    rows = [measure(modular_network(size), quick) for size in ([20] if quick else SIZES)]
    yield Exhibit(
        "Saving and opening",
        "Networks of 500 simulated samples, with modules of 50 variables and 2 hidden factors. "
        "Saving covers modules, centralities, layout, all tables, GraphML, both figures and "
        "`report.html`; the next two columns are parts of it. Betweenness and closeness take "
        "time in proportion to nodes times edges. Opening runs from the request to the drawn "
        "network, in headless Chromium with no GPU.",
        pd.DataFrame(rows),
    )
    if not quick:
        yield whole_commands()


def measure(net: oh.Network, quick: bool) -> dict[str, object]:
    def timed(work: Callable[[], object]) -> str:
        return duration(best_time(work, budget=0 if quick else 2)[0])

    def draw() -> None:
        with png_file(folder / "figure.png", 300):
            net.plot()

    with TemporaryDirectory() as name:
        folder = Path(name)
        page = folder / "report.html"
        # A copy has none of the cached tables.
        return {
            "nodes": len(net.nodes),
            "edges": len(net.edges),
            "saving everything": timed(lambda: replace(net).save(folder)),
            "modules and centralities": timed(lambda: replace(net).nodes),
            "the network's figure": timed(draw),
            "memory to save (MB)": extra_memory(lambda: replace(net).save(folder)) / 1e6,
            "a module's subnetwork": timed(lambda: net.subnetwork(module=1).nodes),
            "opening the report": "" if quick else opening(page),
            "report (MB)": page.stat().st_size / 1e6,
        }


def modular_network(size: int) -> oh.Network:
    """Each variable depends on two earlier ones of its module, and every third on any other."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(500, size))
    for j in range(1, size):
        parents = rng.integers(min(j - j % 50, j - 1), j, 2).tolist()
        parents += rng.integers(j, size=int(j % 3 == 0)).tolist()
        values[:, j] += values[:, parents] @ rng.choice([0.5, 0.5, -0.5], len(parents))
        values[:, j] /= values[:, j].std()
    values += rng.normal(size=(500, 2)) @ rng.normal(0, 0.5, (2, size))
    return oh.infer_network(values, hidden_factors=2)


def opening(page: Path) -> str:
    try:
        api = need("playwright.sync_api")
    except Missing as reason:
        return str(reason)
    if not (program := shutil.which("chromium")):
        return "Chromium is not installed"
    with api.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=program).new_page()
        tab.goto(page.as_uri())
        return duration(int(tab.locator("body[data-drawn]").get_attribute("data-drawn")) / 1000)


def whole_commands() -> Exhibit:
    title = "Whole commands"
    try:
        names = "amgut1_filt.csv", "tools/baxter.shared", "cleveland.csv", "winequality-red.csv"
        gut, baxter, heart, wine = (data_file(name).resolve() for name in names)
    except Missing as reason:
        return Exhibit(title, f"Not run: {reason}.")
    two = [baxter, "--metadata", baxter.with_name("baxter_metadata.tsv")]
    two += ["--where", "dx=normal", "--where", "dx=cancer"]
    commands = {
        "`network`, gut, 289 x 127": ["network", gut],
        "`network`, Baxter, 292 x 335": ["network", *two],
        "`compare`, the same samples": ["compare", *two, "--by", "dx"],
    }
    commands["`demo`"] = ["demo"]
    commands["`select`, heart, 303 x 13"] = ["select", heart, "--target", "num"]
    commands["`ordinal`, wine, 1,599 x 11"] = [
        "ordinal",
        wine,
        "--target",
        "quality",
        "--out",
        "fit",
    ]
    commands["`predict`, the same wines"] = ["predict", "fit", wine]
    commands = {name: ["-m", "ordhinge", *words] for name, words in commands.items()}
    for modules in "pandas, matplotlib.figure", "pandas, sklearn":
        script = f"import gc; gc.disable(); import {modules}; gc.freeze()"
        commands[f"only `import {modules}`"] = ["-c", script]
    usual = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    threads = {"all cores": usual, "one thread": usual | ONE_THREAD}
    rows = []
    with TemporaryDirectory() as folder:
        for name, words in commands.items():
            command = [sys.executable, *words]
            start = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            rows.append({"command": name})
            for column, env in threads.items():
                rows[-1][column] = duration(best_time(partial(start, env=env), budget=4)[0])
    method = (
        "From the start of the process to its end, with all files written. The last two rows are "
        "the libraries that a command must load: the first for a network, the second for a model."
    )
    return Exhibit(title, method, pd.DataFrame(rows))
