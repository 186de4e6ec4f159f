"""Labels that geometry alone gives: the networks learn the masks before any outcome."""

from collections.abc import Sequence

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_tasks.push_grasp.agent.candidates import TurnedScene
from rl_tasks.push_grasp.agent.samples import make_sample
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP

_FREE_GRASP = 0.5
_FACING_PUSH = 0.25
_PER_SCENE = 16  # samples of each label


def geometric_samples(
    config: PushGraspConfig, role: str, scenes: Sequence[Array], rng: np.random.Generator
) -> Arrays:
    """Return stacked samples from the planes of any scenes, or no arrays if all are empty."""
    samples = []
    for planes in scenes:
        scene = TurnedScene(config, planes, retrieving=False)
        if scene.is_empty:
            continue
        every = scene.unmasked_grasps
        if role == GRASP:
            labelled = {_FREE_GRASP: scene.grasps.poses, 0.0: every.poses[every.weights < 1]}
        else:  # the others start on top of a thing, or lead away from it
            away = scene.pushes.poses + np.array([0, 0, np.pi])
            labelled = {_FACING_PUSH: scene.pushes.poses, 0.0: np.vstack([every.poses, away])}
        for label, poses in labelled.items():
            chosen = rng.permutation(poses)[:_PER_SCENE]
            samples += [make_sample(config, planes, role, pose, label, 1) for pose in chosen]
    return (
        {name: np.stack([each[name] for each in samples]) for name in samples[0]} if samples else {}
    )
