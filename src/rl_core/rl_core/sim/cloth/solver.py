"""A cloth on a table at z = 0, with grippers and an air jet."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rl_core.contracts.data import Array
from rl_core.sim.cloth.air import NO_JET, Jet, accelerate
from rl_core.sim.cloth.contacts import ContactList
from rl_core.sim.cloth.links import LinkKind, build_links
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.substeps import SUBSTEP, run_substeps

PERIOD = 0.01  # seconds that one `Cloth.step` lasts
GRIPPERS = 2
CALM_SPEED = 0.03  # m/s; cloth whose fastest particle is slower counts as lying still

_CONTACT_CHECKS = 2  # per step
_SUBSTEPS = round(PERIOD / SUBSTEP / _CONTACT_CHECKS)
# Spheres this share of the edge length across cannot slip through a layer's cells.
_THICKNESS_SHARE = 0.9
# Tethers take over from the links at this much strain.
_TETHER_SLACK = 1.01
# Least and greatest length of each `LinkKind`, as shares of its rest length. Edges give way
# when pushed, as real cloth does by wrinkling more finely than the mesh: rigid triangles would
# lock into a shell. Diagonals stop where their particles would touch.
_NO_LIMITS = (0.0, 1e3)
_LIMITS = np.array([_NO_LIMITS, (0.64, 1e3), (0.75, 1.0)])
_PRESS_FORCE = 0.05  # N
_MAX_DESCENT = 1.0  # m/s, of a held particle that catches up with its gripper


@dataclass(frozen=True)
class Material:
    """A fabric. Stiffnesses are those of single links, in N/m."""

    areal_density: float = 0.17  # kg/m²
    stretch: float = 5000.0
    compression: float = 3.0
    shear: float = 15.0
    bend: float = 0.1
    table_friction: float = 0.6
    cloth_friction: float = 0.6


class Cloth:
    """The state of one cloth. Equal calls give bit-identical results on one machine."""

    def __init__(self, mesh: ClothMesh, material: Material) -> None:
        """Put the cloth on the table in its rest shape."""
        self.mesh = mesh
        self._material = material
        links = build_links(mesh)
        self._particle_of_vertex = np.argsort(links.vertex_of_particle)
        self._triangles = self._particle_of_vertex[mesh.triangles].astype(np.uint32)
        rest = mesh.rest[links.vertex_of_particle].astype(np.float32)
        lengths = np.linalg.norm(rest[links.ends[:, 0]] - rest[links.ends[:, 1]], axis=1)

        sides = rest[self._triangles[:, 1:]] - rest[self._triangles[:, :1]]
        surface = float(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum()) / 2
        self._particle_mass = material.areal_density * surface / len(rest)
        stiffness = np.array([material.bend, material.shear, material.compression])[links.kind]
        limits = np.where(links.real[:, None], _LIMITS[links.kind], _NO_LIMITS) * lengths[:, None]
        springs = np.stack(
            [limits[:, 0], lengths, limits[:, 1], links.real * self._share(stiffness)], dtype="f4"
        )
        self._links = (links.runs, links.ends, springs, np.float32(self._share(material.stretch)))

        is_edge = links.real & (links.kind == LinkKind.STRETCH)
        self._first_edge = int(is_edge.argmax())
        self._edges, self._edge_lengths = links.ends[is_edge], lengths[is_edge]
        self.thickness = _THICKNESS_SHARE * float(np.median(self._edge_lengths))
        self._rest = np.ascontiguousarray(rest.T)
        joined = links.ends[links.real & (links.kind != LinkKind.BEND)]
        self._contacts = ContactList(self._rest, joined, self.thickness)
        self._surface = np.array(
            [self.thickness / 2, material.table_friction, material.cloth_friction], np.float32
        )

        self._position = self._rest.copy()
        self._position[2] += self.thickness / 2 - self._position[2].min()
        self._velocity = np.zeros_like(self._position)
        self._acceleration = np.zeros_like(self._position)
        self._holding = np.zeros(GRIPPERS, bool)
        self._anchors = np.zeros((GRIPPERS, 3), np.float32)
        self._grip_offsets = np.zeros((GRIPPERS, 3))
        self._tethers = np.zeros((GRIPPERS, len(rest)), np.float32)
        self._grip_shift = np.zeros((GRIPPERS, 3), np.float32)

    @property
    def vertices(self) -> Array:
        """A copy of the mesh's vertices: (N, 3) float32, metres, world frame."""
        return np.asarray(self._position.T[self._particle_of_vertex])

    def put(self, vertices: Array) -> None:
        """Release the cloth and leave it at rest at `vertices`, (N, 3)."""
        self._position[:, self._particle_of_vertex] = vertices.T
        self._velocity[:] = 0
        self._holding[:] = False

    def grip(self, gripper: int, point: Array, radius: float) -> None:
        """Close a gripper at `point`, on the nearest particle if one lies within `radius`."""
        distances = np.linalg.norm(self._position.T - point, axis=1)
        distances[(self._tethers[self._holding] == 0).any(axis=0)] = np.inf
        particle = int(distances.argmin())
        self._holding[gripper] = distances[particle] <= radius
        if self._holding[gripper]:
            self._anchors[gripper] = self._position[:, particle]
            self._grip_offsets[gripper] = self._position[:, particle] - point
            self._tethers[gripper] = _TETHER_SLACK * self._distances_along_cloth(particle)

    def release(self, gripper: int) -> None:
        """Open a gripper."""
        self._holding[gripper] = False

    def holding(self, gripper: int) -> bool:
        """Return whether a gripper holds the cloth."""
        return bool(self._holding[gripper])

    def step(self, grippers: Array, jet: Jet | None = None) -> None:
        """Advance by `PERIOD`, while the grippers move to `grippers`, (2, 3) metres."""
        accelerate(
            self._position,
            self._velocity,
            self._triangles,
            NO_JET if jet is None else jet.packed(),
            self._material.areal_density,
            PERIOD,
            self._acceleration,
        )
        travel = grippers + self._grip_offsets - self._anchors
        self._yield_to_pile(travel)
        self._grip_shift[:] = 0
        stride = (travel / _CONTACT_CHECKS).astype(np.float32)
        for _ in range(_CONTACT_CHECKS):
            start, self._anchors = self._anchors, self._anchors + stride
            run_substeps(
                _SUBSTEPS,
                self._position,
                self._velocity,
                self._acceleration,
                self._links,
                self._first_edge,
                self._contacts.near(self._position),
                (self._holding, start, self._anchors, self._tethers),
                self._surface,
                self._grip_shift,
            )

    def tension(self) -> float:
        """Return how hard the grippers pulled against each other in the last step, in newtons."""
        if not self._holding.all():
            return 0.0
        apart = self._anchors[1] - self._anchors[0]
        left, right = self._grip_forces()
        return float((right - left) @ apart / np.linalg.norm(apart) / 2)

    def is_calm(self) -> bool:
        """Return whether the cloth lies or hangs still."""
        return bool(np.abs(self._velocity).max() < CALM_SPEED)

    def strain(self) -> Array:
        """Return by what share of its length each edge is stretched, (E,)."""
        spans = self._position[:, self._edges[:, 0]] - self._position[:, self._edges[:, 1]]
        return np.asarray(np.linalg.norm(spans, axis=0) / self._edge_lengths - 1)

    def _share(self, stiffness: Array | float) -> Array:
        """Return XPBD's share of a link's error that each end corrects in a substep."""
        return np.asarray(1 / (2 + self._particle_mass / (stiffness * SUBSTEP**2)))

    def _grip_forces(self) -> Array:
        """Return the mean force of each gripper on the cloth in the last step, (2, 3) newtons."""
        return self._grip_shift * (self._particle_mass / (SUBSTEP * PERIOD))

    def _yield_to_pile(self, travel: Array) -> None:
        """Shorten the downward `travel` (2, 3) of held particles that press on other cloth.

        A real pile squashes flat under the fingers. Simulated layers are thick and hard, and
        would be driven through each other.
        """
        for gripper in np.flatnonzero(self._holding):
            pressing = self._grip_forces()[gripper, 2] < -_PRESS_FORCE
            travel[gripper, 2] = max(travel[gripper, 2], 0 if pressing else -_MAX_DESCENT * PERIOD)

    def _distances_along_cloth(self, particle: int) -> Array:
        if self.mesh.grid is not None:
            return np.asarray(np.linalg.norm(self._rest.T - self._rest[:, particle], axis=1))
        # Paths along edges are a little long, which errs on the side of slack tethers.
        count = self._rest.shape[1]
        graph = csr_array((self._edge_lengths, self._edges.T.astype(np.int32)), (count, count))
        return np.asarray(np.minimum(dijkstra(graph, directed=False, indices=particle), 1e3))
