"""The U-Net's samples. A simulator labels every place, and a robot only the one that it tried."""

import numpy as np

from rl_core.contracts.data import Array, Arrays, Transition
from rl_tasks.articulated.agent.labels import position_labels
from rl_tasks.articulated.agent.planes import FULL_SCALE, STRIDE
from rl_tasks.articulated.agent.survey import Window, heading_axes, survey_planes
from rl_tasks.articulated.config import ViewConfig
from rl_tasks.articulated.joint_tables import Paths
from rl_tasks.articulated.pictures import Comparison, Picture

# The planes of a sample's labels, which are in units of 1 / FULL_SCALE.
MOVABLE, HOLDS, TO_GOAL = range(3)
LINE = slice(3, 6)
ROOMS = slice(6, 8)
NO_LABEL = -128
_PLANES = 8
_AMPLE = 0.1  # metres of room at which its label is 1 - 1 / e


def moving_places(picture: Picture, truth: Arrays) -> tuple[Array, Paths, Array]:
    """Return the labelled pixels of parts that move, (N,), their paths, and where a cup seals."""
    rows, columns = np.nonzero(truth["parts"] * picture.shows[::STRIDE, ::STRIDE])
    pixels = STRIDE * (rows * len(picture.depth) + columns)
    joints = truth["joint_table"][truth["parts"][rows, columns]]
    return pixels, Paths.of(joints, picture.points(pixels)), truth["seals"][rows, columns]


def surveyed_sample(view: ViewConfig, comparison: Comparison, truth: Arrays) -> Arrays:
    """Return a picture with the simulator's labels."""
    picture = comparison.now
    pixels, paths, seals = moving_places(picture, truth)
    gaps = np.abs(paths.ways[:, 2]) * seals
    labels = np.full((_PLANES, *picture.depth.shape), NO_LABEL, np.int8)
    labels[: TO_GOAL + 1, picture.shows] = 0
    values = np.vstack(
        [
            np.ones(len(pixels)),
            seals,
            gaps / gaps.max(initial=1e-6),
            heading_axes(picture) @ paths.ahead.T,
            1 - np.exp(-np.abs(paths.ways[:, :2].T) / _AMPLE),
        ]
    )
    labels.reshape(_PLANES, -1)[:, pixels] = np.rint(FULL_SCALE * values)
    if not gaps.any():
        labels[TO_GOAL] = NO_LABEL
    return _sample(view, comparison, labels[:, ::STRIDE, ::STRIDE], bool(seals.any()))


def tried_sample(
    view: ViewConfig, comparison: Comparison, attach: Transition, moved: bool
) -> Arrays:
    """Return a picture with what the drags from one place have shown."""
    side = len(comparison.steps) // STRIDE
    pixel = comparison.now.project(attach.executed.parameters["position"]) / STRIDE
    column, row = np.rint(pixel).clip(0, side - 1).astype(int)
    labels = np.full((_PLANES, side, side), NO_LABEL, np.int8)
    labels[HOLDS, row, column] = FULL_SCALE * moved
    apart = position_labels(attach, moved)["apart"]
    if attach.observation["has_goal"] and apart >= 0:
        labels[TO_GOAL, row, column] = FULL_SCALE * apart
    return _sample(view, comparison, labels, moved)


def _sample(view: ViewConfig, comparison: Comparison, labels: Array, holds: bool) -> Arrays:
    window = Window.around(comparison.now.shows, whole=False)
    return {
        "planes": window.cut(survey_planes(view, comparison)[0]),
        "labels": window.cut(labels, NO_LABEL),
        "kind": np.array(holds, np.int8),
    }
