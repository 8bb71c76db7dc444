"""Run tasks over shared data with Dask's own client.

joblib's Dask backend would wait for ever for a task that the scheduler has given up, and scatters
shared data, which then dies with the workers that hold it.
"""

from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from math import inf
from time import monotonic
from typing import Any

import dask
from distributed import Future, KilledWorker


class DaskRunner:
    """Holds `shared` on the cluster of the backend that `joblib.parallel_config` made.

    Dask itself waits for ever on a cluster with no worker. This waits for the first worker as long
    as the backend allows, and for one to replace the last at least `replacement_seconds`.
    """

    def __init__(self, backend: Any, shared: Any, replacement_seconds: float) -> None:
        self._client, self._options = backend.client, {"pure": False, **backend.submit_kwargs}
        first_seconds = backend.wait_for_workers_timeout or inf
        self._replacement_seconds = max(first_seconds, replacement_seconds)
        # Each worker fetches a task's result once, and the scheduler runs the task again if the
        # result is lost. It also makes an adaptive cluster start its first worker.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            self._shared = self._client.submit(ordhinge_table, shared, **self._options)
        if not self.threads:
            self._wait(self._shared, first_seconds)

    @property
    def threads(self) -> int:
        return sum(self._client.nthreads().values())

    def run(self, task: Callable, items: list[Any]) -> Generator[Any]:
        """Yield task(shared, item) for each item. Closing cancels the rest."""
        futures = [self._client.submit(task, self._shared, item, **self._options) for item in items]
        try:
            for future in futures:
                yield self._fetch(future)
                future.release()
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(f"The Dask cluster could not finish the sweep: {error}") from None
        finally:
            for future in (*futures, self._shared):
                future.release()

    def _fetch(self, future: Future) -> Any:
        seconds = self._replacement_seconds
        # A finished task starts again if its worker dies before the result has been fetched.
        while self._wait(future, seconds) is None:
            with suppress(TimeoutError):
                return future.result(timeout=None if seconds == inf else seconds)
        return future.result()  # which raises the task's error

    def _wait(self, future: Future, seconds: float) -> BaseException | None:
        """Wait for a task and return its error, unless there is no worker for so many seconds."""
        last_seen = monotonic()
        while True:
            with suppress(TimeoutError):
                return future.exception(timeout=min(seconds, 1))
            if self.threads:
                last_seen = monotonic()
            elif monotonic() - last_seen >= seconds:
                raise TimeoutError(
                    f"The Dask cluster has no worker after {seconds} seconds. Start one, or raise "
                    "wait_for_workers_timeout in joblib.parallel_config."
                )


def ordhinge_table(value: Any) -> Any:
    """The task that holds shared data; Dask's dashboard shows it under this name."""
    return value
