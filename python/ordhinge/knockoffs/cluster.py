"""Spread the blocks of a sweep over the cluster that `joblib.parallel_config` names."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from ordhinge import __version__
from ordhinge.knockoffs.paths import Block, Entries, Paths

# Blocks for each of the cluster's threads: enough to even out the last ones, and to give work to
# workers that join late. A GPU needs thousands of paths at a time.
_BLOCKS_A_THREAD = {"cpu": 16, "cuda": 2}
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 600  # a batch queue may take a while to start a worker


def active_backend() -> Any:
    """The joblib backend in force, or None if it stays on this machine, where OpenMP is faster."""
    if "joblib" not in sys.modules:
        return None
    from joblib import parallel

    backend = parallel.get_active_backend()[0]
    local = (
        parallel.LokyBackend,
        parallel.MultiprocessingBackend,
        parallel.SequentialBackend,
        parallel.ThreadingBackend,
    )
    return None if isinstance(backend, local) else backend


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Run the sweeps inside on the Dask scheduler at `address`."""
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A scheduler needs Dask: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from None
    with (
        client,
        joblib.parallel_config("dask", client=client, wait_for_workers_timeout=_WORKER_SECONDS),
    ):
        yield


class _JoblibRunner:
    """For any other backend: what `dask_backend.DaskRunner` does, with `shared` in each task."""

    def __init__(self, backend: Any, shared: Any) -> None:
        self._backend, self._shared = backend, shared
        self.threads = backend.effective_n_jobs(-1)

    def run(self, task: Callable, items: list[Any]) -> Generator[Any]:
        from joblib import Parallel, delayed

        run = Parallel(-1, self._backend, return_as="generator", batch_size=1, pre_dispatch="all")
        return run(delayed(task)(self._shared, item) for item in items)


def spread(paths: Paths, backend: Any, report: Callable[[int], None]) -> Entries:
    workers: Any
    if type(backend).__name__ == "DaskDistributedBackend":
        from ordhinge.knockoffs.dask_backend import DaskRunner

        workers = DaskRunner(backend, paths, _WORKER_SECONDS)
    else:
        workers = _JoblibRunner(backend, paths)
    wanted = workers.threads * _BLOCKS_A_THREAD[paths.device.partition(":")[0]]
    blocks = _split(paths.whole, max(wanted, 1))
    parts, done = [], 0
    with closing(workers.run(partial(_follow, version=__version__), blocks)) as results:
        for count, part in results:
            parts.append(part)
            report(done := done + count)
    return Entries.join(parts)


def _split(whole: Block, wanted: int) -> list[Block]:
    """Split the responses, and the draws too if there are too few responses."""
    by_response = np.array_split(whole.responses, min(wanted, len(whole.responses)))
    by_draw = np.array_split(whole.draws, min(ceil(wanted / len(by_response)), len(whole.draws)))
    return [Block(responses, draws) for responses in by_response for draws in by_draw]


def _follow(paths: Paths, block: Block, version: str) -> tuple[int, Entries]:
    """The number of the block's paths, and their entries."""
    if version != __version__:
        raise ImportError(f"A worker has ordhinge {__version__}, but the client has {version}.")
    return len(block.responses) * len(block.draws), paths.follow(block)
