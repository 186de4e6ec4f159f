"""The cloth task's cloth as a MuJoCo flex. docs/benchmarks.md says how it differs from ours."""

import numpy as np

from rl_bringup.benchmarks.cloth_engines.flex_model import STEP, flex_model
from rl_core.contracts.data import Array
from rl_core.contracts.specs import SpecError
from rl_core.geometry.meshes import vertex_normals
from rl_core.sim.cloth.air import AIR_DENSITY, DAMPING, NORMAL_DRAG, TANGENTIAL_DRAG, Jet
from rl_core.sim.cloth.material import Material
from rl_core.sim.cloth.mesh import ClothMesh
from rl_core.sim.cloth.solver import GRIPPERS, PERIOD, Cloth
from rl_core.sim.cloth.stepping import CALM_SPEED, CALM_STEPS, TENSION_STEPS

# Kilograms that a pinched vertex gains, so that it keeps the velocity that it is given. MuJoCo's
# constraints are only as stiff as the vertex is heavy, and would let it lag behind the gripper.
_GRIPPER_MASS = 10.0
_PRESS_FORCE = 0.05  # N, beyond which a pinched vertex is pressed no further into the pile
_MAX_DESCENT = 1.0  # m/s, of a pinched vertex that catches up with its gripper
_RELAX_STEPS = 30
_FARTHEST = 10.0  # metres from its rest, beyond which a vertex has diverged


