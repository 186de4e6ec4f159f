"""Articulated objects for other learners: `gymnasium.make("rl_tasks:Articulated-v0")`."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rl_core.contracts.data import Action, Array, Arrays, Stream, Transition
from rl_core.contracts.errors import InputError
from rl_tasks.arms.env import STOP_BAND, ArmEnv, Info, Observation, bounding_box, nearest_marked
from rl_tasks.arms.episode_state import RefusedAction
from rl_tasks.articulated.agent.dragging_policy import surface_normal
from rl_tasks.articulated.config import ArticulatedConfig
from rl_tasks.articulated.perceiver import EMPTY, UNKNOWN
from rl_tasks.articulated.pictures import Picture, unit
from rl_tasks.articulated.primitives import ATTACH, DRAG, RELEASE, STOP
from rl_tasks.articulated.splits import TRAIN

_DEPTH_SPAN = 1.3  # radii of the view to each side of its middle; perception keeps no more
_NEAR = 8  # pixels to each side, among which a normal is averaged
_TILT = 0.55  # below 1 / √3, so that no tilt cancels a normal


class ArticulatedEnv(ArmEnv):
    """`Articulated-v0`: bring an object's doors and drawers to a goal picture, or explore them.

    An action is (9,): the primitive, the column and row to attach at, the stroke of a drag, and a
    tilt of the surface's normal. A step earns the share of the joint error that it removes or, in
    the mode `explore`, 1 for a new state.
    """

    config: ArticulatedConfig
    _task_name = "articulated"
    _action_size = 9
    _idle = Action(STOP)

    def _own_settings(self, config: ArticulatedConfig) -> Mapping[str, Any]:
        """`rl train` mixes both modes, but here the mode holds for training scenes too."""
        return {"goal_share": float(config.mode == "goal")}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        if self._stream == Stream.TRAIN and self._split != TRAIN:
            raise InputError(f'The split {self._split} is held out. Add stream="test" to score it.')
        return super().reset(seed=seed, options=options)

    def _observation_shapes(self) -> tuple[dict[str, tuple[int, int, int]], int]:
        side = self.config.view.side
        shapes = {"color": (side, side, 3), "depth": (side, side, 1)}
        return shapes | {f"reference_{name}": shape for name, shape in shapes.items()}, 8

    def _observe(self, seen: Arrays) -> tuple[Observation, ArrayLike]:
        pictures = {}
        for prefix in ("", "reference_"):
            picture = self._picture(prefix)
            pictures[f"{prefix}color"] = picture.image.copy()
            pictures[f"{prefix}depth"] = self._nearness.take(picture.depth)[..., None]
        return pictures, [seen["has_goal"], seen["attached"], *seen["cup"], *seen["travel"]]

    def _picture(self, prefix: str = "") -> Picture:
        seen = self.perceived
        return Picture(seen[f"{prefix}image"], seen[f"{prefix}depth"], seen["world_from_pixel"])

    @cached_property
    def _nearness(self) -> Array:
        """The level of each depth in millimetres: 0 off the object, else 1, farthest, to 255."""
        view = self.config.view
        # The camera is fixed, so every picture has the same distance to the view's middle.
        middle = np.linalg.solve(self._picture().world_from_pixel, (*view.middle, 1))[2]
        nearer = (middle - np.arange(EMPTY + 1) / 1000) / (_DEPTH_SPAN * view.radius)
        levels: Array = np.rint(128 + 127 * nearer).clip(1, 255).astype(np.uint8)
        levels[[UNKNOWN, EMPTY]] = 0
        return levels

    def _decode(self, numbers: Array) -> Action:
        attached = self.perceived["attached"]
        if abs(numbers[0]) < STOP_BAND:
            return Action(STOP)
        if numbers[0] < 0:
            if not attached:
                raise RefusedAction("Refused to release: attach first.")
            return Action(RELEASE)
        tilt = _TILT * numbers[6:]
        if attached:
            stroke = numbers[3:6] / max(float(np.linalg.norm(numbers[3:6])), 1)
            stroke *= self.config.cup.longest_drag
            return Action(DRAG, {"stroke": stroke, "normal": unit(self._held_normal + tilt)})
        position, normal = self._surface(numbers[1:3])
        return Action(ATTACH, {"position": position, "normal": unit(normal + tilt)})

    @property
    def _held_normal(self) -> Array:
        return self._episode.transitions[-1].executed.parameters["normal"]

    def _surface(self, shares: Array) -> tuple[Array, Array]:
        """Return the point and the normal, each (3,), of the object's pixel nearest to `shares`."""
        picture = self._picture()
        if not picture.shows.any():
            raise RefusedAction("Refused to attach: no object is seen.")
        middle, half = bounding_box(picture.shows)
        wanted = np.rint(middle + half * shares[::-1])
        row, column = nearest_marked(picture.shows, wanted).astype(int)
        side = len(picture.depth)
        around = np.zeros_like(picture.shows)
        around[tuple(slice(max(at - _NEAR, 0), at + _NEAR + 1) for at in (row, column))] = True
        pixels = np.flatnonzero(picture.shows & around)
        points = picture.points(pixels).astype(float)
        position = points[np.searchsorted(pixels, row * side + column)]
        return position, surface_normal(picture, pixels, points, position)

    def _encode(self, action: Action) -> ArrayLike:
        numbers = np.zeros(self._action_size)
        numbers[0] = {STOP: 0, RELEASE: -1}.get(action.primitive, 1)
        if action.primitive in (STOP, RELEASE):
            return numbers
        if action.primitive == DRAG:
            if not self.perceived["attached"]:
                raise InputError("No action means `drag` while nothing is held. Attach first.")
            numbers[3:6] = action.parameters["stroke"] / self.config.cup.longest_drag
            untilted = self._held_normal
        else:
            picture = self._picture()
            middle, half = bounding_box(picture.shows)
            pixel = np.rint(picture.project(action.parameters["position"]))
            numbers[1:3] = ((pixel - middle[::-1]) / half[::-1].clip(1)).clip(-1, 1)
            untilted = self._surface(numbers[1:3])[1]
        numbers[6:] = (action.parameters["normal"] - untilted) / _TILT
        return numbers

    def _reward(self, step: Transition) -> float:
        if step.observation["has_goal"]:
            return float(step.truth["error"] - step.next_truth["error"])
        return float(step.executed.primitive == DRAG and step.next_truth["novel"])
