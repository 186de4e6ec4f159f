"""Measures a gripper from its description: how its fingers move, their size, and their tips."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import trimesh

from rl_core.config.rig import ArmModel, Fingers
from rl_core.contracts.data import Array
from rl_core.contracts.errors import InputError
from rl_core.geometry.chain import joint_range, load_chain
from rl_core.geometry.descriptions import Description
from rl_core.geometry.hulls import solid_shapes
from rl_core.geometry.urdf import collision_mesh

_STEPS = 33  # along the stroke
_SAMPLES = 4000  # points on each shape
_PAD = 0.008  # metres from a finger's tip, within which the gap is measured
_MOVED = 0.002  # metres
_SQUARE = np.radians(2)  # a line this near to a multiple of 45° is meant to be on it


@dataclass(frozen=True)
class Grip:
    """A gripper at one opening. Lengths are in metres, in the flange's frame."""

    open: tuple[float, ...]  # by joint
    closed: tuple[float, ...]
    fingers: Fingers
    middle: Array  # (2,), of the gap between the open fingers
    length: float  # from the flange to the farthest that the fingers come


@cache
def _surface(description: Description, name: str) -> Array:
    """Return points (N, 3) all over a link. A hull would fill the gap beside a fixed finger."""
    link = description.links[name]
    points = [np.empty((0, 3))]
    for pose, geometry in solid_shapes(link):
        mesh = collision_mesh(
            Path(link.attrib["file"]), geometry, hull=False, packages=description.packages
        )
        samples = trimesh.sample.sample_surface(mesh, _SAMPLES, seed=0)[0]
        corners = mesh.vertices[:: 1 + len(mesh.vertices) // _SAMPLES]
        points.append(trimesh.transform_points(np.vstack([samples, corners]), pose))
    return np.vstack(points)


class MeasuredHand:
    """The gripper beyond an arm's flange, whose z axis points the way that the fingers do."""

    def __init__(self, arm: ArmModel) -> None:
        """`joints` is empty if nothing there moves."""
        self._chain = chain = load_chain(arm)
        description = chain.description
        links = [link for link, (place, _) in chain.carriers.items() if place == len(chain.names)]
        self._points = {link: _surface(description, link) for link in links}
        self._points = {link: points for link, points in self._points.items() if len(points)}
        ends = {}
        strokes = []
        for joint in (description.joints[link] for link in links[1:]):
            is_driven = (
                joint.get("type") in ("revolute", "prismatic") and joint.find("mimic") is None
            )
            name = joint.attrib["name"]
            if is_driven and (found := self._ends(name, *joint_range(joint))):
                ends[name], stroke = found
                strokes.append(stroke)
        self.joints = tuple(ends)
        if ends:
            self._shut, self._wide = np.array(list(ends.values())).T
            self._find_stroke(max(strokes, key=lambda stroke: float(np.hypot(*stroke))))

    def _placed(self, positions: dict[str, float]) -> dict[str, Array]:
        carriers = self._chain.posed(positions)
        return {k: trimesh.transform_points(v, carriers[k][1]) for k, v in self._points.items()}

    def _ends(
        self, joint: str, lower: float, upper: float
    ) -> tuple[tuple[float, float], Array] | None:
        """Return a joint's closed and open limit, and its fingertip's way (2,) between them."""
        states = [self._placed({joint: position}) for position in np.linspace(lower, upper, 5)]
        paths = [np.array([state[link] for state in states]) for link in self._points]
        moved = [path for path in paths if np.ptp(path, axis=0).max() > _MOVED]
        if not moved:
            return None
        path = max(moved, key=lambda each: each[..., 2].max())
        heights = path[..., 2].max(axis=0)
        first, *_, last = path[:, heights > heights.max() - _PAD, :2].mean(axis=1)
        if np.hypot(*first) > np.hypot(*last):
            return (upper, lower), first - last
        return (lower, upper), last - first

    def _at(self, share: float) -> dict[str, Array]:
        """Return the links' points with x along the fingers' line, at a share of their travel."""
        placed = self._placed(dict(zip(self.joints, self._positions(share), strict=True)))
        return {link: points @ self._turn for link, points in placed.items()}

    def _positions(self, share: float) -> tuple[float, ...]:
        return tuple((self._shut + share * (self._wide - self._shut)).round(4).tolist())

    def _find_stroke(self, stroke: Array) -> None:
        angle = float(np.arctan2(stroke[1], stroke[0]))
        square = np.round(angle / (np.pi / 4)) * np.pi / 4
        self._angle = float(square if abs(angle - square) < _SQUARE else angle)
        self._turn = trimesh.transformations.rotation_matrix(self._angle, (0, 0, 1))[:3, :3]
        shut = self._at(0.0)
        ajar = self._at(0.15)
        tip = max(points[:, 2].max() for points in shut.values())
        tips = {k: v[:, 2] > tip - _PAD for k, v in shut.items() if v[:, 2].max() > tip - _PAD}
        shifts = {k: (ajar[k][near, 0] - shut[k][near, 0]).mean() for k, near in tips.items()}
        outward = max(shifts.values())
        self._tips = {k: shut[k][:, 2] > shut[k][:, 2].max() - _PAD for k in tips}
        self._is_ahead = {link: shift > outward / 2 for link, shift in shifts.items()}
        self._one_sided = min(shifts.values()) > -outward / 2
        self._shares = np.linspace(0, 1, _STEPS)
        if len(set(self._is_ahead.values())) == 2:
            gaps = [np.subtract(*self._faces(self._at(share))[::-1]) for share in self._shares]
            self._gaps = np.maximum.accumulate(gaps)
            self.widest = float(self._gaps[-1])  # metres between the fingers
            if self.widest > 0.01:
                return
        raise InputError(
            f"{self._chain.path}: no two fingers close toward each other when "
            f"{' and '.join(self.joints)} move. Give the arm without its gripper, and --gripper."
        )

    def _faces(self, placed: dict[str, Array]) -> tuple[float, float]:
        """Return where the two fingertips' inner faces are, along their line."""
        along = {link: placed[link][near, 0] for link, near in self._tips.items()}
        behind = max(along[link].max() for link in along if not self._is_ahead[link])
        return behind, min(along[link].min() for link in along if self._is_ahead[link])

    @property
    def length(self) -> float:
        """The metres from the flange to the far end of what it carries, if nothing there moves."""
        return max((points[:, 2].max() for points in self._placed({}).values()), default=0.0)

    def grip(self, opening: float, depth: float) -> Grip:
        """Open by up to `opening`, and measure the fingers over the `depth` nearest their tips."""
        opened, closed = np.interp([opening, 0], self._gaps, self._shares)
        placed = self._at(opened)
        behind, ahead = self._faces(placed)
        stroke = [self._at(share) for share in np.linspace(closed, opened, 4)]
        length = max(points[:, 2].max() for state in stroke for points in state.values())
        points = np.vstack(list(placed.values()))
        tips = np.vstack([placed[link][near] for link, near in self._tips.items()])
        middle = np.array([(behind + ahead) / 2, (tips[:, 1].min() + tips[:, 1].max()) / 2])
        x, y = np.abs(points[:, :2] - middle).T
        palm = points[(x < (ahead - behind) / 4) & (y < np.ptp(tips[:, 1])), 2].max(initial=0)
        low = points[:, 2] > max(length - depth, palm + _PAD)
        fingers = Fingers(
            opening=round(ahead - behind, 4),
            thickness=round(np.clip(x[low].max() - (ahead - behind) / 2, 0.002, 0.05), 4),
            width=round(np.clip(2 * y[low].max(), 0.002, 0.1), 4),
            angle=round(self._angle, 4),
            length=round(np.clip(length - palm, 0.01, 0.3), 4),
            one_sided=self._one_sided,
        )
        aside = self._turn[:2, :2] @ middle
        return Grip(self._positions(opened), self._positions(closed), fingers, aside, float(length))
