"""Small networks that value an action along the rows of a picture."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array
from rl_core.learning.dilated import DilatedConvNet
from rl_core.learning.tensors import new_networks, to_device
from rl_tasks.push_grasp.agent.candidates import STRIDE, Candidates, TurnedScene
from rl_tasks.push_grasp.agent.grasps import MEASURES, USUAL_SIZES
from rl_tasks.push_grasp.agent.views import HEIGHT, RADIUS, REACH, TARGET, crop
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

EXPLORATION = "exploration"  # among the weights: the share of choices that explore
SENSES = {GRASP: 1, PUSH: 2}  # a push may go along a heading, or against it


class DilatedNetwork(DilatedConvNet):
    """Values actions from the first three of `views`' planes, which run from 0 to 255."""

    def __init__(self, width: int, radius: int, senses: int) -> None:
        super().__init__([1 / 50, 1 / 255, 1 / 255], width, radius, senses)

    def forward(
        self, pictures: torch.Tensor, whole: bool = False, measures: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Return the values of `DilatedConvNet`. It has no use for a grasp's `measures`."""
        return super().forward(pictures, whole)


class MeasuredNetwork(nn.Module):
    """Gives a grasp's chance of success, from its measures and from a crop of the planes.

    The measures are exact to a millimetre and need few samples. The crop adds what they leave out.
    """

    def __init__(self, width: int, radius: int, senses: int) -> None:
        super().__init__()
        self.crop = DilatedConvNet([1 / 2, 1 / 50, 1 / 255], width, radius, width)
        self.head = nn.Sequential(
            nn.Linear(2 * MEASURES + width, 6 * width),
            nn.SiLU(),
            nn.Linear(6 * width, 4 * width),
            nn.SiLU(),
            nn.Linear(4 * width, senses),
        )

    def forward(self, pictures: torch.Tensor, measures: torch.Tensor) -> torch.Tensor:
        """Return (B, 1, 1, 1) from 0 to 1, for crops (B, 3, C, C) and measures (B, M)."""
        heights = pictures[:, HEIGHT]
        # A logarithm sets a key apart from the table. Seams are left out: labels have them too.
        planes = torch.stack([torch.log1p(heights / 4), heights, pictures[:, TARGET]], dim=1)
        scaled = measures / measures.new_tensor(USUAL_SIZES)
        features = [
            self.crop(planes).flatten(1),
            torch.tanh(scaled / 2) * 2,
            torch.tanh(4 * scaled),
        ]
        return torch.sigmoid(self.head(torch.cat(features, dim=1)))[..., None, None]


def build_networks(
    config: PushGraspConfig, roles: Sequence[str], seed: int
) -> dict[str, nn.Module]:
    """Return a new network for each primitive."""
    settings = {GRASP: config.agent.grasp_network, PUSH: config.agent.push_network}
    chosen = {k: (settings[k].name, settings[k].width, RADIUS[k], SENSES[k]) for k in roles}
    return new_networks("push_grasp", chosen, seed)


def inputs_of(
    config: PushGraspConfig, planes: Array, primitive: str, poses: Array, measures: Array | None
) -> dict[str, Array]:
    """Return a network's arguments for actions (K, 3). Only grasps have `measures`."""
    crops = np.stack([crop(planes, config.perception.grid, primitive, pose) for pose in poses])
    return {"pictures": crops} | ({} if measures is None else {"measures": measures})


@torch.inference_mode()
def masked_values(
    config: PushGraspConfig, network: nn.Module, scene: TurnedScene, candidates: Candidates
) -> Array:
    """Return the candidates' values, (K,), from 0 up."""
    device = str(next(network.parameters()).device)
    values = np.zeros(len(candidates), np.float32)
    if candidates.primitive == PUSH:
        _value_pushes(network, scene, candidates.details, device, values)
    elif len(candidates):
        inputs = inputs_of(config, scene.planes, GRASP, candidates.poses, candidates.details)
        values = network(**to_device(inputs, device)).flatten().cpu().numpy()
    return np.asarray(values.clip(0) * candidates.weights)


def _value_pushes(
    network: nn.Module, scene: TurnedScene, places: Array, device: str, values: Array
) -> None:
    """Fill in `values`, with one pass for each heading over the surroundings of its pushes."""
    radius = RADIUS[PUSH]
    for heading in np.unique(places[:, 0]):
        own = places[:, 0] == heading
        pixels = places[own, 2:]
        top, left = pixels.min(axis=0)
        bottom, right = pixels.max(axis=0) + 1
        picture = scene.pictures[
            heading, None, top - radius : bottom + radius, left - radius : right + radius, :REACH
        ]
        tensor = torch.from_numpy(picture.astype(np.float32)).to(device).permute(0, 3, 1, 2)
        rows, columns = (pixels - (top, left)).T // STRIDE
        values[own] = network(tensor, whole=True)[0].cpu().numpy()[places[own, 1], rows, columns]
