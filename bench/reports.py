"""Saving a network with its figures and report, and opening the report in a browser."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordhinge as oh
from results import Comparison, Exhibit, duration
from timing import Missing, best_time, data_file, need

TITLE = "Figures and the report"


def run(quick: bool) -> Iterator[Comparison | Exhibit]:
    rows = []
    for size in [20] if quick else [200, 1000, 3000]:
        net = modular_network(size)
        with TemporaryDirectory() as folder:
            # A copy has none of the cached tables.
            saving, _ = best_time(
                lambda n=net, f=folder: replace(n).save(f), budget=0 if quick else 4
            )
            page = Path(folder) / "report.html"
            rows.append(
                {
                    "nodes": size,
                    "edges": len(net.edges),
                    "saving everything": duration(saving),
                    "opening the report": "" if quick else opening(page),
                    "report (MB)": page.stat().st_size / 1e6,
                }
            )
    yield Exhibit(
        "Saving and opening",
        "Networks of 500 simulated samples, with modules of 50 variables and 2 hidden factors. "
        "Saving covers modules, centralities, layout, all tables, GraphML, both figures and "
        "`report.html`. Opening runs from the request to the drawn network, in headless Chromium "
        "with no GPU.",
        pd.DataFrame(rows),
    )
    if not quick:
        yield whole_commands()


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
        gut, baxter = data_file("amgut1_filt.csv"), data_file("tools/baxter.shared")
    except Missing as reason:
        return Exhibit(title, f"Not run: {reason}.")
    two = [baxter, "--metadata", baxter.with_name("baxter_metadata.tsv")]
    two += ["--where", "dx=normal", "--where", "dx=cancer"]
    commands = {
        "`network`, gut, 289 x 127": ["network", gut],
        "`network`, Baxter, 292 x 335": ["network", *two],
        "`compare`, the same samples": ["compare", *two, "--by", "dx"],
    }
    rows = []
    for name, words in commands.items():
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "ordhinge", *words, "--out", folder]
            seconds, _ = best_time(
                lambda c=command: subprocess.run(c, check=True, capture_output=True), budget=4
            )
        rows.append({"command": name, "time": duration(seconds)})
    method = "From the start of the process to its end, with all files written."
    return Exhibit(title, method, pd.DataFrame(rows))
