"""An articulated object in motion. It has no weight, and friction keeps its joints in place."""

from functools import lru_cache, reduce

import numpy as np
import trimesh

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import VisualMesh
from rl_tasks.articulated.assets.objects import ArticulatedObject
from rl_tasks.articulated.pictures import unit
from rl_tasks.articulated.sim.collisions import Collisions
from rl_tasks.articulated.sim.crossings import seals
from rl_tasks.articulated.sim.yielding import LOWER, carried, yielded

_SHORTEST_LEVER = 0.05  # metres
_PRESSED = 0.003  # metres
_ON_EDGE = 1e-12  # m²; a line through the edge between two triangles must hit one


class Mechanism:
    """Parts that stop at joint limits, and at each other. Points are (3,), world frame."""

    thing: ArticulatedObject

    def __init__(self, friction: float) -> None:
        """`friction` is the newtons that a part resists with at its far end."""
        self._friction = friction
        self._triangles = lru_cache(maxsize=1)(self._list_triangles)

    def load(self, thing: ArticulatedObject, collisions: Collisions) -> None:
        """Begin with a new object, whose joints are at zero."""
        self.thing = thing
        self._collisions = collisions
        rows = []
        self._chains = [np.zeros(0, int)]  # for each part, the joints from it down to the body
        for number, joint in enumerate(thing.joints):
            arms = np.cross(thing.carried_by(number) - joint.pivot, joint.axis)
            lever = float(np.linalg.norm(arms, axis=1).max(initial=_SHORTEST_LEVER))
            resistance = self._friction * (1 if joint.slides else lever)
            rows.append([*joint.pivot, *joint.axis, joint.slides, resistance, 0, 0])
            self._chains.append(np.append(number, self._chains[joint.parent]))
        self._rows = np.array(rows, float)
        self.put(np.zeros(len(rows)))

    @property
    def joints(self) -> Array:
        """The joints' values, (J,)."""
        return self._values.copy()

    def put(self, joints: Array) -> None:
        """Set the joints, (J,)."""
        self._values = np.array(joints, float)
        self._pulled = 0  # the part for whose chain `_rows` has the free ranges

    def surfaces(self) -> list[VisualMesh]:
        """Return the parts as they are now."""
        (poses,) = self.thing.poses(self.joints[None])
        body, *moving = self.thing.parts
        return [body, *(part.moved(pose) for part, pose in zip(moving, poses[1:], strict=True))]

    def sealed_part(self, tip: Array, outside: Array, reach: float, diameter: float) -> int | None:
        """Return the part that a cup seals on, if any.

        It finds the nearest surface within `reach` of its tip (3,), from the side of `outside`.
        """
        corners, parts, lows, highs = self.triangles()
        near = np.flatnonzero(((lows < tip + reach) & (highs > tip - reach)).all(axis=1))
        if not len(near):
            return None
        points = trimesh.triangles.closest_point(corners[near], np.tile(tip, (len(near), 1)))
        normals = unit(np.cross(*np.diff(corners[near], axis=1).swapaxes(0, 1)))
        normals *= np.sign(normals @ (outside - tip))[:, None]
        distances = np.nan_to_num(np.linalg.norm(points - tip, axis=1), nan=np.inf)
        # A tip that is pressed into a thin sheet may be nearest to its far side.
        tried = np.flatnonzero(distances < min(distances.min() + _PRESSED, reach))
        tried = tried[np.argsort(distances[tried])]
        places = np.array([points[tried], normals[tried]])
        sealed = tried[seals(corners, parts, near[tried], places, diameter)]
        return int(parts[near[sealed[0]]]) if len(sealed) else None

    def first_hit(self, starts: Array, ends: Array) -> tuple[int, Array, Array] | None:
        """Return where lines between points (N, 3) first enter a part: part, point and normal."""
        corners, parts, lows, highs = self.triangles()
        both = np.vstack([starts, ends])
        near = np.flatnonzero(
            ((lows <= both.max(axis=0)) & (highs >= both.min(axis=0))).all(axis=1)
        )
        if not len(near):
            return None
        corners = corners[near]
        edges = corners[:, [1, 2, 0]] - corners
        normals = unit(np.cross(edges[:, 0], edges[:, 1]))
        heights = both @ normals.T - np.einsum("ki,ki->k", corners[:, 0], normals)
        above = heights[: len(starts)]
        below = -heights[len(starts) :]
        lines, faces = np.nonzero((above > 0) & (below >= 0))
        shares = above[lines, faces] / (above + below)[lines, faces]
        points = starts[lines] + shares[:, None] * (ends - starts)[lines]
        turns = np.cross(edges[faces], points[:, None] - corners[faces])
        inside = (np.einsum("nci,ni->nc", turns, normals[faces]) >= -_ON_EDGE).all(axis=1)
        if not inside.any():
            return None
        first = np.where(inside, shares, np.inf).argmin()
        return int(parts[near[faces[first]]]), points[first], normals[faces[first]]

    def triangles(self) -> tuple[Array, Array, Array, Array]:
        """Return all triangles as they are now: corners (K, 3, 3), parts (K,), bounds (K, 3)."""
        return self._triangles(self.thing, *self.joints.tolist())

    def _list_triangles(self, *state: object) -> tuple[Array, Array, Array, Array]:
        """`state` keys the cache."""
        by_part = [part.vertices[part.triangles] for part in self.surfaces()]
        parts = np.repeat(np.arange(len(by_part)), [len(each) for each in by_part])
        corners = np.concatenate(by_part).astype(float)
        each = corners.swapaxes(0, 1)
        return corners, parts, reduce(np.minimum, each), reduce(np.maximum, each)

    def anchor(self, part: int, point: Array) -> Array:
        """Return where a point of a part is with all joints at zero."""
        chain = self._chains[part][::-1]
        return np.asarray(carried(self._rows[chain], -self._values[chain], point.astype(float)))

    def locate(self, part: int, anchor: Array, joints: Array | None = None) -> Array:
        """Return where an `anchor` is now, or would be at these joints."""
        chain = self._chains[part]
        values = self._values if joints is None else joints
        return np.asarray(carried(self._rows[chain], values[chain], anchor))

    def pull(self, part: int, anchor: Array, tip: Array, stiffness: float) -> None:
        """Let a part follow a spring, in N/m, from its `anchor` to a tip."""
        chain = self._chains[part]
        if part != self._pulled:
            for number in chain:
                self._rows[number, LOWER:] = self._collisions.free_range(self._values, number)
            self._pulled = part
        self._values[chain] = yielded(
            self._rows[chain], self._values[chain], anchor, tip, stiffness
        )

    def free_range(self, number: int) -> tuple[float, float]:
        """Return the values between which a joint can move now."""
        if number + 1 == self._pulled:
            lower, upper = self._rows[number, LOWER:]
            return lower, upper
        return self._collisions.free_range(self._values, number)
