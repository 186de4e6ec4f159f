"""A cloth on a table at z = 0, with grippers and an air jet."""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rl_core.contracts.data import Array
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import NO_JET, Jet, tangent_ends
from rl_core.sim.cloth.contacts import make_contacts
from rl_core.sim.cloth.links import LinkKind, Links, build_links
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.stepping import PERIOD as PERIOD
from rl_core.sim.cloth.stepping import TENSION_STEPS, SolverState, run_steps
from rl_core.sim.cloth.substeps import BURST, SUBSTEP, Fabric, Grips, Particles

GRIPPERS = 2

# Spheres this share of the edge length across cannot slip through a layer's cells.
_THICKNESS_SHARE = 0.9
# Tethers take over from the links at this much strain.
_TETHER_SLACK = 1.01
_UNLIMITED = 1e3
# Least and greatest length of each `LinkKind`, as shares of its rest length. Edges give way
# when pushed, as real cloth does by wrinkling more finely than the mesh: rigid triangles would
# lock into a shell. Diagonals stop where their particles would touch.
_LIMITS = ((0.0, _UNLIMITED), (0.64, _UNLIMITED), (0.75, 1.0))


@dataclass(frozen=True)
class Material:
    """The mass, stiffness and friction of a fabric. Stiffnesses are of single links, in N/m."""

    areal_density: float = 0.17  # kg/m²
    stretch: float = 5000.0
    compression: float = 3.0
    shear: float = 15.0
    bend: float = 0.1
    table_friction: float = 0.6
    cloth_friction: float = 0.6


def _fabric(links: Links, material: Material, particle_mass: float, thickness: float) -> Fabric:
    soft = [material.bend, material.shear, material.compression]
    stiffness = np.column_stack([soft, [material.stretch] * len(soft)])
    # XPBD's share of a link's error that each end corrects, each time that it is solved.
    intervals = [[BURST], [SUBSTEP], [SUBSTEP]]
    shares = 1 / (2 + particle_mass / (stiffness * np.square(intervals)))
    lengths = simd.zeros(*links.group_lengths.shape)
    lengths[:] = links.group_lengths
    return Fabric(
        groups=links.groups,
        group_lengths=lengths,
        first_group=links.first_group,
        springs=np.column_stack([_LIMITS, shares]).astype(np.float32),
        floor=np.float32(thickness / 2),
        table_friction=np.float32(material.table_friction),
        cloth_friction=np.float32(material.cloth_friction),
    )


