"""Chooses a goal that the camera can judge and a cup can reach, and counts what is passed over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rl_core.contracts.data import Array, Arrays
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.pictures import depth_steps
from rl_tasks.articulated.sim.mechanism import Mechanism
from rl_tasks.articulated.sim.motion_labels import seen_places
from rl_tasks.articulated.sim.scenes import Scene

_VISIBLE = 30  # pixels that a goal must change
_NEAR_MISS = 0.2  # of the first error, which is twice what counts as success


@dataclass
class LeftOut:
    """Counts over all the scenes that were drawn for one episode. Each is a metric."""

    joints: int = 0
    joints_blocked: int = 0  # other parts leave them less than `scene.least_goal`
    joints_unseen: int = 0  # the goal looks like the start
    joints_unclear: int = 0  # the goal looks like a near miss
    joints_unholdable: int = 0  # a cup seals nowhere on what shows of the part
    scenes_redrawn: int = 0  # no joint was left


def fair_starts(
    config: ArticulatedConfig,
    scene: Scene,
    mechanism: Mechanism,
    look_at: Callable[[Array], Arrays],
    counts: LeftOut,
) -> Iterator[Array]:
    """Yield the scene's starts, (J,), that may be played, and add the others to `counts`.

    `look_at` puts the mechanism at some joints, and returns the observation.
    """
    goal = look_at(scene.reference)

    def changed_pixels(joints: Array) -> int:
        steps = depth_steps(config.view, look_at(joints)["depth"], goal["depth"])
        return int(np.count_nonzero(steps))

    def can_be_held(start: Array) -> bool:
        mechanism.put(start)
        parts, sealed = seen_places(mechanism, goal, config.cup.diameter)
        moved = scene.thing.parts_on(int(np.argmax(start != scene.reference)))
        # PartNet-Mobility gives a lid that lifts and turns a link with no shape, for the lifting.
        shaped = [part for part in moved if len(scene.thing.parts[part].triangles)]
        return bool(np.isin(parts[sealed], shaped[:1]).any())

    counts.joints += len(scene.reference)
    counts.joints_blocked += len(scene.reference) - len(scene.starts)
    for start in scene.starts:
        if changed_pixels(start) < _VISIBLE:
            counts.joints_unseen += 1
        elif config.scene.goals == "visible":
            yield start
        elif not changed_pixels(scene.reference + _NEAR_MISS * (start - scene.reference)):
            counts.joints_unclear += 1
        elif not can_be_held(start):
            counts.joints_unholdable += 1
        else:
            yield start
