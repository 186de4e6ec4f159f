"""Checks what a `Predictor` is asked about."""

from collections.abc import Mapping
from numbers import Integral, Real

import numpy as np

from rl_core.contracts.data import Array, Arrays, CameraFrame, Pose
from rl_core.contracts.errors import InputError
from rl_core.contracts.specs import SpecError, TaskSpec
from rl_core.perception.cloud import check_frames, has_depth
from rl_core.perception.survey import points_at

_MAX_FLAT_AREA = 10  # m²; an area in cm² is far more
_SAME_DEPTH = 0.03  # metres


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")


def check_flat_area(area: object) -> None:
    if area is not None and not (isinstance(area, Real) and 0 < float(area) <= _MAX_FLAT_AREA):
        raise InputError(f"The flat area is {area!r}. Give m², from 0 to {_MAX_FLAT_AREA}.")


def as_observation(observation: object, spec: TaskSpec) -> Arrays:
    """Return NumPy arrays that fit the spec, for arrays or tensors."""
    if not isinstance(observation, Mapping):
        raise InputError(f"An observation is a dict of these arrays: {list(spec.observation)}.")
    arrays = {name: np.asarray(array) for name, array in observation.items()}
    for name in arrays.keys() & spec.observation.keys():
        if arrays[name].dtype.kind == "i":  # as a dataset gives uint16, for PyTorch's sake
            narrowed = arrays[name].astype(spec.observation[name].dtype)
            if np.array_equal(narrowed, arrays[name]):
                arrays[name] = narrowed
    try:
        spec.check_observation(arrays)
    except SpecError as error:
        raise InputError(str(error)) from None
    return arrays


def as_state(state: object) -> Arrays:
    if not isinstance(state, Mapping | None):
        raise InputError(f"The state is a {type(state).__name__}. Give a decision's `state`.")
    return state or {}


def _are(kind: type, count: int, numbers: object) -> bool:
    """Return whether this is a flat sequence of so many finite numbers of a kind."""
    listed = numbers.tolist() if isinstance(numbers, np.ndarray) else numbers
    if not isinstance(listed, tuple | list) or len(listed) != count:
        return False
    return all(isinstance(each, kind) for each in listed) and bool(np.isfinite(listed).all())


def check_is_frame(frame: object) -> None:
    """Refuse what a script may build by mistake. A file's frame always passes."""
    if not isinstance(frame, CameraFrame):
        raise InputError(
            f"The picture is a {type(frame).__name__}. Give a `CameraFrame`, as from `read_frame`."
        )
    if getattr(frame.color, "dtype", None) != np.uint8:
        raise InputError("A frame's color must be a NumPy array of uint8 RGB. Convert it.")
    if getattr(frame.depth, "dtype", None) not in (np.float32, np.float64):
        raise InputError("A frame's depth must be a NumPy array of float32 metres. Convert it.")
    if getattr(frame.intrinsics, "shape", None) != (3, 3):
        raise InputError("A frame's intrinsics must be a 3×3 NumPy array, in pixels. Convert them.")
    pose = frame.world_from_camera
    if not (
        isinstance(pose, Pose)
        and _are(Real, 3, pose.position)
        and _are(Real, 4, pose.quaternion_xyzw)
    ):
        raise InputError(
            "A frame's world_from_camera must be a `Pose(position, quaternion_xyzw)`, of three "
            "and four finite numbers."
        )
    check_frames([frame])


def check_goal(goal: CameraFrame, frame: CameraFrame) -> None:
    """Refuse a goal that would differ everywhere, and so send the policy to any part."""
    remedy = "Take both pictures with the same camera and settings, from the same place."
    if goal.depth.shape != frame.depth.shape:
        sizes = ["{1}×{0}".format(*each.depth.shape) for each in (goal, frame)]
        raise InputError(f"The goal picture is {sizes[0]}, and the other {sizes[1]}. {remedy}")
    both = has_depth(goal.depth) & has_depth(frame.depth)
    # Some of the table, or of the object's body, is in both pictures.
    if (np.abs(goal.depth[both] - frame.depth[both]) < _SAME_DEPTH).sum() <= both.sum() / 10:
        raise InputError(f"The goal's depth differs from the other's nearly everywhere. {remedy}")


def point_at(frame: CameraFrame, pixel: tuple[int, int]) -> Array:
    """Return the world point, (3,), that a pixel shows."""
    if not _are(Integral, 2, pixel):
        raise InputError(f"The target is {pixel!r}. Give a column and a row, as whole numbers.")
    column, row = pixel
    height, width = frame.depth.shape
    if not (0 <= column < width and 0 <= row < height):
        raise InputError(
            f"The target ({column}, {row}) is outside the {width}×{height} picture. "
            "Give its column and row, counted from the top left."
        )
    if not has_depth(frame.depth[row, column]):
        raise InputError(f"The target ({column}, {row}) has no depth. Give a pixel beside it.")
    return np.asarray(points_at(frame, np.array([row]), np.array([column]))[0])
