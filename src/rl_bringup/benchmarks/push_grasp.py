"""CPU time of one push-or-grasp decision, against networks that run once for each rotation."""

import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rl_core.contracts.data import Arrays, EpisodeKey, Query, Stream
from rl_core.runs.resolution import SetupRequest, WeightsSource, resolve
from rl_tasks.push_grasp.agent.masked_policy import PRIMITIVES
from rl_tasks.push_grasp.agent.networks import SENSES, DilatedNetwork
from rl_tasks.push_grasp.agent.value_maps import ROTATIONS
from rl_tasks.push_grasp.agent.views import RADIUS, REACH, make_planes
from rl_tasks.push_grasp.config import PushGraspConfig

EPISODES = 20
_ORIGINAL_SIDE = 320
_PYRAMID = 256


def _normed(before: int, after: int, side: int, stride: int) -> nn.Module:
    conv = nn.Conv2d(before, after, side, stride, side // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(after))


class _Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.body = nn.Sequential(
            _normed(before, after, 3, stride), nn.ReLU(), _normed(after, after, 3, 1)
        )
        self.skip = nn.Identity() if stride == 1 else _normed(before, after, 1, stride)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.relu(self.body(features) + self.skip(features))


class _Pyramid(nn.Module):
    """A four-channel ResNet-18 with a feature pyramid, and the least head that gives a map."""

    def __init__(self) -> None:
        super().__init__()
        widths = (64, 64, 128, 256, 512)
        self.stem = nn.Sequential(_normed(4, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.stages = nn.ModuleList(
            nn.Sequential(_Residual(a, b), _Residual(b, b)) for a, b in pairwise(widths)
        )
        self.sideways = nn.ModuleList(nn.Conv2d(width, _PYRAMID, 1) for width in widths[1:])
        self.head = nn.Sequential(nn.Conv2d(_PYRAMID, _PYRAMID, 3, 1, 1), nn.Conv2d(_PYRAMID, 1, 1))

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        features = self.stem(picture)
        levels = []
        for stage, sideways in zip(self.stages, self.sideways, strict=True):
            features = stage(features)
            levels.append(sideways(features))
        merged = levels.pop()
        while levels:
            merged = levels.pop() + functional.interpolate(merged, scale_factor=2)
        values: torch.Tensor = self.head(merged)
        return values


def _turn(picture: torch.Tensor, angle: float) -> torch.Tensor:
    cos, sin = np.cos(angle), np.sin(angle)
    matrix = torch.tensor([[[cos, -sin, 0], [sin, cos, 0]]], dtype=torch.float32)
    grid = functional.affine_grid(matrix, list(picture.shape), align_corners=False)
    return functional.grid_sample(picture, grid, "nearest", align_corners=False)


@torch.inference_mode()
def _by_rotation(
    config: PushGraspConfig, seen: Arrays, side: int, *networks: Callable[..., Any]
) -> None:
    """Rotate, predict and rotate back, with no masks. `side` is that of the padded picture."""
    planes = torch.from_numpy(make_planes(config, seen, seen["mask"])).float()
    picture = functional.interpolate(planes.permute(2, 0, 1)[None], side)
    for angle in np.arange(ROTATIONS) * 2 * np.pi / ROTATIONS:
        turned = _turn(picture, angle)
        for network in networks:
            _turn(network(turned), -angle)


def _milliseconds(decide: Callable[[Arrays], object], scenes: list[Arrays]) -> float:
    start = time.process_time()
    for seen in scenes:
        decide(seen)
    return 1000 * (time.process_time() - start) / len(scenes)


def _search_seconds(episodes: int) -> dict[str, float]:
    """Time the shipped policy's first decision in packed scenes, which is always a search."""
    setup = resolve(SetupRequest("push_grasp", mode="retrieve"))
    policy = setup.make_policy()
    environment = setup.make_environment()
    seconds = []
    for index in range(episodes + 1):  # the first loads the kernels
        seen = environment.reset(EpisodeKey(Stream.VALIDATION, "packed", 0, index)).observation
        start = time.process_time()
        policy.act([Query(seen, {}, 0, explore=False)])
        seconds.append(time.process_time() - start)
    return {"mean": float(np.mean(seconds[1:])), "most": max(seconds[1:])}


def measure(episodes: int) -> dict[str, Any]:
    """Time the first decision in `episodes` piles of ten blocks."""
    # Untrained networks are sure of no grasp, so they always value the pushes too.
    setup = resolve(SetupRequest("push_grasp", weights=WeightsSource.FRESH))
    config = setup.config
    policy = setup.make_policy()
    environment = setup.make_environment()
    assert isinstance(config, PushGraspConfig)
    keys = [EpisodeKey(Stream.VALIDATION, "random", 0, index) for index in range(episodes)]
    scenes = [environment.reset(key).observation for key in keys]
    pyramids = [_Pyramid().eval() for _ in PRIMITIVES]
    width = config.agent.push_network.width
    dense = {role: DilatedNetwork(width, RADIUS[role], SENSES[role]) for role in PRIMITIVES}
    own = [
        lambda picture, role=role, network=network: network(
            functional.pad(picture[:, :REACH], [RADIUS[role]] * 4), whole=True
        )
        for role, network in dense.items()
    ]
    diagonal = round(config.perception.grid.size * 2**0.5)

    def decide(seen: Arrays) -> None:
        policy.act([Query(seen, {}, 0, explore=False)])

    decide(scenes[0])
    with torch.inference_mode():  # a first pass sets PyTorch's kernels up
        pyramids[0](torch.zeros(1, 4, _ORIGINAL_SIDE, _ORIGINAL_SIDE))
    times = {
        "ours": _milliseconds(decide, scenes),
        "per_rotation": _milliseconds(
            lambda seen: _by_rotation(config, seen, diagonal, *own), scenes
        ),
        "original": _milliseconds(
            lambda seen: _by_rotation(config, seen, _ORIGINAL_SIDE, *pyramids), scenes[:1]
        ),
    }
    return {
        "ratios": {name: times[name] / times["ours"] for name in ("original", "per_rotation")},
        "cpu_ms_per_decision": times,
        "cpu_seconds_per_search": _search_seconds(episodes),
    }
