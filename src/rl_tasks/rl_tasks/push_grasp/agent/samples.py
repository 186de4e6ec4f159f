"""Turns episodes into training samples: a crop around each action, and its label."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rl_core.contracts.data import Array, Arrays, Episode, Transition
from rl_tasks.push_grasp.agent.candidates import TurnedScene, fingers_collide, pose_of
from rl_tasks.push_grasp.agent.grasps import GraspFinder, quality
from rl_tasks.push_grasp.agent.labels import grasp_label, label_weight, rule_of
from rl_tasks.push_grasp.agent.views import HEADINGS, TARGET, crop, make_planes
from rl_tasks.push_grasp.changes import has_changed, has_lost, spread
from rl_tasks.push_grasp.config import PushGraspConfig
from rl_tasks.push_grasp.primitives import GRASP, PUSH, STOP
from rl_tasks.push_grasp.targets import follow_target, other_targets

JITTER = 1  # pixels by which a stored crop can be shifted
_SAME_AREA = 0.35  # the share by which a block that was truly followed may grow or shrink
_FACING_PUSH = 0.25  # the label in pre-training of a push that the masks allow
_PER_SCENE = 16  # pre-training samples of each label


def make_sample(
    config: PushGraspConfig, planes: Array, role: str, pose: Array, label: float, weight: float
) -> dict[str, Array]:
    """Return what every sample has. A new one counts as a surprise until it is learned from.

    `pose` is (x, y, yaw) and, for a grasp that was made, its height.
    """
    measured = (
        {"measures": GraspFinder(config, planes).measured(pose[None]).measures[0]}
        if role == GRASP
        else {}
    )
    return measured | {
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
        lost = not retrieving and (has_lost(config, seen, then) or _at_edge(then) > _at_edge(seen))
        facts = {
            # A push that loses something is worth as little as one that changes nothing.
            "changed": np.array(has_changed(config, seen["height"], then["height"]) and not lost),
            "spread": np.array(spread(config, seen["mask"], then["mask"])),
        }
        hindsight = islice(_in_hindsight(config, step, before), config.agent.hindsight_targets)
        for number, (first, second) in enumerate([(before, after), *hindsight]):
            sample = make_sample(config, first, PUSH, pose, label=0, weight=1) | facts
            sample["retrieving"] = np.array(retrieving or number > 0)
            sample["ended"] = np.array(step.terminated and number == 0)
            yield PUSH, sample | {"before": first, "after": second}


def _at_edge(observation: Arrays) -> bool:
    return bool(observation["mask"].sum() > observation["mask"][1:-1, 1:-1].sum())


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
    """Yield a grasp's sample and, after a success, a worthless one whose fingers would collide.

    One such heading serves for all. Its own heading, half a turn on, is the same crop mirrored.
    """
    pose = pose_of(step.executed)
    label = grasp_label(step)
    weight = label_weight(rule_of(config, bool(step.observation["retrieving"])), GRASP, label)
    position = step.executed.parameters["position"]
    yield make_sample(config, planes, GRASP, np.append(pose, position[2]), label, weight)
    if not label:
        return
    others = pose[2] + np.arange(1, HEADINGS) * np.pi / HEADINGS
    colliding = [yaw for yaw in others if fingers_collide(config, planes, position, yaw)]
    if colliding:
        yaw = colliding[step.episode.rng("colliding", step.step).integers(len(colliding))]
        yield make_sample(config, planes, GRASP, np.append(pose[:2], yaw), label=0, weight=1)


def pretraining_samples(
    config: PushGraspConfig, role: str, scenes: Sequence[Array], rng: np.random.Generator
) -> Arrays:
    """Return stacked samples that teach rules of thumb before any outcome, or none."""
    samples = []
    for planes in scenes:
        scene = TurnedScene(config, planes, retrieving=False)
        if scene.is_empty:
            continue
        every = scene.unmasked_grasps
        labelled: list[tuple[Array, Array | float]]
        if role == GRASP:
            free = scene.grasps
            labelled = [(free.poses, quality(free.details)), (every.poses, quality(every.details))]
        else:  # the others start on top of an object, or lead away from it
            away = scene.pushes.poses + np.array([0, 0, np.pi])
            labelled = [(scene.pushes.poses, _FACING_PUSH), (np.vstack([every.poses, away]), 0)]
        for poses, labels in labelled:
            for k in rng.permutation(len(poses))[:_PER_SCENE]:
                label = np.broadcast_to(labels, len(poses))[k]
                samples.append(make_sample(config, planes, role, poses[k], label, weight=1))
    names = samples[0] if samples else ()
    return {name: np.stack([each[name] for each in samples]) for name in names}
