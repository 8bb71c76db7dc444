"""Every feature through every interface, on inputs from tiny to large and on awkward ones."""

import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import ordhinge as oh
from problems import regression
from results import Exhibit, duration
from timing import Missing, best_time, need

TITLE = "Every interface"
SHAPES = {
    "tiny": (40, 5, 3),
    "usual": (500, 50, 3),
    "10x rows": (5000, 50, 3),
    "10x columns": (500, 500, 3),
    "30 classes": (500, 50, 30),
    "correlated": (500, 50, 3, 0.9),
    "90% zeros": (500, 50, 3, 0, 0.9),
}
Cases = Iterator[tuple[str, Callable[[], object]]]


def run(quick: bool) -> Iterator[Exhibit]:
    table: dict[str, dict[str, str]] = {}
    for shape in list(SHAPES)[: 1 if quick else None]:
        X, y = regression(*SHAPES[shape])
        with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            for cases in (
                functions(X, y),
                estimators(X, y),
                tensors(X, y),
                files(X, y, Path(folder)),
            ):
                with suppress(Missing):
                    for name, work in cases:
                        seconds, _ = best_time(work, budget=0 if quick else 0.4)
                        table.setdefault(name, {})[shape] = duration(seconds)
    yield Exhibit(
        "Time by shape of the input",
        "One thread. Tiny is 40 x 5 and usual is 500 x 50, with three classes; each other column "
        "changes the usual in one way. Correlated columns have correlation 0.9. Commands include "
        "starting Python, reading the file, and writing tables and plots.",
        pd.DataFrame(table).T.reset_index(names="work"),
    )


def functions(X: np.ndarray, y: np.ndarray) -> Cases:
    path = partial(oh.lasso_path, X, y)
    yield "`lasso_path`", path
    yield "`lasso_path` with entry points", lambda: path().entry_penalty
    yield "`lasso_path`, 1,000 points to 0.1%", partial(path, n_points=1000, min_ratio=0.001)
    yield "`lasso_path`, 20 radii", partial(path, radii=np.linspace(0.1, 5, 20))
    yield "`lasso_path`, probit", partial(path, link="probit")
    yield "`lasso_path`, ridge", partial(path, l1_ratio=0)
    yield "`infer_network`", partial(oh.infer_network, X, normalize="none")
    yield "`infer_network`, gaps", partial(oh.infer_network, X, normalize="none", rule="gaps")


def estimators(X: np.ndarray, y: np.ndarray) -> Cases:
    frame = pd.DataFrame(X).add_prefix("v")
    few = frame.iloc[:, : len(y) // 5]  # or there is no maximum
    exact, mars = oh.OrdinalLasso(penalty=0), oh.NNMARSClassifier()
    yield "`KnockoffSelector`", partial(oh.KnockoffSelector().fit, frame, y)
    yield "`OrdinalLasso`", partial(oh.OrdinalLasso().fit, frame, y)
    yield "`OrdinalLasso(penalty=0)`, summary", lambda: exact.fit(few, y).summary()
    yield "`OrdinalLasso.predict_proba`", partial(exact.predict_proba, few)
    yield "`OrdinalLassoCV`", partial(oh.OrdinalLassoCV().fit, frame, y)
    yield "`NNMARSClassifier`", partial(mars.fit, frame, y)
    yield "`NNMARSClassifier.predict_proba`", partial(mars.predict_proba, frame)


def tensors(X: np.ndarray, y: np.ndarray) -> Cases:
    torch = need("torch")
    x, target = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    module = oh.torch.NNMARS(X.shape[1], y.max() + 1)
    yield "torch: `lasso_path`", partial(oh.lasso_path, x, target)
    yield "torch: `HingePair`, both ways", lambda: module.hinges(x).sum().backward()
    yield "torch: `NNMARS.loss`, both ways", lambda: module.loss(x, target).backward()


def files(X: np.ndarray, y: np.ndarray, folder: Path) -> Cases:
    file = folder / "table.csv"
    pd.DataFrame(X).add_prefix("v").assign(y=y).to_csv(file, index=False, float_format="%.5f")

    def command(name: str, *words: object) -> tuple[str, Callable[[], object]]:
        line = [sys.executable, "-m", "ordhinge", name, *words, "--out", folder / name]
        return f"`ordhinge {name}`", partial(subprocess.run, line, check=True, capture_output=True)

    yield "`read_table`", partial(oh.read_table, file)
    yield command("network", file, "--normalize", "none")
    for name in "select", "ordinal", "mars":
        yield command(name, file, "--target", "y")
    yield command("predict", folder / "ordinal", file)
