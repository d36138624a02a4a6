"""Where runs are done: local processes or a Dask cluster, behind one executor interface."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from queue import Empty

import psutil
from tqdm import tqdm

from hlu_utils.errors import HluError

# glibc otherwise returns each large tensor to the system and faults it in again at the next step.
WORKER_ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


def _start_worker(parent_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    tqdm.set_lock(threading.RLock())  # its default is a semaphore, which a killed worker leaks

    def leave_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):  # os.getppid would not change on Windows
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


@contextmanager
def local_workers(count: int) -> Iterator[Executor]:
    from joblib.externals.loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(os.getpid(),), env=WORKER_ENVIRONMENT
    )
    try:
        yield executor
    finally:
        # loky prints a traceback if it kills its workers while work is still queued.
        with suppress(Empty, AttributeError):
            while True:
                executor._work_ids.get_nowait()
        executor.shutdown(kill_workers=True)


@contextmanager
def cluster_workers(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise HluError('scheduler needs Dask: pip install "dask[distributed]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError as error:
        raise HluError(f"No Dask scheduler answers at {address}.") from error
    with client:
        yield client.get_executor(pure=False)
