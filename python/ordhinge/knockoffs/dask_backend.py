"""Run tasks over shared data with Dask's own client.

joblib's Dask backend would wait for ever for a task that the scheduler has given up, and scatters
shared data, which then dies with the workers that hold it.
"""

from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from typing import Any

import dask
from distributed import KilledWorker, as_completed, wait


class DaskRunner:
    """Holds `shared` on the cluster of the backend that `joblib.parallel_config` made."""

    def __init__(self, backend: Any, shared: Any) -> None:
        self._client, self._options = backend.client, {"pure": False, **backend.submit_kwargs}
        # Each worker fetches a task's result once, and the scheduler runs the task again if the
        # result is lost. It also makes an adaptive cluster start its first worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            self._shared = self._client.submit(ordhinge_table, shared, **self._options)
        if not self._client.nthreads() and (seconds := backend.wait_for_workers_timeout):
            try:
                wait(self._shared, timeout=seconds)
            except TimeoutError:
                raise TimeoutError(
                    f"The Dask cluster has no worker after {seconds} seconds. Start one, or raise "
                    "wait_for_workers_timeout in joblib.parallel_config."
                ) from None

    @property
    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def run(self, task: Callable, items: list[Any]) -> Generator[Any, None, None]:
        """Yield task(shared, item) for each item, in any order. Closing cancels the rest."""
        futures = [self._client.submit(task, self._shared, item, **self._options) for item in items]
        try:
            for future in as_completed(futures, loop=self._client.loop):
                yield future.result()
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(f"The Dask cluster could not finish the sweep: {error}") from None
        finally:
            for future in futures:
                future.release()


def ordhinge_table(value: Any) -> Any:
    """The task that holds shared data; Dask's dashboard shows it under this name."""
    return value
