"""Load the compiled core for this CPU, and say how it is to run."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from typing import TYPE_CHECKING

_CPU_FEATURES = {  # fastest first
    "avx512": ("AVX2", "FMA3", "AVX512F", "AVX512DQ", "AVX512VL", "AVX512BW"),
    "avx2": ("AVX2", "FMA3"),
    "baseline": (),
}


def usable_variants() -> list[str]:
    """The instruction sets that were built and that this CPU runs, fastest first."""
    present = import_module("numpy._core._multiarray_umath").__cpu_features__
    return [
        name
        for name, needed in _CPU_FEATURES.items()
        if all(present.get(feature) for feature in needed) and find_spec(f"ordhinge._core_{name}")
    ]


def _choose_variant() -> str:
    usable = usable_variants()
    if not usable:
        raise ImportError("ordhinge has no compiled core for this CPU; run `pip install .` again.")
    chosen = os.environ.get("ORDHINGE_VARIANT") or usable[0]
    if chosen not in usable:
        raise ImportError(f"ORDHINGE_VARIANT is {chosen!r}, but only {usable} can run here.")
    return chosen


VARIANT = _choose_variant()

if TYPE_CHECKING:
    from ordhinge import _core as core
else:
    core = import_module(f"ordhinge._core_{VARIANT}")


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None and -1 mean all that OpenMP may use now, -2 all but one."""
    if n_jobs is None:
        return core.default_threads()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, core.default_threads() + 1 + int(n_jobs))


@contextmanager
def progress_bar(total: int, unit: str, show: bool | None) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the steps done so far.

    With `show=None` the bar appears after a second, in a terminal or a notebook only.
    """
    bar = None
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    start = time.monotonic()

    def report(done: int) -> None:
        nonlocal bar
        if not (show or (show is None and watched and time.monotonic() > start + 1)):
            return
        if bar is None:  # short runs never get here, and do not pay for the import
            from tqdm import tqdm

            bar = tqdm(total=total, initial=done, unit=unit, leave=bool(show))
        bar.update(done - bar.n)

    try:
        yield report
        if show:
            report(total)
    finally:
        if bar is not None:
            bar.close()
