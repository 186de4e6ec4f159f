"""The optimiser's step for the small networks that see: Muon (Jordan et al., 2024).

PyTorch's own Muon takes no convolutions, and computes in bfloat16, which most CPUs emulate.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

_MOMENTUM = 0.9


@torch.no_grad()
def muon_step(
    kernels: Sequence[Tensor], momenta: Sequence[Tensor], rate: float, decay: float
) -> None:
    """Move each kernel or matrix along its orthogonalised momentum."""
    for kernel, momentum in zip(kernels, momenta, strict=True):
        assert kernel.grad is not None
        momentum.lerp_(kernel.grad, 1 - _MOMENTUM)
        update = kernel.grad.lerp(momentum, _MOMENTUM).flatten(1)
        update = update / (update.norm() + 1e-12)
        for _ in range(4):  # Newton–Schulz
            gram = update @ update.T
            update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
        kernel.mul_(1 - rate * decay).sub_(update.view(kernel.shape), alpha=rate)
