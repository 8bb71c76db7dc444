"""Timers that every benchmark shares, for our code and for peers in other processes."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

ONE_THREAD = {name: "1" for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")}


class Missing(Exception):
    """A peer or a data set is not installed; the case is reported as missing."""


def need(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise Missing(f"{module} is not installed") from None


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


def resident_bytes(field: str) -> float:
    """VmRSS (now) or VmHWM (the peak) of this process. It is NaN except on Linux."""
    if sys.platform != "linux":
        return np.nan
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


peaks: list[float] = []  # those that extra_memory made the system forget


def extra_memory(work: Callable[[], Any]) -> float:
    """The bytes by which the resident size peaks above its level before `work`."""
    if sys.platform == "linux":
        peaks.append(resident_bytes("VmHWM"))
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)  # or the work reuses freed pages
        Path("/proc/self/clear_refs").write_text("5")
    before = resident_bytes("VmRSS")
    work()
    return resident_bytes("VmHWM") - before


@contextmanager
def handed_over(**arrays: Any) -> Iterator[Path]:
    """A folder that holds each array as doubles in column order, for a peer to read."""
    with TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(Path(folder) / name)
        yield Path(folder)


def run_peer(script: str, *arguments: object) -> Any:
    """Run `peers/<script>` on one thread and return the JSON on its last line of output.

    R scripts run under `Rscript`, and Python ones under ORDHINGE_PEER_PYTHON, for peers that
    cannot share our environment. A script exits with status 3 if its package is missing.
    """
    program = (
        "Rscript" if script.endswith(".R") else os.getenv("ORDHINGE_PEER_PYTHON", sys.executable)
    )
    if not shutil.which(program):
        raise Missing(f"{program} is not installed")
    command = [program, str(Path(__file__).parent / "peers" / script), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | ONE_THREAD, capture_output=True, text=True)
    if done.returncode == 3:
        raise Missing(done.stderr.strip())
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])