class FlexCloth(Cloth):
    """A rectangle that MuJoCo moves. Our solver never steps, and only says what a pinch takes."""

    def __init__(self, mesh: ClothMesh, material: Material) -> None:
        import mujoco  # an extra

        self._mujoco = mujoco
        self._model = flex_model(mesh, material)
        self._data = mujoco.MjData(self._model)
        # Views, (N, 3) in the world's axes: each vertex has three sliders, and starts at its rest.
        self._shifts = self._data.qpos.reshape(-1, 3)
        self._velocities = self._data.qvel.reshape(-1, 3)
        self._masses = self._model.dof_M0.reshape(-1, 3).copy()
        # By gripper: the vertices (K,) that it holds, and the metres (K, 3) from its tip to them.
        self._pinches: dict[int, tuple[Array, Array]] = {}
        self._pulls = np.zeros(
            (TENSION_STEPS, GRIPPERS, 3)
        )  # newtons on each gripper, newest first
        self._calm_steps = 0
        super().__init__(mesh, material)

    @property
    def vertices(self) -> Array:
        return np.asarray(self.mesh.rest + self._shifts, np.float32)

    @property
    def is_calm(self) -> bool:
        return self._calm_steps >= CALM_STEPS

    @property
    def solver_warnings(self) -> int:
        """How often MuJoCo has warned since the cloth was put down."""
        return int(self._data.warning.number.sum())

    def put(self, vertices: Array) -> None:
        for gripper in range(GRIPPERS):
            self.release(gripper)
        self._mujoco.mj_resetData(self._model, self._data)
        self._shifts[:] = vertices - self.mesh.rest
        # Our threads shorten under a push, and a flex's do not. Their spring would burst the heap.
        for _ in range(_RELAX_STEPS):
            self._step()
            self._velocities[:] = 0
        self._calm_steps = 0

    def hold(self, gripper: int, held: Array, point: Array) -> None:
        super().hold(gripper, held, point)
        self._pinches[gripper] = (held, self.vertices[held] - point)
        self._pulls[:] = 0
        self._calm_steps = 0
        self._weigh_pinches()

    def release(self, gripper: int) -> None:
        super().release(gripper)
        self._pinches.pop(gripper, None)
        self._weigh_pinches()

    def follow(
        self,
        tips: Array,
        directions: Array | None = None,
        jet: Jet | None = None,
        *,
        until_calm: bool = False,
    ) -> int:
        if jet is not None and jet.speed > 0:
            raise NotImplementedError(
                "MuJoCo's cloth has no air jet. Use a policy that needs none."
            )
        for step, places in enumerate(tips):
            if not self.is_calm:
                self._advance(places)
            if until_calm and self.is_calm:
                return step + 1
        return len(tips)

    def settle(self, max_seconds: float) -> None:
        for gripper in range(GRIPPERS):
            self.release(gripper)
        self.follow(np.empty((round(max_seconds / PERIOD), 0, 3)), until_calm=True)

    def tension(self) -> float:
        if len(self._pinches) < GRIPPERS:
            return 0.0
        first, second = (self.vertices[self._pinches[each][0][0]] for each in range(GRIPPERS))
        on_first, on_second = self._pulls.mean(axis=0)
        return float((on_first - on_second) @ (second - first) / np.linalg.norm(second - first) / 2)

    def _step(self) -> None:
        try:
            self._mujoco.mj_step(self._model, self._data)
        except self._mujoco.FatalError as error:
            raise SpecError(f"MuJoCo gave up: {error}") from error
        # The comparison is false for NaN too.
        if not np.abs(self._shifts).max() < _FARTHEST:
            raise SpecError("MuJoCo's cloth diverged.")

    def _weigh_pinches(self) -> None:
        armature = self._model.dof_armature.reshape(-1, 3)
        armature[:] = 0
        for held, _ in self._pinches.values():
            armature[held] = _GRIPPER_MASS
        # MuJoCo takes the inertia of bodies as simple as these from a table that it compiled.
        self._model.dof_M0[:] = (self._masses + armature).ravel()

    def _advance(self, tips: Array) -> None:
        """Simulate one `PERIOD`, in which the tools' tips come to `tips`, (K, 3) metres."""
        vertices = self.mesh.rest + self._shifts
        self._data.qfrc_applied[:] = (self._masses * self._drag(vertices)).ravel()
        driven = {each: self._pinch_velocity(each, vertices, tips[each]) for each in self._pinches}
        pulls = np.zeros((GRIPPERS, 3))
        for _ in range(round(PERIOD / STEP)):
            for gripper, (held, _) in self._pinches.items():
                self._velocities[held] = driven[gripper]
            self._step()
            for gripper, (held, _) in self._pinches.items():
                gained = (self._velocities[held] - driven[gripper]).sum(axis=0)
                pulls[gripper] += _GRIPPER_MASS * gained / PERIOD
        self._pulls = np.concatenate([pulls[None], self._pulls[:-1]])
        is_still = not self._pinches and np.abs(self._velocities).max() < CALM_SPEED
        self._calm_steps = self._calm_steps + 1 if is_still else 0

    def _pinch_velocity(self, gripper: int, vertices: Array, tip: Array) -> Array:
        """Return the m/s, (K, 3), that take pinched vertices after `tip`, but not into cloth."""
        held, offsets = self._pinches[gripper]
        velocity = (tip + offsets - vertices[held]) / PERIOD
        is_pressing = self._pulls[0, gripper, 2] > _PRESS_FORCE
        to_table = (vertices[held, 2].min() - self.material.thickness / 2) / PERIOD
        descent = 0 if is_pressing else min(_MAX_DESCENT, to_table)
        velocity[:, 2] = velocity[:, 2].clip(min=-descent)
        return np.asarray(velocity)

    def _drag(self, vertices: Array) -> Array:
        """Return the mean m/s², (N, 3), by which still air slows the cloth in the next `PERIOD`."""
        velocities = self._velocities
        normals = vertex_normals(vertices, self.mesh.triangles)
        through = (velocities * normals).sum(axis=1, keepdims=True)
        speeds = np.linalg.norm(velocities, axis=1, keepdims=True)
        pressure = AIR_DENSITY / 2 / self.material.areal_density
        rates = pressure * np.stack([NORMAL_DRAG * np.abs(through), TANGENTIAL_DRAG * speeds])
        across, along = rates / (
            1 + rates * PERIOD
        )  # implicit, or light cloth would be thrown back
        return np.asarray(-(DAMPING + along) * velocities - (across - along) * through * normals)
