"""Timers that every benchmark shares, for our code and for peers in other processes."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ONE_THREAD = {name: "1" for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")}


class Missing(Exception):
    """A peer or a data set is not installed; the case is reported as missing."""


def data_file(name: str) -> Path:
    folder = os.environ.get("ORDHINGE_DATA")
    if not folder:
        raise Missing("ORDHINGE_DATA is not set")
    return Path(folder) / name


def best_time(work: Callable[[], Any], *, budget: float = 1.0) -> tuple[float, Any]:
    """The fastest of as many runs as fit in `budget` seconds (at least one), and a result."""
    best, deadline = float("inf"), time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        result = work()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best, result


def run_peer(script: str, *arguments: object) -> Any:
    """Run `peers/<script>` on one thread and return the JSON on its last line of output.

    R scripts run under `Rscript`, and Python ones under ORDHINGE_PEER_PYTHON, for peers that
    cannot share our environment. A script exits with status 3 if its package is missing.
    """
    program = "Rscript" if script.endswith(".R") else os.getenv("ORDHINGE_PEER_PYTHON", "python")
    if not shutil.which(program):
        raise Missing(f"{program} is not installed")
    command = [program, str(Path(__file__).parent / "peers" / script), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode == 3:
        raise Missing(done.stderr.strip())
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])
