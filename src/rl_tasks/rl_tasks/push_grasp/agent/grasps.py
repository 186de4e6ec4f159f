"""The grasps for which the fingers have room, each centred on what it grips, and measured."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage
from scipy.special import expit

from rl_core.contracts.data import Array
from rl_tasks.push_grasp.agent import finger_fit as fit
from rl_tasks.push_grasp.agent.views import HEIGHT, REACH, TARGET, turned
from rl_tasks.push_grasp.config import PushGraspConfig

HEADINGS = 32  # in half a turn; with fewer, a box that is nearly as wide as the opening is missed
# After `finger_fit`'s measures come those of the whole thing that is gripped, in millimetres:
LEVER = fit.MEASURES  # from the fingers' line to its middle
ALONG = fit.MEASURES + 1  # to its middle along that line
BULK = fit.MEASURES + 2  # the cube root of its volume
MEASURES = fit.MEASURES + 3
USUAL_SIZES = (40, 30, 15, 50, 8, 8, 10, 0.5, 0.5, 0.4, 0.5, 0.7, 0.1, 20, 25, 20, 45)

_PIXEL = fit.PITCH / 1000  # metres
_ROW_STEP = 2  # pixels between grasps that lie side by side
_STEP = 14  # millimetres between neighbouring cells, from which they belong to two things
_AROUND = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Grasps:
    """K grasps."""

    poses: Array  # (K, 4) x, y, yaw and the fingertips' height; metres, world frame
    measures: Array  # (K, MEASURES) float32


def quality(measures: Array) -> Array:
    """Return how good grasps look, (K,) from 0 to 1, by rules of thumb and with no learning."""
    each = measures.T
    room = expit(each[fit.ROOM_INSIDE] - 1) * (0.85 + 0.15 * each[fit.ROOM_OUTSIDE] / 8)
    faults = (
        0.8 * each[fit.WEDGE] ** 2
        + 0.3 * each[fit.TAPER].clip(max=1)
        + 0.5 * each[fit.SKEW].clip(max=1)
        + 0.5 * each[fit.GAPS]
        + 0.5 * each[fit.RAISED] / (each[fit.RAISED] + each[fit.GRIP].clip(1))
        + 0.003 * (each[fit.OFF_CENTRE] + each[fit.OVERTOPPED].clip(0))
        + 0.00008 * each[LEVER] * each[BULK]
    )
    return np.asarray(room * np.exp(-faults) * (0.9 + 0.1 * expit((each[fit.TOP] - 30) / 15)))


class GraspFinder:
    """Looks for grasps of the target or, with none, of anything on the planes."""

    def __init__(self, config: PushGraspConfig, planes: Array) -> None:
        self._config = config
        self._hand = fit.hand_of(config)
        self._planes = planes
        occupied = planes[..., HEIGHT] > 0
        self._wanted = planes[..., TARGET] > 0 if planes[..., TARGET].any() else occupied
        # Heights are spread outward, so that turning blurs only the outline's share of each pixel.
        spread = np.where(occupied, planes[..., HEIGHT], cv2.dilate(planes[..., HEIGHT], _AROUND))
        # The target's rim is mixed with what lies beside it, and is no other thing.
        with_rim = cv2.dilate(self._wanted.astype(np.uint8), _AROUND)
        self._layers = np.dstack([spread, 255 * occupied, 255 * with_rim]).astype(np.uint8)

    def _turned(self, middle: Array, yaw: float, radius: int) -> tuple[Array, Array]:
        """Return the heights of everything, and of what is wanted, as `finger_fit` takes them."""
        grid = self._config.perception.grid
        # What the map's edge cuts off goes on beyond it.
        layers = turned(self._layers, grid, middle, yaw, radius, _PIXEL, cv2.BORDER_REPLICATE)
        spread, occupied, wanted = cv2.split(layers)
        heights = spread * (occupied > 127)
        return heights, heights * (wanted > 127)

    def find(self) -> Grasps:
        """Return every grasp in the arm's reach."""
        grid = self._config.perception.grid
        hand = self._hand
        centre, cells = cv2.minEnclosingCircle(np.argwhere(self._wanted).astype(np.float32))
        middle = grid.to_world(centre)
        radius = round(cells * grid.cell / _PIXEL) + hand.stroke // 2 + hand.reach
        poses = []
        measures = []
        for yaw in np.arange(HEADINGS) * np.pi / HEADINGS:
            heights, wanted = self._turned(middle, yaw, radius)
            found = fit.scan(hand, heights, wanted, _ROW_STEP)
            at = _PIXEL * ((found[:, :2] - radius) @ (1j, 1)) * np.exp(1j * yaw) + middle @ (1, 1j)
            yaws = np.full(len(at), yaw)
            poses.append(np.column_stack([at.real, at.imag, yaws, found[:, 2] / 1000]))
            measures.append(fit.measure(hand, heights, wanted, found))
        listed = np.vstack(poses)
        rows, columns = grid.to_cells(listed).round().astype(int).T
        served = np.pad(self._planes[..., REACH], grid.size)[rows + grid.size, columns + grid.size]
        return self._with_things(listed[served > 0], np.vstack(measures)[served > 0])

    def tips(self, pose: Array) -> float:
        """Return the height in metres to which the fingertips go at (x, y, yaw)."""
        reach = self._hand.reach
        heights, _ = self._turned(pose[:2], pose[2], reach)
        return float(fit.lowest_tips(self._hand, heights, reach, reach)) / 1000

    def measured(self, poses: Array) -> Grasps:
        """Return any grasps with their measures. If `poses` are (K, 3), `tips` adds the heights."""
        reach = self._hand.reach
        if poses.shape[1] == 3:
            poses = np.column_stack([poses, [self.tips(pose) for pose in poses]])
        measures = np.empty((len(poses), fit.MEASURES), np.float32)
        for row, pose in zip(measures, poses, strict=True):
            place = np.array([(reach, reach, 1000 * pose[3])])
            row[:] = fit.measure(self._hand, *self._turned(pose[:2], pose[2], reach), place)
        return self._with_things(poses, measures)

    def overhangs(self, poses: Array) -> Array:
        """Return the metres, (K,), from each grasp to the far end of all that its thing touches."""
        grid = self._config.perception.grid
        clumps, count = ndimage.label(cv2.dilate(self._wanted.astype(np.uint8), _AROUND))
        own = clumps[tuple(grid.to_cells(poses).round().astype(int).clip(0, grid.size - 1).T)]
        lengths = np.zeros(len(poses))
        for clump in range(1, count + 1):
            ends = grid.to_world(
                cv2.convexHull(np.argwhere(clumps == clump).astype(np.int32))[:, 0]
            )
            away = poses[own == clump, None, :2] - ends
            lengths[own == clump] = np.linalg.norm(away, axis=2).max(axis=1)
        return lengths

    def _with_things(self, poses: Array, measures: Array) -> Grasps:
        """Add the measures of each grasp's thing: the nearest patch with no step in its height."""
        grid = self._config.perception.grid
        heights = self._layers[..., 0] * self._wanted
        steps = cv2.dilate(self._layers[..., 0], _AROUND) - self._layers[..., 0]
        patches, count = ndimage.label(self._wanted & (steps < _STEP))
        if not count:
            return Grasps(poses, np.pad(measures, ((0, 0), (0, MEASURES - fit.MEASURES))))
        things = patches[
            tuple(ndimage.distance_transform_edt(patches == 0, return_indices=True)[1])
        ]
        volumes = np.bincount(things.ravel(), heights.ravel())
        moments = [
            np.bincount(things.ravel(), (heights * at).ravel()) for at in np.indices(things.shape)
        ]
        middles = grid.to_world(np.transpose(moments) / volumes.clip(1)[:, None])
        gripped = things[tuple(grid.to_cells(poses).round().astype(int).clip(0, grid.size - 1).T)]
        away = 1000 * ((middles[gripped] - poses[:, :2]) @ (1, 1j)) * np.exp(-1j * poses[:, 2])
        bulk = np.cbrt(volumes[gripped] * (1000 * grid.cell) ** 2)
        whole = np.column_stack([measures, np.abs(away.imag), np.abs(away.real), bulk])
        return Grasps(poses, whole.astype(np.float32))
