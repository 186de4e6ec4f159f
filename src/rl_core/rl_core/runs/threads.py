"""Keeps numerical libraries at one thread. Imports none of them, so that it can come first."""

# Sums come out differently on different numbers of threads, and processes already fill the cores.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",  # also PyTorch's
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
}
