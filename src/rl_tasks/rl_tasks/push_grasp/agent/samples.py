"""Turns episodes into training samples."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.push_grasp.agent.candidates import TurnedScene, fingers_collide, pose_of
from rl_tasks.push_grasp.agent.labels import label_weight
from rl_tasks.push_grasp.agent.views import HEADINGS, TARGET, crop, make_planes
from rl_tasks.push_grasp.changes import has_changed, spread
from rl_tasks.push_grasp.config import PushGraspConfig, Rule
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.targets import follow_target, other_targets

JITTER = 1  # pixels by which a stored crop can be shifted
_SAME_AREA = 0.35  # the share by which a block that was truly followed may grow or shrink


def rule_of(config: PushGraspConfig, retrieving: bool) -> Rule:
    """Return the label rule of an episode's goal."""
    return config.agent.labels.retrieve if retrieving else config.agent.labels.clear


def make_sample(
    config: PushGraspConfig, planes: Array, role: str, pose: Array, label: float, weight: float
) -> dict[str, Array]:
    """Return what every sample has. A new one counts as a surprise until it is learned from."""
    return {
        "crop": crop(planes, config.perception.grid, role, pose, JITTER),
        "label": np.array(label, np.float32),
        "weight": np.array(weight, np.float32),
        "surprise": np.array(1, np.float32),
    }


def scenes_of(
    config: PushGraspConfig, episode: Episode
) -> Iterator[tuple[Transition, Array, Array]]:
    """Yield each push and grasp with the planes before and after it."""
    tracked: Arrays = {}
    for step in episode:
        known = step.decision.state if "target" in step.decision.state else tracked
        now = known or follow_target(config, step.observation, {})
        tracked = follow_target(config, step.next_observation, now)
        if step.executed.primitive != STOP:
            before = make_planes(config, step.observation, now["target"])
            yield step, before, make_planes(config, step.next_observation, tracked["target"])


def derive_samples(config: PushGraspConfig, episode: Episode) -> Iterator[tuple[str, Arrays]]:
    """Yield (primitive, sample). A push's label needs the networks, and is left to the learner."""
    for step, before, after in scenes_of(config, episode):
        if step.executed.primitive == GRASP:
            yield from ((GRASP, sample) for sample in _grasp_samples(config, step, before))
            continue
        pose = pose_of(step.executed)
        retrieving = bool(step.observation["retrieving"])
        seen = step.observation
        then = step.next_observation
        facts = {
            "changed": np.array(has_changed(config, seen["height"], then["height"])),
            "spread": np.array(spread(config, seen["mask"], then["mask"])),
        }
        imagined = islice(_in_hindsight(config, step, before), config.agent.hindsight_targets)
        for number, (first, second) in enumerate([(before, after), *imagined]):
            own = {
                "before": first,
                "after": second,
                "retrieving": np.array(retrieving or number > 0),
            }
            ended = {"ended": np.array(step.terminated and not number)}
            yield PUSH, make_sample(config, first, PUSH, pose, 0, 1) | facts | own | ended


def _in_hindsight(
    config: PushGraspConfig, step: Transition, planes: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield a push's planes before and after, with a hemmed-in block near it as the target."""
    seen = step.observation
    ends = step.executed.parameters
    middle = (ends["start"] + ends["end"])[:2] / 2
    then = {**step.next_observation, "retrieving": np.array(True)}
    for first in other_targets(config, seen, planes[..., TARGET] > 0, middle):
        second = follow_target(config, then, first)
        before = make_planes(config, seen, first["target"])
        followed = abs(second["target"].sum() / first["target"].sum() - 1) < _SAME_AREA
        if followed and not len(TurnedScene(config, before, retrieving=True).grasps):
            yield before, make_planes(config, then, second["target"])


def _grasp_samples(config: PushGraspConfig, step: Transition, planes: Array) -> Iterator[Arrays]:
    """A success also teaches that a heading at which its fingers would collide is worthless.

    One stands for them all. Its own heading, half a turn on, is the same crop mirrored.
    """
    retrieving = bool(step.observation["retrieving"])
    pose = pose_of(step.executed)
    label = float(step.next_truth["complete"] if retrieving else step.next_observation["carried"])
    weight = label_weight(rule_of(config, retrieving), GRASP, label)
    yield make_sample(config, planes, GRASP, pose, label, weight)
    position = step.executed.parameters["position"]
    others = pose[2] + np.arange(1, HEADINGS) * np.pi / HEADINGS if label else ()
    colliding = [yaw for yaw in others if fingers_collide(config, planes, position, yaw)]
    if colliding:
        yaw = colliding[step.episode.rng("colliding", step.step).integers(len(colliding))]
        yield make_sample(config, planes, GRASP, np.append(pose[:2], yaw), 0, 1)
