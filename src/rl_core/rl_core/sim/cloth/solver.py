"""A cloth on a table at z = 0, with grippers and an air jet."""

from functools import cached_property
from math import ceil

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rl_core.contracts.data import Array
from rl_core.geometry.meshes import vertex_normals
from rl_core.sim.cloth import simd
from rl_core.sim.cloth.air import NO_JET, Jet, tangent_ends
from rl_core.sim.cloth.layers import forget, make_layers
from rl_core.sim.cloth.links import LinkKind, Links, build_links
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh, edges_of, triangle_areas
from rl_core.sim.cloth.stepping import CALM_STEPS, TENSION_STEPS, SolverState, run_steps
from rl_core.sim.cloth.stepping import PERIOD as PERIOD
from rl_core.sim.cloth.substeps import Fabric, Particles
from rl_core.sim.cloth.tools import ROD_RADIUS, Grips, make_rods

GRIPPERS = 2
TOOLS = 3  # the grippers, and then the nozzle

# Seconds per metre of spacing. A pull crosses a few edges in a substep, whatever their length.
_SUBSTEP_PER_SPACING = 0.055
_MOST_BURSTS = 4  # in a step. With half as many, layers cross
# Tethers take over from the links at this much strain.
_TETHER_SLACK = 1.01
_UNLIMITED = 1e3
# The least length of a diagonal and of a thread, as a share of its rest length. Both give way when
# pushed, as real cloth does by wrinkling more finely than the mesh: rigid triangles would lock into
# a shell. A thread resists with the buckling load of its cell at `_BUCKLED` of its length.
_LEAST_DIAGONAL = 0.5
_LEAST_THREAD = 0.7
_BUCKLED = 0.15
_FINGER_RADIUS = 0.012  # metres from their middle, within which fingers take every layer
_PINCH_DEPTH = 0.01  # metres below the fingertips, by which they press a pile together
_FACES_APART = 0.1  # metres
_UNKNOWN_CUT = 100  # times as far apart as they lie, by which no two parts count as neighbours
NO_TOOL = np.array([0.0, 0.0, -_UNLIMITED])  # the tip of a tool that is absent
_DOWN = np.array([0.0, 0.0, -1.0])


def _fabric(links: Links, material: Material, mass: float, spacing: float) -> Fabric:
    longest = _SUBSTEP_PER_SPACING * spacing
    bursts = min(ceil(PERIOD / (2 * longest)), _MOST_BURSTS)
    substeps = ceil(PERIOD / (bursts * longest))
    substep = PERIOD / (bursts * substeps)
    compression = np.pi**2 * material.bending_rigidity / (_BUCKLED * spacing**2)
    stiffness = np.array(
        [
            (material.stretch, compression / 2, material.shear),
            (material.stretch, compression, material.stretch),
        ]
    )
    springs = np.zeros((len(LinkKind), 4), np.float32)
    springs[LinkKind.SHEAR :, 0] = _LEAST_DIAGONAL, _LEAST_THREAD
    # XPBD's share of a link's error that each end corrects, each time that it is solved.
    springs[LinkKind.SHEAR :, 1:] = 1 / (2 + mass / (stiffness * substep**2))
    springs[:, 1] -= springs[:, 2]
    lengths, buckling = (simd.zeros(*links.group_lengths.shape) for _ in range(2))
    lengths[:] = links.group_lengths
    buckling[:] = links.group_buckling * material.bending_rigidity / mass
    return Fabric(
        groups=links.groups,
        group_lengths=lengths,
        first_group=links.first_group,
        buckling=buckling,
        springs=springs,
        substep=np.float32(substep),
        substeps=substeps,
        floor=np.float32(material.thickness / 2),
        table_friction=np.float32(material.table_friction),
        cloth_friction=np.float32(material.cloth_friction),
    )


def _places(mesh: ClothMesh) -> Array:
    """Return places, (N, 4) metres, that are near each other only if the cloth between is short."""
    # A garment's front and back lie together at rest, but face opposite ways.
    facing = _FACES_APART * vertex_normals(mesh.rest, mesh.triangles)[:, 2]
    places = np.column_stack([mesh.rest, facing])
    # Any other mesh may have panels that overlap and face the same way, as a wrap skirt does.
    return _UNKNOWN_CUT * places if mesh.grid is None and mesh.lattice is None else places


