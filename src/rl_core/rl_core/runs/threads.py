"""Keeps numerical libraries at one thread. Imports none of them, so that it can come first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# Sums come out differently on different numbers of threads, and processes already fill the cores.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",  # also PyTorch's
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Compute as the commands do, within a program whose own PyTorch may have more threads."""
    if os.environ.get("OMP_NUM_THREADS") == "1":
        yield
        return
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
