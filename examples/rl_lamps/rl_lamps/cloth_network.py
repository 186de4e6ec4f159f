"""Another grasp network for the task `cloth`."""

import torch
from torch import nn


class FlatNetwork(nn.Module):
    """It has no convolutions, and ignores the close-ups."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(3 * 24 * 24 + 7, width), nn.SiLU(), nn.Linear(width, 2)
        )

    def forward(
        self, overview: torch.Tensor, close_ups: torch.Tensor, pose: torch.Tensor
    ) -> torch.Tensor:
        """Return the coverage after and before each of K grasps, (K, 2)."""
        coverage: torch.Tensor = self.layers(torch.cat([overview.flatten(1) / 255, pose], 1))
        return coverage