class Cloth:
    """Simulates one cloth. Equal calls give bit-identical results on one machine."""

    def __init__(self, mesh: ClothMesh, material: Material) -> None:
        """Put the cloth on the table in its rest shape."""
        self.mesh = mesh
        self.material = material
        links = build_links(mesh)
        self._links = links
        own = links.particle_of_vertex
        count = links.particles
        is_edge = links.kind == LinkKind.STRETCH
        self.spacing = float(np.median(links.lengths[is_edge]))
        particle_mass = material.areal_density * float(triangle_areas(mesh).sum()) / len(own)
        fabric = _fabric(links, material, particle_mass, self.spacing)
        self.substep = float(fabric.substep)

        rest = np.zeros((count, 3), np.float32)
        rest[own] = mesh.rest
        places = np.zeros((count, 4), np.float32)
        places[own] = _places(mesh)
        moving = simd.zeros(1, count)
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
            pinched=np.zeros(GRIPPERS, np.int64),
            particles=np.zeros((GRIPPERS, count), np.uint32),
            places=np.zeros((GRIPPERS, count, 3), np.float32),
            anchors=simd.zeros(GRIPPERS, 3),
            offsets=np.zeros((GRIPPERS, 3)),
            strides=simd.zeros(GRIPPERS, 3),
            tethers=simd.zeros(GRIPPERS, count),
            shifts=simd.zeros(GRIPPERS, 3),
        )
        edges = edges_of(own[mesh.triangles])
        longest_edge = np.linalg.norm(rest[edges[:, 0]] - rest[edges[:, 1]], axis=1).max()
        self._state = SolverState(
            particles=self._particles,
            fabric=fabric,
            layers=make_layers(rest, own[mesh.triangles], places, material.thickness),
            grips=self._grips,
            rods=make_rods(TOOLS, edges, count, longest_edge),
            rod_goals=np.tile(NO_TOOL, (TOOLS, 1)),
            tangents=tangents,
            moving=moving,
            areal_density=float(material.areal_density),
            newtons_per_shift=particle_mass / (self.substep * PERIOD),
            tensions=np.zeros(TENSION_STEPS),
            calm_steps=np.zeros(1, np.int64),
        )
        self._grips.tethers[:] = _UNLIMITED
        self.put(mesh.rest + np.array([0, 0, fabric.floor - mesh.rest[:, 2].min()]))

    @property
    def vertices(self) -> Array:
        """A copy of the vertices, halfway up the layer: (N, 3) float32, metres, world frame."""
        return np.asarray(self._particles.position.T[self._links.particle_of_vertex])

    @property
    def is_calm(self) -> bool:
        """Whether the cloth lies still, with no tool or jet on it."""
        return bool(self._state.calm_steps[0] >= CALM_STEPS)

    def put(self, vertices: Array) -> None:
        """Release the cloth, forget its past, and leave it at rest at `vertices`, (N, 3) metres."""
        # The padding too, since NaN spreads to it.
        self._particles.position.T[:] = 0, 0, self._state.fabric.floor
        self._particles.position[:, self._links.particle_of_vertex] = vertices.T
        self._particles.velocity[:] = 0
        self._state.calm_steps[0] = 0
        self._state.tensions[:] = 0
        self._state.rod_goals[:] = NO_TOOL
        self._grips.shifts[:] = 0
        forget(self._state.layers)
        self._release_all()

    def grip(self, gripper: int, point: Array, radius: float) -> None:
        """Close a gripper at `point`, if cloth lies within `radius` of it.

        It takes the nearest particle, and one of each other layer that lies between the fingers.
        """
        self.release(gripper)
        vertices = self.vertices
        # Each vertex stands for the cloth up to the middles of its edges.
        first, second = self._links.ends[self._links.kind != LinkKind.BEND].T
        middles = (vertices[first] + vertices[second]) / 2
        owners = np.concatenate([np.arange(len(vertices)), first, second])
        offsets = np.concatenate([vertices, middles, middles]) - point
        is_free = self._state.rods.solid[0, self._links.particle_of_vertex[owners]] > 0
        is_near = is_free & (np.linalg.norm(offsets, axis=1) <= radius)
        if not is_near.any():
            return
        is_between = is_near & (np.hypot(*offsets[:, :2].T) <= _FINGER_RADIUS)
        is_between &= offsets[:, 2] >= -_PINCH_DEPTH
        left = np.unique(owners[is_between])
        distances = np.linalg.norm(vertices - point, axis=1)
        held = [owners[is_near][distances[owners[is_near]].argmin()]]
        # Two pins in one layer, or in one small crease, would force it through itself.
        same_layer = 2 * (_FINGER_RADIUS + self.spacing)
        while len(left := left[self._distances_along_cloth(held[-1:])[0, left] > same_layer]):
            held.append(left[distances[left].argmin()])
        self.hold(gripper, np.array(held), point)

    def hold(self, gripper: int, held: Array, point: Array) -> None:
        """Fix the vertices `held`, (K,), to a gripper whose fingertips are at `point`."""
        grips = self._grips
        own = self._links.particle_of_vertex
        vertices = self.vertices[held]
        places = vertices - vertices[0]
        grips.pinched[gripper] = len(held)
        grips.particles[gripper, : len(held)] = own[held]
        grips.places[gripper, : len(held)] = places
        grips.anchors[gripper] = vertices[0]
        grips.offsets[gripper] = vertices[0] - point
        tethers = _TETHER_SLACK * self._distances_along_cloth(held)
        tethers += np.linalg.norm(places, axis=1, keepdims=True)
        grips.tethers[gripper, own] = tethers.min(axis=0)
        self._state.calm_steps[0] = 0
        self._mark_solid()

    def release(self, gripper: int) -> None:
        """Open a gripper."""
        self._grips.pinched[gripper] = 0
        self._mark_solid()

    def layers_held(self, gripper: int) -> int:
        """Return how many layers a gripper holds."""
        return int(self._grips.pinched[gripper])

    def follow(
        self,
        tips: Array,
        directions: Array | None = None,
        jet: Jet | None = None,
        *,
        until_calm: bool = False,
    ) -> int:
        """Take a step of `PERIOD` for each place of the tools; return how many were taken.

        Args:
            tips: (T, K, 3) metres, of the first K of `TOOLS`.
            directions: (T, K, 3), in which they point; straight down by default.
            jet: The air, if it blows.
            until_calm: Stop as soon as the cloth lies still.
        """
        steps, count, _ = tips.shape
        tools = np.empty((steps, 2, TOOLS, 3))
        tools[:] = np.stack([NO_TOOL, _DOWN])[:, None]
        tools[:, 0, :count] = tips
        if directions is not None:
            tools[:, 1, :count] = directions
        jets = np.empty((steps, len(NO_JET)))
        jets[:] = NO_JET if jet is None else jet.packed()
        return int(run_steps(self._state, tools, jets, until_calm))

    def settle(self, max_seconds: float) -> None:
        """Release the cloth, and leave it with no tool near until it lies still."""
        if self._grips.pinched.any():
            self._release_all()
        self.follow(np.empty((round(max_seconds / PERIOD), 0, 3)), until_calm=True)

    def tension(self) -> float:
        """Return how hard the grippers pulled against each other of late, in newtons."""
        return float(self._state.tensions.mean())

    def strain(self) -> Array:
        """Return by what share of its length each edge is stretched, (E,)."""
        links = self._links
        is_edge = links.kind == LinkKind.STRETCH
        first, second = self.vertices[links.ends[is_edge].T]
        return np.asarray(np.linalg.norm(second - first, axis=1) / links.lengths[is_edge] - 1)

    def _release_all(self) -> None:
        self._grips.pinched[:] = 0
        self._mark_solid()

    def _mark_solid(self) -> None:
        """Let the cloth between a gripper's fingers into its rod."""
        grips = self._grips
        is_held = (grips.tethers[grips.pinched > 0] < ROD_RADIUS).any(axis=0)
        self._state.rods.solid[:] = self._state.moving * ~is_held

    def _distances_along_cloth(self, sources: Array | list[int]) -> Array:
        """Return the metres, (K, N), from each of the vertices `sources` to every vertex."""
        rest = self.mesh.rest
        if self.mesh.grid is not None:
            return np.asarray(np.linalg.norm(rest - rest[sources][:, None], axis=2))
        distances = dijkstra(self._paths, directed=False, indices=sources)
        return np.asarray(np.minimum(distances, _UNLIMITED))

    @cached_property
    def _paths(self) -> csr_array:
        links = self._links
        count = len(self.mesh.rest)
        # Paths along links are a little long, which errs on the side of slack tethers. A link
        # across the edge of a curved mesh would cut the corner.
        taken = links.kind >= (LinkKind.STRETCH if self.mesh.lattice is None else LinkKind.SHEAR)
        ends = links.ends[taken].T.astype(np.int32)
        return csr_array((links.lengths[taken], ends), (count, count))
