"""joblib's Dask backend, made to survive the loss of workers and to report it when it cannot."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import dask
from joblib._dask import DaskDistributedBackend


class SweepBackend(DaskDistributedBackend):
    def __init__(self, chosen: DaskDistributedBackend) -> None:
        super().__init__(
            client=chosen.client,
            wait_for_workers_timeout=chosen.wait_for_workers_timeout,
            **chosen.submit_kwargs,
        )

    def share(self, value: Any) -> Any:
        """A handle to pass to tasks, by which each worker fetches `value` once.

        Scattered data dies with the workers that hold it. The result of a task does not: the
        scheduler keeps the task, and runs it again.
        """
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self.client.submit(ordhinge_table, value, pure=False, **self.submit_kwargs)

    def effective_n_jobs(self, n_jobs: int) -> int:
        """At 1, joblib would run the tasks in this process and not on the only worker."""
        return max(super().effective_n_jobs(n_jobs), 2)

    def submit(self, func: Any, callback: Callable[[Any], None]) -> Future:
        """joblib would wait for ever for a task that the scheduler has given up."""
        future = super().submit(func, callback)

        def report_failure(done: Future) -> None:
            if error := done.exception():
                callback(ConnectionError(f"The Dask cluster could not finish the sweep: {error}"))

        future.add_done_callback(report_failure)
        return future


def ordhinge_table(value: Any) -> Any:
    """The task that holds shared data; Dask's dashboard shows it under this name."""
    return value
