"""Small fully convolutional networks that value an action along the rows of a picture."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from rl_core.contracts.data import Array
from rl_core.learning.dilated import DilatedConvNet
from rl_core.learning.tensors import new_networks
from rl_tasks.push_grasp.agent.candidates import STRIDE, Candidates, TurnedScene
from rl_tasks.push_grasp.agent.views import RADIUS, REACH
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH

EXPLORATION = "exploration"  # among the weights: the share of choices that explore
SENSES = {GRASP: 1, PUSH: 2}  # a push may go along a heading, or against it


class DilatedNetwork(DilatedConvNet):
    """Values actions from the first three of `views`' planes, which run from 0 to 255."""

    def __init__(self, width: int, radius: int, senses: int) -> None:
        super().__init__([1 / 50, 1 / 255, 1 / 255], width, radius, senses)


def build_networks(
    config: PushGraspConfig, roles: Sequence[str], seed: int
) -> dict[str, nn.Module]:
    """Return a new network for each primitive."""
    settings = {GRASP: config.agent.grasp_network, PUSH: config.agent.push_network}
    chosen = {k: (settings[k].name, settings[k].width, RADIUS[k], SENSES[k]) for k in roles}
    return new_networks("push_grasp", chosen, seed)


@torch.inference_mode()
def masked_values(network: nn.Module, scene: TurnedScene, candidates: Candidates) -> Array:
    """Return the candidates' values, (K,), from 0 up. Only their surroundings are computed."""
    values = np.zeros(len(candidates), np.float32)
    radius = RADIUS[candidates.primitive]
    device = next(network.parameters()).device
    for heading in np.unique(candidates.places[:, 0]):
        own = candidates.places[:, 0] == heading
        sense = candidates.places[own, 1]
        pixels = candidates.places[own, 2:]
        top, left = pixels.min(axis=0)
        bottom, right = pixels.max(axis=0) + 1
        picture = scene.pictures[
            heading, None, top - radius : bottom + radius, left - radius : right + radius, :REACH
        ]
        tensor = torch.from_numpy(picture.astype(np.float32)).to(device).permute(0, 3, 1, 2)
        rows, columns = (pixels - (top, left)).T // STRIDE
        values[own] = network(tensor, whole=True)[0].cpu().numpy()[sense, rows, columns]
    return np.asarray(values.clip(0) * candidates.weights)
