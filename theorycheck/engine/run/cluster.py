"""The workers of a Dask cluster. They get each block over the network and return its record: no disk is shared."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from distributed import Client, KilledWorker

from theorycheck.engine.run.progress import notify
from theorycheck.engine.run.provenance import check_same, software
from theorycheck.engine.run.workers import Workers
from theorycheck.errors import InputError

UNDER_WAY = 2048  # blocks: enough for the workers that are yet to join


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
        least_memory = min((worker["memory_limit"] for worker in joined if worker["memory_limit"]), default=None)
        executor = client.get_executor(pure=False)
        try:
            yield Workers(executor, under_way=UNDER_WAY, remote=True, memory_limit=least_memory)
        except KilledWorker as error:
            raise BrokenExecutor(f"the cluster gave up a block: {error}") from error
        finally:
            executor.shutdown(wait=False)  # which cancels what is left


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