class Cloth:
    """Simulates one cloth. Equal calls give bit-identical results on one machine."""

    def __init__(self, mesh: ClothMesh, material: Material) -> None:
        """Put the cloth on the table in its rest shape."""
        self.mesh = mesh
        links = build_links(mesh)
        self._links = links
        own = links.particle_of_vertex
        count = links.particles
        is_edge = links.kind == LinkKind.STRETCH
        self.thickness = _THICKNESS_SHARE * float(np.median(links.lengths[is_edge]))
        sides = mesh.rest[mesh.triangles[:, 1:]] - mesh.rest[mesh.triangles[:, :1]]
        surface = float(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1).sum()) / 2
        particle_mass = material.areal_density * surface / len(own)

        rest = simd.zeros(3, count)
        moving = simd.zeros(1, count)
        rest[:, own] = mesh.rest.T
        moving[:, own] = 1
        tangents = np.zeros((4, count), np.uint32)
        tangents[:, own] = own[tangent_ends(mesh, links.ends[is_edge])]
        self._particles = Particles(
            position=simd.zeros(3, count),
            velocity=simd.zeros(3, count),
            external=simd.zeros(3, count),
            acceleration=simd.zeros(3, count),
            previous=simd.zeros(3, count),
            touching=simd.zeros(1, count),
        )
        self._grips = Grips(
            holding=np.zeros(GRIPPERS, bool),
            anchors=simd.zeros(GRIPPERS, 3),
            offsets=np.zeros((GRIPPERS, 3)),
            strides=simd.zeros(GRIPPERS, 3),
            tethers=simd.zeros(GRIPPERS, count),
            shifts=simd.zeros(GRIPPERS, 3),
        )
        joined = own[links.ends[links.kind != LinkKind.BEND]]
        self._state = SolverState(
            particles=self._particles,
            fabric=_fabric(links, material, particle_mass, self.thickness),
            contacts=make_contacts(rest, own, joined, self.thickness),
            grips=self._grips,
            tangents=tangents,
            moving=moving,
            areal_density=float(material.areal_density),
            newtons_per_shift=particle_mass / (SUBSTEP * PERIOD),
            tensions=np.zeros(TENSION_STEPS),
            calm_steps=np.zeros(1, np.int64),
        )
        self._grips.tethers[:] = _UNLIMITED
        self._particles.position[2] = self.thickness / 2
        self.put(mesh.rest + np.array([0, 0, self.thickness / 2 - mesh.rest[:, 2].min()]))

    @property
    def vertices(self) -> Array:
        """A copy of the mesh's vertices: (N, 3) float32, metres, world frame."""
        return np.asarray(self._particles.position.T[self._links.particle_of_vertex])

    @property
    def calm_steps(self) -> int:
        """For how many steps the cloth has lain still, with no gripper or jet on it."""
        return int(self._state.calm_steps[0])

    def put(self, vertices: Array) -> None:
        """Release the cloth and leave it at rest at `vertices`, (N, 3)."""
        self._particles.position[:, self._links.particle_of_vertex] = vertices.T
        self._particles.velocity[:] = 0
        self._grips.holding[:] = False
        self._state.calm_steps[0] = 0

    def grip(self, gripper: int, point: Array, radius: float) -> None:
        """Close a gripper at `point`, on the nearest particle if one lies within `radius`."""
        grips = self._grips
        own = self._links.particle_of_vertex
        vertices = self.vertices
        distances = np.linalg.norm(vertices - point, axis=1)
        is_held = (grips.tethers[grips.holding][:, own] == 0).any(axis=0)
        distances[is_held] = np.inf
        vertex = int(distances.argmin())
        grips.holding[gripper] = distances[vertex] <= radius
        if grips.holding[gripper]:
            grips.anchors[gripper] = vertices[vertex]
            grips.offsets[gripper] = vertices[vertex] - point
            grips.tethers[gripper, own] = _TETHER_SLACK * self._distances_along_cloth(vertex)

    def release(self, gripper: int) -> None:
        """Open a gripper."""
        self._grips.holding[gripper] = False

    def holding(self, gripper: int) -> bool:
        """Return whether a gripper holds the cloth."""
        return bool(self._grips.holding[gripper])

    def step(self, grippers: Array, jet: Jet | None = None) -> None:
        """Advance by `PERIOD`, while the grippers move to `grippers`, (2, 3) metres."""
        self.follow(grippers[None], jet)

    def follow(
        self, grippers: Array, jet: Jet | None = None, *, calm_steps: int = sys.maxsize
    ) -> int:
        """Take a step for each of the gripper positions (T, 2, 3); return how many were taken.

        It stops early once the cloth has been calm for `calm_steps`.
        """
        if grippers.shape[1:] != (GRIPPERS, 3):
            raise ValueError(f"expected gripper positions (T, {GRIPPERS}, 3): {grippers.shape}")
        jets = np.empty((len(grippers), len(NO_JET)))
        jets[:] = NO_JET if jet is None else jet.packed()
        path = np.array(grippers, np.float64, order="C")
        return int(run_steps(self._state, path, jets, calm_steps))

    def tension(self) -> float:
        """Return how hard the grippers pulled against each other of late, in newtons."""
        return float(self._state.tensions.mean())

    def strain(self) -> Array:
        """Return by what share of its length each edge is stretched, (E,)."""
        links = self._links
        is_edge = links.kind == LinkKind.STRETCH
        first, second = self.vertices[links.ends[is_edge].T]
        return np.asarray(np.linalg.norm(second - first, axis=1) / links.lengths[is_edge] - 1)

    def _distances_along_cloth(self, vertex: int) -> Array:
        rest = self.mesh.rest
        links = self._links
        if self.mesh.grid is not None:
            return np.asarray(np.linalg.norm(rest - rest[vertex], axis=1))
        # Paths along links are a little long, which errs on the side of slack tethers. A link
        # across the edge of a curved mesh would cut the corner.
        taken = links.kind >= (LinkKind.STRETCH if self.mesh.lattice is None else LinkKind.SHEAR)
        ends = links.ends[taken].T.astype(np.int32)
        graph = csr_array((links.lengths[taken], ends), (len(rest), len(rest)))
        return np.asarray(np.minimum(dijkstra(graph, directed=False, indices=vertex), _UNLIMITED))
