"""Turns episodes into training samples."""

from collections.abc import Iterator

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.push_grasp.candidates import fingers_collide, pose_of
from rl_tasks.push_grasp.changes import has_changed, spread
from rl_tasks.push_grasp.config import PushGraspConfig, Rule
from rl_tasks.push_grasp.labels import label_weight
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.targets import follow_target
from rl_tasks.push_grasp.views import HEADINGS, crop, make_planes

JITTER = 1  # pixels by which a stored crop can be shifted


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
        seen, then = step.observation, step.next_observation
        facts = {
            "before": before,
            "after": after,
            "retrieving": seen["retrieving"],
            "ended": np.array(step.terminated),
            "changed": np.array(has_changed(config, seen["height"], then["height"])),
            "spread": np.array(spread(config, seen["mask"], then["mask"])),
        }
        yield PUSH, make_sample(config, before, PUSH, pose_of(step.executed), 0, 1) | facts


def _grasp_samples(config: PushGraspConfig, step: Transition, planes: Array) -> Iterator[Arrays]:
    """A success also teaches that the headings at which its fingers would collide are worthless.

    Those share one sample's weight. Its own heading, half a turn on, is the same crop mirrored.
    """
    retrieving, pose = bool(step.observation["retrieving"]), pose_of(step.executed)
    label = float(step.next_truth["complete"] if retrieving else step.next_observation["carried"])
    weight = label_weight(rule_of(config, retrieving), GRASP, label)
    yield make_sample(config, planes, GRASP, pose, label, weight)
    position = step.executed.parameters["position"]
    others = pose[2] + np.arange(1, HEADINGS) * np.pi / HEADINGS if label else ()
    colliding = [yaw for yaw in others if fingers_collide(config, planes, position, yaw)]
    for yaw in colliding:
        yield make_sample(config, planes, GRASP, np.append(pose[:2], yaw), 0, 1 / len(colliding))
