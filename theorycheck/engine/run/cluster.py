"""The workers of a Dask cluster. They get each block over the network and return its record: no disk is shared."""

from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager
from typing import Any

from distributed import Client
from joblib import Parallel
from joblib._dask import DaskDistributedBackend

from theorycheck.engine.run.provenance import check_same, software
from theorycheck.engine.run.workers import ONE_BY_ONE, Workers, notify
from theorycheck.errors import InputError

LEAST_QUEUED = 512  # joblib fixes the length of its queue at the start, when most workers may be yet to come


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    with _connect(address) as client:
        if not client.nthreads():
            notify(f"Waiting for a worker to join {address}.")
            client.wait_for_workers(1)
        _check_software(client)
        joined = client.scheduler_info(n_workers=-1)["workers"].values()
        if any(worker["nthreads"] > 1 for worker in joined):
            notify("A worker process runs one block at a time. To use every core, start workers with --nthreads 1.")
        queued = max(LEAST_QUEUED, 4 * sum(worker["nthreads"] for worker in joined))
        least_memory = min((worker["memory_limit"] for worker in joined if worker["memory_limit"]), default=None)
        parallel = Parallel(-1, backend=_Backend(client=client), pre_dispatch=queued, **ONE_BY_ONE)
        yield Workers(parallel, remote=True, memory_limit=least_memory)


def _connect(address: str) -> Client:
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from error


def _check_software(client: Client) -> None:
    """Refuses before the work starts. A worker that joins later is checked by each task that it gets."""
    for address, theirs in client.run(software, on_error="return").items():
        if isinstance(theirs, dict):
            check_same(software(), theirs, f"the worker {address}")
        elif not isinstance(theirs, OSError):  # one that has just left does no harm
            raise InputError(f"the worker {address} cannot load theorycheck: {theirs}")


class _Backend(DaskDistributedBackend):
    """joblib's backend, mended where a cluster fails."""

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # at 1, joblib would do the work here, and not on a cluster's only worker

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Future[Any]:
        """joblib would wait for ever on a task that Dask has given up, as one that kills worker after worker."""

        def pass_on_error(done: Future[Any]) -> None:
            if error := done.exception():
                callback(error)

        future: Future[Any] = super().submit(func, callback)
        future.add_done_callback(pass_on_error)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, BaseException):
            raise BrokenExecutor(f"the cluster gave up a block: {out}") from out
        return super().retrieve_result_callback(out)
